"""Question files with their answers, checked and encoded once for training."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import numpy as np

from cmrc.preprocess.example import Example
from cmrc.preprocess.features.inputs import SIDES, Arrays, Inputs, answer_position
from cmrc.preprocess.formats.doc_query import holds_answers, read_questions, read_reference
from cmrc.preprocess.formats.entries import has_id_lines
from cmrc.preprocess.formats.squad import is_squad, read_squad
from cmrc.preprocess.query import KINDS, Posed, Query, pose
from cmrc.preprocess.text.unsegmented import cut, why_too_long
from cmrc.support.cache import EncodedFile, building, cache_folder, is_built, write_encoded
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import rereadable, sha256
from cmrc.support.processes import map_in_chunks, map_in_processes
from cmrc.support.progress import progress
from cmrc.vocab.lexicon import Lexicon
from cmrc.vocab.vocabulary import OpenVocabulary, Vocabulary

# Raise this when the arrays of a question change, so that old caches are passed over.
_CACHE_VERSION = 4
_WORTH_PROCESSES = 1_000  # questions


@dataclass(frozen=True)
class Source:
    questions: Path
    answers: Path | None  # none for the SQuAD layout; `questions` again for its answer fields
    encoding: str | None = None
    strict: bool = False
    only: frozenset[str] | None = None  # ids to keep, as for one fold of a cross-validation

    def examples(self, faults: Faults) -> Iterator[Example]:
        """Yield the questions that have an answer, with it."""
        if self.answers is None:
            yield from read_squad(self.questions, self.encoding)
            return
        # An empty answer field is reported below, and once is enough.
        own = self.answers == self.questions
        reference = read_reference(
            self.answers, Faults(silent=True) if own else faults, self.encoding
        )
        seen = set()
        for example in read_questions(self.questions, faults, self.encoding):
            if example.qid in seen:
                raise InputError(
                    f"{example.place}: {example.qid} is repeated, so its answer is ambiguous. "
                    "Pass joined files one by one, each with its own answer file."
                )
            seen.add(example.qid)
            if example.qid in reference:
                yield replace(example, answer=reference[example.qid])
            elif own:
                faults.report(
                    example.place,
                    f"{example.qid} has no answer field and is left out. Add ' ||| word'.",
                )
            else:
                faults.report(
                    example.place,
                    f"{example.qid} is not in {self.answers} and is left out. "
                    "Pass the matching answer file.",
                )


def pair_sources(
    questions: Sequence[Path],
    answers: Sequence[Path],
    flag: str,
    encoding: str | None,
    strict: bool,
) -> list[Source]:
    """Give every question file the one answer file, or each its own, or its answer fields."""
    # A worker process can read a pipe's copy, but not the pipe.
    questions, answers = [*map(rereadable, questions)], [*map(rereadable, answers)]
    needy = [path for path in questions if not is_squad(path)]
    own: set[Path] = set()
    if not answers:
        own = {path for path in needy if holds_answers(path, encoding)}
    elif len(answers) < len(needy):
        # A shared answer file cannot cover a PD&CFT file, whose ids we make up.
        own = {p for p in needy if not has_id_lines(p, encoding) and holds_answers(p, encoding)}
    needed = sum(path not in own for path in needy)
    if len(answers) not in ((1, needed) if needed else (0,)):
        raise InputError(
            f"{flag}: got {len(answers)} answer files for {needed} doc_query files. "
            "Pass one that covers them all, or one for each, in the same order."
        )
    queue = iter(answers * needed)

    def answers_for(path: Path) -> Path | None:
        if is_squad(path):
            return None
        return path if path in own else next(queue)

    return [Source(path, answers_for(path), encoding, strict) for path in questions]


def sources_path(questions: Path) -> Path:
    """The file in which `cmrc data` notes what it made these questions from."""
    return questions.with_suffix(".sources.json")


class LabelledFile:
    """A file's encoded questions. Word ids are the file's own until `adopt` is called."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.key = source, folder.name
        self._encoded = EncodedFile(folder)
        # Further arrays for each question, such as an encoder's, by its place in the whole file.
        self.extra: Callable[[int], Arrays] = lambda _: {}
        self._words = Vocabulary.load(folder / "words.json")
        self._ids = np.arange(len(self._words), dtype=np.int32)
        self.record: dict[str, Any] = {
            "file": source.questions.name,
            **json.loads((folder / "record.json").read_text(encoding="utf-8")),
        }
        self.record.update(_made_from(source.questions, self.record["sha256"]))
        qids = json.loads((folder / "qids.json").read_text(encoding="utf-8"))
        self.all_qids: list[str] = qids
        self.kept = [i for i, qid in enumerate(qids) if source.only is None or qid in source.only]
        self.record["questions"] = len(self.kept)

    def lengths(self) -> list[int]:
        lengths = self._encoded.lengths("candidates")
        return [lengths[index] for index in self.kept]

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, index: int) -> Arrays:
        arrays = self._encoded[self.kept[index]] | self.extra(self.kept[index])
        for name in ("passage_words", "query_words"):
            arrays[name] = self._ids[arrays[name]]
        return arrays

    def posed(self, index: int) -> Posed:
        """A question's words again, by its place in the whole file. This needs the lexicon."""
        arrays = self._encoded[index]
        keys, asked = (self._words.spell(arrays[f"{s}_words"].tolist()) for s in SIDES)
        kind = KINDS[arrays["query_features"][0, -len(KINDS) :].argmax()]
        blank = int(arrays["passage_blank"].argmax()) if arrays["passage_blank"].any() else None
        query = Query(asked, int(arrays["query_blank"].argmax()), kind, blank)
        return Posed(keys, query, keys[(arrays["candidates"] == arrays["answer"] + 1).argmax()])

    def word_counts(self) -> Counter[str]:
        counts = np.zeros(len(self._words), np.int64)
        for name in ("passage_words", "query_words"):
            for rows in self._encoded.blocks(name):
                counts += np.bincount(rows, minlength=len(counts))
        return Counter({word: int(counts[self._words[word]]) for word in self._words.words})

    def adopt(self, vocabulary: Vocabulary) -> None:
        self._ids = np.array(self._words.ids_in(vocabulary), np.int32)


