"""The answers to a JSON file or a table of questions, in the layout that its scorer reads."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.preprocess.example import Example, Span, Task
from cmrc.preprocess.formats.layouts import csv_file, spreadsheet, workbook
from cmrc.preprocess.formats.layouts.detect import head_of, is_json, json_rows
from cmrc.preprocess.formats.layouts.names import Role, first_name, names_a_question, plain
from cmrc.preprocess.formats.layouts.record import CAIL_ANSWERS, LETTERS, Layout, Node
from cmrc.preprocess.formats.layouts.sheet import IsHeader, Sheet
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.preprocess.text.yes_no import label_of
from cmrc.support.errors import InputError
from cmrc.support.files import read_text
from cmrc.support.outputs import starts_with

# Each with its width in a workbook.
_COLUMNS = {"id": 10, "question": 40, "answer": 30, "probability": 12, "evidence": 60}
_OFFSET_COLUMNS = {"answer_offsets": 16, "evidence_offsets": 18}
_OFFSETS = re.compile(r"\[([0-9]{1,9}):([0-9]{1,9})\]")  # bare, Excel would take it for a time
_SUFFIXES = {Layout.DOC_QUERY: ".txt", Layout.CSV: ".csv", Layout.XLSX: ".xlsx"}
# Beside any of these but the last two, an answer or a 正确答案 is the reference.
_ANSWERS = "prediction predictiontext predictedanswer predictedlabel pred 预测 预测答案 answer 答案"
_NEEDS = "{id: answer} or {id: {answer, evidence}}, as 'cmrc predict' writes"


class Predicted(NamedTuple):
    qid: str
    answer: str
    evidence: tuple[str, ...] = ()
    probability: float | None = None
    spans: tuple[Span, ...] = ()  # where the answer or each of its parts stands, if the file says
    evidence_spans: tuple[Span, ...] = ()  # likewise
    question: str = ""  # if the file repeats it


def suffix_of(layout: Layout) -> str:
    return _SUFFIXES.get(layout, ".json")


def layout_for(output: Path, questions: Layout) -> Layout:
    """A table's answers are the kind of table that their file is named as, or else its own."""
    named = {".csv": Layout.CSV, ".xlsx": Layout.XLSX}.get(output.suffix.lower())
    return named if named and questions.is_table else questions


def is_own_table(path: Path) -> bool:
    """Tell a table of answers that we wrote, and that no spreadsheet has saved since."""
    headers = [_COLUMNS, _COLUMNS | _OFFSET_COLUMNS]
    is_csv = any(starts_with(path, csv_file.to_csv([list(header)])) for header in headers)
    return is_csv or workbook.is_as_written(path)


def _offsets(places: Iterable[Mapping[str, Any]]) -> str:
    return " ".join(f"[{one['start']}:{one['end']}]" for one in places if one["start"] is not None)


def to_bytes(
    layout: Layout, examples: Sequence[Example], details: Iterable[Mapping[str, Any]]
) -> bytes:
    """`details` has the fields of an `Answer` for each example."""
    columns = _COLUMNS | _OFFSET_COLUMNS
    rows, by_id = [list(columns)], dict[str, object]()
    for example, found in zip(examples, details, strict=True):
        answer, evidence = found["answer"], "".join(one["text"] for one in found["evidence"])
        if layout.is_table:
            question, probability = example.question.source, str(found["probability"])
            offsets = _offsets(found["parts"] or [found]), _offsets(found["evidence"])
            rows.append([example.qid, question, answer, probability, evidence, *offsets])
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
        return csv_file.to_csv(rows)
    if layout is Layout.XLSX:
        return workbook.to_xlsx(rows, list(columns.values()))
    return (json.dumps(by_id, ensure_ascii=False, indent=1) + "\n").encode()


def _id_and_answer(names: Collection[str]) -> tuple[str, str] | None:
    by_plain = {plain(name): name for name in names}
    answers = [by_plain[name] for name in _ANSWERS.split() if name in by_plain]
    qid = by_plain.get("qid") or first_name(names, Role.ID, Role.SERIAL)
    answer = answers[0] if answers else first_name(names, Role.ANSWER)
    return (qid, answer) if qid and answer else None


def read_predictions(path: Path) -> Iterator[Predicted]:
    """Read what `to_bytes` writes, whatever the layout of the questions, or a --details file."""
    if not workbook.is_workbook(path) and is_json(head_of(path)):
        for value in json_rows(path):
            for row in value.expecting("prediction", _NEEDS).one_or_more():
                yield from _from_json(row)
    elif _sheets(path, names_a_question):
        raise _swapped(f"{path}:1:")
    elif sheets := _sheets(path, _id_and_answer):
        for sheet in sheets:
            yield from _from_sheet(sheet)
    else:
        raise InputError(
            f"{path}:1: holds no answers to a JSON file or a table. "
            "Name JSON of the form {id: answer}, or a table with columns headed id and answer."
        )


def _sheets(path: Path, is_header: IsHeader) -> list[Sheet]:
    if workbook.is_workbook(path):
        return [sheet for one in workbook.read_worksheets(path) if (sheet := one.under(is_header))]
    header = csv_file.find_header(head_of(path), is_header)
    return [csv_file.sheet(read_text(path), header, path)] if header else []


def _from_sheet(sheet: Sheet) -> Iterator[Predicted]:
    headings = sheet.header.cells
    qid, answer = _id_and_answer(headings) or ("", "")
    quoted, asked = first_name(headings, Role.EVIDENCE), first_name(headings, Role.QUESTION)
    for _, cells in sheet.rows():
        spans, evidence_spans = (
            tuple(Span(int(a), int(b)) for a, b in _OFFSETS.findall(cells.get(name, "")))
            for name in _OFFSET_COLUMNS
        )
        yield Predicted(
            spreadsheet.as_id(cells[qid]),
            cells[answer].strip(),
            (cells[quoted],) if quoted and cells[quoted] else (),
            _probability(cells.get("probability", "")),
            spans,
            evidence_spans,
            cells[asked] if asked else "",
        )


def _probability(cell: str) -> float | None:
    """A spreadsheet may have saved it with a decimal comma, or as a percentage."""
    number = cell.strip().replace(",", ".")
    with suppress(ValueError):
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        return share if 0 <= share <= 1 else None
    return None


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
    spans = _spans(node.get("parts")) or _spans([node])
    probability = _probability(str(node.get("probability").value))
    return Predicted(qid, _text(node.need(answer)), evidence, probability, spans, _spans(quotes))


def _spans(places: Iterable[Node]) -> tuple[Span, ...]:
    offsets = [(one.get("start").value, one.get("end").value) for one in places if one.has("start")]
    return tuple(Span(start, end) for start, end in offsets if type(start) is type(end) is int)
