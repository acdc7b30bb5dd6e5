"""A Word file's paragraphs, tables, text boxes and notes, as if its changes were accepted."""

import io
import re
import zipfile
import zlib
from collections.abc import Hashable, Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from cmrc.preprocess.documents.content import Paragraph, Part
from cmrc.preprocess.documents.headings import may_be_heading
from cmrc.preprocess.documents.tables import MOST_COLUMNS, Table
from cmrc.support.errors import InputError

MOST_UNPACKED_BYTES = 200_000_000
MOST_XML_BYTES = 30_000_000  # its tree takes over ten times as much memory

_P, _R, _TABLE, _ROW, _CELL = map(qn, ("w:p", "w:r", "w:tbl", "w:tr", "w:tc"))
_TEXT, _BOX, _VALUE = {qn("w:t"), qn("m:t")}, qn("w:txbxContent"), qn("w:val")
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Deleted text, pinyin above its characters, settings, and a second copy for old programs.
_UNSEEN = {
    *map(qn, ("w:del", "w:moveFrom", "w:rt", "w:pPr", "w:rPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_HIDDEN, _BOLD, _SIZE = (f"{qn('w:rPr')}/{qn(name)}" for name in ("w:vanish", "w:b", "w:sz"))
_STYLE, _LEVEL = (f"{qn('w:pPr')}/{qn(name)}" for name in ("w:pStyle", "w:outlineLvl"))
_BODY_LEVEL = 9
_DEEPEST_STYLE = 20


def _value(element: Any, path: str, default: str = "") -> str:
    found = element.find(path)
    return default if found is None else found.get(_VALUE, "on")


def _is_on(element: Any, path: str) -> bool:
    return _value(element, path, "0") not in ("0", "false", "off")


def _inside(element: Any, *tags: str) -> Iterator[Any]:
    """The outermost elements with these tags, through any wrappers."""
    for child in element:
        if child.tag in _UNSEEN or (child.tag == _R and _is_on(child, _HIDDEN)):
            continue
        if child.tag in tags:
            yield child
        else:
            yield from _inside(child, *tags)


def _text(paragraph: Any) -> str:
    found = _inside(paragraph, *_TEXT, *_CHARACTERS, _BOX)
    pieces = (one.text or "" if one.tag in _TEXT else _CHARACTERS.get(one.tag, "") for one in found)
    return "".join(pieces).strip()


def _is_bold(element: Any) -> bool:
    runs = [run for run in _inside(element, _R) if _text(run)]
    return bool(runs) and all(_is_on(run, _BOLD) for run in runs)


class _Body:
    def __init__(self, styles: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in styles}

    def _style(self, paragraph: Any) -> Iterator[Any]:
        """Its own, and those that it is based on."""
        name = _value(paragraph, _STYLE)
        for _ in range(_DEEPEST_STYLE):
            if (style := self._styles.get(name)) is None:
                return
            yield style
            name = _value(style, qn("w:basedOn"))

    def _heading(self, paragraph: Any, text: str) -> Hashable:
        for source in (paragraph, *self._style(paragraph)):
            name = _value(source, qn("w:name")).lower()
            if name == "title":
                return 1
            if level := re.fullmatch(r"heading (\d)", name):
                return 1 + int(level[1])
            if outline := _value(source, _LEVEL):
                if int(outline) < _BODY_LEVEL and "。" not in text:
                    return 2 + int(outline)
                break
        if may_be_heading(text) and _is_bold(paragraph):
            return "bold", _value(next(_inside(paragraph, _R)), _SIZE)
        return None

    def _paragraph(self, paragraph: Any) -> Iterator[Part]:
        names = (_value(style, qn("w:name")).lower() for style in self._style(paragraph))
        if not next(names, "").startswith("toc "):  # the table of contents
            text = _text(paragraph)
            if heading := text and self._heading(paragraph, text):
                yield Paragraph(" ".join(text.split("\n")), heading)
            else:
                yield from (Paragraph(line.strip()) for line in text.split("\n"))
        for box in _inside(paragraph, _BOX):
            yield from self.parts(box)

    def _table(self, table: Any) -> Iterator[Part]:
        rows = list(_inside(table, _ROW))
        rows = [row for row in rows if row.find(f"{qn('w:trPr')}/{qn('w:del')}") is None]
        cells = [list(_inside(row, _CELL)) for row in rows]
        is_frame = len(rows) == 1 or all(len(row) == 1 for row in cells)
        if is_frame or table.find(f".//{_TABLE}") is not None:
            yield from (part for row in cells for cell in row for part in self.parts(cell))
            return
        grid: list[list[str]] = []
        for row, own in zip(rows, cells, strict=True):
            line = [""] * min(row.grid_before, MOST_COLUMNS)
            for cell in own:
                text = " ".join(" ".join(map(_text, _inside(cell, _P))).split())
                if cell.vMerge == "continue" and grid and len(line) < len(grid[-1]):
                    text = grid[-1][len(line)]
                line += [text] * min(cell.grid_span, MOST_COLUMNS)
            grid.append(line)
        repeated = sum(_is_on(row, f"{qn('w:trPr')}/{qn('w:tblHeader')}") for row in rows)
        is_marked = len(rows) > 1 and _is_bold(rows[0]) and not _is_bold(rows[1])
        has_caption = bool(grid) and len(set(grid[0])) == 1
        is_merged = bool(cells) and any(cell.vMerge for cell in cells[0])
        count = None if has_caption or is_merged else repeated or int(is_marked) or None
        yield Table(grid, count)

    def parts(self, element: Any) -> Iterator[Part]:
        for child in _inside(element, _P, _TABLE):
            yield from self._paragraph(child) if child.tag == _P else self._table(child)


def _check_size(content: bytes, place: object) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        xml = [member for member in members if member.filename.endswith((".xml", ".rels"))]
        for some, most, what in (
            (members, MOST_UNPACKED_BYTES, "bytes. Split it, or remove its pictures"),
            (xml, MOST_XML_BYTES, "bytes of text and formatting. Split it"),
        ):
            if sum(member.file_size for member in some) > most:
                raise InputError(
                    f"{place}: is a Word file that unpacks to over {most:,} {what}.",
                    code="large_unpacked",
                    megabytes=most / 1e6,
                )
        if name := archive.testzip():  # it holds little at a time, even if a size is false
            raise zipfile.BadZipFile(f"{name} fails its check")


def word_parts(content: bytes, place: object) -> list[Part]:
    try:
        _check_size(content, place)
        document = docx.Document(io.BytesIO(content))
        body = _Body(document.styles.element)
        parts = list(body.parts(document.element))
        for link in document.part.rels.values():
            if link.reltype.endswith(("/footnotes", "/endnotes")) and not link.is_external:
                notes = body.parts(parse_xml(link.target_part.blob))
                parts += (note for note in notes if note[0])
    except InputError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, etree.LxmlError),
        *(LookupError, ValueError, AttributeError, RuntimeError),
    ):
        raise InputError(
            f"{place}: is a Word file that is damaged, a template, or has macros. "
            "Open it in Word, and save it again as .docx.",
            code="damaged_word",
        ) from None
    return parts