def _made_from(questions: Path, checksum: str) -> dict[str, Any]:
    try:
        note = json.loads(sources_path(questions).read_text(encoding="utf-8"))
        return {"made": note["made"]} if note["sha256"] == checksum else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # not made by us, or edited since


def _checksums(source: Source) -> dict[str, str | None]:
    answers = sha256(source.answers) if source.answers else None
    return {"sha256": sha256(source.questions), "answers_sha256": answers}


def _usable(
    source: Source, faults: Faults, qids: list[str], left_out: list[str]
) -> Iterator[Posed]:
    """Yield the questions whose answer is a word of the passage, and list the ids of both kinds."""
    for example in source.examples(faults):
        if example.readable and not why_too_long(example):
            example = cut(example).example  # plain text, as prediction cuts it
        if example.readable and answer_position(example) is not None:
            qids.append(example.qid)
            yield pose(example)
            continue
        left_out.append(example.qid)
        # Longer answers are the rule in the SQuAD layout, and no fault.
        if example.readable and source.answers:
            faults.report(
                example.place,
                f"the answer of {example.qid}, {example.answer}, is not a word of its passage, "
                "so it is left out. Check the answer file.",
            )


def _encoded(questions: Iterator[Posed], inputs: Inputs, name: str) -> Iterator[Arrays]:
    first = list(islice(questions, _WORTH_PROCESSES))
    ours, theirs = tee(chain(first, questions))
    describe = Inputs(Vocabulary(()), inputs.lexicon).describe
    many = inputs.lexicon is not None and len(first) == _WORTH_PROCESSES
    described = (map_in_processes if many else map_in_chunks)(describe, theirs)
    with progress(f"reading {name}", None) as bar:
        for question, arrays in zip(ours, described, strict=True):
            answer = arrays["candidates"][[question.keys.index(question.answer or "")]] - 1
            yield {**inputs.word_ids(question), **arrays, "answer": answer}
            bar.update()


def _encode(source: Source, lexicon: Lexicon | None, folder: Path) -> None:
    vocabulary, faults = OpenVocabulary(), Faults(source.strict)
    qids: list[str] = []
    left_out: list[str] = []
    questions = _usable(source, faults, qids, left_out)
    with building(folder) as partial:
        write_encoded(
            partial, _encoded(questions, Inputs(vocabulary, lexicon), source.questions.name)
        )
        if not qids:
            raise InputError(
                f"{source.questions}:1: no question has an answer that is a word of its passage. "
                "Pass the matching answer file."
            )
        record = {**_checksums(source), "left_out": len(left_out), "faults": faults.count}
        (partial / "words.json").write_bytes(vocabulary.to_bytes())
        (partial / "qids.json").write_text(json.dumps(qids), encoding="utf-8")
        (partial / "record.json").write_text(json.dumps(record), encoding="utf-8")


def load_labelled(sources: Sequence[Source], inputs: Inputs) -> list[LabelledFile]:
    """Encode the files that the cache lacks."""
    folders = {}
    lexicon = sha256(inputs.lexicon.path) if inputs.lexicon else None
    for source in sources:
        key = [_CACHE_VERSION, _checksums(source), source.encoding, source.strict, lexicon]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        folders[source] = cache_folder() / "questions" / name
        if not is_built(folders[source]):
            _encode(source, inputs.lexicon, folders[source])
    return [LabelledFile(source, folders[source]) for source in sources]
