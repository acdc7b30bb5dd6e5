"""A table as lines of text, in which each cell keeps the names of its row and its column."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from cmrc.preprocess.text.dictionary import HAN

MOST_COLUMNS = 100  # that one merged cell fills
_LONGEST_LINE = 200  # characters, after which a row goes on in a new line under its name
_LONGEST_NAME = 40
_DIGIT = re.compile(r"\d")


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # a merged cell is in every place that it covers
    header_rows: int | None = None  # if the markup tells
    pages: Sequence[int] = ()  # of each row of a PDF's table


class Line(NamedTuple):
    text: str
    row: int
    is_header: bool = False


def _distinct(cells: Sequence[str]) -> list[str]:
    return [cell for cell, _ in groupby(filter(None, cells))]


def _header_rows(rows: Sequence[Sequence[str]]) -> int:
    """A form has pairs of a label and a value, and no header. So even columns need a sign."""
    first, *others = rows
    if not others or max(map(len, first)) > _LONGEST_NAME:
        return 0
    if len(others) > 1 and len(_distinct(first)) < sum(map(bool, first)):
        below = others[0]
        if any(a == b for a, b in zip(first[:1], below, strict=False)):  # merged both ways
            return 2
    if not first[0] or len(first) % 2:
        return 1
    return int(
        len(others) > 1
        and any(
            not _DIGIT.search(name) and all(map(_DIGIT.search, cells))
            for name, *cells in zip_longest(*rows, fillvalue="")
        )
    )


def _joined(cells: Sequence[str], is_chinese: bool) -> Iterator[str]:
    """In one line, or in several that each start with the first cell."""
    between, stop = ("；", "。") if is_chinese else ("; ", ".")
    name, *others = cells
    line = [name]
    for cell in others:
        if len(line) > 1 and sum(map(len, line)) + len(cell) > _LONGEST_LINE:
            yield between.join(line).removesuffix(stop) + stop
            line = [name[: 2 * _LONGEST_NAME]]
        line.append(cell)
    yield between.join(line).removesuffix(stop) + stop


def as_lines(table: Table) -> Iterator[Line]:
    """Such as 型号：A1；保修期：两年。 If the header is in doubt, the rows stay as they are."""
    rows = [(number, row) for number, row in enumerate(table.rows) if any(row)]
    while len(rows) > 1 and len(rows[0][1]) > 1 and len(set(rows[0][1])) == 1:  # a caption
        number, row = rows.pop(0)
        yield Line(row[0], number, is_header=True)
    if not rows:
        return
    cells = [row for _, row in rows]
    count = _header_rows(cells) if table.header_rows is None else table.header_rows
    count = min(count, len(rows) - 1)
    names = [" ".join(_distinct(column)) for column in zip_longest(*cells[:count], fillvalue="")]
    is_chinese = any(re.search(HAN, cell) for row in cells[:5] for cell in row)
    colon = "：" if is_chinese else ": "
    for index, (number, row) in enumerate(rows[count:]):
        if len(row) > 1 and len(set(row)) == 1:  # a note, or the name of the rows below
            yield Line(row[0], number, is_header=True)
            continue
        if names:
            pairs = zip_longest(names, row, fillvalue="")
            named = _distinct([f"{a}{colon}{b}" if a and b else b for a, b in pairs])
        else:
            named = _distinct(row)
            if len(named) == 2:
                named = [colon.join([named[0].rstrip(":："), named[1]])]
        is_header = not names and index == 0 and table.header_rows is None and len(rows) > 1
        yield from (Line(text, number, is_header) for text in _joined(named, is_chinese))
