"""Excel's .xlsx: the rows of its sheets as text, and a table written as one."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from xml.parsers.expat import ExpatError

from cmrc.preprocess.formats.layouts.number_formats import shown
from cmrc.preprocess.formats.layouts.sheet import MOST_TITLE_ROWS, Failed, IsHeader, Row, Sheet
from cmrc.preprocess.formats.layouts.workbook_survey import MOST_UNPACKED_BYTES, Survey
from cmrc.support.errors import InputError, Problem, prefixed
from cmrc.support.files import rereadable
from cmrc.support.installation import require_libraries

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# By the name of a stream in such a file.
_UNREADABLE = {
    "EncryptedPackage": Problem(
        "is locked with a password. Save a copy without one.", code="locked_file"
    ),
    "Workbook": Problem(
        "is an .xls workbook, of Excel 2003 or earlier. Save it as .xlsx or CSV.",
        code="other_workbook",
        suffix=".xls",
    ),
}
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, ExpatError, LookupError, ValueError
# So that the same answers give the same bytes. Any program that saves the file changes it.
_WRITTEN = datetime(2000, 1, 1)
_UNEDITED = re.compile(rf">cmrc</dc:creator>.*<dcterms:modified[^>]*>{_WRITTEN.isoformat()}Z<")


class Worksheet(NamedTuple):
    name: str  # for messages: the file's, with the sheet's if there are several
    rows: list[Row]  # those that hold anything

    def under(self, is_header: IsHeader) -> Sheet | None:
        """The table below the first row that passes this test."""
        for index, row in enumerate(self.rows[:MOST_TITLE_ROWS]):
            if is_header(row.cells):
                return Sheet(self.name, row, self.rows[index + 1 :])
        return None


def is_workbook(path: Path) -> bool:
    """Tell one by its content. A kind of workbook that we cannot read is refused by its name."""
    problem, members = None, []
    copy = rereadable(path)  # if this fails, a second try would get only the rest of the pipe
    # Whoever then reads it as text names such a failure.
    with suppress(OSError, RuntimeError, *_DAMAGE), copy.open("rb") as stream:
        if (start := stream.read(4)) == _COMPOUND_FILE:
            content = stream.read(MOST_UNPACKED_BYTES)
            named = (name for name in _UNREADABLE if f"{name}\0".encode("utf-16-le") in content)
            problem = _UNREADABLE.get(next(named, ""))
        elif start == b"PK\3\4":
            members = [name.lower() for name in zipfile.ZipFile(stream).namelist()]
    if "xl/workbook.bin" in members:
        problem = Problem(
            "is an .xlsb workbook. Save it as .xlsx or CSV.", code="other_workbook", suffix=".xlsb"
        )
    if problem:
        raise InputError(prefixed(f"{path}: ", problem))
    return "xl/workbook.xml" in members


def read_worksheets(path: Path) -> list[Worksheet]:
    """Those that are neither hidden nor empty. Hidden rows count, as they do when saved as CSV."""
    require_libraries(path, "python-calamine")
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with rereadable(path).open("rb") as stream:
            survey = Survey(zipfile.ZipFile(stream), f"{path}")
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {
                one.name: rows
                for one in book.sheets_metadata
                if (one.typ, one.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
                and (rows := _rows(book, one.name, survey))
            }
    except InputError:
        raise
    except (CalamineError, OSError, RuntimeError, *_DAMAGE) as error:
        raise InputError(
            f"{path}: the workbook is damaged ({str(error)[:200]}). "
            "Open it in a spreadsheet, and save it again.",
            code="damaged_file",
        ) from None
    return [
        Worksheet(f"{path}[{title}]" if len(sheets) > 1 else f"{path}", rows)
        for title, rows in sheets.items()
    ]


def _rows(book: "CalamineWorkbook", title: str, survey: Survey) -> list[Row]:
    from python_calamine import CellError

    found = survey.sheet(title)
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)

    def text(row: int, column: int) -> str:
        value = grid[row][column]
        if (row, column) in found.uncalculated:
            return Failed("no value, as it was never calculated")
        if isinstance(value, CellError):
            return Failed(value.value)
        if isinstance(value, str):
            return re.sub("\r\n?", "\n", value) if "\r" in value else value
        if isinstance(value, bool):
            return str(value).upper()
        return shown(value, found.formats.get((row, column), ""), survey.is_1904)

    # To calamine, a formula with no value is no cell.
    height = max([len(grid), *(row + 1 for row, _ in found.uncalculated)])
    width = max([len(grid[0]) if grid else 0, *(column + 1 for _, column in found.uncalculated)])
    grid += [[] for _ in range(height - len(grid))]
    for values in grid:
        values += [""] * (width - len(values))
    table = [[text(row, column) for column in range(width)] for row in range(height)]
    merged: dict[int, dict[int, str]] = defaultdict(dict)
    reach = 0
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        below = range(top + 1, min(bottom + 1, height) if column < width else 0)
        if (reach := reach + len(below)) > height * width:
            raise ValueError("its merged cells overlap")
        for row in below:
            merged[row][column] = table[top][column]
    return [
        Row(row + 1, cells, merged.get(row, {}))
        for row, cells in enumerate(table)
        if any(map(str.strip, cells))
    ]


def to_xlsx(table: Iterable[Sequence[str]], widths: Sequence[int]) -> bytes:
    """Every cell is text, and stays so when it is edited. The first row is the header."""
    from xlsxwriter import Workbook

    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True}) as book:
        book.set_properties({"author": "cmrc", "created": _WRITTEN})
        style = {"num_format": "@", "text_wrap": True, "valign": "top"}
        heading, body = book.add_format(style | {"bold": True}), book.add_format(style)
        sheet = book.add_worksheet("answers")
        sheet.freeze_panes(1, 0)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width, body)
        for row, cells in enumerate(table):
            for column, cell in enumerate(cells):
                sheet.write_string(row, column, cell, body if row else heading)
    return stream.getvalue()


def is_as_written(path: Path) -> bool:
    """Tell whether `to_xlsx` wrote this file, and nobody has saved it since."""
    with (
        suppress(RuntimeError, *_DAMAGE),
        zipfile.ZipFile(path) as archive,
        archive.open("docProps/core.xml") as properties,
    ):
        return bool(_UNEDITED.search(properties.read(2_000).decode()))
    return False
