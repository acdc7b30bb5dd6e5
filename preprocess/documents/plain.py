"""The headings and tables of plain text, where they are evident. The text stays as it is."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from cmrc.preprocess.documents.content import Block, Content, Role
from cmrc.preprocess.documents.headings import Outline, evident_headings

_FEWEST_ROWS = 3


def _columns(line: str) -> tuple[str, int] | None:
    for mark in "|｜\t":
        if count := line.strip(mark).count(mark):
            return mark, count
    return None


def _table_lines(lines: Sequence[str]) -> Iterator[tuple[int, Role]]:
    """Those of each run that has the same bars or tabs."""
    for columns, group in groupby(range(len(lines)), lambda number: _columns(lines[number])):
        first, *others = group
        is_boxed = lines[first].startswith("|") and len(others) > 0
        is_numbered = lines[first].partition("\t")[0].rstrip(".、").isdigit()  # a list
        if columns and not is_numbered and (is_boxed or len(others) + 1 >= _FEWEST_ROWS):
            yield first, Role.HEADER
            yield from ((number, Role.ROW) for number in others)


def plain_content(text: str) -> Content:
    if "\n" not in text:
        return Content(text, (Block(0, len(text)),))
    written = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in written), initial=0))
    lines = [line.strip(" \r\u3000\xa0") for line in written]
    roles = dict(_table_lines(lines))
    kinds = evident_headings(["|" if n in roles else line.strip() for n, line in enumerate(lines)])
    roles |= dict.fromkeys(kinds, Role.HEADING)
    blocks, outline, done = [], Outline(), 0
    for number, role in sorted(roles.items()):
        if done < starts[number]:
            blocks.append(Block(done, starts[number]))
        depth = outline.enter(kinds[number]) if role is Role.HEADING else 0
        done = starts[number + 1]
        blocks.append(Block(starts[number], done - 1, role, depth))
    return Content(text, (*blocks, Block(min(done, len(text)), len(text))))
