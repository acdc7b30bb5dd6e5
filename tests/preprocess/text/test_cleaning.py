"""Pasted text reads as clean text does, and every offset is still the user's."""

import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmrc.inference.evidence import offsets, sentences
from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.segmentation.unsegmented import cut
from cmrc.preprocess.text.cleaning import clean
from cmrc.vocab.fold import fold

quick = settings(max_examples=150)

STORY = "周末，Zoë骑马去看啄木鸟，门票是12.5元。她画了一只飞鱼，送给安娜·李。"
MARKS = "\u200b\u200c\u200d\u2060\ufeff\xad\u200e\u200f\u202a\u202c\u2066\ufe0f\x1f\ufffc"
RADICALS = str.maketrans("马鸟门飞鱼木一", "⻢⻦⻔⻜⻥⽊⼀")


def cut_text(source, question="谁来了"):
    return cut(Example("", Text(source), Text(question))).example.passage


@pytest.mark.parametrize(
    ("pasted", "seen"),
    [
        ("啄\u200d木\xad鸟\x1b[0m", "啄木鸟"),
        ("⻘⾍和⻰，\uf90a鱼", "青虫和龙，金鱼"),
        ("Zoe\u200b\u0308和が", "Zoë和が"),
        ("啄(zhuó)木（ mù ）鸟【niǎo】", "啄木鸟"),
        ("蜻蜓（qīng tíng）和绿(lǜ)叶(ye4)子(zi)，姑娘 (ɡū niɑnɡ) 笑", "蜻蜓和绿叶子，姑娘笑"),
        ("啄(zhuo)木鸟", "啄木鸟"),
        ("看见 啄(zhuó)木鸟 飞 来", "看见 啄木鸟 飞 来"),
        ("天亮了，一只啄木\n鸟飞来了。", "天亮了，一只啄木鸟飞来了。"),
        ("天亮了，一只啄木 \r\n  鸟飞来了。", "天亮了，一只啄木鸟飞来了。"),
        ("天亮了，一只啄木\n\n鸟飞来了。", "天亮了，一只啄木鸟飞来了。"),
        ("一只啄木\v鸟飞来了。", "一只啄木鸟飞来了。"),
        ("天亮了，她见到Ann\nLee和pen-\nguin。", "天亮了，她见到Ann Lee和penguin。"),
        ("天亮了，门票是12\n5元。", "天亮了，门票是125元。"),
    ],
)
def test_pasted_text_is_read_as_it_looks(pasted, seen):
    assert clean(pasted).text == seen


@pytest.mark.parametrize(
    "text",
    [
        "男人(man)在上海(Shanghai)喝咖啡(café)，选(a)或(B)，走了三千米(km)，见(2)。",
        "森林的早晨\n天亮了，啄木鸟飞来了。\n它很忙。",
        "天亮了，鸟在唱歌\n\n第二天下雨了。",
        "要带的东西，有\n1. 雨伞\n2. 水壶",
        "白菜\n萝卜\n土豆",
        "天 亮 了 ， 一 只 啄木\n鸟 飞 来 了 。",
    ],
)
def test_what_only_looks_like_debris_stays(text):
    assert clean(text).text == text


def test_a_wrap_ends_no_sentence_but_a_heading_does():
    text = cut_text("森林的早晨\n天亮了，一只啄木\n鸟飞来了。它很忙。")
    found = [text.source[slice(*offsets(text, words))] for words in sentences(text)]
    assert found == ["森林的早晨", "天亮了，一只啄木\n鸟飞来了。", "它很忙。"]


def test_an_excerpt_keeps_the_users_characters_and_drops_the_debris():
    text = Text("好，小⻢\u200b和Zoe\u0308\nLee看啄(zhuó)木\n鸟。")
    assert text.excerpt(2, len(text.source) - 1) == "小⻢和Zoe\u0308 Lee看啄木鸟"
    assert text.key(2, 4) == "小马"


@st.composite
def pasted_stories(draw):
    parts = []
    for index, character in enumerate(STORY):
        is_han = "一" <= character <= "龥"
        forms = [character, character.translate(RADICALS), unicodedata.normalize("NFD", character)]
        parts.append(draw(st.sampled_from(forms)) + draw(st.text(MARKS, max_size=2)))
        if is_han and draw(st.integers(0, 5)) == 0:
            parts.append(draw(st.sampled_from(["(zhuó)", "（mǎ）"])))
        if index in (11, 29):
            parts.append(draw(st.sampled_from(["", "\n", "\r\n", "\u2028"])))
    return "".join(parts)


@quick
@given(pasted_stories())
def test_debris_changes_no_word(source):
    pasted, plain = cut_text(source), cut_text(STORY)
    assert (pasted.keys, pasted.spellings) == (plain.keys, plain.spellings)
    assert sentences(pasted) == sentences(plain)
    for word, spelling in zip(pasted.words, plain.spellings, strict=True):
        assert clean(pasted.excerpt(word.start, word.end)).text == spelling


FRAGMENTS = [
    *"小熊 啄木鸟 著 ⻢ e \u0301 \u200b \xad (mǎ) ( ) （ ） □ _ 5 月 - , ， . ． · 玛丽".split(),
    *"。 Ann C ++ % XXXXX 元".split(),
    *(" ", "\n", "\r", "\u3000"),
]
anything = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=25).map("".join)


@settings(quick, max_examples=600)
@given(anything, st.sampled_from(["谁来了", "（ ）", "在__月", "哪一月"]))
def test_offsets_hold_in_any_text(source, question):
    for text in (Text(source), cut_text(source, question)):
        edges = [offset for word in text.words for offset in word[1:]]
        assert edges == sorted(edges) and all(0 <= a < b <= len(source) for _, a, b in text.words)
        assert text.keys == [word.key for word in text.words]
        covered = "".join(text.cleaned.text[start:end] for _, start, end in text.clean_words)
        assert "".join(covered.split()) == "".join(text.cleaned.text.split())
        for word, spelling in zip(text.words, text.spellings, strict=True):
            assert word.key == fold(spelling) and word in text.occurrences(word.key)
            if spelling != "XXXXX":
                assert word.key == text.key(word.start, word.end)
                assert len(text.excerpt(word.start, word.end).splitlines()) == 1


@pytest.mark.parametrize("unit", ["1", "1.", "1月", "A ", "(a", "熊\n", "熊·", "_ ", " "])
def test_no_long_repetition_takes_quadratic_time(unit):
    cut_text(STORY)
    start = time.process_time()
    cut_text(f"{STORY}{unit * (28_000 // len(unit))}a熊", "谁吃__")
    assert time.process_time() - start < 10  # it would be minutes
