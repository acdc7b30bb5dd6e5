"""A script that prints the lines of the PDF on its standard input, as JSON.

PDFium sets no bound on what a stream unpacks to, and no two threads may call it. So it has a
process of its own, with limits, which imports nothing of cmrc.
"""

import ctypes
import json
import math
import resource
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Any

import pypdfium2
from pypdfium2 import raw

_BOLD = 600  # a font's weight
_CELL_GAP = 0.9  # in font sizes
_HYPHEN = 2  # PDFium's code for one that ends a line


def _font(text: Any, index: int) -> tuple[float, bool]:
    """A character's size as it is drawn, and whether it is bold."""
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetFontInfo(text, index, name, len(name), None)
    size = raw.FPDFText_GetFontSize(text, index) * math.hypot(matrix.c, matrix.d)
    is_bold = b"Bold" in name.value or raw.FPDFText_GetFontWeight(text, index) >= _BOLD
    return round(abs(size), 1), is_bold


def _line(text: Any, characters: list[tuple[int, str]], height: float) -> list[object]:
    seen = [(index, one) for index, one in characters if not one.isspace()]
    (first, _), (last, _) = seen[0], seen[-1]
    (size, is_bold), (last_size, is_last_bold) = _font(text, first), _font(text, last)
    written, before = [], first
    for index, character in seen:
        if index > before + 1:
            gap = text.get_charbox(index, loose=True)[0] - text.get_charbox(before, loose=True)[2]
            written.append("\t" if gap > _CELL_GAP * size else " ")
        written.append(character)
        before = index
    left, bottom, _, top = text.get_charbox(first, loose=True)
    width = text.get_charbox(last, loose=True)[2] - left
    joined = "".join(written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    position = (bottom + top) / 2 / (height or 1)
    return [joined, min(size, last_size), is_bold and is_last_bold, width, position]


def _lines(page: Any) -> Iterator[list[object]]:
    with closing(page.get_textpage()) as text:
        codes = (raw.FPDFText_GetUnicode(text.raw, index) for index in range(text.count_chars()))
        characters = (
            (index, chr(code) if 0 < code <= sys.maxunicode else "\ufffd")
            for index, code in enumerate(codes)
            if code != _HYPHEN
        )
        for _, group in groupby(characters, lambda one: one[1] in "\r\n"):
            line = list(group)
            if any(not one.isspace() for _, one in line):
                yield _line(text, line, page.get_height())


def _read(content: bytes, most_pages: int, most_characters: int) -> dict[str, object]:
    document = pypdfium2.PdfDocument(content)
    if len(document) > most_pages:
        return {"fault": "pages"}
    pages, pictures, size = [], [], 0
    for number in range(len(document)):
        with closing(document[number]) as page:
            pages.append(list(_lines(page)))
            if not pages[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                pictures.append(number + 1)
        if (size := size + sum(len(str(line[0])) for line in pages[-1])) > most_characters:
            return {"fault": "characters"}
    return {"pages": pages, "pictures": pictures}


def main() -> None:
    pages, characters, memory, seconds = map(int, sys.argv[1:])
    limits = {resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with suppress(ValueError):  # the user's own is lower
            resource.setrlimit(kind, (most, most))
    try:
        found = _read(sys.stdin.buffer.read(), pages, characters)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        found = {"fault": "password" if is_locked else "damage"}
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
