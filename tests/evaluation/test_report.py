import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from cmrc.evaluation.trained import text_hash
from cmrc.preprocess.formats.layouts.record import Layout
from cmrc.preprocess.formats.predictions import to_bytes
from tests.evaluation.test_scorecard import MINE, save, spans_file
from tests.helpers import STORY, STORY_ANSWERS, example, write
from tests.scripted import PASSAGE, write_scripted

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip(f"needs a browser: put one of {', '.join(BROWSERS)} on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, cmrc, tmp_path):
    """Write a report and open it offline. It must raise no error and fetch nothing."""
    page, out, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url == out.as_uri() or trouble.append(request.url))

    def run(answers, reference, questions, *options):
        files = [
            answers,
            *filter(None, [reference]),
            *(["--questions", questions] if questions else []),
        ]
        code, _, err = cmrc("report", *files, "--out", out, *options)
        assert code == 0, err
        page.goto(out.as_uri())
        return page

    yield run
    page.close()
    assert not trouble


def texts(place, selector):
    return place.locator(selector).all_text_contents()


def test_three_thousand_questions_are_summed_up_filtered_and_paged(show, tmp_path):
    def lines(name, line):
        return write(tmp_path / name, "".join(f"{line(n)}\n" for n in range(3000)))

    answers = ["白兔", "白兔", "白兔", "小白兔", "狐狸", "山羊"]
    page = show(
        lines("mine", lambda n: f"<qid_{n}> ||| {answers[n % 6]}"),
        lines("right", lambda n: f"<qid_{n}> ||| 白兔"),
        lines("questions", lambda n: f"1 ||| 狐狸 追 小 白兔 和 山羊\n<qid_{n}> ||| 狐狸 追 谁"),
    )
    assert texts(page, ".figure") == ["50.00%", "66.67%", "1,500 of 3,000"]
    row = page.get_by_role("table", name="By track").get_by_role("row")
    assert texts(row, "th, td") == ["user", "95% interval 48.2% to 51.8%", "50%", "1,500/3,000"]
    bar, track = (row.locator(part).bounding_box()["width"] for part in (".bar", ".track"))
    assert bar == pytest.approx(track / 2, abs=1)
    assert texts(page, ".qid") == [f"<qid_{n}>" for n in range(25)]
    assert not page.locator("#reading-key").is_visible()

    page.get_by_role("radio", name="Right 1,500").check()
    assert set(texts(page, ".verdict")) == {"✓ Right"} and not texts(page, "mark.answer")
    page.keyboard.press("ArrowRight")
    assert texts(page, ".qid")[:4] == ["<qid_3>", "<qid_4>", "<qid_5>", "<qid_9>"]
    page.get_by_role("radio", name="Copied from the question 500").check()
    page.get_by_role("button", name="Next").click()
    assert texts(page, "#status") == ["Showing 26 to 50 of 500"]
    first = page.locator("article").first
    assert texts(first, ".qid, mark.answer, mark.reference") == ["<qid_154>", "狐狸", "白兔"]
    page.locator("#page").select_option("20")
    assert texts(page, ".qid")[-1] == "<qid_2998>" and page.locator("#next").is_disabled()
    page.get_by_role("searchbox").fill("qid_10>")
    assert texts(page, ".qid") == ["<qid_10>"]
    page.get_by_role("searchbox").fill("老虎")
    assert texts(page, "#status") == ["No question matches."]


def test_markup_is_text_and_marks_keep_their_place(show, tmp_path):
    markup = "<!--<script></script><img src=x onerror=console.log(1)>&amp;$data"
    page = show(
        write(tmp_path / "<b>mine", "<b> ||| <i>猫</i>\n"),
        write(tmp_path / "right", "<b> ||| 白兔\n"),
        write(tmp_path / "questions", f"1 ||| {markup} 𠮷 🐇 白兔 来 了\n<b> ||| <u>谁</u>\n"),
    )
    assert texts(page, ".passage") == [f"{markup}𠮷🐇白兔来了"]
    assert texts(page, "mark.reference") == ["白兔"]
    assert texts(page, "h1, h3, .answers dd") == ["<b>mine", "<b><u>谁</u>", "<i>猫</i>", "白兔"]
    assert page.locator("img, i, u").count() == 0


