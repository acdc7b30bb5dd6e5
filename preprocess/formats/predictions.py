"""The answers to a JSON or CSV question file, in the layout that its scorer reads."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.preprocess.example import Example, Span
from cmrc.preprocess.formats.layouts import spreadsheet
from cmrc.preprocess.formats.layouts.detect import head_of, is_json, json_rows
from cmrc.preprocess.formats.layouts.record import LETTERS, Layout, Node
from cmrc.support.errors import InputError
from cmrc.support.files import read_text

_COLUMNS = ("id", "question", "answer", "probability", "evidence")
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
        else:
            by_id[example.qid] = answer
    if layout is Layout.CSV:
        return spreadsheet.to_csv([_COLUMNS, *rows])
    return (json.dumps(by_id, ensure_ascii=False, indent=1) + "\n").encode()


def read_predictions(path: Path) -> Iterator[Predicted]:
    """Read what `to_bytes` writes, whatever the layout of the questions, or a --details file."""
    head = head_of(path)
    if is_json(head):
        for row in json_rows(path):
            yield from _from_json(row.expecting("prediction", _NEEDS))
    elif spreadsheet.find_header(head, "passage", "question"):
        raise _swapped(f"{path}:1:")
    elif header := spreadsheet.find_header(head, "id", "answer"):
        for _, cells in spreadsheet.rows(read_text(path), header, path):
            evidence = tuple(filter(None, [cells.get("evidence")]))
            yield Predicted(cells["id"].strip(), cells["answer"].strip(), evidence)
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
    if not isinstance(row.value, dict) or row.has("context", "passage", "claim", "data"):
        raise _swapped(row.place)
    if row.has("answer") and row.has("qid", "id"):
        yield _predicted(row.get("qid", "id").text(), row)
    else:
        yield from (_predicted(qid, row.get(qid)) for qid in row.value)


def _predicted(qid: str, node: Node) -> Predicted:
    if not isinstance(node.value, dict):
        return Predicted(qid, node.text().strip())
    quotes = node.get("evidence").one_or_more()
    evidence = tuple((one.get("text") if one.has("text") else one).text() for one in quotes)
    offsets = [(one.get("start").value, one.get("end").value) for one in [node, *node.get("parts")]]
    spans = tuple(Span(start, end) for start, end in offsets if type(start) is type(end) is int)
    probability = node.get("probability").value
    probability = (
        probability if type(probability) in (int, float) and 0 <= probability <= 1 else None
    )
    return Predicted(qid, node.need("answer").text().strip(), evidence, probability, spans)
