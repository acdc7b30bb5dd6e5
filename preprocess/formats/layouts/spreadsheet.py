"""A spreadsheet's CSV: a question a row, under English or Chinese headings."""

import ast
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.names import Role, meaning, plain, role_of
from cmrc.preprocess.formats.layouts.record import NO_ANSWER, Node, Record
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import InputError

_DELIMITERS = ",\t;"
_MOST_TITLE_ROWS = 20
# A spreadsheet reads a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"'*\s*[-=+@－＝＋＠]"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def find_header(text: str, is_header: Callable[[list[str]], object]) -> Header | None:
    """The first row whose cells pass this test, below any title."""
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in islice(rows, _MOST_TITLE_ROWS):
                if is_header(cells):
                    return Header(rows.line_num, delimiter, cells)
    return None


def rows(text: str, header: Header, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The place of each row below the header that is not empty, and its cells by heading."""
    names = list(map(plain, header.cells))
    if twice := [name for name, count in Counter(names).items() if count > 1 and meaning(name)]:
        raise InputError(f"{path}:{header.line}: two columns are headed {twice[0]}. Rename one.")
    known = [column for column, name in enumerate(names) if meaning(name)]
    lines = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    place = f"{path}:{header.line + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{place}: this row has more cells than the header. "
                    f"Put double quotes around a cell that holds {header.delimiter!r}."
                )
            cells += [""] * len(names)
            is_header = all(plain(cells[column]) == names[column] for column in known)
            if any(cells[column].strip() for column in known) and not is_header:
                yield place, dict(zip(header.cells, map(_unescaped, cells), strict=False))
            place = f"{path}:{header.line + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f"{place}: this row is not CSV ({error}). "
            "Check its quotes and its length, or save it again from the spreadsheet."
        ) from None


def records(text: str, header: Header, path: Path) -> Iterator[Record]:
    table = [Node(cells, f"{place}:", "CSV") for place, cells in rows(text, header, path)]
    for row in table:
        for name, cell in row.value.items():
            if role_of(name) in (Role.ID, Role.SERIAL, Role.GROUP, Role.START, Role.IMPOSSIBLE):
                row.value[name] = as_id(cell)
            elif role_of(name) in (Role.OPTIONS, Role.ANSWER, Role.LABEL, Role.EVIDENCE):
                row.value[name] = _unpacked(cell)
    fields = Fields(table, f"{path}:{header.line}")
    found, passage = [], ""
    for row in table:
        for record in fields.records(row):
            # A merged cell is saved in its first row alone.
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


def _unescaped(cell: str) -> str:
    return re.sub(f"^'(?={_FORMULA})", "", cell)


def to_csv(table: Iterable[Sequence[str]]) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8, and with no cell that is a formula."""
    stream = io.StringIO()
    # All are quoted, or a spreadsheet that splits at semicolons could find a formula inside one.
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(
        [re.sub(f"^(?={_FORMULA})", "'", cell) for cell in row] for row in table
    )
    return stream.getvalue().encode("utf-8-sig")
