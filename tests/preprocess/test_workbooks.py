"""Question files in .xlsx, and what they share with CSV: rows as places, and teachers' ids."""

import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest

from cmrc.preprocess.formats.examples import read_examples
from cmrc.preprocess.formats.layouts import workbook_survey
from cmrc.preprocess.formats.layouts.workbook import read_worksheets
from cmrc.preprocess.formats.sources import pair_sources, usual_task
from cmrc.support.errors import Faults, InputError
from tests.helpers import write
from tests.workbooks import edit_part, write_workbook

GULL, CRAB = "海鸥搬进灯塔。\n它养了2只螃蟹。", "螃蟹住在沙滩上。"
WHERE, HOW_MANY = "住在哪里？", "养了几只螃蟹？"
HEADER = ["题号", "文章", "问题", "答案"]
ROWS = [HEADER, [1, GULL, WHERE, "灯塔"], [2, None, HOW_MANY, 2]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("q.xlsx")


def read(path):
    examples = read_examples(path, Faults(strict=True))
    return [(one.place, one.qid, one.passage.source, one.answer) for one in examples]


def test_titles_merged_cells_hidden_rows_and_empty_rows(path):
    def finish(sheet, _):
        sheet.merge_range("B2:E2", "三年级阅读练习")
        sheet.merge_range("C4:C6", GULL.replace("\n", "\r\n"))
        sheet.merge_range("E5:E6", 2)
        sheet.set_row(4, options={"hidden": True})
        sheet.write("H4", "旁注")

    rows = [[], [], HEADER, [1, None, WHERE, "灯塔"], [2, None, HOW_MANY], [3, None, "几只？"]]
    rows += [[(None, "@")] * 4, [" "]] * 3
    write_workbook(path, {"一": [[None, *row] for row in rows], "Sheet2": []}, finish)
    assert read(path) == [
        ("q.xlsx:4", "1", GULL, "灯塔"),
        ("q.xlsx:5", "2", GULL, "2"),
        ("q.xlsx:6", "3", GULL, "2"),
    ]


def test_every_visible_sheet_of_questions_is_read(path):
    other = [["question", "passage", "id"], [WHERE, CRAB, 1]]
    sheets = {"说明": [["每行一题。"]], "一": ROWS, "二": other, "旧": ROWS}
    write_workbook(path, sheets, lambda *all_sheets: all_sheets[-1].hide())
    assert read(path) == [
        ("q.xlsx[一]:2", "P1-1", GULL, "灯塔"),
        ("q.xlsx[一]:3", "P1-2", GULL, "2"),
        ("q.xlsx[二]:2", "P2-1", CRAB, None),
    ]


def test_training_takes_a_workbook(path):
    sources = pair_sources([write_workbook(path, {"一": ROWS})], [], "--answers", None, True)
    assert usual_task(sources) == "spans"
    assert [one.answer for one in sources[0].examples(Faults(strict=True))] == ["灯塔", "2"]


DAY = date(1949, 10, 1)
SHOWN = [
    (12, "General", "12"),
    (0.1 + 0.2, "General", "0.3"),
    (13800138000, "General", "13800138000"),
    (True, "General", "TRUE"),
    (0.35, 9, "35%"),
    (-0.032, "0.0%", "-3.2%"),
    (1234.5, 4, "1,234.50"),
    (2.5, "0_);[Red](0)", "3"),
    (7, "000", "007"),
    (2.5, '0.0#"公斤"', "2.5公斤"),
    (4.99, "[$$-409]0.00", "$4.99"),
    (3, 'General"天"', "3天"),
    (0.75, 12, "3/4"),
    (1.5, 12, "1 1/2"),
    (12345, 11, "12345"),
    (DAY, 14, "1949/10/1"),
    (DAY, 31, "1949年10月1日"),
    (DAY, 57, "1949年10月"),
    (DAY, 58, "10月1日"),
    (DAY, 'yyyy"年"m"月"d"日";@', "1949年10月1日"),
    (DAY, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "1949年10月1日"),
    (DAY, "[$-804]aaaa", "星期六"),
    (DAY, "d mmm yy", "1 Oct 49"),
    (datetime(2008, 8, 8, 20, 5), "yyyy-mm-dd hh:mm", "2008-08-08 20:05"),
    (time(9, 5), 20, "9:05"),
    (time(15, 5), 18, "3:05 PM"),
    (time(7, 15), 32, "7时15分"),
    (timedelta(hours=25, minutes=3), 46, "25:03:00"),
]


@pytest.mark.parametrize("is_1904", [False, True])
def test_numbers_and_dates_read_as_their_cells_show_them(path, is_1904):
    rows = [[(value, code)] for value, code, _ in SHOWN]
    (sheet,) = read_worksheets(write_workbook(path, {"一": rows}, date_1904=is_1904))
    assert [row.cells[0] for row in sheet.rows] == [text for *_, text in SHOWN]


def test_a_formula_gives_its_value_or_is_refused(path):
    def with_formula(value):
        return write_workbook(
            path, {"一": ROWS}, lambda s: s.write_formula("D3", "=A3", None, value)
        )

    assert read(with_formula(2))[1][-1] == "2"
    with pytest.raises(InputError, match=r"q\.xlsx:3: the formula under 答案 gives #REF!"):
        read(with_formula("#REF!"))
    with pytest.raises(InputError, match=r"q\.xlsx:3: .* never calculated"):
        read(edit_part(with_formula(77), SHEET, "<v>77</v>", "<v/>"))


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"一": []}, r"q\.xlsx:1: no visible sheet has a header"),
        ({"一": [HEADER]}, "holds no questions"),
        ({"一": [[], ["故事", "问题"]]}, r"q\.xlsx:2: .* none headed passage"),
        ({"一": ROWS, "二": ROWS[1:]}, r"q\.xlsx\[二\]:1: seems to hold a question.* hide it"),
        ({"一": ROWS, "二": [HEADER, [3, None, WHERE]]}, r"\[二\]:2: question 3 has no passage"),
        ({"一": [*ROWS, ROWS[2]]}, r"q\.xlsx:4: the id 2 is repeated from q\.xlsx:3"),
    ],
)
def test_a_bad_workbook_is_refused_by_sheet_and_row(path, sheets, message):
    with pytest.raises(InputError, match=message):
        read(write_workbook(path, sheets))


