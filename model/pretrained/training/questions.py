"""Labelled questions in the cache. Only an index of them is held in memory."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cmrc.model.pretrained.tasks.extraction import TAUGHT_TOKENS
from cmrc.model.training import FileRecord
from cmrc.preprocess.example import BLANK_KEY, Example, Prompt, Span, Task, Text, Word
from cmrc.preprocess.formats.sources import Source, checksums, made_from, usable_examples
from cmrc.preprocess.query import to_query
from cmrc.preprocess.segmentation.unsegmented import why_too_long
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import Faults, InputError
from cmrc.support.origins import note_origins
from cmrc.support.progress import progress
from cmrc.vocab.fold import fold

_VERSION = 8  # raise this when a question is read otherwise, so that old caches are passed over
_LINES, _INDEX = "questions.jsonl", "index.json"
_BYTES_A_TOKEN = 4  # about, in Chinese and in English
_STRAY = 0.01  # the share of a file's questions that may be of the other track


def usable(source: Source, faults: Faults, left_out: list[str]) -> Iterator[Example]:
    """The questions that can teach the source's task. The others' ids are listed."""
    if source.task is Task.WORDS:
        yield from usable_examples(source, faults, [], left_out)
        return
    for one in source.examples(faults):
        is_labelled = one.readable and one.task is source.task and one.answer is not None
        is_lost = one.task is Task.SPANS and one.answer and not one.answer_span
        if is_labelled and not is_lost and not why_too_long(one):
            yield one
        else:
            left_out.append(one.qid)


def _group(example: Example) -> str | None:
    """Twins have one passage, or name one group. Blanks have one passage once they are filled."""
    text = example.group or example.passage.source
    if example.task is Task.WORDS:
        keys = list(example.passage.keys)
        if BLANK_KEY not in keys or (blank := to_query(example).passage_blank) is None:
            return None
        keys[blank] = fold(example.answer or "")
        text = " ".join(keys)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _write(source: Source, folder: Path) -> None:
    faults, left_out, index, names = Faults(source.strict), list[str](), [], set[str]()
    with (
        (folder / _LINES).open("wb") as stream,
        progress(f"reading {source.questions.name}", None) as bar,
    ):
        for one in usable(source, faults, left_out):
            text = "".join([one.passage.source, one.question.source, *one.options])
            asked = sum(len(p.text.encode()) // _BYTES_A_TOKEN + 2 for p in one.prompts)
            length = len(text.encode()) // _BYTES_A_TOKEN + min(asked, TAUGHT_TOKENS)
            index.append([one.qid, stream.tell(), _group(one), length, one.is_cloze])
            names.update(name for prompt in one.prompts for name in prompt.names)
            texts = [(text.source, text.cut) for text in (one.passage, one.question)]
            row = [*texts, one.answer, one.options, one.answer_span, one.answer_parts]
            row += [one.references, one.evidences]
            prompts = [(p.text, p.anchor, p.spans, p.names) for p in one.prompts]
            stream.write(json.dumps([*row, prompts], ensure_ascii=False).encode() + b"\n")
            bar.update()
    if not index:
        problem = f"has no labelled question for the task {source.task}. Leave it out, or add its "
        problem += "own to --set task=NAME,NAME."
        if source.task is Task.WORDS:
            problem = "no question has an answer that is a word of its passage. "
            problem += "Pass the matching answer file."
        raise InputError(f"{source.questions}:1: {problem}")
    record = {**checksums(source), "left_out": len(left_out), "faults": faults.count}
    (folder / _INDEX).write_text(json.dumps([index, record, sorted(names)]), "utf-8")


def _text(source: str, cut: list[Any] | None) -> Text:
    return Text(source, None if cut is None else tuple(Word(*word) for word in cut))


class QuestionFile:
    def __init__(self, source: Source) -> None:
        key = [
            "pretrained",
            _VERSION,
            checksums(source),
            source.encoding,
            source.strict,
            source.task,
        ]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        self.task, self._folder = source.task, cache_folder() / "questions" / name
        note_origins(name, filter(None, [source.questions, source.answers]))
        if not is_built(self._folder):
            with building(self._folder) as partial:
                _write(source, partial)
        index, record, self.names = json.loads((self._folder / _INDEX).read_bytes())
        kept = [row for row in index if source.only is None or row[0] in source.only]
        self._offsets, self.groups, self.lengths = ([row[i] for row in kept] for i in (1, 2, 3))
        self.cloze_questions: int = sum(row[4] for row in kept)
        made = made_from(source.questions, record["sha256"])
        self.record: FileRecord = {"file": source.questions.name, **record, **made}
        self.record["questions"], self.usable = len(kept), len(index)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Example:
        with (self._folder / _LINES).open("rb") as stream:
            stream.seek(self._offsets[index])
            row = json.loads(stream.readline())
        passage, question, answer, options, span, parts, references, evidences, prompts = row
        return Example(
            str(index),
            _text(*passage),
            _text(*question),
            answer=answer,
            task=self.task,
            options=tuple(options),
            answer_span=span and Span(*span),
            answer_parts=tuple(Span(*part) for part in parts),
            references=tuple(references),
            evidences=tuple(evidences),
            prompts=tuple(
                Prompt(
                    text, anchor and Span(*anchor), tuple(Span(*one) for one in spans), (*names,)
                )
                for text, anchor, spans, names in prompts
            ),
        )


def question_files(sources: Sequence[Source]) -> list[QuestionFile]:
    """A file that serves several tasks has what it leaves out, and its faults, counted once."""
    files = list(map(QuestionFile, sources))
    by_task: dict[Source, dict[Task, QuestionFile]] = {}
    for source, file in zip(sources, files, strict=True):
        own = by_task.setdefault(replace(source, task=Task.WORDS), {})
        if own and file.task not in own:
            next(iter(own.values())).record["left_out"] -= file.usable
        if own:
            file.record.update(left_out=0, faults=0)
        own.setdefault(file.task, file)
    return files


def track_of(files: Sequence[QuestionFile]) -> str:
    """cloze, user or both."""
    shares = [file.cloze_questions / len(file) for file in files if len(file)]
    if all(share >= 1 - _STRAY for share in shares):
        return "cloze"
    return "user" if all(share <= _STRAY for share in shares) else "both"
