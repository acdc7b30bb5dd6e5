"""The lines of a question file, grouped into passages and questions but not yet into words.

In the contest's layout a question's line begins with its id. In the PD&CFT layout (Cui et al.,
2016) no line has an id: the query is the last numbered line of its passage.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.formats.lines import read_saved_lines
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import (
    MOST_DOCUMENT_CHARACTERS,
    MOST_LINE_CHARACTERS,
    UndecodableError,
)

MOST_PASSAGE_CHARACTERS = 200_000
_MOST_TITLE_LINES = 100

_BARS = re.compile(r"[|｜](?:[^\S\n]*+[|｜]){2}")
SENTENCE = re.compile(rf"(\d{{1,9}})\s*+{_BARS.pattern}\s*+(.*)")
# Any label but a number is an id. A <qid...> label is one even without its bars.
_QUESTION = re.compile(
    rf"(<[^<>|]+>|[^\s|｜]++)\s*+{_BARS.pattern}\s*+(.*)|(<qid[^<>|]*>)[\s|｜,;]*(.*)", re.I
)
_DAMAGED_NUMBER = re.compile(r"[(（\[]?\d+[.,:、，。：)）\]]")
_BLANK = re.compile("[xXｘＸ]{5}")
# Where a file with no final newline runs into the next one.
_SEAM = re.compile(r"(?<=[。？！?!”…])(?=1 \|\|\| )")


class _Line(NamedTuple):
    number: int
    label: int | str | None  # a sentence's number, a question's id, or neither
    text: str


class Entry(NamedTuple):
    """A question as its file gives it."""

    qid: str
    line: int
    passage: str | None  # one sentence a line; none if it follows another question directly
    query: str
    answer: str  # the query line's answer field, or the empty string


def question_line(line: str) -> tuple[str, str] | None:
    match = _QUESTION.fullmatch(line)
    return None if match is None else (match[1] or match[3], match[2] or match[4] or "")


def _classified(path: Path, encoding: str | None, longest: int) -> Iterator[_Line]:
    try:
        for number, line in read_saved_lines(path, encoding, longest):
            if sentence := SENTENCE.fullmatch(line):
                yield _Line(number, int(sentence[1]), sentence[2])
            elif (question := question_line(line)) and not _DAMAGED_NUMBER.fullmatch(question[0]):
                text, *joined = _SEAM.split(question[1], maxsplit=1)
                yield _Line(number, question[0], text)
                yield from (_Line(number, 1, rest.removeprefix("1 ||| ")) for rest in joined)
            elif line:
                yield _Line(number, None, line)
    except UndecodableError as error:
        # A file cut off in the middle of a character loses only its unfinished passage.
        if not (error.is_cut_off and (sentence := SENTENCE.fullmatch(error.readable))):
            raise
        yield _Line(error.number, int(sentence[1]), sentence[2])


def _lines(
    path: Path, encoding: str | None, longest: int = MOST_LINE_CHARACTERS
) -> Iterator[_Line]:
    """Every line with text, less the title and comments above the first passage."""
    lines, titles = _classified(path, encoding, longest), 0
    for line in lines:
        if isinstance(line.label, int):
            yield line
            yield from lines
        elif line.label and not line.label.startswith("#"):
            yield line
        elif (titles := titles + 1) > _MOST_TITLE_LINES:
            return


def holds_passages(path: Path, encoding: str | None = None) -> bool:
    """Tell from its first lines whether this is a question file, even one we cannot decode."""
    # Latin-1 decodes anything, and the numbers and bars are ASCII in every legacy encoding.
    for attempt in (encoding, "latin-1"):
        try:
            lines = _lines(path, attempt, MOST_DOCUMENT_CHARACTERS)  # it may hold stories
            return any(isinstance(line.label, int) for line in lines)
        except UndecodableError as error:
            if SENTENCE.match(error.readable):
                return True
            failure = error
    raise failure


def has_id_lines(path: Path, encoding: str | None = None) -> bool:
    """Tell the contest's layout from PD&CFT's, and refuse a file that has no passage."""
    has_sentences = has_ids = False
    for line in _lines(path, encoding):
        has_sentences |= isinstance(line.label, int)
        has_ids |= isinstance(line.label, str)
        if has_sentences and has_ids:
            return True
    if has_sentences:
        return False
    if has_ids:
        raise InputError(
            f"{path}:1: has ids but no passages, like an answer file. Name the question file here.",
            code="answer_file",
        )
    raise InputError(
        f"{path}:1: holds no questions. "
        "Name a file with lines 'N ||| words' and then '<qid_N> ||| question', "
        "or JSON, or CSV with columns headed passage and question.",
        code="no_questions",
    )


def _with_ids(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Turn the PD&CFT layout into the contest's."""
    qids = (f"<qid_{count}>" for count in itertools.count())
    # An empty sentence matters only where it begins a passage.
    kept = (line for line in lines if line.text or line.label in (0, 1))
    for line, following in itertools.pairwise(itertools.chain(kept, [_Line(0, 0, "")])):
        text = _unlabelled(line)
        # Any two of the three signs make a query: a test set may come without its answers.
        signs = (_BLANK.search(text), _cut_answer(text)[1], _is_last(line, following))
        if sum(map(bool, signs)) < 2:
            yield line
            continue
        if line.label == 1:
            yield _Line(line.number, 1, "")  # so that it takes no earlier passage
        yield _Line(line.number, next(qids), text)