@pytest.mark.parametrize(
    ("stream", "message"), [("Workbook", r"is an \.xls workbook"), ("EncryptedPackage", "password")]
)
def test_old_and_locked_workbooks_are_refused_by_name(path, stream, message):
    directory = stream.encode("utf-16-le").ljust(128, b"\0")
    path.write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0") + directory)
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_binary_workbook_is_refused_by_name(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", "")
    with pytest.raises(InputError, match=r"is an \.xlsb workbook"):
        read(path)


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        (SHEET, "</sheetData>", ""),
        (SHEET, 'r="B2"', 'r="2B"'),
        (SHEET, "<v>0</v>", "<v>99</v>"),
        (SHEET, "<worksheet", "<!DOCTYPE worksheet><worksheet"),
        ("xl/workbook.xml", "rId1", "rId99"),
    ],
)
def test_a_damaged_workbook_is_called_so(path, part, old, new):
    with pytest.raises(InputError, match=r"q\.xlsx: the workbook is damaged"):
        read(edit_part(write_workbook(path, {"一": ROWS}), part, old, new))


def test_a_far_cell_is_refused_unless_it_is_only_formatted(path):
    write_workbook(path, {"一": ROWS}, lambda sheet: sheet.write("XFD1048576", 77))
    with pytest.raises(InputError, match="the cell XFD1048576 makes the workbook over 1,000,000"):
        read(path)
    assert len(read(edit_part(path, SHEET, "<v>77</v>", ""))) == 2


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [
        ("MOST_UNPACKED_BYTES", 5_000, "unpacks to over 5,000 bytes"),
        ("MOST_CELLS", 20, r"\[二\]:3: the cell A3 makes the workbook over 20 cells"),
        ("MOST_CHARACTERS", 60, "hold over 60 characters"),
        ("_MOST_ELEMENTS", 50, "has over 1,000,000 cells"),
    ],
)
def test_limits_count_all_sheets(path, monkeypatch, limit, most, message):
    monkeypatch.setattr(workbook_survey, limit, most)
    with pytest.raises(InputError, match=message):
        read(write_workbook(path, {"一": ROWS, "二": ROWS}))


TABLE = f'"阅读\n练习"\n\n题号,文章,问题\n1,"{GULL}",{WHERE}\n2,,{HOW_MANY}\n\n1,{CRAB},{WHERE}\n'


def test_csv_has_a_spreadsheets_rows_and_ids_may_start_again(path):
    assert [one[:3] for one in read(write(path.with_suffix(".csv"), TABLE))] == [
        ("q.csv:4", "P1-1", GULL),
        ("q.csv:5", "P1-2", GULL),
        ("q.csv:7", "P2-1", CRAB),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "2,,谁？,谁？", "q.csv:8: this row has more cells"),
        (TABLE + '2,"', "q.csv:8: this row is not CSV"),
        (TABLE + "1,,谁？", "q.csv:8: the id P2-1 is repeated from q.csv:7"),
        (TABLE.replace("文章", "故事"), "q.csv:3: has a column of questions"),
        (TABLE.replace("题号", "问题"), "q.csv:3: two columns"),
    ],
)
def test_refusals_of_csv_name_the_row(path, text, message):
    with pytest.raises(InputError, match=message):
        read(write(path.with_suffix(".csv"), text))
