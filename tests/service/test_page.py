"""The page, in a real browser."""

import re

from playwright.sync_api import expect

from cmrc import Documents
from tests.documents import drawn, pdf_bytes
from tests.scripted import PASSAGE
from tests.service.browsing import ask, marks, posts_of, press
from tests.service.helpers import FALSE, MARKUP, TRUE, WHERE, WHY

UNFOUND = "No answer was found in the passage"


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


def test_each_kind_of_question_is_answered_and_marked(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, WHY["question"])
    expect(card.locator(".result")).to_have_text("因为那里很安静Probability 70.0%")
    others = ["Runners-up", f"{UNFOUND} 20.0%"]
    expect(card.locator(".others > span")).to_have_text(others)
    expect(page.locator("#marks mark")).to_have_text(["海鸥搬进了灯塔，", "因为那里很安静", "。"])
    expect(ask(page, "海鸥几岁了？").locator(".unsaid")).to_have_text(UNFOUND)
    expect(page.locator("#marks mark")).to_have_count(0)
    card = ask(page, WHERE["question"], "choice", "山洞\n\n灯塔\n")
    expect(card.locator("strong, .others b")).to_have_text(["B. 灯塔", "A. 山洞"])
    expect(ask(page, FALSE, "claim").locator("strong")).to_have_text("✗ Refuted")
    expect(marks(page, "evidence").nth(1)).to_have_text("海鸥搬进了灯塔，因为那里很安静。")
    expect(page.locator("#documents-tab")).to_be_hidden()

    page.locator("article").last.get_by_role("button", name="Show in passage").click()
    expect(marks(page, "answer")).to_have_text("因为那里很安静")


