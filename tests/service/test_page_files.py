"""Files on the page: a passage to open, and questions to answer."""

import io

from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.documents import PICTURE, drawn, pdf_bytes, write_word
from tests.helpers import STORY, STORY_ANSWERS
from tests.scripted import PASSAGE
from tests.service.browsing import downloaded, drop, press
from tests.service.helpers import WHERE
from tests.workbooks import write_workbook

ASKED = WHERE["question"]


def test_a_passage_is_opened_in_any_usual_encoding(visit, shared):
    page = visit(shared)
    for encoding in ("utf-8-sig", "utf-16", "gb18030", "big5"):
        press(page, "Clear")
        content = "春天到了，\r\n山上有人。".encode(encoding)
        page.locator("#passage-file").set_input_files(
            {"name": "a.txt", "mimeType": "", "buffer": content}
        )
        expect(page.locator("#passage")).to_have_value("春天到了，\n山上有人。")


def test_a_document_is_opened_as_its_text(visit, shared, tmp_path):
    page = visit(shared)
    for name, content, text in (
        ("a.docx", write_word(tmp_path / "a.docx", "春天到了。").read_bytes(), "春天到了。"),
        ("a.html", "<html><p>夏天<b>到</b>了。".encode(), "夏天到了。"),
        ("a.md", "秋天**到**了。".encode(), "秋天到了。"),
        ("a.pdf", pdf_bytes(drawn("冬天到了。"), PICTURE), "冬天到了。"),
    ):
        drop(page, name, content)
        expect(page.locator("#passage")).to_have_value(text)
    expect(page.locator("#passage-error")).to_contain_text("only pictures, and were not read: 2.")


def test_a_dropped_file_is_answered_and_downloaded(visit, serve, lite):
    page = visit(serve(lite, file_bytes=10_000))
    expect(page.locator("#submit")).to_be_enabled()
    drop(page, "story.doc_query", STORY.read_bytes())
    assert downloaded(page) == ("story.answers.txt", STORY_ANSWERS.read_bytes())
    # A warning need not cost an answer.
    drop(page, "story.txt", STORY.read_bytes() + "1 ||| 没有 问题 。\n".encode())
    expect(page.locator("#warnings li")).to_contain_text("Line 16: This passage has no question.")
    expect(page.locator("#file-status")).to_have_text("Done. Questions answered: 3.")
    for content, words in ((b"\0", "binary data"), (b" " * 10_001, "over 0.01 MB")):
        drop(page, "other", content)
        expect(page.locator("#file-error")).to_contain_text(words)
        expect(page.locator("#download")).to_be_hidden()


def test_counts_are_true_and_every_faulty_row_is_named(visit, shared):
    page = visit(shared)
    rows = ["文章,问题,A,B", f'"春天。\n\n{PASSAGE}",{ASKED},,']  # one row of three lines
    rows += [",？,,"] * 60 + [f",{ASKED},灯塔,"] + [",？,,"] * 59
    drop(page, "class.csv", "\n".join(rows).encode())
    expect(page.locator("#file-status")).to_have_text(
        "Done. Questions answered: 1 of 121. Left unanswered for a fault: 120."
    )
    expect(page.locator("#warnings :is(summary, li)")).to_have_text(
        [
            "Warnings: 120",
            "Rows 3–62, 64–122: The question has no words. Write it.",
            "Row 63: Give two to eight options, and not 1.",
        ]
    )
    press(page, "中文")
    expect(page.locator("#warnings li").last).to_have_text(
        "第 63 行：需要 2 到 8 个选项，现在有 1 个。"
    )


def test_a_workbook_numbered_for_each_passage_comes_back_as_a_workbook(visit, shared, tmp_path):
    header = ["题号", "文章", "问题"]
    sheets = {
        "一": [header, [1, PASSAGE, ASKED], [1, f"从前，{PASSAGE}", ASKED]],
        "二": [header, [1, PASSAGE, "？"]],
    }
    page = visit(shared)
    drop(page, "作业.xlsx", write_workbook(tmp_path / "a.xlsx", sheets).read_bytes())
    name, content = downloaded(page)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert name == "作业.answers.xlsx"
    assert [row[2] for row in rows] == ["answer", "灯塔", "灯塔", ""]
    expect(page.locator("#warnings li")).to_contain_text("Sheet 二 · Row 2: The question has no")
