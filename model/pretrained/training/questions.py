"""Labelled questions in the cache, as words. Only an index of them is held in memory."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from cmrc.model.pretrained.sequence import Question
from cmrc.model.pretrained.training.passes import Labelled
from cmrc.model.training import FileRecord
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.sources import Source, checksums, made_from, usable_examples
from cmrc.preprocess.query import Query
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import Faults, InputError
from cmrc.support.progress import progress
from cmrc.vocab.fold import fold

_VERSION = 2  # raise this when a question's words change, so that old caches are passed over
_LINES, _INDEX = "questions.jsonl", "index.json"


def _line(labelled: Labelled) -> bytes:
    q = labelled.question
    fields = [q.keys, q.words, astuple(q.query), q.before, q.after, q.asked, labelled.answer]
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def _write(source: Source, examples: Iterator[Example], folder: Path) -> dict[str, list[object]]:
    index: dict[str, list[object]] = {"offsets": [], "stories": []}
    with (
        (folder / _LINES).open("wb") as stream,
        progress(f"reading {source.questions.name}", None) as bar,
    ):
        for example in examples:
            labelled = Labelled(Question.of(example), fold(example.answer or ""))
            index["offsets"].append(stream.tell())
            index["stories"].append(labelled.story())
            stream.write(_line(labelled))
            bar.update()
    return index


def _cached(source: Source) -> Path:
    key = ["pretrained", _VERSION, checksums(source), source.encoding, source.strict]
    folder = (
        cache_folder() / "questions" / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
    )
    if is_built(folder):
        return folder
    faults = Faults(source.strict)
    qids: list[str] = []
    left_out: list[str] = []
    with building(folder) as partial:
        index = _write(source, usable_examples(source, faults, qids, left_out), partial)
        if not qids:
            raise InputError(
                f"{source.questions}:1: no question has an answer that is a word of its passage. "
                "Pass the matching answer file."
            )
        record = {**checksums(source), "left_out": len(left_out), "faults": faults.count}
        (partial / _INDEX).write_text(
            json.dumps({**index, "qids": qids, "record": record}), "utf-8"
        )
    return folder


class QuestionFile:
    def __init__(self, source: Source) -> None:
        self._folder = _cached(source)
        index = json.loads((self._folder / _INDEX).read_bytes())
        kept = [
            i for i, qid in enumerate(index["qids"]) if source.only is None or qid in source.only
        ]
        self._offsets: list[int] = [index["offsets"][i] for i in kept]
        self.stories: list[str | None] = [index["stories"][i] for i in kept]
        self.record: FileRecord = {
            "file": source.questions.name,
            **index["record"],
            **made_from(source.questions, index["record"]["sha256"]),
            "questions": len(kept),
        }

    def __getitem__(self, index: int) -> Labelled:
        with (self._folder / _LINES).open("rb") as stream:
            stream.seek(self._offsets[index])
            keys, words, query, before, after, asked, answer = json.loads(stream.readline())
        return Labelled(Question(keys, words, Query(*query), before, after, asked), answer)
