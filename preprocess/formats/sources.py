"""Question files paired with their answers, as training and scoring take them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.as_words import is_named_json, read_as_words
from cmrc.preprocess.formats.doc_query import holds_answers, read_questions, read_reference
from cmrc.preprocess.formats.entries import has_id_lines
from cmrc.preprocess.formats.examples import layout_of, read_examples
from cmrc.preprocess.formats.extraction import holds_extractions
from cmrc.preprocess.formats.extraction_examples import extraction_examples
from cmrc.preprocess.formats.layouts.record import Layout
from cmrc.preprocess.segmentation.unsegmented import cut, why_too_long
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import rereadable, sha256
from cmrc.support.parts import join_parts

_FIRST_QUESTIONS = 200


@dataclass(frozen=True)
class Source:
    questions: Path
    answers: Path | None  # none for JSON or a table; `questions` again for its answer fields
    encoding: str | None = None
    strict: bool = False
    only: frozenset[str] | None = None  # ids to keep, as for one fold of a cross-validation
    task: Task = Task.WORDS  # that it is read for

    def examples(self, faults: Faults) -> Iterator[Example]:
        """Yield the questions that have an answer, with it."""
        if self.answers is None and holds_extractions(self.questions, self.encoding):
            if self.task is Task.WORDS:
                raise InputError(
                    f"{self.questions}:1: holds texts for extraction, and no questions. "
                    "Train on it with --init large, and no doc_query file."
                )
            yield from extraction_examples(self.questions, faults, self.encoding)
            return
        if self.task is not Task.WORDS:
            yield from read_examples(self.questions, faults, self.encoding)
            return
        if self.answers is None:
            yield from read_as_words(self.questions, self.encoding)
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


def usual_task(sources: Sequence[Source]) -> Task:
    """Words if there is a doc_query file, and else the task of most of the first questions."""
    if any(source.answers for source in sources):
        return Task.WORDS
    tasks = Counter(
        example.task
        for source in sources
        for example in islice(
            replace(source, task=Task.SPANS).examples(Faults(silent=True)), _FIRST_QUESTIONS
        )
    )
    return tasks.most_common(1)[0][0]


def _is_labelled(path: Path, encoding: str | None) -> bool:
    """JSON and tables hold their own answers. A later part of a doc_query file starts anywhere."""
    if is_named_json(path):
        return True
    return path.suffix != ".zip" and layout_of(path, encoding) is not Layout.DOC_QUERY


def pair_sources(
    questions: Sequence[Path],
    answers: Sequence[Path],
    flag: str,
    encoding: str | None,
    strict: bool,
) -> list[Source]:
    """Give every question file the one answer file, or each its own, or its answer fields.

    The parts of a file become one source, unless they have different answer files.
    """
    # A worker process can read a pipe's copy, but not the pipe.
    questions, answers = [*map(rereadable, questions)], [*map(rereadable, answers)]
    labelled = {path for path in questions if _is_labelled(path, encoding)}
    if not 1 < len(answers) == sum(path not in labelled for path in questions):
        questions = join_parts(questions)
    needy = [path for path in questions if path not in labelled]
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
        if path in labelled:
            return None
        return path if path in own else next(queue)

    return [
        Source(path, shared, encoding, strict)
        for shared, group in groupby(questions, answers_for)
        for path in join_parts(list(group))
    ]


def sources_path(questions: Path) -> Path:
    """The file in which `cmrc data` notes what it made these questions from."""
    return questions.with_suffix(".sources.json")


def made_from(questions: Path, checksum: str) -> dict[str, Any]:
    """For the record of a file that `cmrc data` made: the stories behind it."""
    try:
        note = json.loads(sources_path(questions).read_text(encoding="utf-8"))
        return {"made": note["made"]} if note["sha256"] == checksum else {}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}  # not made by us, or edited since


def checksums(source: Source) -> dict[str, str | None]:
    answers = sha256(source.answers) if source.answers else None
    return {"sha256": sha256(source.questions), "answers_sha256": answers}


def usable_examples(
    source: Source, faults: Faults, qids: list[str], left_out: list[str]
) -> Iterator[Example]:
    """Yield the questions whose answer is a word of the passage, and list the ids of both kinds."""
    for example in source.examples(faults):
        if example.readable and not why_too_long(example):
            example = cut(example).example  # plain text, as prediction cuts it
        if example.readable and answer_position(example) is not None:
            qids.append(example.qid)
            yield example
            continue
        left_out.append(example.qid)
        # Longer answers are the rule in the SQuAD layout, and no fault.
        if example.readable and source.answers:
            faults.report(
                example.place,
                f"the answer of {example.qid}, {example.answer}, is not a word of its passage, "
                "so it is left out. Check the answer file.",
            )
