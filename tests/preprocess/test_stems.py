import pytest

from cmrc.preprocess.example import Text
from cmrc.preprocess.text.stems import Stem


def stem(question):
    return Stem.of(Text(question), ("乌龟", "小熊"))


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("谁摘了桃子？", "小熊摘了桃子"),
        ("誰摘了桃子？", "小熊摘了桃子"),
        ("它为什么哭了？", "它为什么哭了？ 小熊"),
        ("摘桃子的是：", "摘桃子的是 小熊"),
        ("摘桃子的是____。", "摘桃子的是小熊。"),
        ("XXXXX摘了桃子。", "小熊摘了桃子。"),
        ("摘桃子的是（　）。A．乌龟　B．小熊", "摘桃子的是小熊。"),
        ("谁摘了桃子？\n(A) 小熊\n(B) 乌龟", "小熊摘了桃子"),
        ("（乌龟／小熊）摘了桃子。", "小熊摘了桃子。"),
        ("谁（不算乌龟和小熊）来了？", "小熊（不算乌龟和小熊）来了"),
        ("下列说法正确的是（ ）", "小熊"),
        ("关于森林，下面哪一项是对的？", "关于森林，小熊"),
        ("Which of the following is true?", "小熊"),
        ("哪项说明他不是好人？", "小熊说明他不是好人"),
        ("让他觉得不对的是", "让他觉得不对的是 小熊"),
        ("他犯的错误是什么？", "他犯的错误是小熊"),
        ("他最不喜欢的是", "他最不喜欢的是 小熊"),
    ],
)
def test_a_stem_and_an_option_make_a_statement(question, statement):
    assert stem(question).statement("小熊") == statement
    assert not stem(question).wants_exception


@pytest.mark.parametrize(
    ("question", "affirmed"),
    [
        ("下列说法不正确的是（ ）", "下列说法正确的是（ ）"),
        ("下列說法錯誤的一項是", "下列說法正确的一項是"),
        ("哪一项是错的？", "哪一项是正确的？"),
        ("下面哪项与原文不符？", "下面哪项与原文符？"),
        ("文中没有提到的是：", "文中提到的是："),
        ("以下不属于客人的是", "以下属于客人的是"),
        ("哪个不是它的朋友？", "哪个是它的朋友？"),
        ("它的朋友不包括：", "它的朋友包括："),
        ("Which of these is NOT a guest?", "Which of these is a guest?"),
    ],
)
def test_a_question_for_the_exception_is_asked_in_the_affirmative(question, affirmed):
    assert stem(question) == Stem(Text(affirmed), wants_exception=True)
