"""Question files and answer files that went through Excel or Word."""

import csv
import io
import zipfile

import pytest

from cmrc.evaluation.evaluate import evaluate
from cmrc.preprocess.formats.doc_query import read_questions, read_reference
from cmrc.support.errors import Faults, InputError
from tests.helpers import write

QUESTIONS = """\
1 ||| 早上 , 青蛙 说 " 你好 " 。
2 ||| 蜻蜓 飞 走 了 ; 天 黑 了
3 ||| 它 回 了 家 ,
<qid_0> ||| 早上 , 谁 说 " 你好 " ？
1 ||| 蜗牛 有 1,000 片 叶子 。
<qid_1> ||| 蜗牛 有 XXXXX 片 叶子 。
"""
ANSWERS = "<qid_0> ||| 青蛙\n<qid_1> ||| 1,000\n"


def saved(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def as_rows(cells, **dialect):
    return lambda text: saved(map(cells, text.splitlines()), **dialect)


def split_at_commas(text):
    rows = [line.split(",") for line in text.splitlines()]
    return saved(row + [""] * (3 - len(row)) for row in rows)


WAYS = {
    "one column": as_rows(lambda line: [line]),
    "all quoted": as_rows(lambda line: [line], quoting=csv.QUOTE_ALL),
    "one empty column": as_rows(lambda line: [line, ""]),
    "three empty columns": as_rows(lambda line: [line, "", "", ""]),
    "empty quoted columns": as_rows(lambda line: [line, "", ""], quoting=csv.QUOTE_ALL),
    "from the second column": as_rows(lambda line: ["", line]),
    "semicolons": as_rows(lambda line: [line, "", ""], delimiter=";"),
    "tabs": as_rows(lambda line: [line, "", ""], delimiter="\t"),
    "a word a cell": as_rows(lambda line: [*line.split(), ""]),
    "split at commas": split_at_commas,
    "empty rows": lambda text: as_rows(lambda line: [line, ""])(text).replace("\n", "\n,\n"),
    "all in one cell": lambda text: saved([[text.strip(), ""]]),
    "line breaks": lambda text: text.replace("\n", "\v"),
    "page breaks": lambda text: text.replace("\n", "\f"),
    "line separators": lambda text: text.replace("\n", "\u2028"),
    "direction marks": lambda text: "\u202a" + text.replace(" |||", "\u200e |||"),
}


def read(path):
    examples = read_questions(path, Faults(strict=True))
    return [(e.qid, e.passage.keys, e.passage.line_starts, e.question.keys) for e in examples]


@pytest.mark.parametrize("name", WAYS)
def test_a_saved_file_reads_as_the_clean_one(tmp_path, name):
    clean = read(write(tmp_path / "clean", QUESTIONS))
    assert read(write(tmp_path / "q", WAYS[name](QUESTIONS))) == clean
    answers = read_reference(write(tmp_path / "a", WAYS[name](ANSWERS)), Faults(strict=True))
    assert answers == {"<qid_0>": "青蛙", "<qid_1>": "1,000"}


def test_a_files_own_commas_and_quotes_stay(tmp_path):
    lines = ['他说,"你好",就走了,', "天黑了,", "月亮出来了。"]
    text = "".join(f"{n} ||| {line}\n" for n, line in enumerate(lines, 1)) + "<a> ||| 谁走了\n"
    (example,) = read_questions(write(tmp_path / "q", text), Faults(strict=True))
    assert example.passage.source == "\n".join(lines)


def test_answers_that_look_the_same_score_the_same(tmp_path):
    reference = write(tmp_path / "a", "<a> ||| 青\u200d蛙\n<b> ||| Zoë\n<c> ||| 小马\n<d> ||| 猫\n")
    ours = write(
        tmp_path / "b", "<a> ||| 青蛙\u200e\n<b> ||| Zoe\u0308\n<c> ||| 小⻢\n<d> ||| 貓\n"
    )
    assert evaluate(ours, reference, strict=True).score.marks == [True, True, True, False]


def test_a_workbook_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "q.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="Save it as plain text or CSV"):
        read(tmp_path / "q.xlsx")
