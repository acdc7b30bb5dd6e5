"""Numbers, dates and names are one word, in plain text, in segmented text and in stories."""

import pytest

from cmrc.preprocess.example import Example, Text, is_answerable
from cmrc.preprocess.segmentation.segment import segment
from cmrc.preprocess.segmentation.unsegmented import cut

NUMBERS = (
    "-3.2% +8 −15℃ 37.5°C 1,234,567 ２，４００ 9:05 ９：０５ 2/3 $4.99 0.5‰ 3-5天 零下7度 2.5公斤 "
    "8,000元 1.2亿 60km/h 11月3日 1999年12月31日 7点15分 十月一日 百分之三十"
).split()
DOTTED = [f"安娜{dot}卡列尼娜" for dot in "·•・･‧∙．."] + [
    "亚历山大·格林",
    "J.K.罗琳",
    "约翰·F·肯尼迪",
]
LATIN = ["C#", "G++", ".NET", "Node.js", "AT&T", "O’Neil", "COVID-19"]
SPACED = ["Ada Lovelace", "Vincent van Gogh", "Dr. Watson", "Windows 11", "11 月 3 日", "2.5 kg"]


def words(passage, question="谁来了"):
    return cut(Example("", Text(passage), Text(question))).example.passage.spellings


@pytest.mark.parametrize("term", NUMBERS + DOTTED + LATIN + SPACED)
def test_a_term_is_one_word_of_plain_text(term):
    assert words(f"黑板上写的是{term}，大家都看见了。")[-7:].count(term) == 1
    assert term in words(f"老师把{term}写在黑板上。")
    assert is_answerable(term)


@pytest.mark.parametrize("term", NUMBERS + DOTTED + LATIN)
def test_and_of_a_story(term):
    assert term in segment(f"黑板上写的是{term}，大家都看见了。")[0]


@pytest.mark.parametrize("term", ["-3.2%", "$4.99", "1，234", "1,2", "C#", "G++", *DOTTED])
def test_and_of_segmented_text(term):
    assert term in words(f"老师 把 {term} 写 在 黑板 上 。", "谁 来 了")


@pytest.mark.parametrize(
    ("text", "apart"),
    [
        ("她考了88，2个同学不及格。", ["88", "2"]),
        ("她考了88，200个同学不及格。", ["88", "200"]),
        ("她考了88,2个同学不及格。", ["88", "2"]),
        ("她 考 了 88，2 个 同学 不 及格 。", ["88", "2"]),
        ("他买了苹果．妈妈很高兴．", ["苹果", "妈妈"]),
        ("今年Ann 9岁了。", ["Ann", "9岁"]),
        ("她说we all went to New York by bus就走了。", ["went", "New York", "bus"]),
        ("安娜·格林拿出雨伞。", ["安娜·格林"]),
        ("他的著作很著名，乾隆也读过。", ["著作", "著名", "乾隆"]),
        ("她拿著這本著作。", ["著", "著作"]),
    ],
)
def test_a_word_ends_where_it_should(text, apart):
    assert set(apart) <= set(words(text))


@pytest.mark.parametrize(
    ("question", "part"),
    [
        ("桥是哪一年建成的？", "1999年"),
        ("桥是几月建成的？", "12月"),
        ("桥在1999年12月（ ）日建成。", "31"),
        ("桥在1999年____建成。", "12月31日"),
        ("桥是几月几日建成的？", "1999年12月31日"),
        ("气温是____度。", "-4"),
    ],
)
def test_a_question_may_ask_for_part_of_a_number(question, part):
    assert part in words("桥在1999年12月31日建成，气温是-4度。", question)
