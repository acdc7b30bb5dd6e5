"""An object for each question: a span's, as `datasets` writes it, a choice's, or a claim's."""

from collections.abc import Iterable, Iterator

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.record import NO_ANSWER, Node, Record, Reference
from cmrc.preprocess.text.yes_no import label_of
from cmrc.support.errors import InputError

_PASSAGE = ("context", "passage")
_ANSWER = ("answers", "answer")
_NEEDS = "an object on each line, with context and question, or with evidence and claim"


def records(rows: Iterable[Node]) -> Iterator[Record]:
    for row in rows:
        row = row.expecting("JSON Lines", _NEEDS)
        place, qid = row.place.removesuffix(":"), row.get("id", "qid").text()
        if row.has("claim") and not row.has("question"):
            yield _claim(row, place, qid)
            continue
        passage, question = row.need(*_PASSAGE).text(), row.need("question").text()
        options = row.get("options", "choices").texts()
        references = _choice(row, options) if options else _answers(row)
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


def _choice(row: Node, options: tuple[str, ...]) -> tuple[Reference, ...]:
    """A whole number counts the options from 0, unless they are numbers themselves."""
    answer = row.get(*_ANSWER, "label")
    given = [option.value for option in row.get("options", "choices").one_or_more()]
    is_index = type(answer.value) in (int, float) and answer.value in range(len(options))
    if is_index and answer.value not in given:
        return (Reference(options[int(answer.value)]),)
    return answer.references()
