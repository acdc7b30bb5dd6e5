"""The tables that people type or paste into plain text: lines that are cut into columns alike."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, dropwhile, groupby, starmap
from typing import NamedTuple

from cmrc.preprocess.text.dictionary import HAN

_FEWEST_COLUMNS = 3  # two read as a label and its value
_LONGEST_NAME = 20
_BARS = "|｜"
# Prose has the later ones too, so they need more signs.
_CLEAR_GAPS = (re.compile(f"[{_BARS}]"), re.compile("\t"))
_DOUBTFUL_GAPS = (re.compile("[,，]"), re.compile(r"(?<=\S)[^\S\t]+(?=\S)"))
_RULE = re.compile(rf"[-—={_BARS}\s:+]*")  # or an empty line
_STOP, _QUOTED, _CHINESE = re.compile("[。！？；]"), re.compile('"[^"]*"'), re.compile(HAN)
_NUMBER = re.compile(r'[-+约¥￥$"]?\d[\d.,:/~-]*\D{0,3}')  # with its unit
_PERIOD = re.compile(r"(?:19|20)\d\d年?|\d+(?:月|日|号|年级|季度)")  # which may name a column


class Cell(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Row = list[Cell]


def _row(line: Cell, gap: re.Pattern[str]) -> Row:
    """Nothing, if the line can be no row."""
    if (gap in _DOUBTFUL_GAPS and _STOP.search(line.text)) or not gap.search(line.text):
        return []
    unquoted = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), line.text)
    gaps = [edge for found in gap.finditer(unquoted) for edge in found.span()]
    row = []
    for start, end in zip([0, *gaps[1::2]], [*gaps[::2], len(line.text)], strict=True):
        text = line.text[start:end].lstrip()
        row.append(Cell(text.rstrip(), line.start + end - len(text)))
    return row


def _is_value(cell: Cell) -> bool:
    return bool(_NUMBER.fullmatch(cell.text)) and not _PERIOD.fullmatch(cell.text)


def _is_evident(rows: Sequence[Row]) -> bool:
    """Of rows cut at commas or spaces, as verses and wrapped prose can be."""

    def has_numbers(name: Cell, *cells: Cell) -> bool:
        filled = [cell.text for cell in cells if cell.text.strip("-—/")]
        return bool(filled) and not _is_value(name) and all(map(_NUMBER.fullmatch, filled))

    is_chinese = any(_CHINESE.search(name.text) for name in rows[0])
    return is_chinese and any(starmap(has_numbers, zip(*rows, strict=True)))


def _trimmed(rows: Sequence[Row]) -> list[Row]:
    """Without a title above it, and the columns that are empty throughout."""
    rows = list(dropwhile(lambda row: sum(bool(cell.text) for cell in row) < 2, rows))
    columns = (column for column in zip(*rows, strict=True) if any(cell.text for cell in column))
    return list(map(list, zip(*columns, strict=True)))


def grids(text: str) -> Iterator[list[Row]]:
    """Each table's rows, in the order of the text for each kind of gap."""
    if "\n" not in text:
        return
    written = text.split("\n")
    starts = accumulate((len(line) + 1 for line in written), initial=0)
    lines = [line for line in map(Cell, written, starts) if not _RULE.fullmatch(line.text)]
    taken: set[Cell] = set()
    for gap in (*_CLEAR_GAPS, *_DOUBTFUL_GAPS):
        cut = ((line, [] if line in taken else _row(line, gap)) for line in lines)
        for width, group in groupby(cut, lambda one: len(one[1])):
            if width < _FEWEST_COLUMNS or len(own := dict(group)) < 2:
                continue
            rows = _trimmed(list(own.values()))
            if len(rows) < 2 or len(header := [name.text for name in rows[0]]) < _FEWEST_COLUMNS:
                continue
            is_numbered = header[0].rstrip(".、").isdigit()  # a list
            is_short = max(map(len, header)) <= _LONGEST_NAME
            if is_short and not is_numbered and (gap in _CLEAR_GAPS or _is_evident(rows)):
                taken.update(own)
                yield rows


def row_breaks(text: str) -> set[int]:
    """The line breaks before and after each table's rows."""
    starts = (row[0].start for rows in grids(text) for row in rows)
    return {at for start in starts for at in (text.rfind("\n", 0, start), text.find("\n", start))}


def named_cells(text: str) -> Iterator[tuple[Cell, str, bool]]:
    """Each cell below a header, with its column's name and whether it is the first of its row."""
    header: Row = []
    for rows in grids(text):
        if not any(map(_is_value, rows[0])):
            header, *rows = rows
        elif len(header) != len(rows[0]):  # or else it goes on, after a subheading
            continue
        for row in rows:
            filled = [(cell, name) for cell, name in zip(row, header, strict=True) if cell.text]
            yield from ((cell, name.text, not n) for n, (cell, name) in enumerate(filled))
