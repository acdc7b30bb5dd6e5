import pytest

from cmrc.model.stored.clauses import clauses
from cmrc.model.stored.rationale import rationale
from cmrc.preprocess.example import Example, Span, Text

ASIDE = "沙滩上到处是被潮水冲上来的贝壳和海草，" * 8
PASSAGE = f"春天到了。海鸥买了一座灯塔。价钱是1,200元。乌龟住在山洞里，{ASIDE}风也很大。"


def test_clauses_keep_their_marks_and_the_sources_offsets():
    source = "\u200b他说：“8:45，花了1,200元！”\r\nIt is 3.5 m. Go"
    found = [(source[one.start : one.end], one.ends_sentence) for one in clauses(Text(source))]
    assert found == [
        ("他说：", False),
        ("“8:45，", False),
        ("花了1,200元！”", True),
        ("It is 3.5 m.", True),
        ("Go", True),
    ]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("海鸥买了什么？", "灯塔", "海鸥买了一座灯塔。"),
        ("海鸥买了一座多少钱的灯塔？", "1,200元", "海鸥买了一座灯塔。价钱是1,200元。"),
        ("乌龟住在哪里？", "山洞", "乌龟住在山洞里，"),
        ("谁？", "灯塔。价钱", "海鸥买了一座灯塔。价钱是1,200元。"),
    ],
)
def test_a_span_is_supported_by_the_clauses_that_the_question_needs(question, answer, expected):
    start = PASSAGE.index(answer)
    found = rationale(Example("", Text(PASSAGE), Text(question)), Span(start, start + len(answer)))
    assert PASSAGE[slice(*found)] == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "Mr. Gull bought a lighthouse from Dr. J. Crab.",
        "Gull came at 5 p.m. and bought a lighthouse.",
        'Gull said "I bought a lighthouse."',
    ],
)
def test_evidence_is_a_whole_english_sentence(sentence):
    passage = f"Spring came. {sentence} It rained."
    start = passage.index("lighthouse")
    found = rationale(Example("", Text(passage), Text("What is it?")), Span(start, start + 10))
    assert passage[slice(*found)] == sentence


def test_the_chosen_option_leads_to_its_evidence():
    example = Example("", Text(PASSAGE), Text("下面哪句正确？"))
    found = [PASSAGE[slice(*rationale(example, option))] for option in ("海鷗有燈塔", "现在是春天")]
    assert found == ["海鸥买了一座灯塔。", "春天到了。"]