def _is_last(line: _Line, following: _Line) -> bool:
    if isinstance(line.label, int) and isinstance(following.label, int):
        return following.label < line.label or following.label == line.label == 1
    return following.label in (0, 1)


def _unlabelled(line: _Line) -> str:
    """A line's text, without any damaged number before it."""
    return line.text if line.label is not None else _BARS.split(line.text, maxsplit=1)[-1].strip()


@dataclass
class _Passage:
    """The lines read since the last question."""

    first_line: int = 0
    last_number: int | None = None
    size: int = 0
    sentences: list[str] = field(default_factory=list)
    strays: list[_Line] = field(default_factory=list)

    def add(self, line: _Line) -> None:
        self.first_line = self.first_line or line.number
        if isinstance(line.label, int):
            self.last_number = line.label
        if self.size > MOST_PASSAGE_CHARACTERS + 1:
            return  # enough is kept to refuse it
        text = line.text
        if line.label is None:
            self.strays.append(line)
            text = _unlabelled(line)
        self.sentences.append(text)
        self.size += len(text) + 1

    def ends_before(self, line: _Line) -> bool:
        """Tell whether the numbering starts again here. It may start from 0 or 1."""
        return line.label in (0, 1) and bool(self.sentences) and self.last_number != 0

    def abandon(self, path: Path, faults: Faults) -> None:
        if self.last_number is not None:
            faults.report(
                f"{path}:{self.first_line}",
                "this passage has no question. End it with a line '<qid_N> ||| question'.",
                code="unasked_passage",
            )
            return
        for stray in self.strays:
            if not stray.text.startswith("#"):
                faults.report(
                    f"{path}:{stray.number}",
                    "this line is in no passage, and is skipped. Number it, or start it with #.",
                    code="stray_line",
                )

    def asked(self, qid: str, line: _Line, path: Path, faults: Faults) -> Entry:
        for stray in self.strays:
            faults.report(
                f"{path}:{stray.number}",
                f"this line has no plain number, and is read as part of the passage of {qid}. "
                "Write it as 'N ||| words'.",
                code="unnumbered_line",
            )
        # A cloze query repeats its sentence, and so any bars inside that.
        query, answer = (line.text, "") if line.text in self.sentences else _cut_answer(line.text)
        passage = _without_bars("\n".join(self.sentences)) if self.sentences else None
        return Entry(qid, line.number, passage, _without_bars(query), answer)


def _cut_answer(text: str) -> tuple[str, str]:
    """Part a query from its answer field. Bars before the blank are inside the query."""
    blank = _BLANK.search(text)
    bars = _BARS.search(text, blank.end() if blank else 0)
    if bars is None:
        return text, ""
    return text[: bars.start()].strip(), _BARS.split(text[bars.end() :])[0].strip()


def _without_bars(text: str) -> str:
    # Spaces of the same length, so that a passage over the limit stays over it.
    return _BARS.sub(lambda bars: " " * len(bars[0]), text) if "|" in text or "｜" in text else text


def read_entries(path: Path, faults: Faults, encoding: str | None = None) -> Iterator[Entry]:
    """Yield each question in file order, and report the lines that belong to none."""
    lines = _lines(path, encoding)
    if not has_id_lines(path, encoding):
        if not any(isinstance(line.label, str) for line in _with_ids(_lines(path, encoding))):
            raise InputError(
                f"{path}:1: no passage has a question. "
                "End each with a line '<qid_N> ||| question'.",
                code="unasked_passage",
            )
        lines = _with_ids(lines)
    passage = _Passage()
    for line in lines:
        if isinstance(line.label, str):
            yield passage.asked(line.label, line, path, faults)
            passage = _Passage()
            continue
        if passage.ends_before(line):
            passage.abandon(path, faults)
            passage = _Passage()
        passage.add(line)
    passage.abandon(path, faults)