def test_the_served_documents_are_asked_and_cited(visit, serve, scripted, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    pdf = pdf_bytes(drawn("春天到了。"), drawn("海鸥搬进了灯塔。"))
    (path := folder / f"{MARKUP}.pdf").write_bytes(pdf)
    page = visit(serve(scripted, Documents(folder)))
    expect(page.get_by_role("radio", name="Ask the documents (1)")).to_be_checked()
    card = ask(page, WHERE["question"])
    expect(card.locator("strong, mark, cite")).to_have_text(["灯塔", "灯塔", f"{path} · page 2"])
    card = ask(page, TRUE, "claim")
    expect(card.locator("strong")).to_have_text("✓ Supported")
    expect(card.locator("cite").last).to_have_text(f"{path} · page 2")
    card = ask(page, "海鸥几岁了？")
    expect(card.locator("strong, cite")).to_have_text(["The documents do not say"])
    page.get_by_role("radio", name="Ask about a passage").check()
    expect(page.locator("#passage")).to_be_visible()
    expect(page.locator("article:visible, #marks mark")).to_have_count(0)


def test_text_stays_text_and_marks_keep_their_place(visit, shared):
    page = visit(shared, width=360)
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


def test_it_works_by_keyboard_and_keeps_its_language(visit, shared):
    page = visit(shared)
    expect(page.locator("#submit")).to_be_enabled()

    def hit(*keys):
        for key in keys:
            page.keyboard.press(key)

    hit("Tab", "Tab", "Enter", "Tab", "Tab", "Tab", "Enter")  # 中文, and then Clear
    page.keyboard.insert_text(PASSAGE)
    hit("Tab", "ArrowLeft", "ArrowLeft", "Tab")  # round to the last kind but one
    page.keyboard.insert_text(TRUE)
    hit("Enter")
    expect(page.locator("article strong")).to_have_text("✓ 正确：与原文相符")
    page.get_by_role("button", name="English").click()
    expect(page.locator("article strong")).to_have_text("✓ Supported")
    page.get_by_role("button", name="中文").click()
    page.reload()
    expect(page).to_have_title("cmrc 阅读理解")


def test_the_descriptions_page_works_offline(visit, serve, lite):
    page = visit(serve(lite), "/docs")
    page.locator(".opblock-summary-control").first.click()
    page.get_by_role("button", name="Try it out").click()
    expect(page.locator(".opblock textarea")).to_have_value(re.compile("松鼠"))
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"answer": "刺猬"')


def test_a_list_shows_each_item_and_marks_it(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, "海鸥请____、（ ）和乌龟喝茶。", "blank")
    for items in (card.get_by_role("listitem"), card.locator("mark"), marks(page, "answer")):
        expect(items).to_have_text(["螃蟹", "海星"])


def test_a_claim_that_nothing_decides_cites_nothing(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, "海鸥会唱歌。", "claim")
    expect(card.locator("strong")).to_have_text("The passage does not say")
    expect(card).to_contain_text("No sentence supports it or refutes it.")
    expect(page.locator("blockquote, #marks mark, article button:visible")).to_have_count(0)


def test_runners_up_that_are_unlikely_or_only_overlap_the_answer_are_left_out(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    expect(ask(page, "海鸥请了谁？").locator(".others b")).to_have_text(["大家"])
    card = ask(page, "海鸥几点起床？", "choice", "1\n12\n7")
    expect(card.locator("strong, .others b")).to_have_text(["A. 1", "B. 12"])


def test_options_are_read_as_a_test_paper_sets_them(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    sent = posts_of(page)
    card = ask(page, WHERE["question"], "choice", "A．山洞　　B．渔船\nC．灯塔　　D．树上")
    expect(card.locator("strong")).to_have_text("C. 灯塔")
    assert sent[0].post_data_json["options"] == ["山洞", "渔船", "灯塔", "树上"]
    for pasted, options in {
        "A.山洞 B.渔船 C.灯塔": "A 山洞|B 渔船|C 灯塔",
        "A、山洞B、渔船": "A 山洞|B 渔船",
        "（A）山洞 （C）灯塔\n（B）渔船 （D）树上": "A 山洞|B 渔船|C 灯塔|D 树上",
        "A 山洞 B 渔船\nC 灯塔": "A 山洞|B 渔船|C 灯塔",
        "①山洞 ②渔船": "① 山洞|② 渔船",
        "山洞\t渔船\n灯塔\t树上": "A 山洞|B 渔船|C 灯塔|D 树上",
        "A.维生素B B.维生素C\nC.水 D.A、B都对": "A 维生素B|B 维生素C|C 水|D A、B都对",
        "A.①② B.①③": "A ①②|B ①③",
        "A.1.5米 B.2.5米": "A 1.5米|B 2.5米",
        "A.很长的\n一句话\nB.短句": "A 很长的一句话|B 短句",
        "①②\n①③": "A ①②|B ①③",
        "1.5米\n2.5米": "A 1.5米|B 2.5米",
        "A cat\nA small dog": "A A cat|B A small dog",
        "王　明\n李　红\n张小兰": "A 王　明|B 李　红|C 张小兰",
    }.items():
        page.locator("#options").fill(pasted)
        assert page.locator("#parsed-options li").all_text_contents() == options.split("|")


def test_a_question_under_claim_gets_no_verdict(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    sent = posts_of(page)
    for question in ("海鸥搬进了哪里", "海鸥会唱歌吗", "谁来了？（2分）", WHY["question"]):
        ask(page, question, "claim")
        expect(page.locator("#ask-error")).to_contain_text("This is a question")
    assert sent == []
    press(page, "Ask it as a question")
    expect(page.locator("article strong")).to_have_text(["因为那里很安静"])
    for statement in ("谁也没有来", "海鸥问：“谁来了？”", "它说了为什么搬家。", "它搬家了。（ ）"):
        expect(ask(page, statement, "claim").locator("h3")).to_have_text(statement)


def test_extracted_spans_are_marked_and_listed_by_type(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, "动物 地点，乐器", "extraction")
    expect(card.locator("dl > div")).to_have_text(["动物海鸥螃蟹", "地点灯塔"])
    expect(marks(page, "type0")).to_have_text(["海鸥", "螃蟹"])
    expect(marks(page, "type1")).to_have_text("灯塔")
    card = ask(page, '{"events": {"搬家": ["新居"]}, "opinions": true}', "extraction")
    expect(card.locator("dl > div")).to_have_text(
        ["搬家搬进 → 新居：灯塔", "Positive灯塔 → 很安静"]
    )
    page.reload()
    expect(marks(page, "type0")).to_have_text(["搬进", "灯塔"])
    expect(ask(page, MARKUP, "extraction").locator("strong")).to_have_text("None was found")
    expect(ask(page, '{"types": []}', "extraction")).to_contain_text("These types cannot be used")


def test_a_blank_that_the_passage_does_not_fill_keeps_its_place(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    card = ask(page, "____岁的海鸥住进____。", "blank")
    expect(card.locator(".parts li")).to_have_text([UNFOUND, "灯塔"])
