import pytest

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.preprocess.query import to_query
from cmrc.preprocess.segmentation.unsegmented import cut
from cmrc.support.errors import Faults
from tests.helpers import write

PASSAGE = "青蛙坐在荷叶上。"
BLANKS = [
    "（　　）",
    "( )",
    "（）",
    "【 】",
    "[ ]",
    "□",
    "□ □",
    "○○",
    "＿",
    "_ _ _",
    "（__）",
    "（？）",
]


def query(passage, question):
    return to_query(cut(Example("", Text(passage), Text(question))).example)


@pytest.mark.parametrize("blank", BLANKS)
def test_a_typed_blank_is_the_blank(blank):
    for passage in (PASSAGE, PASSAGE + "它跳下{}游走了。"):
        typed, usual = (
            query(passage.format(form), f"它跳下{form}游走了。") for form in (blank, "XXXXX")
        )
        assert typed == usual and typed.kind == "cloze"


@pytest.mark.parametrize(
    "question",
    ["谁坐在荷叶上？（ ）", "谁坐在荷叶上？答：____", "谁写了print()？", "谁叫my_frog？"],
)
def test_other_brackets_and_underscores_are_not(question):
    assert query(PASSAGE, question).kind == "who"


def test_only_the_passages_copy_of_the_sentence_has_the_blank():
    assert query(f"□ {PASSAGE}蜻蜓飞过（ ）。", "青蛙坐在（ ）上。").passage_blank is None


def test_a_question_file_may_have_typed_blanks(tmp_path):
    text = "1 ||| 青蛙 坐 在 （ ） 上\n<a> ||| 青蛙 坐 在 （ ） 上\n<b> ||| □□ 坐 在 □□ 上\n"
    faults = Faults(silent=True)
    first, _ = read_questions(write(tmp_path / "q", text), faults)
    assert first.passage.keys == first.question.keys == "青蛙 坐 在 xxxxx 上".split()
    assert faults.count == 1  # several blanks
