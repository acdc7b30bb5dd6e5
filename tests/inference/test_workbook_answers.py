"""A workbook's answers are a workbook, and ids that start again keep their own answers."""

import json
import zipfile

import pytest

from cmrc import Reader
from cmrc.preprocess.formats.layouts.workbook import read_worksheets, to_xlsx
from tests.helpers import write
from tests.scripted import PASSAGE, write_scripted
from tests.workbooks import edit_part, write_workbook

WHERE, WHY = "海鸥搬进了哪里？", "海鸥为什么搬进灯塔？"
ROWS = [
    ["题号", "文章", "问题", "答案"],
    [1, PASSAGE, WHERE, "灯塔"],
    [2, None, WHY, "因为那里很安静"],
    [1, "海鸥搬进了山洞。", WHERE, "山洞"],
]


@pytest.fixture
def system(tmp_path, monkeypatch):
    return write_scripted(tmp_path / "scripted", monkeypatch)


@pytest.fixture
def questions(tmp_path):
    return write_workbook(tmp_path / "q.xlsx", {"一": ROWS})


def cells(path):
    return [row.cells for sheet in read_worksheets(path) for row in sheet.rows]


def test_a_workbook_is_answered_scored_and_reported(cmrc, system, questions, tmp_path):
    out = tmp_path / "answers"
    assert cmrc("predict", questions, out, "--system", system, "--strict")[0] == 0
    assert cells(out)[3] == ["P2-1", WHERE, "山洞", "0.3", "海鸥搬进了山洞。", "[5:7]", "[0:8]"]
    assert Reader.load(system).answer_file(questions.read_bytes()) == (out.read_bytes(), ".xlsx")
    found = json.loads(cmrc("evaluate", out, questions, "--json", "--strict")[1])
    assert (found["em"], found["total"]) == (1, 3)
    assert cmrc("report", out, questions, "--out", tmp_path / "page", "--strict")[0] == 0
    assert "q.xlsx:1: holds questions" in cmrc("evaluate", questions, questions)[2]


def test_the_outputs_name_chooses_the_kind_of_table(cmrc, system, questions, tmp_path):
    table = write(tmp_path / "q.csv", f"文章,问题\n{PASSAGE},{WHERE}")
    assert cmrc("predict", questions, tmp_path / "a.csv", "--system", system)[0] == 0
    assert cmrc("predict", table, tmp_path / "a.xlsx", "--system", system)[0] == 0
    assert (tmp_path / "a.csv").read_text(encoding="utf-8-sig").startswith('"id","question"')
    assert cells(tmp_path / "a.xlsx")[1][:3] == ["0", WHERE, "灯塔"]


def test_every_cell_is_text(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "'-5", " a\nb ", "_x0041_", "\x1b[0m"]
    texts += ["<r><t>a</t></r>", "<r>&</r>"]
    (path := tmp_path / "a.xlsx").write_bytes(to_xlsx([texts], [10]))
    assert cells(path) == [texts]
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    assert sheet.count("<c ") == sheet.count('t="s"') == len(texts)
    assert "<f" not in sheet and "hyperlink" not in sheet


def test_only_an_unedited_workbook_of_answers_is_replaced(cmrc, system, questions, tmp_path):
    def predict(output, *options):
        return cmrc("predict", questions, output, "--system", system, *options)

    out = tmp_path / "a.xlsx"
    assert [predict(out)[0] for _ in range(2)] == [0, 0]
    for path, finding in [
        (edit_part(out, "docProps/core.xml", "2000-", "2024-"), "is not an earlier answer file"),
        (
            write_workbook(tmp_path / "marks", {"一": [["姓名", "分数"]]}),
            "is not an earlier answer",
        ),
        (write_workbook(tmp_path / "more", {"一": ROWS}), "holds questions"),
        (questions, "is also an input"),
    ]:
        before = path.read_bytes()
        code, _, err = predict(path)
        assert code == 2 and finding in err and path.read_bytes() == before
    assert predict(out, "--force")[0] == 0


def test_answers_with_the_teachers_own_numbers_count_only_in_order(cmrc, questions, tmp_path):
    def scores(rows):
        mine = write(tmp_path / "mine", f"题号,答案\n{rows}")
        return json.loads(cmrc("evaluate", mine, questions, "--json")[1])

    assert scores("1,灯塔\n2,因为那里很安静\n1,山洞")["em"] == 1
    assert scores("2,因为那里很安静\n1,山洞")["missing"] == ["P1-1", "P1-2", "P2-1"]


def test_answers_from_before_the_rows_were_moved_get_a_warning(cmrc, system, questions, tmp_path):
    cmrc("predict", questions, out := tmp_path / "a.xlsx", "--system", system)
    write_workbook(questions, {"一": [ROWS[0], [1, PASSAGE, *ROWS[2][2:]], ROWS[3]]})
    assert "has other questions under the ids P1-1 than" in cmrc("evaluate", out, questions)[2]
