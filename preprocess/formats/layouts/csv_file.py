"""A table as a spreadsheet saves it in CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.formats.layouts.sheet import MOST_TITLE_ROWS, IsHeader, Row, Sheet
from cmrc.support.errors import InputError

_DELIMITERS = ",\t;"
# A spreadsheet reads a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"'*\s*[-=+@－＝＋＠]"


class Header(NamedTuple):
    row: Row
    last_line: int
    delimiter: str


def find_header(text: str, is_header: IsHeader) -> Header | None:
    """The first row whose cells pass this test, below any title."""
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for number, cells in enumerate(islice(rows, MOST_TITLE_ROWS), 1):
                if is_header(cells):
                    return Header(Row(number, cells), rows.line_num, delimiter)
    return None


def sheet(text: str, header: Header, path: Path) -> Sheet:
    return Sheet(f"{path}", header.row, _body(text, header, path))


def _body(text: str, header: Header, path: Path) -> Iterator[Row]:
    lines = islice(io.StringIO(text), header.last_line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    number = header.row.number + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header.row.cells) :]):
                raise InputError(
                    f"{path}:{number}: this row has more cells than the header. "
                    f"Put double quotes around a cell that holds {header.delimiter!r}.",
                    code="extra_cells",
                )
            yield Row(number, [re.sub(f"^'(?={_FORMULA})", "", cell) for cell in cells])
            number += 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{number}: this row is not CSV ({error}). "
            "Check its quotes and its length, or save it again from the spreadsheet.",
            code="bad_csv",
        ) from None


def to_csv(table: Iterable[Sequence[str]]) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8, and with no cell that is a formula."""
    stream = io.StringIO()
    # All are quoted, or a spreadsheet that splits at semicolons could find a formula inside one.
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(
        [re.sub(f"^(?={_FORMULA})", "'", cell) for cell in row] for row in table
    )
    return stream.getvalue().encode("utf-8-sig")
