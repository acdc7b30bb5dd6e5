"""Each format gives its text and no markup, and any other kind of file is refused by its name."""

import gzip
import io
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from cmrc import InputError, extract_text
from cmrc.inference.ask import read_passage
from cmrc.preprocess.documents import markup, pdf, word
from cmrc.preprocess.formats.stories import read_stories
from cmrc.submission.wheels import bundled_requirements
from cmrc.support import installation
from cmrc.support.errors import Faults
from scripts import environment
from tests.documents import PICTURE, drawn, pdf_bytes, write_word
from tests.helpers import ROOT, write

ROWS = [["型号", "价格", "保修期"], ["青竹", "99元", "两年"], ["白桦", "150元", "一年"]]
TEXT = (
    "水壶\n\n水壶产自宁波。\n\n"
    "型号：青竹；价格：99元；保修期：两年。\n型号：白桦；价格：150元；保修期：一年。"
)
HTML = """<!DOCTYPE html><html><head><meta charset="gbk"><title>首页</title><style>p{}</style>
<body><nav>登录</nav><h1><a href="x">水壶</a></h1><!-- 草稿 --><p>水壶<b>产自</b>
<ruby>宁<rt>níng</rt></ruby>&#27874;。<span style="display: none">广告</span><script>x=1</script>
<table><tr><th>型号<th>价格<th>保修期<tr><td>青竹<td><p>99元<td>两年
<tr><td>白桦<td>150元<td>一年</table>"""
MARKDOWN = """---
title: 首页
---
# 水壶

[水壶](http://localhost/a)**产自**
~~杭州~~`宁波`。![图](a.png)

| 型号 | 价格 | 保修期 |
|---|---|---|
| 青竹 | 99元 | *两年* |
| 白桦 | 150元 | 一年 |
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_every_format_gives_the_same_text_whatever_its_name():
    lines = ("水壶", 18), "水壶产自宁波。", *map("\t".join, ROWS)
    word_file = write_word("a.docx", (1, "水壶"), "水壶产自宁波。", ROWS).read_bytes()
    for content in (word_file, pdf_bytes(drawn(*lines)), HTML.encode("gbk")):
        assert extract_text(content, name="a.txt") == TEXT
    assert extract_text(gzip.compress(word_file)) == TEXT
    assert extract_text(write(Path("a.md"), MARKDOWN)) == extract_text(MARKDOWN.encode()) == TEXT
    assert extract_text(write(Path("a.txt"), MARKDOWN)) == MARKDOWN


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("**注意：**水很烫。", "注意：水很烫。"),
        ("价格：99元\n产地：宁波", "价格：99元\n\n产地：宁波"),
        ("- 先*加水*\n- 再 <u>通电</u>\n\n> 1 &lt; 2", "先加水\n\n再 通电\n\n1 < 2"),
        ("It is\nhot.\n\n| a | b |\n|---|---|\n| 1 | 2 |", "It is hot.\n\na: 1; b: 2."),
    ],
)
def test_markdown_as_people_write_it(written, text):
    assert extract_text(written.encode(), name="a.md") == text


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        (
            "<tr><th rowspan=2>店<th colspan=2>销量<tr><th>一月<th>二月"
            "<tr><td rowspan=2>东城<td>3<td>4<tr><td><td>5",
            "店：东城；销量 一月：3；销量 二月：4。\n店：东城；销量 二月：5。",
        ),
        ("<tr><td><td>一月<tr><td>东城<td>3", "东城；一月：3。"),
        ("<tr><th>姓名<td>陆青禾<tr><th>籍贯<td>兰州", "姓名：陆青禾。\n籍贯：兰州。"),
        (
            "<tr><td>姓名<td>陆青禾<td>性别<td>男<tr><td>籍贯<td>兰州<td>年龄<td>30",
            "姓名；陆青禾；性别；男。\n籍贯；兰州；年龄；30。",
        ),
        ("<tr><td>左<td><h2>题</h2>文。<tr><td>下<td>", "左\n\n题\n\n文。\n下"),
    ],
)
def test_a_cell_gets_its_columns_name_only_if_the_header_is_evident(rows, text):
    assert extract_text(f"<html><table>{rows}</table>".encode()) == text


def test_word_is_read_as_it_shows_with_its_changes_accepted():
    document = docx.Document()
    runs = """<w:r><w:t>仓库在</w:t></w:r><w:del><w:r><w:delText>杭州</w:delText></w:r></w:del>
    <w:r><w:rPr><w:vanish/></w:rPr><w:t>暗处</w:t></w:r><w:r><w:instrText>PAGE</w:instrText></w:r>
    <w:ins><w:r><w:ruby><w:rt><w:r><w:t>níng</w:t></w:r></w:rt>
    <w:rubyBase><w:r><w:t>宁</w:t></w:r></w:rubyBase></w:ruby></w:r></w:ins>
    <w:hyperlink><w:r><w:t>波。</w:t></w:r></w:hyperlink>
    <w:r><w:pict><w:txbxContent><w:p><w:r><w:t>周日休息。</w:t></w:r></w:p></w:txbxContent></w:pict></w:r>"""
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p>{runs}</w:p></w:sdtContent></w:sdt>"
    document.element.body.insert(0, parse_xml(control))
    table = document.add_table(3, 3)
    for cell, text in zip(table._cells, "城 店 人 宁波 东店 甲 - 西店 乙".split(), strict=True):
        cell.text = text.strip("-")
    table.cell(1, 0).merge(table.cell(2, 0))
    document.save("a.docx")
    assert extract_text("a.docx") == (
        "仓库在宁波。\n周日休息。\n\n城：宁波；店：东店；人：甲。\n城：宁波；店：西店；人：乙。"
    )


def test_a_sentence_goes_on_over_a_page_without_its_number_and_running_head(capsys):
    def page(number, *lines):
        return drawn("内部资料", top=760) + drawn(*lines) + drawn(f"第{number}页", top=40)

    first = page(1, "货车早上从城里出发，中午到达宁")
    Path("a.pdf").write_bytes(pdf_bytes(first, page(2, "波的仓库。"), PICTURE, page(4, "完。")))
    content = read_passage(Path("a.pdf"), None)
    assert content.text == "货车早上从城里出发，中午到达宁波的仓库。\n完。"
    assert content.pages == ((0, 1), (15, 2), (21, 4))
    assert "a.pdf: has only pictures on page 3." in capsys.readouterr().err


LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -1/O(%b)/U(%b)>>/ID[(a)(a)]" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (rb"{\rtf1\ansi \'c2\'bd}", "is an RTF file"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), r"is an old Office .*\.doc"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "is a JPEG picture.*OCR"),
        (b'<?xml version="1.0"?><svg></svg>', "is an SVG picture"),
        (b'<?xml version="1.0"?><w:wordDocument/>', "is XML"),
        (b"MIME-Version: 1.0\r\nContent-Type: multipart/related;", "is a web archive"),
        (zipped(**{"xl/workbook.xml": ""}), "is an Excel workbook"),
        (zipped(**{"ppt/presentation.xml": ""}), "is a PowerPoint file"),
        (zipped(**{"word/document.xml": "<"}), "is a Word file that is damaged"),
        (b"\x9f\xfe\n" + bytes(range(256)), "this is binary data"),
        (pdf_bytes(PICTURE), "is a PDF with no text, such as a scan"),
        (pdf_bytes(drawn("文"), trailer=LOCK), "is a PDF with a password"),
        (b"%PDF-1.7\n1 0 obj", "is a PDF that is damaged"),
        (b"<html><img src=a.png>", "is a web page with no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_is_refused_by_its_name(content, words):
    with pytest.raises(InputError, match=words) as refusal:
        extract_text(content, name="story.txt")
    assert "--encoding" not in str(refusal.value)


def test_a_question_file_of_such_a_kind_is_refused_by_its_name(cmrc):
    word_file = write_word("a.docx", "1 ||| 文").read_bytes()
    for name, content, kind in (
        ("a.doc_query", pdf_bytes(drawn("文")), "a PDF"),
        ("a.csv", word_file, "a Word file"),
        ("a.json", rb"{\rtf1 a}", "an RTF file"),
        ("b.csv", HTML.encode(), "a web page"),
        ("a.md", MARKDOWN.encode(), "Markdown"),
    ):
        Path(name).write_bytes(content)
        code, _, err = cmrc("predict", name, "out", "--system", "lite")
        assert code == 2 and f"{name}: is {kind}, not " in err and "--encoding" not in err


def test_past_a_limit_a_file_is_refused(monkeypatch):
    with pytest.raises(InputError, match="over 2,000 pages"):
        extract_text(pdf_bytes(*[b""] * 2001))
    with pytest.raises(InputError, match="Markdown of over 2,000,000 characters"):
        extract_text(b"a" * (markup.MOST_MARKDOWN_CHARACTERS + 1), name="a.md")
    with pytest.raises(InputError, match="unpacks to over 30,000,000 bytes of text"):
        extract_text(zipped(**{"word/document.xml": " " * (word.MOST_XML_BYTES + 1)}))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux bounds a process's memory")
def test_a_pdf_that_unpacks_to_too_much_costs_only_its_own_process(monkeypatch):
    monkeypatch.setattr(pdf, "MOST_MEMORY_BYTES", 120_000_000)
    assert extract_text(pdf_bytes(drawn("文。"))) == "文。"
    with pytest.raises(InputError, match="seconds to unpack"):
        extract_text(pdf_bytes(zlib.compress(bytes(100_000_000), 1), packed=True))


def test_a_heading_starts_a_new_story():
    first, second = "松鼠在树上找到了松果。" * 20, "刺猬在洞里睡觉。"
    stories = read_stories(write_word("a.docx", (1, "松鼠"), first, (1, "刺猬"), second), Faults())
    assert [story.text for story in stories] == [f"松鼠\n{first}", f"刺猬\n{second}"]


def test_only_a_file_of_their_kind_needs_the_libraries(monkeypatch):
    libraries = installation.FILE_LIBRARIES
    assert set(libraries) == set(environment.FILE_LIBRARIES)
    assert not set(libraries) & {wanted.name for wanted in bundled_requirements()}
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({list(libraries.values())}))\n"
        "import cmrc.inference.predict; assert 'cmrc.preprocess.documents' not in sys.modules\n"
        f"print(cmrc.extract_text({'文。'.encode()}))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).decode() == "文。\n"
    monkeypatch.setitem(libraries, "pypdfium2", "no_such_module")
    with pytest.raises(InputError, match="run: pip install pypdfium2"):
        extract_text(pdf_bytes(drawn("文")))


def test_a_question_file_with_a_comment_and_no_suffix_is_not_markdown():
    path = write(Path("q"), "# 第一课\n1 ||| 松鼠 住 在 树上 。\n<qid_0> ||| 谁 住 在 树上 ？\n")
    (story,) = read_stories(path, Faults())
    assert "".join(story.text.split()) == "松鼠住在树上。"
    with pytest.raises(InputError, match="is a question file"):
        extract_text(path)
