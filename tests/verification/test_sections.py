"""A sentence keeps its headings, and a cell its names, in retrieval and in reading."""

from pathlib import Path

import pytest

from cmrc.verification.premise import to_example
from cmrc.verification.search_terms import normalised
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of
from cmrc.verification.windows import find_windows
from tests.documents import drawn, pdf_bytes, write_word
from tests.helpers import ROOT, write
from tests.verification.library import CHINESE

FIRST, SECOND = "保修期为两年。外壳是玻璃的。", "保修期为一年。外壳是钢的。"


def read(index, claim):
    example = to_example(select(index, claim), claim)
    return [example.passage.source[start:end] for start, end in example.sentences]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"青竹水壶\n{FIRST}\n白桦水壶\n{SECOND}"),
        ("a.txt", f"青竹水壶：\n\n{FIRST}\n\n白桦水壶：\n\n{SECOND}"),
        ("a.txt", f"## 青竹水壶\n{FIRST}\n## 白桦水壶\n{SECOND}"),
        ("a.md", f"青竹水壶\n---\n{FIRST}\n\n白桦水壶\n---\n{SECOND}"),
        ("a.html", f"<p><b>青竹水壶</b><p>{FIRST}<p><b>白桦水壶</b><p>{SECOND}"),
        ("a.docx", [(1, "青竹水壶"), FIRST, (1, "白桦水壶"), SECOND]),
        ("a.docx", ["青竹水壶", FIRST, "白桦水壶", SECOND]),
        ("a.pdf", [("青竹水壶", 16), FIRST, ("白桦水壶", 16), SECOND]),
    ],
)
def test_the_sentence_from_the_section_above_is_not_read(name, content):
    if name == "a.docx":
        write_word(name, *content)
    elif name == "a.pdf":
        Path(name).write_bytes(pdf_bytes(drawn(*content)))
    else:
        write(Path(name), content)
    index = index_of(name)
    first, *others = read(index, "白桦水壶的保修期为两年。")
    assert first == "白桦水壶: 保修期为一年。" and others in ([], ["外壳是钢的。"])
    (window,) = find_windows(index, "白桦水壶的保修期是多久？")
    assert window.text == f"白桦水壶: {SECOND}"


def test_headings_nest_and_a_comparison_or_a_general_section_keeps_both():
    text = f"第一章 青竹\n一、售后\n{FIRST}\n第二章 白桦\n一、售后\n{SECOND}\n"
    text += "第三章 通则\n七天内可以退货。"
    index = index_of({"1": text})
    assert {"第一章 青竹 一、售后: 保修期为两年。", "第二章 白桦 一、售后: 保修期为一年。"} <= {
        one.strip() for one in read(index, "青竹的保修期比白桦长。")
    }
    assert "\n第三章 通则: 七天内可以退货。" in read(index, "白桦七天内可以退货。")


def test_a_row_or_a_section_that_adds_nothing_is_not_read():
    index = index_of(ROOT / "examples" / "office")
    assert "".join(read(index, "青竹水壶的保修期为两年。")) == (
        "水壶说明书 青竹水壶: 壶身是玻璃的，可以看见水位。保修期为两年。"
    )
    row = "水壶说明书 规格: 型号：白桦水壶；容量：2升；价格：99元。"
    assert read(index, "白桦水壶的容量为三升。") == [row]


@pytest.mark.parametrize(
    "text",
    [
        "春晓\n春眠不觉晓\n处处闻啼鸟\n夜来风雨声\n花落知多少",
        "请带好：\n一、雨伞\n二、水壶\n八点出发。",
        "小熊说：\n“走吧。”\n小兔说：\n“好。”",
    ],
)
def test_verses_lists_and_speakers_are_no_headings(text):
    assert [passage.context.headings for passage in index_of({"1": text}).passages()] == [()]


@pytest.mark.parametrize("bar", ["\t", " | "])
def test_a_plain_tables_row_is_read_below_its_header(bar):
    rows = ["型号 价格 产地", "青竹 99元 宁波", "白桦 150元 兰州", "红松 80元 大理"]
    rows = [row.replace(" ", bar) for row in rows]
    index = index_of(CHINESE | {"1": "\n".join([*rows, "以上价格含税。"])})
    assert f"{rows[0]}\n{rows[2]}" in "".join(read(index, "白桦的产地是兰州。"))
    assert find_windows(index, "白桦的产地是哪里？")[0].text == f"{rows[0]}\n\n{rows[2]}"


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("十五天 １５天 兩百元 一百五 一百零五", "15天 15天 200元 150 105"),
        ("三万五千 3.5万 一亿二千万 三点五米", "35000 35000 120000000 3.5米"),
        ("二〇二三年三月五日 第七 百分之八", "2023年3月5日 第7 8%"),
        (
            "三国 一起 十分 万一 一个 几十 三四十 星期一",
            "三国 一起 十分 万一 一个 几十 三四十 星期一",
        ),
    ],
)
def test_numbers_are_matched_in_digits(written, wanted):
    assert normalised(written) == wanted


@pytest.mark.parametrize(("written", "asked"), [("十五", "15"), ("15", "十五")])
def test_either_spelling_of_a_number_finds_the_other(written, asked):
    rooms = {f"r{n}": f"{n}号房间朝北。" for n in (5, 10, 50, 51)}
    index = index_of(CHINESE | rooms | {"r": f"{written}号房间朝南。"})
    assert select(index, f"{asked}号房间很大。")[0].document == "r"
    assert find_windows(index, f"{asked}号房间朝哪边？")[0].document == "r"
