"""Pasted text gets the answer of clean text. The passages here are model-written."""

import pytest

from cmrc import Reader
from tests.helpers import write

PASSAGE = "天气真好，湖边很安静。青蛙请啄木鸟来家里喝茶。它们聊了很久。"
QUESTION = "青蛙请谁来家里喝茶？"


@pytest.fixture(scope="module")
def reader():
    return Reader.load("lite")


@pytest.mark.parametrize("inside", ["\u200c", "\xad", "\u202c", "\n", "\r\n", "（zhuó）"])
def test_debris_changes_neither_the_answer_nor_its_chance(reader, inside):
    passage = PASSAGE.replace("啄", f"啄{inside}")
    found, clean = reader.answer(passage, f"\u200e{QUESTION}"), reader.answer(PASSAGE, QUESTION)
    assert (found.answer, found.probability) == ("啄木鸟", clean.probability)
    (evidence,) = found.evidence
    assert evidence.text == passage[evidence.start : evidence.end]
    assert evidence.text == f"青蛙请啄{inside}木鸟来家里喝茶。"


@pytest.mark.parametrize("guest", ["啄⽊⻦", "Zoe\u0308", "Ada Lovelace", "安娜‧格林"])
def test_an_answer_is_whole_and_spelt_as_in_the_passage(reader, guest):
    assert reader.answer(PASSAGE.replace("啄木鸟", guest), QUESTION).answer == guest


def test_an_answer_file_has_no_debris(cmrc, tmp_path):
    text = f"1 ||| {PASSAGE.replace('啄', '啄(zhuó)')}\n<a> ||| 青蛙请（　）来家里喝茶。\n"
    path = write(tmp_path / "q", text.replace("木", "木\n2 ||| "))
    assert cmrc("predict", path, "-", "--system", "lite")[:2] == (0, "<a> ||| 啄木鸟\n")
