"""An object for each question: a span's, as `datasets` writes it, a choice's, or a claim's."""

from collections.abc import Iterable, Iterator
from typing import Literal

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.record import NO_ANSWER, Node, Record, Reference
from cmrc.preprocess.text.yes_no import label_of
from cmrc.support.errors import InputError

_PASSAGE = ("context", "passage")
_ANSWER = ("answers", "answer")
_OPTIONS = ("options", "choices")
_NEEDS = "an object on each line, with context and question, or with evidence and claim"

_Way = Literal["index", "text"]  # in which a number may name an option


def records(rows: Iterable[Node]) -> Iterator[Record]:
    rows = [row.expecting("JSON Lines", _NEEDS) for row in rows]
    readings = [_readings(row) for row in rows]
    usual = {way for one in readings if len(one) == 1 for way in one}
    for row, reading in zip(rows, readings, strict=True):
        place, qid = row.place.removesuffix(":"), row.get("id", "qid").text()
        if row.has("claim") and not row.has("question"):
            yield _claim(row, place, qid)
            continue
        passage, question = row.need(*_PASSAGE).text(), row.need("question").text()
        options = row.get(*_OPTIONS).texts()
        references = _choice(row, reading, usual) if options else _answers(row)
        evidences = row.get("evidences", "evidence").texts()
        yield Record(place, qid, passage, question, references, options, evidences)


def _claim(row: Node, place: str, qid: str) -> Record:
    passage = row.get(*_PASSAGE, "evidence")
    if not isinstance(passage.value, str):
        raise InputError(
            f"{place}: this claim has no text to be checked against. Give that as 'evidence', "
            "or check it against documents with 'cmrc verify'."
        )
    labels = tuple(Reference(label_of(text) or text) for text in row.get("label").texts() if text)
    return Record(place, qid, passage.text(), row.get("claim").text(), labels, LABELS)


def _answers(row: Node) -> tuple[Reference, ...]:
    answers = row.get(*_ANSWER)
    return () if answers.value is None else answers.references() or NO_ANSWER


def _readings(row: Node) -> dict[_Way, str]:
    """The options that an answer may mean if it is a number, the one that it counts to first."""
    answer, options = row.get(*_ANSWER, "label"), row.get(*_OPTIONS).texts()
    found: dict[_Way, str] = {}
    if type(answer.value) in (int, float):
        if answer.value in range(len(options)):
            found["index"] = options[int(answer.value)]
        if answer.text() in options:
            found["text"] = answer.text()
    return found


def _choice(row: Node, reading: dict[_Way, str], usual: set[_Way]) -> tuple[Reference, ...]:
    """A number that can be read both ways is read as the file's other numbers must be."""
    if not reading:
        return row.get(*_ANSWER, "label").references()
    meant = [option for way, option in reading.items() if way in usual] or list(reading.values())
    return (Reference(meant[0], rival=meant[-1] if meant[-1] != meant[0] else None),)
