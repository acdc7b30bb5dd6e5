"""The page keeps a user's story and its answers, until told to forget them."""

import re

import pytest
from playwright.sync_api import expect

from tests.scripted import PASSAGE
from tests.service.browsing import ask, drop, marks, press
from tests.service.helpers import WHERE, WHY

OTHER = "从前有一座山。"


@pytest.fixture
def page(visit, shared):
    page = visit(shared)
    page.locator("#passage").fill(PASSAGE)
    return page


def test_the_story_and_its_answers_outlast_a_reload_and_back(page, shared):
    expect(ask(page, WHERE["question"], "choice", "山洞\n灯塔")).to_contain_text("B. 灯塔")
    expect(ask(page, WHY["question"]).locator("strong")).to_have_text("因为那里很安静")
    page.locator("#question").fill("还没问完")

    def back_and_forward():
        page.go_back()
        page.go_forward()

    for leave in (page.reload, back_and_forward):
        leave()
        expect(page.locator("#passage")).to_have_value(PASSAGE)
        expect(page.locator("#question")).to_have_value("还没问完")
        expect(page.locator("article strong")).to_have_text(["因为那里很安静", "B. 灯塔"])
        expect(marks(page, "answer")).to_have_text("因为那里很安静")


def test_whatever_replaces_the_story_can_be_undone(page):
    box = page.locator("#passage")

    def browse_examples():
        for title in ("屋顶菜园", "灯塔上的海鸥"):
            page.locator("#examples").select_option(title)

    def clear_and_reload():
        press(page, "Clear")
        page.reload()

    for replace in (
        browse_examples,
        clear_and_reload,
        lambda: drop(page, "other.txt", OTHER.encode()),
        lambda: box.fill(OTHER),
    ):
        replace()
        expect(box).not_to_have_value(PASSAGE)
        press(page, "Undo")
        expect(box).to_have_value(PASSAGE)
    press(page, "Redo")
    expect(box).to_have_value(OTHER)
    press(page, "Clear")
    page.keyboard.press("Control+z")
    expect(box).to_have_value(OTHER)


@pytest.mark.parametrize("content", [b"", b" \r\n"])
def test_an_empty_file_leaves_the_story(page, content):
    drop(page, "empty.txt", content)
    expect(page.locator("#passage-error")).to_contain_text("empty.txt This file holds no text.")
    expect(page.locator("#passage")).to_have_value(PASSAGE)


def test_pasting_replaces_an_example_but_adds_to_a_story(visit, shared):
    page = visit(shared)
    page.locator("#question").fill(OTHER)
    page.keyboard.press("Control+a")
    page.keyboard.press("Control+c")
    page.locator("#passage").click()
    for times in (1, 2):
        page.keyboard.press("Control+v")
        expect(page.locator("#passage")).to_have_value(OTHER * times)


def test_each_tab_keeps_its_own_story_and_all_forget_together(page, shared):
    expect(ask(page, WHY["question"]).locator("strong")).to_be_visible()
    page.reload()
    second = page.context.new_page()
    second.goto(shared.url)
    expect(second.locator("#passage")).to_have_value(PASSAGE)
    second.locator("#passage").fill(OTHER)
    for tab, story in ((second, OTHER), (page, PASSAGE)):
        tab.reload()
        expect(tab.locator("#passage")).to_have_value(story)

    press(page, "Forget everything…")
    press(page.locator("dialog"), "Cancel")
    expect(page.locator("article")).to_have_count(1)
    press(page, "Forget everything…")
    press(page, "Forget")
    for tab in (page, second):
        expect(tab.locator("#passage")).to_have_value(re.compile("森林里的邮递员"))
        expect(tab.locator("article, #undo:visible")).to_have_count(0)
        kept = tab.evaluate("[...Object.keys(localStorage), ...Object.keys(sessionStorage)]")
        assert kept == ["era"]


def test_a_browser_with_no_room_is_said_to_keep_nothing(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    expect(ask(page, WHY["question"]).locator("strong")).to_have_text("因为那里很安静")
    expect(page.locator("#unsaved")).to_contain_text("a reload may lose it")


def test_an_answer_about_an_earlier_text_does_not_look_current(page):
    expect(ask(page, WHY["question"]).locator("blockquote")).to_be_visible()
    old = page.locator("article").last
    expect(old.get_by_text("On an earlier passage")).to_be_hidden()
    page.locator("#passage").fill(f"{OTHER}{PASSAGE}")
    expect(old.get_by_text("On an earlier passage")).to_be_visible()
    expect(old).to_have_css("border-style", "dashed")
    expect(page.locator("#marks mark, blockquote:visible, [aria-current]")).to_have_count(0)
    press(old, "Ask of this one")
    expect(marks(page, "answer")).to_have_text("因为那里很安静")
    press(old, "Bring it back")
    expect(page.locator("#passage")).to_have_value(PASSAGE)
    expect(old).to_have_attribute("aria-current", "true")
    expect(page.locator("article").first).to_contain_class("earlier")
