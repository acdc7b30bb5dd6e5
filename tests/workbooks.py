"""Workbooks as people save them."""

import zipfile

import xlsxwriter


def write_workbook(path, sheets, finish=None, **options):
    """`sheets` has the rows by title. A cell may be a value with its number format."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, **options}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, code = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(row, column, value, book.add_format({"num_format": code}))
        if finish:
            finish(*book.worksheets())
    return path


def edit_part(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in parts[part]
    parts[part] = parts[part].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path
