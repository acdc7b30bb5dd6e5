"""A spreadsheet's CSV: a question a row, under English or Chinese headings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.formats.layouts.record import LETTERS, NO_ANSWER, Record, reference
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import InputError
from cmrc.vocab.fold import fold

# Of two headings for one field, the earlier is taken: 题目 may also be a passage's title.
_HEADINGS = {
    "id": "id qid questionid 编号 题号 序号".split(),
    "passage": "passage context article paragraph text 文章 短文 原文 课文 阅读材料 材料 篇章 "
    "段落 正文 文本 上下文".split(),
    "question": "question query 问题 题干 提问 题目".split(),
    "answer": "answer answers 答案 参考答案 正确答案 标准答案".split(),
    "start": ["answerstart"],
    "evidence": "evidence 证据 依据".split(),
}
_OPTION = ("option", "choice", "选项")
_DELIMITERS = ",\t;"
_MOST_TITLE_ROWS = 20
# A spreadsheet reads a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"'*\s*[-=+@－＝＋＠]"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def columns(self) -> dict[str, int]:
        names = list(map(_name, self.cells))
        return {
            field: names.index(found[0])
            for field, headings in _headings(names).items()
            if (found := [heading for heading in headings if heading in names])
        }


def _headings(names: Sequence[str]) -> dict[str, list[str]]:
    """With those of the options, whose numbers count from 0 if a column's does."""
    first = 0 if any(f"{word}0" in names for word in _OPTION) else 1
    headings = dict(_HEADINGS)
    for index, letter in enumerate(LETTERS.lower()):
        marks = letter, str(first + index), "一二三四五六七八"[index]
        spelt_out = [word + mark for word in _OPTION for mark in marks]
        headings[letter.upper()] = [*spelt_out, f"{letter}选项", letter]
    return headings


def _name(cell: str) -> str:
    """A heading without its spaces, marks and any note in brackets."""
    return re.sub(r"(?<=.)\(.{2,}\)|[\W_]", "", fold(cell[:100]))


def find_header(text: str, *fields: str) -> Header | None:
    """The first row that has all these columns, below any title."""
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in islice(rows, _MOST_TITLE_ROWS):
                header = Header(rows.line_num, delimiter, cells)
                if header.columns.keys() >= set(fields):
                    return header
    return None


def rows(text: str, header: Header, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The place and the fields of each row below the header that has any."""
    columns, names = header.columns, list(map(_name, header.cells))
    known = {heading for headings in _headings(names).values() for heading in headings}
    if twice := [name for name in names if name in known and names.count(name) > 1]:
        raise InputError(f"{path}:{header.line}: two columns are headed {twice[0]}. Rename one.")
    lines = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    place = f"{path}:{header.line + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{place}: this row has more cells than the header. "
                    f"Put double quotes around a cell that holds {header.delimiter!r}."
                )
            cells += [""] * len(names)
            fields = {field: _unescaped(cells[column]) for field, column in columns.items()}
            fields |= {key: _whole(fields[key]) for key in ("id", "start") if key in fields}
            is_header = all(_name(cells[column]) == names[column] for column in columns.values())
            if any(cell.strip() for cell in fields.values()) and not is_header:
                yield place, fields
            place = f"{path}:{header.line + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f"{place}: this row is not CSV ({error}). "
            "Check its quotes and its length, or save it again from the spreadsheet."
        ) from None


def _check_options(header: Header, path: Path) -> None:
    """Skipping such a column would lose an option, or turn a choice into a span question."""
    read = header.columns.values()
    for column, cell in enumerate(header.cells):
        if _name(cell).startswith(_OPTION) and column not in read:
            raise InputError(
                f"{path}:{header.line}: cannot tell which option the column {cell.strip()} holds. "
                f"Give each option one column, headed {LETTERS[0]} to {LETTERS[-1]}, "
                "or rename a column that holds none."
            )


def records(text: str, header: Header, path: Path) -> Iterator[Record]:
    table = list(rows(text, header, path))
    _check_options(header, path)
    is_labelled = any(row.get("answer", "").strip() for _, row in table)
    passage = ""
    for place, row in table:
        # A merged cell is saved in its first row alone.
        passage = row["passage"] if row["passage"].strip() else passage
        options = [row[letter].strip() for letter in LETTERS if letter in row]
        while options and not options[-1]:
            options.pop()
        given = row.get("answer", "")
        given = given if given in passage or given in options else _whole(given)
        answer = reference(given, row.get("start", "").strip())
        unanswered = NO_ANSWER if is_labelled and not options else ()
        yield Record(
            place,
            clean(row.get("id", "")).text.strip(),
            passage,
            row["question"].strip(),
            (answer,) if answer.text else unanswered,
            tuple(options),
            tuple(filter(None, [row.get("evidence", "").strip()])),
        )


def _whole(cell: str) -> str:
    """A column of numbers may be saved as 12.0."""
    return re.sub(r"^\s*(-?\d+)\.0+\s*$", r"\1", cell)


def _unescaped(cell: str) -> str:
    return re.sub(f"^'(?={_FORMULA})", "", cell)


def to_csv(table: Iterable[Sequence[str]]) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8, and with no cell that is a formula."""
    stream = io.StringIO()
    # All are quoted, or a spreadsheet that splits at semicolons could find a formula inside one.
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(
        [re.sub(f"^(?={_FORMULA})", "'", cell) for cell in row] for row in table
    )
    return stream.getvalue().encode("utf-8-sig")
