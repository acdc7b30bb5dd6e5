"""A document's text with its layout, and the parts from which each format's reader makes it."""

import re
from bisect import bisect
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from cmrc.preprocess.documents.headings import Outline, evident_headings
from cmrc.preprocess.documents.tables import Table, as_lines
from cmrc.preprocess.text.punctuation import CLOSERS, STOPS
from cmrc.support.errors import InputError

MOST_CHARACTERS = 20_000_000  # of one document

_ENDS_A_SENTENCE = re.compile(f"[{STOPS}.：:…][{CLOSERS}]*$")


class Role(StrEnum):
    TEXT = "text"
    HEADING = "heading"
    HEADER = "header"  # a table's first line, where its rows do not name their columns
    ROW = "row"


class Block(NamedTuple):
    """A stretch of the text that no sentence crosses."""

    start: int
    end: int
    role: Role = Role.TEXT
    depth: int = 0  # of a heading, how many others it stands under


@dataclass(frozen=True)
class Content:
    text: str
    blocks: tuple[Block, ...] = ()
    pages: tuple[tuple[int, int], ...] = ()  # of a PDF: where a page starts, and its number


def page_at(pages: Sequence[Sequence[int]], offset: int) -> int | None:
    return pages[bisect(pages, offset, key=lambda page: page[0]) - 1][1] if pages else None


class Paragraph(NamedTuple):
    text: str
    # For a heading, its level as a whole number, or else whatever its like have in common.
    heading: Hashable = None
    pages: tuple[tuple[int, int], ...] = ()  # as in `Content`


Part = Paragraph | Table


def _with_evident_headings(parts: Sequence[Part]) -> Iterator[Part]:
    """Many writers type a heading as they would in plain text."""
    lines = [part.text if isinstance(part, Paragraph) else "|" for part in parts]
    marked = {n for n, part in enumerate(parts) if isinstance(part, Paragraph) and part.heading}
    kinds = evident_headings(lines, marked, may_wrap=False)
    for number, part in enumerate(parts):
        if isinstance(part, Paragraph) and number in kinds and not isinstance(part.heading, int):
            yield part._replace(heading=(part.heading, kinds[number]))
        else:
            yield part


def _lines(parts: Sequence[Part]) -> Iterator[tuple[Paragraph, Role]]:
    for part in _with_evident_headings(parts):
        if isinstance(part, Paragraph):
            yield part, Role.HEADING if part.heading and part.text else Role.TEXT
            continue
        yield Paragraph(""), Role.TEXT
        for line in as_lines(part):
            pages = ((0, part.pages[line.row]),) if part.pages else ()
            yield Paragraph(line.text, None, pages), Role.HEADER if line.is_header else Role.ROW


def assemble(parts: Iterable[Part], place: object) -> Content:
    """A line for each part. A blank one follows any line that cleaning might take for a wrap."""
    texts: list[str] = []
    blocks: list[Block] = []
    pages: list[tuple[int, int]] = []
    outline, end, is_apart = Outline(), 0, False
    for line, role in _lines(list(parts)):
        if not line.text:
            blocks += [Block(end, end)] if blocks and blocks[-1].role is Role.ROW else []
            is_apart = True
            continue
        gap = "" if not texts else "\n\n" if is_apart or role is Role.HEADING else "\n"
        texts.append(gap + line.text)
        start, end = end + len(gap), end + len(texts[-1])
        if end > MOST_CHARACTERS:
            raise InputError(
                f"{place}: has over {MOST_CHARACTERS:,} characters. Split it.",
                code="long_file",
                most=MOST_CHARACTERS,
            )
        depth = outline.enter(line.heading) if role is Role.HEADING else 0
        blocks.append(Block(start, end, role, depth))
        for offset, page in line.pages:
            if not pages or pages[-1][1] != page:
                pages.append((start + offset, page))
        is_apart = not _ENDS_A_SENTENCE.search(line.text[-10:])
    return Content("".join(texts), tuple(blocks), tuple(pages))
