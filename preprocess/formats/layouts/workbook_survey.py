"""What calamine does not tell of a workbook: how large its sheets are, and its cells' formats.

calamine fills the rectangle around a sheet's cells, and copies a shared text into each cell that
uses it. A small file could so take all memory, which in Rust ends the process.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from cmrc.preprocess.formats.layouts.number_formats import BUILT_IN
from cmrc.support.errors import InputError

MOST_UNPACKED_BYTES = 50_000_000
MOST_CELLS = 1_000_000  # in all sheets, from A1 to the last row and column that hold anything
MOST_CHARACTERS = 50_000_000
_MOST_ELEMENTS = 4 * MOST_CELLS  # a cell takes up to three, and its row one
_CHUNK = 1 << 16
_CELL = re.compile(r"([A-Za-z]{1,7})([0-9]{1,10})")
_TEXT = ""  # in place of a tag

Cell = tuple[int, int]  # its row and its column, from 0


@dataclass
class SheetSurvey:
    formats: dict[Cell, str] = field(default_factory=dict)  # of the numbers that have one
    uncalculated: set[Cell] = field(default_factory=set)


class Survey:
    """Refuses a workbook that is past a limit. A damaged one raises what its parser does."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"{name}: unpacks to over {MOST_UNPACKED_BYTES:,} bytes. "
                "Split the workbook, remove its pictures, or save it as CSV.",
                code="large_unpacked",
                megabytes=MOST_UNPACKED_BYTES / 1e6,
            )
        self._archive, self._name = archive, name
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        self._elements = self._cells = self._characters = 0
        self._lengths = self._shared_lengths()
        self._formats = self._number_formats()
        self._parts: dict[str, str] = {}
        self.is_1904 = False
        links = self._events("xl/_rels/workbook.xml.rels")
        targets = {one["Id"]: one["Target"] for tag, one in links if tag == "Relationship"}
        for tag, one in self._events("xl/workbook.xml"):
            if tag == "workbookPr":
                self.is_1904 |= one.get("date1904") in ("1", "true")
            elif tag == "sheet":
                target = targets[next((one[key] for key in one if key.endswith(":id")), "")]
                part = posixpath.join("xl", target.removeprefix("xl/")).lstrip("/")
                self._parts.setdefault(one["name"], part)

    def _events(self, part: str) -> Iterator[tuple[str, Any]]:
        """Each element's name and attributes, and each text. No tree is built."""
        if not (member := self._members.get(part.lower())):
            return
        # Only so is no more unpacked than the size that the archive states.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{part} is packed as no spreadsheet does it")
        with self._archive.open(member) as stream:
            content = stream.read(member.file_size + 1)
        self._elements += content.count(b"<") - content.count(b"</")
        if self._elements > _MOST_ELEMENTS:
            raise InputError(
                f"{self._name}: has over {MOST_CELLS:,} cells. "
                "Delete its unused rows and columns, split it, or save it as CSV.",
                code="many_cells",
                most=MOST_CELLS,
            )
        if b"<!DOCTYPE" in content:  # no spreadsheet writes one, and its entities could be huge
            raise ValueError(f"{part} has a DOCTYPE")
        events: list[tuple[str, Any]] = []
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = lambda tag, one: events.append((tag.rpartition(":")[2], one))
        parser.CharacterDataHandler = lambda text: events.append((_TEXT, text))
        for start in range(0, len(content), _CHUNK):
            parser.Parse(content[start : start + _CHUNK], start + _CHUNK >= len(content))
            yield from events
            events.clear()

    def _shared_lengths(self) -> list[int]:
        lengths: list[int] = []
        for tag, one in self._events("xl/sharedStrings.xml"):
            if tag == "si":
                lengths.append(0)
            elif tag == _TEXT and lengths:
                lengths[-1] += len(one)
        return lengths

    def _number_formats(self) -> dict[str, str]:
        """By the number of the style, as a cell gives it."""
        codes, numbers, section = dict(BUILT_IN), [], ""
        for tag, one in self._events("xl/styles.xml"):
            if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
                section = tag
            elif (section, tag) == ("numFmts", "numFmt"):
                codes[int(one["numFmtId"])] = one["formatCode"]
            elif (section, tag) == ("cellXfs", "xf"):
                numbers.append(int(one.get("numFmtId", 0)))
        return {str(style): codes[one] for style, one in enumerate(numbers) if one in codes}

    def sheet(self, title: str) -> SheetSurvey:
        found, cell = SheetSurvey(), dict[str, str]()
        row = column = -1
        height = width = 0
        inside = value = ""
        for tag, one in self._events(self._parts[title]):
            if tag == "row":
                row, column = int(one.get("r", row + 2)) - 1, -1
            elif tag == "c":
                self._count_text(cell, value)
                cell, value = one, ""
                row, column = _position(one["r"]) if "r" in one else (row, column + 1)
            elif tag in ("f", "v", "is") and column >= 0:
                height, width = max(height, row + 1), max(width, column + 1)
                if self._cells + height * width > MOST_CELLS:
                    raise InputError(
                        f"{self._name}[{title}]:{row + 1}: the cell {cell.get('r', 'here')} makes "
                        f"the workbook over {MOST_CELLS:,} cells large, with the empty ones "
                        "before it. Delete it if it is a stray, or split the workbook.",
                        code="many_cells",
                        most=MOST_CELLS,
                    )
                if tag == "f" and cell.get("t") != "str":  # whose value may be an empty text
                    found.uncalculated.add((row, column))
            elif tag == _TEXT and inside == "v":
                value += one
                found.uncalculated.discard((row, column))
                if cell.get("t", "n") in ("n", "d") and cell.get("s", "0") in self._formats:
                    found.formats[row, column] = self._formats[cell.get("s", "0")]
            elif tag in ("mergeCells", "extLst"):  # the cells have ended
                column = -1
            inside = tag or inside
        self._count_text(cell, value)
        self._cells += height * width
        return found

    def _count_text(self, cell: dict[str, str], value: str) -> None:
        if cell.get("t") == "s" and value.strip():
            self._characters += self._lengths[int(value)]
        if self._characters > MOST_CHARACTERS:
            raise InputError(
                f"{self._name}: its cells hold over {MOST_CHARACTERS:,} characters. "
                "Split the workbook, or give each passage in its first row alone.",
                code="long_file",
                most=MOST_CHARACTERS,
            )


def _position(reference: str) -> Cell:
    if not (match := _CELL.fullmatch(reference)):
        raise ValueError(f"{reference[:20]} is no cell")
    column = 0
    for letter in match[1].upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1
