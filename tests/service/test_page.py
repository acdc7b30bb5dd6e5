"""The page, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from cmrc import Documents
from cmrc.service.routes import Served
from tests.helpers import ROOT, STORY, STORY_ANSWERS
from tests.scripted import PASSAGE
from tests.service.helpers import FALSE, MARKUP, TOKEN, TRUE, WHERE, WHY, questions_file, until

expect.set_options(timeout=30_000)
_DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def visit(browser, _servers):
    """Open a page. It must raise no error, and load nothing from elsewhere."""
    pages, trouble = [], []

    def open_page(client, path="/", locale="en", width=1200):
        page = browser.new_page(locale=locale, viewport={"width": width, "height": 800})
        pages.append(page)
        own = (client.url, "data:", "blob:")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda m: m.text.startswith("Failed to load") or trouble.append(m.text))
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        page.goto(client.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def ask(page, question, kind="Question", options=None):
    page.get_by_role("radio", name=kind, exact=True).check()
    page.locator("#question").fill(question)
    if options is not None:
        page.locator("#options").fill(options)
    page.locator("#submit").click()
    return page.locator("article").first


def marks(page, kind):
    return page.locator(f"#marks .{kind}")


def drop(page, name, content):
    page.evaluate(_DROP, [name, list(content)])


def test_lite_answers_every_example_that_it_is_offered(visit, serve, lite):
    page = visit(serve(lite), locale="zh-CN")
    expect(page.locator("#kinds label:visible")).to_have_text(["问答", "填空"])
    examples = {
        "刺猬的邮包": ["蜘蛛", "兔子", "带子"],
        "灯塔上的海鸥": ["老爷爷", "鱼汤", "窗户"],
        "屋顶菜园": ["水桶", "番茄"],
    }
    for title, answers in examples.items():
        page.locator("#examples").select_option(title)
        buttons = page.locator("#suggestions button")
        expect(buttons).to_have_count(len(answers))
        for button, answer in zip(buttons.all(), answers, strict=True):
            button.click()
            expect(marks(page, "answer")).to_have_text(answer)


def test_each_kind_of_question_is_answered_and_marked(visit, serve, scripted):
    page = visit(serve(scripted))
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, WHY["question"])
    expect(card.locator(".result")).to_have_text("因为那里很安静Probability 70.0%")
    others = ["Runners-up", "The passage does not say 20.0%", "很安静 10.0%"]
    expect(card.locator(".others > span")).to_have_text(others)
    expect(page.locator("#marks mark")).to_have_text(["海鸥搬进了灯塔，", "因为那里很安静", "。"])
    expect(ask(page, "海鸥几岁了？").locator(".unsaid")).to_have_text("The passage does not say")
    expect(page.locator("#marks mark")).to_have_count(0)
    ask(page, "海鸥请____、（ ）和乌龟喝茶。", "Blank")
    expect(marks(page, "answer")).to_have_text(["螃蟹", "海星"])
    card = ask(page, WHERE["question"], "Choice", "山洞\n\n灯塔\n")
    expect(card.locator("strong, .others b")).to_have_text(["灯塔", "山洞"])
    expect(ask(page, FALSE, "Claim").locator("strong")).to_have_text("✗ Refuted")
    expect(marks(page, "evidence").nth(1)).to_have_text("海鸥搬进了灯塔，因为那里很安静。")
    expect(page.locator("#use-documents")).to_be_hidden()

    page.locator("article").last.get_by_role("button", name="Show in passage").click()
    expect(marks(page, "answer")).to_have_text("因为那里很安静")
    page.locator("#passage").fill(f"从前，{PASSAGE}")
    expect(page.locator("#marks mark, article button:visible")).to_have_count(0)


def test_a_claim_is_checked_against_the_served_documents(visit, serve, scripted):
    page = visit(serve(scripted, Documents({MARKUP: "海鸥搬进了灯塔。"})))
    page.get_by_role("radio", name="Claim").check()
    page.get_by_label("Use the service’s documents (1) instead").check()
    card = ask(page, TRUE, "Claim")
    expect(card.locator("strong, cite")).to_have_text(["✓ Supported", MARKUP])
    expect(page.locator("#marks mark")).to_have_count(0)


def test_text_stays_text_and_marks_keep_their_place(visit, serve, scripted):
    page = visit(serve(scripted), width=360)
    passage = "👨\u200d👩\u200d👧𠮷e\u0301，a long word。" * 40
    passage += f"\n\n{MARKUP}是🐇<b>𠮷</b>和<i>猫。\n"
    page.locator("#passage").fill(passage)
    card = ask(page, f"{MARKUP}是谁？")
    expect(page.locator("main mark.answer:not([data-text])")).to_have_text(["<b>𠮷</b>"] * 2)
    expect(card.locator("h3, .others b")).to_have_text([f"{MARKUP}是谁？", "<i>猫"])
    assert page.locator("#marks").text_content() == passage
    assert page.locator("main img, main i").count() == 0
    # The text box breaks its lines as the marks do, and the mark is scrolled into sight.
    heights = "[passage.scrollHeight, passage.clientHeight, marks.offsetHeight]"
    assert len(set(page.evaluate(heights))) == 1
    sheet, mark = page.locator("#sheet").bounding_box(), marks(page, "answer").bounding_box()
    assert sheet["y"] < mark["y"] < sheet["y"] + sheet["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_works_by_keyboard_and_keeps_its_language(visit, serve, scripted):
    page = visit(serve(scripted))
    expect(page.locator("#submit")).to_be_enabled()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Enter", "Tab", "Tab", "Tab", "Enter")  # 中文, and then Clear
    page.keyboard.insert_text(PASSAGE)
    press("Tab", "ArrowLeft", "Tab")  # round to the last kind
    page.keyboard.insert_text(TRUE)
    press("Enter")
    expect(page.locator("article strong")).to_have_text("✓ 正确：与原文相符")
    page.get_by_role("button", name="English").click()
    expect(page.locator("article strong")).to_have_text("✓ Supported")
    page.get_by_role("button", name="中文").click()
    page.reload()
    expect(page).to_have_title("cmrc 阅读理解")


def test_loading_waiting_and_errors_are_in_words(visit, serve, gated):
    client = serve(None, waiting_requests=0)
    page = visit(client)
    expect(page.locator("#connection")).to_contain_text("Loading the model")
    expect(page.locator("#submit")).to_be_disabled()
    client.service.served = Served(gated)
    expect(page.locator("#connection")).to_be_hidden()
    for passage, asked, words in [
        (" ", ["谁？"], "Paste or open a passage"),
        (PASSAGE, [" "], "Type a question"),
        (PASSAGE, ["谁？", "Blank"], "has no blank"),
        (PASSAGE, ["谁？", "Choice", "甲"], "two to eight options"),
        (PASSAGE, ["海" * 1_001, "Claim"], "over 1,000 characters"),
    ]:
        page.locator("#passage").fill(passage)
        ask(page, *asked)
        expect(page.locator("#ask-error")).to_contain_text(words)
    expect(ask(page, WHY["question"])).to_contain_text("Reading…")
    until(lambda: gated.begun)  # or the next question could overtake it
    expect(ask(page, WHY["question"])).to_contain_text("The service is busy.")
    page.locator("#passage").fill(f"从前，{PASSAGE}")
    gated.open()
    expect(page.locator("article").last.get_by_text("On an earlier passage")).to_be_visible()
    expect(page.locator("#marks mark")).to_have_count(0)
    expect(ask(page, "？")).to_contain_text("cannot be answered.the question has no words.")
    page.context.set_offline(True)
    expect(ask(page, "谁？")).to_contain_text("The service cannot be reached.")


def test_a_passage_is_opened_in_any_usual_encoding(visit, serve, scripted):
    page = visit(serve(scripted))
    for encoding in ("utf-8-sig", "utf-16", "gb18030", "big5"):
        page.locator("#clear").click()
        file = {
            "name": "a.txt",
            "mimeType": "",
            "buffer": "春天到了，\r\n山上有人。".encode(encoding),
        }
        page.locator("#passage-file").set_input_files(file)
        expect(page.locator("#passage")).to_have_value("春天到了，\n山上有人。")
    drop(page, "story.docx", b"PK\3\4\0\0")
    expect(page.locator("#passage-error")).to_contain_text("story.docx is not plain text.")


def test_a_dropped_file_is_answered_and_downloaded(visit, serve, lite):
    page = visit(serve(lite, file_bytes=10_000))
    page.get_by_role("radio", name="Answer a file").check()
    expect(page.locator("#choose")).to_be_enabled()
    drop(page, "story.doc_query", STORY.read_bytes())
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the answers").click()
    assert started.value.suggested_filename == "story.answers.txt"
    assert started.value.path().read_bytes() == STORY_ANSWERS.read_bytes()
    drop(page, "faulty.csv", f"文章,问题\n{PASSAGE},？\n".encode())
    expect(page.locator("#warnings li")).to_contain_text("has no text")
    for content, words in ((b"\0", "binary data"), (b" " * 10_001, "over 0.01 MB")):
        drop(page, "other", content)
        expect(page.locator("#file-error")).to_contain_text(words)
        expect(page.locator("#download")).to_be_hidden()


def test_a_files_progress_is_shown_and_it_can_be_cancelled(visit, serve, gated):
    client = serve(gated)
    page = visit(client)
    page.get_by_role("radio", name="Answer a file").check()
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    chooser.value.set_files({"name": "a.jsonl", "mimeType": "", "buffer": questions_file(5)})
    gated.open(2)
    expect(page.locator("#file-status")).to_have_text("Answered 2 of 5…")
    assert page.evaluate("progress.position") == 0.4
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#file-status")).to_have_text("Cancelled.")
    until(lambda: not client.service.is_busy)


def test_the_token_is_asked_for(visit, serve, scripted):
    page = visit(serve(scripted, token=TOKEN))
    page.get_by_label("Access token").fill("不对")
    page.keyboard.press("Enter")
    expect(page.locator("#connection")).to_contain_text("That token is wrong.")
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.locator("#passage").fill(PASSAGE)
    expect(ask(page, FALSE, "Claim").locator("strong")).to_have_text("✗ Refuted")


def test_the_descriptions_page_works_offline(visit, serve, lite):
    page = visit(serve(lite), "/docs")
    page.locator(".opblock-summary-control").first.click()
    page.get_by_role("button", name="Try it out").click()
    expect(page.locator(".opblock textarea")).to_have_value(re.compile("松鼠"))
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"answer": "刺猬"')


def test_every_message_is_in_both_languages_with_the_same_values():
    source = (ROOT / "cmrc" / "service" / "page" / "messages.js").read_text("utf-8")
    pairs = re.findall(r'\[\s*"(.+)",\s*"(.+)",?\s*\]', source)
    assert len(pairs) == len(re.findall(r"^  \w+: ", source, re.MULTILINE)) > 0
    for chinese, english in pairs:
        assert set(re.findall(r"\{\d\}", chinese)) == set(re.findall(r"\{\d\}", english))
