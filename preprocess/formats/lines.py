"""The lines of a question file or an answer file, less what Excel and Word did to them.

Excel saves a line as a row: it quotes a cell that holds a comma or a quote, and pads short rows.
Word writes U+000B for a line break inside a paragraph.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from cmrc.support.files import MOST_LINE_CHARACTERS, UndecodableError, read_lines
from cmrc.vocab.characters import INVISIBLE

_LINES_SAMPLED = 100

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_LABEL = r"(?:<[^<>|]{1,99}>|[^\s|｜\"]{1,99}\s{0,9}[|｜])"
# U+2028 may also be a mere space inside a sentence.
_BREAK = re.compile(r"[\v\f\x85\u2029]|\u2028(?=\d{1,9}\s{0,9}[|｜]|<qid)")

_CELL = re.compile(r'(?<![^,;\t])"((?:[^"]|"")*+)"(?![^,;\t])')
_QUOTED_ROW = re.compile(rf'"(?:{_LABEL}|\d+"|#)')
_OPEN_CELL = re.compile(rf'"{_LABEL}(?:[^"]|"")*+')
_CLOSED_CELL = re.compile(r'((?:[^"]|"")*+)"[,;\s]*')
# Opened with a space as the separator, every word became a cell.
_BARS_AS_CELL = re.compile(r'[^\s,;]+([,;])"?\|\|\|"?\1')
_SURELY_PADDED = re.compile(r'(?!\d).*[,;]|.*[。？！?!”",;][,;]')


def read_saved_lines(
    path: Path, encoding: str | None = None, longest: int = MOST_LINE_CHARACTERS
) -> Iterator[tuple[int, str]]:
    """Yield each line with the number that an editor shows for it."""
    is_padded = cache(lambda: _is_padded(path, encoding, longest))
    in_cell = False  # one of several lines
    for number, saved in read_lines(path, encoding, longest):
        if saved.isprintable() and not (in_cell or _may_be_row(saved)):
            yield number, saved
            continue
        line = _INVISIBLE.sub("", saved).strip()
        if in_cell:
            closed = _CLOSED_CELL.fullmatch(line)
            line, in_cell = _unquoted(closed[1] if closed else line), not closed
        elif _OPEN_CELL.fullmatch(line):
            line, in_cell = _unquoted(line[1:]), True
        else:
            line = _from_row(line, is_padded)
        yield from ((number, part.strip()) for part in _BREAK.split(line))


def _may_be_row(line: str) -> bool:
    """False only of a line that `_from_row` would leave as it is."""
    return '"' in line or ",|" in line or ";|" in line or line.strip(",;") != line


def _from_row(row: str, is_padded: Callable[[], bool]) -> str:
    row = row.lstrip(",;\t")
    if bars := _BARS_AS_CELL.match(row):
        cells = re.findall(rf'"((?:[^"]|"")*+)"|([^{bars[1]}]+)', row)
        return " ".join(_unquoted(quoted) or plain for quoted, plain in cells)
    if _QUOTED_ROW.match(row):
        end = len(row)
        while row.endswith((',""', ';""', '\t""'), 0, end):  # empty cells may be quoted too
            end -= 3
        return _CELL.sub(lambda cell: _unquoted(cell[1]), row[:end].rstrip(",;\t"))
    bare = row.rstrip(",;")
    padding = len(row) - len(bare)
    if padding > 1 or (padding and is_padded()):
        # After a space, the first comma is a word of the sentence.
        row = row[: len(bare) + 1] if bare.endswith(" ") and row[0].isdigit() else bare
    # Plain text may have quotes between commas, but it does not double them.
    return _CELL.sub(lambda cell: _unquoted(cell[1]) if '""' in cell[1] else cell[0], row)


def _unquoted(inside: str) -> str:
    return inside.replace('""', '"')


def _is_padded(path: Path, encoding: str | None, longest: int) -> bool:
    """One sentence may end in a comma of its own. Half the lines do so only as padding."""
    lines: list[str] = []
    with suppress(UndecodableError):  # which is reported when its line is reached
        lines += islice(
            (line for _, line in read_lines(path, encoding, longest) if line), _LINES_SAMPLED
        )
    ending = [line for line in lines if line.endswith((",", ";"))]
    return 2 * len(ending) >= len(lines) and any(map(_SURELY_PADDED.fullmatch, ending))
