import pytest

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.segmentation.unsegmented import cut, is_unsegmented
from tests.helpers import example


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("猫吃鱼。", True),
        ("小熊在河边捡到一把雨伞 他高高兴兴地回家了", True),
        ("小熊在河边\n捡到\n雨伞", True),
        ("小熊\u3000捡到\u3000雨伞", False),
        ("长颈鹿 目不转睛 地 看 着 。", False),
        ("Tom has 3 cats.", False),
    ],
)
def test_unsegmented_text_is_recognised(text, expected):
    assert is_unsegmented(Text(text)) == expected


def test_a_short_line_of_a_segmented_passage_keeps_its_words():
    line = "小熊吃蜂蜜 ， XXXXX ！"
    texts = Text(f"兔子 在 河边 种 了 一 棵 树 ， 天天 来 浇 水 。\n{line}"), Text(line)
    assert cut(Example("", *texts)).example.question.keys[0] == "小熊吃蜂蜜"
    assert cut(Example("", texts[0], Text(line[:-2]))).example.question.keys[0] != "小熊吃蜂蜜"


def test_cutting_keeps_offsets_numbers_names_and_the_blank():
    source = "哈利·波特在2013年买了3.5公斤蘋果和iPhone15，送给XXXXX一个。"
    passage = cut(example(source, "送给XXXXX一个。")).example.passage
    assert passage.source == source
    (words,) = passage.lines()
    assert (
        words == "哈利·波特 在 2013年 买 了 3.5公斤 蘋果 和 iPhone15 ， 送给 XXXXX 一个 。".split()
    )


def test_the_users_own_segmentation_stands():
    passage = "小 松 鼠 请 刺猬来 做客 。"
    found, odds = cut(example(passage, "松鼠请谁来做客？"))
    assert odds is None and found.passage.keys == passage.split()
    assert found.question.keys == "松鼠 请 谁 来 做客 ?".split()


def test_jiebas_cut_is_corrected():
    # jieba takes 草丛里 and 放风筝 for one word each.
    keys = cut(example("小熊在草丛里放风筝。", "谁")).example.passage.keys
    assert keys == ["小熊", "在", "草丛", "里", "放", "风筝", "。"]
