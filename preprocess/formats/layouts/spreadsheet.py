"""A spreadsheet's questions: one a row, under English or Chinese headings."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.names import Role, role_of
from cmrc.preprocess.formats.layouts.record import NO_ANSWER, Layout, Node, Record
from cmrc.preprocess.formats.layouts.sheet import Sheet
from cmrc.preprocess.text.cleaning import clean

_WITH_PASSAGE = re.compile(r"P\d+-(.+)", re.DOTALL)


def records(sheets: Iterable[Sheet], layout: Layout) -> Iterator[Record]:
    """If ids start again for each passage, question 1 of the second becomes P2-1."""
    passages: dict[tuple[str, str], int] = {}
    numbered = [
        (passages.setdefault((sheet.name, record.passage), len(passages) + 1), record)
        for sheet in sheets
        for record in _of_sheet(sheet, layout)
    ]
    ids = {(number, record.qid) for number, record in numbered if record.qid}
    start_again = len({qid for _, qid in ids}) < len(ids)
    for number, record in numbered:
        # Excel would make a date of 2-1, and the same number of 2.1 and 2.10.
        yield (
            record._replace(qid=f"P{number}-{record.qid}") if start_again and record.qid else record
        )


def id_in_passage(qid: str) -> str:
    """The id as its row has it."""
    return match[1] if (match := _WITH_PASSAGE.fullmatch(qid)) else qid


def _of_sheet(sheet: Sheet, layout: Layout) -> Iterator[Record]:
    table = [Node(cells, f"{place}:", layout) for place, cells in sheet.rows()]
    for row in table:
        for name, cell in row.value.items():
            if role_of(name) in (Role.ID, Role.SERIAL, Role.GROUP, Role.START, Role.IMPOSSIBLE):
                row.value[name] = as_id(cell)
            elif role_of(name) in (Role.OPTIONS, Role.ANSWER, Role.LABEL, Role.EVIDENCE):
                row.value[name] = _unpacked(cell)
    fields = Fields(table, sheet.place)
    found, passage = [], ""
    for row in table:
        for record in fields.records(row):
            # CSV has a merged cell in its first row alone.
            passage = record.passage if record.passage.strip() else passage
            found.append(record._replace(passage=passage, question=record.question.strip()))
    is_labelled = any(one.text for record in found for one in record.references)
    for record in found:
        references = tuple(
            one
            if one.text in record.passage or one.text in record.options
            else one._replace(text=_whole(one.text))
            for one in record.references
        )
        is_blank = references == NO_ANSWER and not is_labelled
        yield record._replace(references=() if is_blank else references)


def _unpacked(cell: str) -> object:
    """pandas saves a list of strings, or `datasets`' answers, as Python prints them."""
    # NumPy prints no commas, and Python would join such strings.
    if re.match(r"""[\[{]+['"]|\[\]$""", cell) and not re.search(r"""['"]\s+['"]""", cell):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            if isinstance(value := ast.literal_eval(cell), list | dict):
                return value
    return cell


def as_id(cell: str) -> str:
    return _whole(clean(cell).text.strip())


def _whole(cell: str) -> str:
    """A column of numbers may be saved as 12.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", cell)
