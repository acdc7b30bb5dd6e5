"""Each refusal has a code, and the page has its words in both languages."""

import ast
import pickle
import re

from playwright.sync_api import expect

from cmrc import InputError, Reader
from cmrc.preprocess.example import Task
from cmrc.support import kinds
from cmrc.support.errors import prefixed
from tests.documents import PICTURE, pdf_bytes
from tests.helpers import ROOT
from tests.scripted import PASSAGE
from tests.service.browsing import ask, drop, press

PAGE = ROOT / "cmrc" / "service" / "page"
_PAIR = re.compile(r'^  (\w+): \[\s*"(.+)",\s*"(.+)",?\s*\]', re.MULTILINE)


def words_in(name):
    source = (PAGE / name).read_text("utf-8")
    pairs = {key: pair for key, *pair in _PAIR.findall(source)}
    assert len(pairs) == len(re.findall(r"^  \w+: ", source, re.MULTILINE)) > 0
    return pairs


def values_of(words):
    return set(re.findall(r"\{(\w+)\}", words))


def calls_with_a_code():
    """The code as it is written, and the names of its values."""
    for path in (*(ROOT / "cmrc").rglob("*.py"), *(ROOT / "preprocess").rglob("*.py")):
        if "code=" in (source := path.read_text("utf-8")):
            for node in ast.walk(ast.parse(source)):
                given = {one.arg: one.value for one in getattr(node, "keywords", ())}
                if code := given.pop("code", None):
                    yield code, set(given)


def test_every_message_is_in_both_languages_with_the_same_values_and_no_flag():
    messages, refusals = words_in("messages.js"), words_in("refusals.js")
    assert not messages.keys() & refusals.keys()
    for chinese, english in [*messages.values(), *refusals.values()]:
        assert values_of(chinese) == values_of(english)
    for chinese, english in refusals.values():
        assert re.search("[一-鿿]", chinese) and not re.search("--|cmrc", chinese + english)


def test_every_code_has_words_whose_values_it_gives():
    refusals, seen = words_in("refusals.js"), set()
    endings = {"cannot_": list(Task)}
    for code, given in calls_with_a_code():
        if isinstance(code, ast.JoinedStr):
            start = code.values[0].value
            names = [start + end for end in endings.get(start, ["passage", "question"])]
        else:
            branches = [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]
            names = [one.value for one in branches if isinstance(one, ast.Constant)]
        for name in names:
            # `Schema.refusal` and `Node.error` add these.
            assert values_of(refusals[name][1]) <= given | {"name", "layout"}, name
        seen.update(names)
    scripts = "".join(path.read_text("utf-8") for path in PAGE.glob("*.js"))
    assert set(re.findall(r'Problem\("(\w+)"', scripts)) <= refusals.keys()
    unused = {name for name in refusals.keys() - seen if f'"{name}"' not in scripts}
    assert unused == {"wrong_layout"}  # the default of Node.error


def test_every_kind_of_file_has_a_chinese_name():
    named = re.findall(r'^  "(.+)": ', (PAGE / "refusals.js").read_text("utf-8"), re.MULTILINE)
    assert {*kinds._SIGNATURES, *kinds._MEMBERS.values()} <= set(named)


def test_a_code_outlasts_a_prefix_and_another_process():
    error = InputError(prefixed("a:1: ", InputError("long.", code="long", most=3).problem))
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.problem.code, copy.problem.values) == (
        "a:1: long.",
        "long",
        {"most": 3},
    )


def test_a_chinese_user_is_refused_in_chinese(visit, serve, lite):
    page = visit(serve(lite), locale="zh-CN")
    for question, words in (
        ("？", "题目里没有文字。请写出题目。"),
        ("刺猬是邮递员吗？", "模型 lite 不能做判断题或是非题。请改问谁、什么、哪里。"),
        ("____送来____。", "此模型一次只能填一个空。请只留一个。"),
    ):
        expect(ask(page, question).locator(".error")).to_have_text(words)
    for name, content, words in (
        ("a.rtf", rb"{\rtf1 a}", "读不了这种文件（RTF 文件）。请另存为 .docx、PDF 或纯文本。"),
        ("a.png", b"\x89PNG\r\n", "读不了图片（PNG）。请先做文字识别（OCR）。"),
        (
            "a.pdf",
            pdf_bytes(PICTURE),
            "文件里没有文字。如果是扫描件或图片，请先做文字识别（OCR）。",
        ),
    ):
        drop(page, name, content)
        expect(page.locator("#passage-error")).to_have_text(f"{name} {words}")
    for name, content, words in (
        ("a.csv", "题号,问题\n1,谁？", "有问题列，但没有“文章”列。请添加，或修改列名。"),
        ("a.csv", "文章,问题\n猫。,谁？,多", "第 2 行：单元格比表头多。请用表格软件重新保存。"),
        ("a.json", '{"data": [{"paragraphs": [{"qas": []}]}]}', "位置 data[0].paragraphs[0]：缺少"),
    ):
        drop(page, name, content.encode())
        expect(page.locator("#file-error")).to_contain_text(words)
        expect(page.locator("#file-error small")).to_have_count(0)


def test_what_is_sure_to_be_refused_is_not_sent(visit, shared):
    page = visit(shared)
    for passage, asked, words in [
        (" ", ["谁？"], "Paste or open a passage"),
        (PASSAGE, [" "], "Type a question"),
        (PASSAGE, ["谁？", "blank"], "has no blank"),
        (PASSAGE, ["谁？", "choice", "甲"], "two to eight options"),
        (PASSAGE, ["。", "claim"], "The claim has no words."),
        (PASSAGE, ["海" * 334, "claim"], "over about 333 Chinese characters"),
    ]:
        page.locator("#passage").fill(passage)
        ask(page, *asked)
        expect(page.locator("#ask-error")).to_contain_text(words)
    expect(page.locator("article")).to_have_count(0)


def test_a_refusal_with_no_code_shows_the_services_own_words(visit, shared, monkeypatch):
    def refuse(*_, **__):
        raise InputError("the <b>moon</b> is full. Wait a week.")

    monkeypatch.setattr(Reader, "answer", refuse)
    page = visit(shared)
    press(page, "中文")
    expect(ask(page, "谁？").locator(".error")).to_have_text(
        "无法处理，原因如下（英文）。the <b>moon</b> is full. Wait a week."
    )
