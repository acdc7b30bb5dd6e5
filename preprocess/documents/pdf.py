"""A PDF's paragraphs, headings and tables, told from the sizes and places of its lines."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from cmrc.preprocess.documents.content import MOST_CHARACTERS, Paragraph, Part
from cmrc.preprocess.documents.headings import evident_headings, may_be_heading
from cmrc.preprocess.documents.tables import Table
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import InputError, OnFault, Problem, prefixed, some

MOST_PAGES = 2_000
MOST_MEMORY_BYTES = 1_000_000_000
MOST_SECONDS = 120  # of the processor

_FAULTS = {
    "pages": Problem(
        f"of over {MOST_PAGES:,} pages. Split it.", code="many_pages", most=MOST_PAGES
    ),
    "characters": Problem(
        f"of over {MOST_CHARACTERS:,} characters. Split it.", code="long_file", most=MOST_CHARACTERS
    ),
    "password": Problem("with a password. Save a copy without one.", code="locked_file"),
    "damage": Problem("that is damaged. Fetch or save it again.", code="damaged_file"),
    "limit": Problem(
        f"that is damaged, or needs over {MOST_MEMORY_BYTES / 1e9:g} GB or {MOST_SECONDS} "
        "seconds to unpack. Split it, or print it to a new PDF.",
        code="costly_pdf",
    ),
}
_OCR = "Run text recognition (OCR) on it first."
_MARGIN = 0.08  # of a page's height, at its top and bottom
_LARGER = 1.12  # than the body's type, for a heading
_INDENT = 3  # characters by which a full line may be shorter than the next
_PAGE_NUMBER = re.compile(
    r"[-—–·\s]*(?:第|Page)?\s*\d+\s*页?\s*(?:[/，,]?\s*(?:共|of)?\s*\d+\s*页?)?[-—–·\s]*"
)
_UNMAPPED = re.compile("[\0-\x08\x0b-\x1f\ue000-\uf8ff\ufffd-\uffff]")
_BULLET = re.compile(r"(?:\W|\W?\w{1,2}[.、)）])\t")


class _Line(NamedTuple):
    page: int
    text: str  # with a tab at each wide gap
    size: float
    is_bold: bool
    width: float
    position: float  # from 0 at the bottom of the page to 1 at its top


def _read(content: bytes, place: object) -> tuple[list[_Line], list[int]]:
    """The lines, and the pages that have only pictures."""
    script = files("cmrc.preprocess.documents") / "pdf_lines.py"
    limits = MOST_PAGES, MOST_CHARACTERS, MOST_MEMORY_BYTES, MOST_SECONDS
    command = [sys.executable, "-P", *map(str, (script, *limits))]
    done = subprocess.run(command, input=content, capture_output=True, check=False)
    found: Any = {"fault": "limit"} if done.returncode else json.loads(done.stdout)
    if "fault" in found:
        raise InputError(prefixed(f"{place}: is a PDF ", _FAULTS[found["fault"]]))
    pages = enumerate(found["pages"], 1)
    return [_Line(number, *line) for number, page in pages for line in page], found["pictures"]


def _without_margins(lines: Sequence[_Line], body_size: float) -> Iterator[_Line]:
    """Page numbers and running heads would cut a sentence that goes on over the page."""

    def key(line: _Line) -> str | None:
        is_outside = not _MARGIN < line.position < 1 - _MARGIN
        is_plain = line.size < _LARGER * body_size and not line.text.endswith("。")
        return re.sub(r"\d+", "0", line.text) if is_outside and is_plain else None

    pages = Counter(text for text, _ in {(key(line), line.page) for line in lines} if text)
    for _, group in groupby(lines, lambda line: line.page):
        page = list(group)
        lowest = min(line.position for line in page)
        for line in page:
            is_last = line.position == lowest < 2 * _MARGIN
            is_number = (key(line) or is_last) and _PAGE_NUMBER.fullmatch(line.text[:40])
            if not (is_number or pages[key(line) or ""] > 1):
                yield line


def _paragraph(lines: Sequence[_Line], heading: Hashable = None) -> Paragraph:
    cleaned = clean("\n".join(line.text.replace("\t", " ") for line in lines))
    starts = accumulate((len(line.text) + 1 for line in lines), initial=0)
    offsets = (cleaned.from_source(start, start)[0] for start in starts)
    pages = tuple(zip(offsets, (line.page for line in lines), strict=False))
    return Paragraph(cleaned.text, heading, pages)


def _columns(line: _Line) -> int:
    return 0 if _BULLET.match(line.text) and line.text.count("\t") == 1 else line.text.count("\t")


def _prose(lines: Sequence[_Line], levels: dict[float, int], is_bold: bool) -> Iterator[Part]:
    """`is_bold` is that of the body."""
    evident = evident_headings([line.text.replace("\t", " ") for line in lines])
    waiting: list[_Line] = []
    for number, line in enumerate(lines):
        heading: Hashable = levels.get(line.size) if "。" not in line.text else None
        if line.is_bold and not is_bold and may_be_heading(line.text.replace("\t", " ")):
            heading = heading or "bold"
        stands_alone = heading or number in evident
        if waiting and (stands_alone or waiting[-1].width < line.width - _INDENT * line.size):
            yield _paragraph(waiting)
            waiting = []
        if stands_alone:
            yield _paragraph([line], heading)
        else:
            waiting.append(line)
    if waiting:
        yield _paragraph(waiting)


def _parts(lines: Sequence[_Line]) -> Iterator[Part]:
    fonts: Counter[tuple[float, bool]] = Counter()
    for line in lines:
        fonts[line.size, line.is_bold] += len(line.text)
    ((body_size, is_bold), _), *_ = fonts.most_common(1)
    larger = sorted({size for size, _ in fonts if size >= _LARGER * body_size}, reverse=True)
    levels = {size: level for level, size in enumerate(larger, 1)}
    prose: list[_Line] = []
    for columns, group in groupby(_without_margins(lines, body_size), _columns):
        run = list(group)
        if not columns or len(run) < 2:
            prose += run
            continue
        yield from _prose(prose, levels, is_bold) if prose else ()
        prose = []
        # A header is printed again on each page.
        run = [run[0], *(line for line in run[1:] if line.text != run[0].text)]
        rows = [[clean(cell).text for cell in line.text.split("\t")] for line in run]
        is_marked = run[0].is_bold and not run[-1].is_bold
        yield Table(rows, 1 if is_marked else None, [line.page for line in run])
    yield from _prose(prose, levels, is_bold) if prose else ()


def pdf_parts(content: bytes, place: object, on_fault: OnFault) -> list[Part]:
    lines, pictures = _read(content, place)
    text = "".join(line.text for line in lines)
    if _UNMAPPED.subn("", text)[1] > len(text) / 3:
        raise InputError(
            f"{place}: is a PDF whose fonts do not say what its text is. {_OCR}",
            code="unmapped_fonts",
        )
    lines = [line._replace(text=_UNMAPPED.sub("", line.text).strip()) for line in lines]
    lines = [line for line in lines if line.text]
    if not (parts := list(_parts(lines)) if lines else []):
        raise InputError(f"{place}: is a PDF with no text, such as a scan. {_OCR}", code="no_text")
    if pictures:
        pages = some(list(map(str, pictures)))
        message = f"{place}: has only pictures on page {pages}. {_OCR}"
        on_fault(Problem(message, code="picture_pages", pages=", ".join(map(str, pictures))))
    return parts
