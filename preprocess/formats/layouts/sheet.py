"""The rows of a table, be that a CSV file or a sheet of a workbook."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from cmrc.preprocess.formats.layouts.names import Role, meaning, plain, role_of
from cmrc.support.errors import InputError

MOST_TITLE_ROWS = 20
# A merged cell serves each of its rows, but no two rows are one question.
_UNSHARED = (Role.ID, Role.SERIAL, Role.QUESTION, Role.CLAIM)

IsHeader = Callable[[list[str]], object]


class Failed(str):
    """A cell whose formula gave no value."""


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it, so line breaks in a cell do not count
    cells: list[str]
    merged: Mapping[int, str] = {}  # by column, the text of a cell that reaches down into this row


class Sheet(NamedTuple):
    name: str  # for messages
    header: Row
    body: Iterable[Row]

    @property
    def place(self) -> str:
        return f"{self.name}:{self.header.number}"

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """The place of each row that is not empty, and its cells by heading."""
        headings = self.header.cells
        names = list(map(plain, headings))
        if twice := [name for name, count in Counter(names).items() if count > 1 and meaning(name)]:
            raise InputError(
                f"{self.place}: two columns are headed {twice[0]}. Rename one.",
                code="repeated_column",
                name=twice[0],
            )
        known = [column for column, name in enumerate(names) if meaning(name)]
        for number, given, merged in self.body:
            place, cells = f"{self.name}:{number}", given + [""] * (len(names) - len(given))
            is_header = all(plain(cells[column]) == names[column] for column in known)
            if is_header or not any(cells[column].strip() for column in known):
                continue
            for column in known:
                if column in merged and role_of(names[column]) not in _UNSHARED:
                    cells[column] = merged[column]
                if isinstance(cells[column], Failed):
                    raise InputError(
                        f"{place}: the formula under {headings[column]} gives {cells[column]}. "
                        "Correct it in a spreadsheet and save the file, or type the value.",
                        code="failed_formula",
                        name=headings[column],
                    )
            yield place, dict(zip(headings, cells, strict=False))
