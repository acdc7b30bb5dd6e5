"""The answers to a JSON or CSV question file, in the layout that its scorer reads."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.preprocess.example import Example, Span, Task
from cmrc.preprocess.formats.layouts import spreadsheet
from cmrc.preprocess.formats.layouts.detect import head_of, is_json, json_rows
from cmrc.preprocess.formats.layouts.names import Role, first_name, names_a_question, plain
from cmrc.preprocess.formats.layouts.record import CAIL_ANSWERS, LETTERS, Layout, Node
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.preprocess.text.yes_no import label_of
from cmrc.support.errors import InputError
from cmrc.support.files import read_text

_COLUMNS = ("id", "question", "answer", "probability", "evidence")
# Beside any of these but the last two, an answer or a 正确答案 is the reference.
_ANSWERS = "prediction predictiontext predictedanswer predictedlabel pred 预测 预测答案 answer 答案"
_NEEDS = "{id: answer} or {id: {answer, evidence}}, as 'cmrc predict' writes"


class Predicted(NamedTuple):
    qid: str
    answer: str
    evidence: tuple[str, ...] = ()
    probability: float | None = None
    spans: tuple[Span, ...] = ()  # where the answer stands, if the file says


def suffix_of(layout: Layout) -> str:
    return {Layout.DOC_QUERY: ".txt", Layout.CSV: ".csv"}.get(layout, ".json")


def to_bytes(
    layout: Layout, examples: Sequence[Example], details: Iterable[Mapping[str, Any]]
) -> bytes:
    """`details` has the fields of an `Answer` for each example."""
    rows, by_id = [], dict[str, object]()
    for example, found in zip(examples, details, strict=True):
        answer, evidence = found["answer"], "".join(one["text"] for one in found["evidence"])
        if layout is Layout.CSV:
            question, probability = example.question.source, str(found["probability"])
            rows.append((example.qid, question, answer, probability, evidence))
        elif layout is Layout.EXPMRC_CHOICES:
            letter = LETTERS[example.options.index(answer)] if example.readable else ""
            by_id[example.qid] = {"answer": letter, "evidence": evidence}
        elif layout is Layout.EXPMRC_SPANS:
            by_id[example.qid] = {"answer": answer, "evidence": evidence}
        elif layout is Layout.CAIL and example.task is Task.CLAIMS and not example.options:
            by_id[example.qid] = CAIL_ANSWERS.get(label_of(answer) or "", answer)
        else:
            by_id[example.qid] = answer
    if layout is Layout.CSV:
        return spreadsheet.to_csv([_COLUMNS, *rows])
    return (json.dumps(by_id, ensure_ascii=False, indent=1) + "\n").encode()


def _id_and_answer(names: Collection[str]) -> tuple[str, str] | None:
    by_plain = {plain(name): name for name in names}
    answers = [by_plain[name] for name in _ANSWERS.split() if name in by_plain]
    qid = by_plain.get("qid") or first_name(names, Role.ID, Role.SERIAL)
    answer = answers[0] if answers else first_name(names, Role.ANSWER)
    return (qid, answer) if qid and answer else None


def read_predictions(path: Path) -> Iterator[Predicted]:
    """Read what `to_bytes` writes, whatever the layout of the questions, or a --details file."""
    head = head_of(path)
    if is_json(head):
        for value in json_rows(path):
            for row in value.expecting("prediction", _NEEDS).one_or_more():
                yield from _from_json(row)
    elif spreadsheet.find_header(head, names_a_question):
        raise _swapped(f"{path}:1:")
    elif (header := spreadsheet.find_header(head, _id_and_answer)) and (
        columns := _id_and_answer(header.cells)
    ):
        quoted = first_name(header.cells, Role.EVIDENCE)
        for _, cells in spreadsheet.rows(read_text(path), header, path):
            qid, answer = (cells[column] for column in columns)
            evidence = (cells[quoted],) if quoted and cells[quoted] else ()
            yield Predicted(spreadsheet.as_id(qid), answer.strip(), evidence)
    else:
        raise InputError(
            f"{path}:1: holds no answers to a JSON or CSV file. "
            "Name JSON of the form {id: answer}, or CSV with columns headed id and answer."
        )


def _swapped(place: str) -> InputError:
    return InputError(
        f"{place} holds questions, and not a system's answers. "
        "Name the file that 'cmrc predict' wrote first, and then the question file."
    )


def _from_json(row: Node) -> Iterator[Predicted]:
    if not isinstance(row.value, dict) or row.has("data", "qas") or names_a_question(row.value):
        raise _swapped(row.place)
    if names := _id_and_answer(row.value):
        yield _predicted(row.get(names[0]).text(), row, names[1])
    else:
        yield from (_predicted(qid, value) for qid, value in row.items())


def _text(answer: Node) -> str:
    """A list has several options, or what fills each of several blanks."""
    return BETWEEN_ANSWERS.join(answer.texts())


def _predicted(qid: str, node: Node, answer: str = "answer") -> Predicted:
    if not isinstance(node.value, dict):
        return Predicted(qid, _text(node))
    quotes = node.get("evidence").one_or_more()
    evidence = tuple((one.get("text") if one.has("text") else one).text() for one in quotes)
    offsets = [(one.get("start").value, one.get("end").value) for one in [node, *node.get("parts")]]
    spans = tuple(Span(start, end) for start, end in offsets if type(start) is type(end) is int)
    probability = node.get("probability").value
    probability = (
        probability if type(probability) in (int, float) and 0 <= probability <= 1 else None
    )
    return Predicted(qid, _text(node.need(answer)), evidence, probability, spans)