def test_attention_and_evidence_are_shown_only_for_the_systems_own_answers(show, tmp_path):
    mine = write(tmp_path / "mine", "<qid_0> ||| 蘑菇\n<qid_1> ||| 刺猬\n")
    page = show(mine, STORY_ANSWERS, STORY, "--system", "lite")
    other, own, missing = page.locator("article").all()
    assert texts(own, ".evidence") == ["冬天，松鼠请刺猬来做客，一起吃松果。"]
    assert texts(own, ".shade-4") == ["刺猬"] and "Probability" in texts(own, "dt")
    assert texts(other, ".blank") == ["XXXXX"] * 2
    for article in (other, missing):
        assert not texts(article, ".evidence, [class^=shade]")
    assert texts(missing, ".verdict") == ["✗ Error: missing"]


def test_spans_are_marked_and_compared(show, tmp_path):
    other = save(tmp_path / "other", {"a": "那里很安静。", "b": "灯塔", "c": ""})
    page = show(save(tmp_path / "mine", MINE), spans_file(tmp_path), None, "--against", other)
    assert texts(page, ".figure")[:2] == ["33.33%", "48.15%"]
    assert "other: 33.33%; mine leads by 14.81 points" in texts(page, "#figures .card")[1]
    assert texts(page, ".verdict") == ["✓ Right", "✗ Error: partly right", "✗ Error: missing"]
    _, partial, missing = page.locator("article").all()
    assert texts(partial, ".evidence, mark") == ["春天到了", "螃蟹、海星和乌龟", "螃蟹"]
    assert texts(missing, "dd") == ["none", "春天", "refused: the passage does not say"]
    page.get_by_role("radio", name="Answered differently 2").check()
    assert texts(page, ".qid") == ["b", "c"]


def test_answers_without_references_are_shown_unscored(show, tmp_path, monkeypatch):
    table = f"文章,问题,A,B\n{PASSAGE},海鸥搬进了哪里？,<u>山洞,灯塔\n,海鸥为什么搬进灯塔？,,"
    mine = save(tmp_path / "mine", {0: "B", 1: "因为那里很安静"})
    system = write_scripted(tmp_path / "scripted", monkeypatch)
    page = show(mine, None, write(tmp_path / "test", table), "--system", system)
    choice, span = page.locator("article").all()
    assert texts(choice, "dd, li") == ["B. 灯塔", "60.0%", "<u>山洞", "灯塔"]
    assert texts(span, ".evidence, mark") == ["海鸥搬进了灯塔，因为那里很安静。", "因为那里很安静"]
    assert texts(page, ".figure, #filters label") == ["2", "All 2"]


def test_words_are_shown_without_a_reference_and_against_another_system(show, tmp_path):
    mine = write(tmp_path / "mine", "<qid_0> ||| 蘑菇\n<qid_1> ||| 刺猬\n")
    assert texts(show(mine, None, STORY).locator("article").nth(1), "dd, mark") == ["刺猬"] * 2
    page = show(mine, STORY_ANSWERS, STORY, "--against", STORY_ANSWERS)
    assert texts(page, ".figure")[-1] == "100.00%"
    assert texts(page, "#comparison p") == [
        "In accuracy, story.answer leads by 66.67 points, which may be chance (p = 0.49)."
    ]
    page.get_by_role("radio", name="Only story.answer is right 2").check()
    page.get_by_role("radio", name="Answered differently 2").check()
    assert texts(page, ".qid") == ["<qid_0>", "<qid_2>"]


LINES = "海鸥  请了螃蟹。\n　　海鸥睡了。\n\n𠮷 海星来了，螃蟹 也来了。"
GUESTS = f'文章,问题,答案\n"{LINES}",海鸥请了谁？,海鸥\n'
INVITED, CAME = "海鸥  请了螃蟹。", "海星来了，螃蟹 也来了。"


def quote(text, start):
    return {"text": text, "start": start, "end": start + len(text)}


