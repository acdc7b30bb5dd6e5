"""Tell a question file's layout from its content, and read its records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cmrc.preprocess.formats.entries import SENTENCE, holds_passages
from cmrc.preprocess.formats.json_text import read_values
from cmrc.preprocess.formats.layouts import (
    c3,
    cmrc2018,
    csv_file,
    expmrc_choice,
    json_lines,
    spreadsheet,
    squad,
)
from cmrc.preprocess.formats.layouts.names import Role, meaning, names_a_question, plain, role_of
from cmrc.preprocess.formats.layouts.record import Layout, Node, Record
from cmrc.preprocess.formats.layouts.sheet import MOST_TITLE_ROWS, IsHeader, Sheet
from cmrc.preprocess.formats.layouts.workbook import is_workbook, read_worksheets
from cmrc.support.errors import InputError, Problem
from cmrc.support.files import check_text, open_text, read_text
from cmrc.support.kinds import markup_of

_HEAD_CHARACTERS = 20_000
_KEYS_WITHIN = 2_000_000  # characters: past the longest passage, even if it is all escapes
_MOST_LINES_ABOVE = 5
_ASKED = (Role.QUESTION, Role.TITLE, Role.CLAIM)
_QUESTION_KEY = re.compile(
    r'"(?:questions?|query_text|claim|context|context_text|passage|article|paragraphs)"\s*:'
)
_KEY = re.compile(r'"([^"\n]{1,100})"\s*:')
_JSON = re.compile(r"""\{\s*["'}]|\[\s*[\[{\]]""")


def head_of(path: Path, encoding: str | None = None, size: int = _HEAD_CHARACTERS) -> str:
    """A file's first characters. Whoever reads the rest names any damage."""
    with open_text(path, encoding) as text, suppress(UnicodeError):
        return text.read(size).replace("\ufeff", "")
    return ""


def long_head(path: Path, encoding: str | None = None) -> str:
    """Enough of a file to hold the keys of its first record."""
    return head_of(path, encoding, _KEYS_WITHIN)


def has_question_key(head: str) -> bool:
    return bool(_QUESTION_KEY.search(head))


def is_json(head: str) -> bool:
    return bool(_JSON.match(head.lstrip()))


def json_rows(path: Path, encoding: str | None = None) -> list[Node]:
    """The values of JSON Lines, or else the one value of a JSON file."""
    check_text(path, encoding)
    values = list(read_values(path, encoding))
    if len(values) == 1:
        return [Node(values[0][1], f"{path}:")]
    return [Node(value, f"{path}:{number}:") for number, value in values]


def _is_json_below_a_title(head: str) -> bool:
    return any(is_json(head.split("\n", above)[-1]) for above in range(1, _MOST_LINES_ABOVE))


def _has_column(roles: Sequence[Role]) -> IsHeader:
    """A row with a column of this kind among others. A cell such as q1 is more likely an id."""

    def is_heading(cell: str) -> bool:
        found = meaning(cell)
        return bool(found and found.role in roles and not found.mark and plain(cell) != "q")

    return lambda row: len(row) > 1 and any(map(is_heading, row))


_HALF_HEADERS = {
    Problem(
        "has a column of questions, but none headed passage or 文章", code="no_passage_column"
    ): _has_column(_ASKED),
    Problem(
        "has a column of passages, but none headed question or 问题", code="no_question_column"
    ): _has_column([Role.PASSAGE]),
}


def _header(head: str, path: Path) -> csv_file.Header | None:
    """A table's header. What is nearly a table, or nearly JSON, is refused for what it lacks."""
    lines = head.split("\n")
    if any(SENTENCE.match(line.lstrip('",; \t')) for line in lines):
        return None
    if header := csv_file.find_header(head, names_a_question):
        return header
    for finding, is_half in _HALF_HEADERS.items():
        if header := csv_file.find_header(head, is_half):
            raise InputError(
                f"{path}:{header.row.number}: {finding}. Add that column, or rename it.",
                finding.code,
            )
    if _is_json_below_a_title(head):
        raise InputError(
            f"{path}:1: JSON may have no comment or title above it. Remove that.", code="json_title"
        )
    return None


def _question_sheets(path: Path) -> Iterator[Sheet]:
    """A sheet of notes is skipped, but not one whose questions would be lost."""
    worksheets, has_questions = read_worksheets(path), False
    otherwise = " To leave this sheet out, hide it." if len(worksheets) > 1 else ""
    headed = "a row of headings, such as passage and question, or 文章 and 问题"
    for worksheet in worksheets:
        if sheet := worksheet.under(names_a_question):
            has_questions = True
            yield sheet
            continue
        for finding, is_half in _HALF_HEADERS.items():
            if half := worksheet.under(is_half):
                raise InputError(
                    f"{half.place}: {finding}. Add that column, or rename it.{otherwise}",
                    finding.code,
                )
        if asking := worksheet.under(_asks_beside_a_text):
            raise InputError(
                f"{asking.place}: seems to hold a question, but has no header. "
                f"Put {headed}, above it.{otherwise}",
                code="no_header",
            )
    if not has_questions:
        raise InputError(
            f"{path}:1: no visible sheet has a header in its first {MOST_TITLE_ROWS} rows. "
            f"Put {headed}, above the questions.",
            code="no_header",
        )


def _asks_beside_a_text(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells if cell.strip()]
    return len(texts) > 1 and any(text.endswith(("?", "？")) or "__" in text for text in texts)


def _from_json(rows: list[Node]) -> tuple[Layout, Iterable[Record]]:
    document = rows[0]
    items = document.get("data") if document.has("data") else document
    if len(rows) > 1:
        return Layout.JSON_LINES, json_lines.records(rows)
    if items is document and isinstance(document.value, dict):
        return Layout.JSON_LINES, json_lines.records([Node(document.value, f"{document.place}1:")])
    first = next(iter(items.expecting("SQuAD", "a list as its 'data'")), Node({}, ""))
    is_nested = first.has("paragraphs", "qas", "questions") and not first.has("question")
    if (
        isinstance(first.value, dict)
        and not is_nested
        and any(role_of(key) in _ASKED for key in first.value)
    ):
        return Layout.JSON_LINES, json_lines.records(items)
    if items is document:
        if isinstance(first.value, list):
            return Layout.C3, c3.records(document)
        return Layout.CMRC_2018, cmrc2018.records(document)
    if first.has("article", "questions"):
        return Layout.EXPMRC_CHOICES, expmrc_choice.records(document)
    layout = squad.layout(document)
    return layout, squad.records(document, layout)


def read_records(path: Path, encoding: str | None = None) -> tuple[Layout, Iterable[Record]]:
    """What is neither JSON nor a table is taken for a doc_query file, and gives no records."""
    if is_workbook(path):
        return Layout.XLSX, spreadsheet.records(_question_sheets(path), Layout.XLSX)
    head = head_of(path, encoding)
    if is_json(head):
        return _from_json(json_rows(path, encoding))
    if header := _header(head, path):
        sheet = csv_file.sheet(read_text(path, encoding), header, path)
        return Layout.CSV, spreadsheet.records([sheet], Layout.CSV)
    if (kind := markup_of(head, path.name)) and not holds_passages(path, encoding):
        raise InputError(
            f"{path}: is {kind}, not a question file. Save its questions as CSV. "
            "To ask about it, use 'cmrc ask --file'.",
            code="not_questions",
            kind=kind,
        )
    return Layout.DOC_QUERY, ()


def _names_questions(head: str) -> bool:
    if is_json(head) or _is_json_below_a_title(head):
        return has_question_key(head) or names_a_question(set(_KEY.findall(head)))
    return bool(csv_file.find_header(head[:_HEAD_CHARACTERS], _heads_questions))


def _heads_questions(cells: list[str]) -> bool:
    # The tables of answers that we write repeat their questions.
    if "probability" in cells and Role.PASSAGE not in map(role_of, cells):
        return False
    return names_a_question(cells) or any(is_half(cells) for is_half in _HALF_HEADERS.values())


def holds_questions(path: Path, encoding: str | None = None) -> bool:
    """Tell a file of questions or claims by its header or its keys, whatever its faults."""
    if is_workbook(path):
        return any(worksheet.under(_heads_questions) for worksheet in read_worksheets(path))
    # The encoding that the user names is that of another file.
    for attempt in dict.fromkeys([encoding, None]):
        if _names_questions(long_head(path, attempt)):
            return True
        with suppress(InputError):  # it is not text
            if holds_passages(path, attempt):
                return True
    return False
