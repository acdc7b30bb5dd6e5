"""The tables that people type or paste into plain text: lines that are cut into columns alike."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from cmrc.preprocess.text.dictionary import HAN

_FEWEST_COLUMNS = 3  # two read as a label and its value
_LONGEST_NAME = 20
_BARS = "|｜"
# Prose has the later ones too, so they need more signs.
_CLEAR_GAPS = (re.compile(f"[{_BARS}]"), re.compile("\t"))
_DOUBTFUL_GAPS = (re.compile("[,，]"), re.compile(r"(?<=\S)[^\S\t]+(?=\S)"))
_RULE = re.compile(rf"[{_BARS}\s:+]*+[-—=][-—={_BARS}\s:+]*")
_STOP = re.compile("[。！？；]")
_CHINESE, _DIGIT = re.compile(HAN), re.compile(r"\d")


class Cell(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Row = list[Cell]


def _row(line: Cell, gap: re.Pattern[str]) -> Row:
    gaps = [edge for found in gap.finditer(line.text) for edge in found.span()]
    row = []
    for start, end in zip([0, *gaps[1::2]], [*gaps[::2], len(line.text)], strict=True):
        text = line.text[start:end].lstrip()
        row.append(Cell(text.rstrip(), line.start + end - len(text)))
    return row


def _is_evident(rows: Sequence[Row]) -> bool:
    """Of rows cut at commas or spaces, as verses and segmented sentences can be."""
    header, *body = rows
    if len(body) < 2 or any(_STOP.search(cell.text) for row in rows for cell in row):
        return False
    has_numbers = any(
        not _DIGIT.search(name.text) and all(_DIGIT.search(cell.text) for cell in cells)
        for name, *cells in zip(*rows, strict=True)
    )
    return has_numbers and any(_CHINESE.search(name.text) for name in header)


def grids(text: str) -> Iterator[list[Row]]:
    """Each table's rows, of which the first is its header."""
    if "\n" not in text:
        return
    written = text.split("\n")
    starts = accumulate((len(line) + 1 for line in written), initial=0)
    lines = [line for line in map(Cell, written, starts) if not _RULE.fullmatch(line.text)]
    taken: set[Cell] = set()
    for gap in (*_CLEAR_GAPS, *_DOUBTFUL_GAPS):
        cut = ((line, [] if line in taken else _row(line, gap)) for line in lines)
        for width, group in groupby(cut, lambda one: len(one[1])):
            own, rows = zip(*group, strict=True)
            if width < _FEWEST_COLUMNS or len(rows) < 2:
                continue
            header = [name.text for name in rows[0]]
            is_numbered = header[0].rstrip(".、").isdigit()  # a list
            is_header = max(map(len, header)) <= _LONGEST_NAME and not is_numbered
            if is_header and (gap in _CLEAR_GAPS or _is_evident(rows)):
                taken.update(own)
                yield list(rows)


def row_breaks(text: str) -> set[int]:
    """The line breaks before and after each table's rows."""
    starts = (row[0].start for rows in grids(text) for row in rows)
    return {at for start in starts for at in (text.rfind("\n", 0, start), text.find("\n", start))}


def named_cells(text: str) -> Iterator[tuple[Cell, str, bool]]:
    """Each cell below a header, with its column's name and whether it is the first of its row."""
    for header, *body in grids(text):
        for row in body:
            filled = [(cell, name) for cell, name in zip(row, header, strict=True) if cell.text]
            if sum(bool(name.text) for name in header) >= _FEWEST_COLUMNS - 1:
                yield from ((cell, name.text, not n) for n, (cell, name) in enumerate(filled))