def places(page, selector):
    """The text of each mark, and its offset in the passage as the page has it."""
    script = """marks => marks.map(mark => {
        const before = new Range();
        before.setStart(mark.closest(".passage"), 0);
        before.setEndBefore(mark);
        return [mark.textContent, Array.from(before.toString()).length];
    })"""
    return list(map(tuple, page.locator(f".passage {selector}").evaluate_all(script)))


@pytest.mark.parametrize("layout", [Layout.CSV, Layout.XLSX, "details"])
@pytest.mark.parametrize("marks", [[("螃蟹", 26)], [("海星", 21), ("螃蟹", 26)]])
def test_marks_stand_where_the_system_put_them(show, tmp_path, layout, marks):
    parts = [quote(*mark) for mark in marks]
    found = {
        "qid": "0",
        "answer": "；".join(text for text, _ in marks),
        "probability": 0.625,
        "evidence": [quote(INVITED, 0), quote(CAME, 21)],
        "start": parts[0]["start"],
        "end": parts[-1]["end"],
        "parts": parts if len(parts) > 1 else [],
    }
    mine = save(tmp_path / "mine", found)
    if layout != "details":
        asked = replace(example(LINES, "海鸥请了谁？"), qid="0")
        mine.write_bytes(to_bytes(layout, [asked], [found]))
    page = show(mine, write(tmp_path / "dev", GUESTS), None)
    assert page.locator(".passage").inner_text() == LINES
    assert places(page, ".answer") == marks
    assert places(page, ".evidence") == [(INVITED, 0), (CAME, 21)]
    assert texts(page, ".answers dd")[-1] == "62.5%" and not texts(page, "article .note")


def test_without_offsets_that_hold_marks_are_found_by_their_text(show, tmp_path):
    rows = [
        "id,answer,probability,evidence,answer_offsets",
        f"0,螃蟹,50%,{CAME},[0:2]",
        f"1,海星；睡了,,{INVITED}海星来了，,[90:99]",
        "2,海星,,鲸鱼唱歌。,",
    ]
    dev = write(tmp_path / "dev", GUESTS + ",谁？,海鸥\n" * 2)
    edited, joined, invented = (
        show(write(tmp_path / "mine", "\n".join(rows)), dev, None).locator("article").all()
    )
    assert places(edited, ".answer") == [("螃蟹", 26)] and "50.0%" in texts(edited, "dd")
    assert "more than once" in texts(edited, ".note")[0]
    assert places(joined, ".evidence") == [(INVITED, 0), ("海星来了，", 21)]
    assert places(joined, ".answer") == [("睡了", 14), ("海星", 21)]
    assert texts(invented, ".answers div")[-1] == "Evidence not in the passage鲸鱼唱歌。"


def test_the_reference_is_marked_at_its_own_offset(show, tmp_path):
    row = {"context": LINES, "question": "请了谁？", "answer": "螃蟹", "answer_start": 26}
    page = show(save(tmp_path / "mine", {0: "海星"}), save(tmp_path / "dev", row), None)
    assert places(page, ".reference") == [("螃蟹", 26)]


def test_a_segmented_passage_keeps_its_lines(show, tmp_path):
    questions = write(tmp_path / "q", "1 ||| 狐狸 来 了\n2 ||| New York 很 远\n<a> ||| 谁 来 了\n")
    page = show(write(tmp_path / "mine", "<a> ||| 狐狸\n"), None, questions)
    assert page.locator(".passage").inner_text() == "狐狸来了\nNew York很远"


