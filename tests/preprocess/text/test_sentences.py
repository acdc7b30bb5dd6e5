import pytest

from cmrc.preprocess.text.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "他来了。|“你好！”|她问：“真的？！”|对。",
        '他说："走吧。"|大家走了。|"等等！"',
        "它长3.5米。|\n标题\n|正文在这里.|完了",
        "松鼠在树上存了很多过冬的松果，它每天都要数\n一遍才放心。|好。",
        "Dr. J. K. Lee paid $3.5 in the U.S. Navy. |He said “Go.” |Did he? |Yes, e.g. Tom did.",
        "He left at 5 p.m. and\nnever came back.\n\n|Notes\n|1. Buy milk\n|2. Sell it",
        "The keeper of the lighthouse on the northern island was\r\nMira Okonkwo. |She left.",
        "\ufeff　😀𠮷田\u200b来了。\r\n……\r\n|他走了。",
    ],
)
def test_sentences_end_at_the_marks(marked):
    text = marked.replace("|", "")
    expected = [part.strip("\ufeff　 \r\n…") for part in marked.split("|")]
    assert [text[start:end] for start, end in split_sentences(text)] == expected


def test_a_sentence_too_long_to_read_is_cut_at_a_pause():
    assert split_sentences("山" * 300 + "，" + "水" * 500) == [(0, 301), (301, 701), (701, 801)]
