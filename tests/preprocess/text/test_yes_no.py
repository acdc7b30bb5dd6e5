import pytest

from cmrc.preprocess.example import Text
from cmrc.preprocess.text.yes_no import are_verdicts, is_yes_no

YES_NO = """
海鸥住在灯塔里吗？ 海鷗住在燈塔裡嗎 海鸥有没有养螃蟹？ 海鸥喜欢不喜欢螃蟹呢？ 海鸥是否会游泳？
海鸥回家了没有？ 海鸥住在山洞里，对不对？ 海鸥带了什么东西回来吗？ 海鸥知道谁来了吗？
海鸥最后还是飞走了吗？ 海鸥是不是谁都不理？ 判断：海鸥住在山洞里。 判断题：海鸥不知道谁来了。（　）
海鸥住在山洞里。（） 海鸥会飞，这句话是对还是错？ 海鸥会飞吗？（2分） 海鸥读过《谁的灯塔》没有？
他吃了什么吗？ 海鸥回家了吧？ 海鸥谁都不理吧？ 海鸥会飞嘛？ 判断：海鸥不知道谁来了。
判断：海鸥告诉了螃蟹谁来过。（）
海鸥读过《谁的灯塔》。（） 判断对错：海鸥知道螃蟹在哪里。 请判断：海鸥带了什么回来吗？
""".split(" ")
OTHERS = """
海鸥在干吗？ 海鸥吃了什么？ 海鸥住在灯塔还是山洞？ 海鸥是不是住在灯塔，还是住在山洞？
谁问海鸥是不是饿了？ 海鸥为什么不管有没有风都要飞？ 决定海鸥是否出海的是？ 螃蟹呢？
海鸥时不时去的地方？ 海鸥问“你饿吗？” 你知道海鸥住在哪里吗？ 海鸥走了吗？为什么？
海鸥问____饿不饿。 海鸥住在（　）。 判断天气的依据是什么？ 海鸥是去还是不去？
谁去了酒吧？ 他常去哪家网吧？ 谁被认定为达赖喇嘛？ 到底是谁偷了桃子嘛？ 说说小熊为什么哭吧。
小熊最后去了哪里。（　） 请判断：小熊为什么哭 住在山上的喇嘛？
""".split(" ")


@pytest.mark.parametrize(("texts", "expected"), [(YES_NO, True), (OTHERS, False)])
def test_grammar_tells_a_yes_no_question(texts, expected):
    questions = [line for text in texts for line in text.split("\n") if line]
    assert [one for one in questions if is_yes_no(Text(one)) != expected] == []


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Does the gull fly?", True),
        ("Did the gull fly when it rained?", True),
        ('Has the gull read "What Crabs Eat"?', True),
        ("Is it a gull or a crab?", False),
        ("Where does it live?", False),
        ("Will Smith starred in which film?", False),
        ("Will Smith met who in Paris?", False),
        ("Can you say where it lives?", False),
    ],
)
def test_english_questions(question, expected):
    assert is_yes_no(Text(question)) is expected


def test_verdicts_are_a_yes_and_a_no():
    given = (
        ["错", "对"],
        ["Yes", "No", "Don’t know"],
        ["是", "不知道"],
        ["是", "对"],
        ["是", "否", "鱼"],
    )
    assert list(map(are_verdicts, given)) == [True, True, False, False, False]