def test_a_comparison_has_the_counts_of_evaluate(show, cmrc, tmp_path):
    asked = {"context": PASSAGE, "question": "搬进了哪里？", "answer": "灯塔"}
    choice = asked | {"options": ["山洞", "灯塔", "渔船"]}
    dev = save(tmp_path / "dev", [asked, asked, asked | {"answer": ""}, choice, choice, asked])
    mine = save(tmp_path / "mine", dict(enumerate(["灯塔", "", "春天", "A", "AC", "灯塔"])))
    other = save(tmp_path / "other", dict(enumerate(["春天", "灯塔", "", "B", "C", "灯塔"])))
    out = cmrc("evaluate", mine, dev, "--against", other)[1]
    page = show(mine, dev, None, "--against", other)
    verdicts = texts(page, "#comparison p")
    assert [one.partition(", which")[0] for one in verdicts] == [
        "In F1, other leads by 25.00 points",
        "In choice accuracy, other leads by 50.00 points",
    ]
    assert "\n".join(verdicts) in out
    assert "answerable refused 0.00%; other leads by 33.33 points" in out
    for title, qids in [
        ("only mine is right", "0"),
        ("only other is right", "123"),
        ("both are wrong, in different ways", "4"),
    ]:
        assert f"  {title}: {len(qids)} ({', '.join(qids)})" in out
        assert texts(page.get_by_role("row", name=title), "td")[-1] == str(len(qids))
        page.get_by_role("radio", name=f"{title} {len(qids)}").check()
        assert texts(page, ".qid") == list(qids)
    assert texts(page, ".answers dd") == ["A. 山洞；C. 渔船", "B. 灯塔", "C. 渔船"]
    page.get_by_role("radio", name="Refused to answer 1").check()
    assert texts(page, ".verdict") == ["✗ Error: refused to answer"]
    assert texts(page, ".answers dd") == ["refused: the passage does not say", "灯塔", "灯塔"]
    page.get_by_role("radio", name="Should have refused 1").check()
    assert texts(page, ".qid") == ["2"]


def test_another_systems_answers_get_a_warning(tmp_path, cmrc):
    mine = write(tmp_path / "mine", "<qid_0> ||| 蘑菇\n<qid_1> ||| 刺猬\n")
    options = "--questions", STORY, "--system", "lite", "--out", tmp_path / "out"
    code, _, err = cmrc("report", mine, STORY_ANSWERS, *options)
    assert code == 0 and "mine:1: lite gives another answer to <qid_0>, so" in err


def test_an_input_is_not_overwritten(tmp_path, cmrc):
    mine = write(tmp_path / "mine", "<qid_0> ||| 蘑菇\n")
    code, _, err = cmrc("report", mine, STORY_ANSWERS, "--questions", STORY, "--out", mine)
    assert code == 2 and "is also an input" in err
    assert mine.read_text(encoding="utf-8") == "<qid_0> ||| 蘑菇\n"


def test_the_page_warns_of_questions_that_were_trained_on(show, tmp_path, monkeypatch):
    files = save(tmp_path / "mine", MINE), spans_file(tmp_path), None
    assert not show(*files).get_by_role("note").is_visible()
    monkeypatch.setattr("cmrc.evaluation.trained._known", lambda: {text_hash(PASSAGE, "何时？")})
    warning = show(*files).get_by_role("note").inner_text()
    assert "1 of these 3 questions" in warning and "the rest: exact match 50.00%" in warning


def test_a_word_for_a_yes_no_question_is_explained(cmrc, tmp_path):
    dev, mine = write(tmp_path / "dev", f"文章,问题\n{PASSAGE},海鸥搬家了吗？"), tmp_path / "mine"
    code, _, err = cmrc("predict", dev, mine, "--system", "lite")
    assert code == 2 and "dev:2: the question asks for yes or no" in err and not mine.exists()
    assert cmrc("predict", dev, mine, "--system", "lite", "--unit", "words")[0] == 0
    code, _, err = cmrc("report", mine, dev, "--system", "lite", "--out", tmp_path / "page.html")
    assert code == 0 and "warning" not in err


def test_extraction_is_marked_filtered_and_compared(show):
    examples = STORY.parent
    reference = examples / "labelled.jsonl"
    page = show(examples / "extracted.jsonl", reference, None, "--against", reference)
    assert texts(page, ".figure") == ["72.73%", "0.00%", "0.00%", "3"]
    assert "Answered differently: 2 of 3" in page.locator("#comparison").inner_text()
    first = page.locator("article").first
    assert texts(first, "mark.reference") == ["周小满", "青石镇小学", "周大川"]
    assert "青石镇" in texts(first, "mark.answer")
    page.get_by_label("Unmentioned spans").check()
    assert texts(page, ".qid") == ["2"] and "王校长 · 人物" in texts(page, "article dd")
