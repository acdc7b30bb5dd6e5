"""The page, while the service loads, is slow, goes away and comes back."""

from playwright.sync_api import expect

from cmrc.service.access import Access
from cmrc.service.limits import Limits
from cmrc.service.routes import Served, Service
from cmrc.service.server import Server
from tests.scripted import PASSAGE
from tests.service.browsing import ask, drop, give_token, posts_of, press
from tests.service.helpers import TOKEN, WHERE, WHY, Client, questions_file, until


def test_a_restart_with_another_token_and_system_is_followed(visit, serve, scripted, lite):
    service = Service(Limits(workers=1, grace_seconds=0))
    service.served = Served(scripted)
    with Server(service, Access(token=TOKEN), 0) as first:
        page = visit(Client(first.url))
        give_token(page, "不对")
        expect(page.locator("#connection")).to_contain_text("That token is wrong.")
        give_token(page, TOKEN)
        page.locator("#passage").fill(PASSAGE)
        expect(ask(page, WHY["question"]).locator("strong")).to_have_text("因为那里很安静")
    card = ask(page, "海鸥请谁来喝茶？")
    expect(card).to_contain_text("The service cannot be reached.")

    serve(lite, token=TOKEN[::-1], port=int(first.url.rpartition(":")[2]))
    press(card, "Try again")
    give_token(page, TOKEN[::-1])
    expect(card.locator("strong")).to_be_visible()
    expect(page.locator("#system")).to_contain_text("System: lite")
    expect(page.locator("#kinds label:visible")).to_have_text(["Question", "Blank"])
    expect(page.locator("article .system")).to_have_text(["", "Answered by scripted"])
    expect(page.locator("#token-form")).to_be_hidden()


def test_files_that_are_dropped_while_the_model_loads_wait_for_it(visit, serve, scripted):
    client = serve(None)
    page = visit(client)
    expect(page.locator("#connection")).to_contain_text("Loading the model")
    expect(page.locator("#submit")).to_be_disabled()
    drop(page, "story.txt", PASSAGE.encode())
    with page.expect_response("**/answer-file") as refused:
        drop(page, "questions.jsonl", questions_file(2))
    assert refused.value.status == 503
    expect(page.locator("#file-status")).to_contain_text("Waiting for the service")
    client.service.served = Served(scripted)
    expect(page.locator("#file-status")).to_have_text("Done. Questions answered: 2.")
    expect(page.locator("#passage")).to_have_value(PASSAGE)
    expect(page.locator("#connection")).to_be_hidden()


def test_a_question_can_be_cancelled_and_tried_again(visit, serve, gated):
    client = serve(gated, waiting_requests=0)
    page = visit(client)
    page.locator("#passage").fill(PASSAGE)
    expect(ask(page, WHY["question"])).to_contain_text("Reading…")
    until(lambda: gated.begun)  # or the next question could overtake it
    busy, slow = ask(page, WHERE["question"]), page.locator("article").last
    expect(busy).to_contain_text("The service is busy.")
    press(slow, "Cancel")
    expect(slow).to_contain_text("Cancelled.")
    until(lambda: not client.service.is_busy)
    gated.open()
    for card, answer in ((slow, "因为那里很安静"), (busy, "灯塔")):
        card.get_by_role("button", name="Try again").dblclick()
        expect(card.locator("strong")).to_have_text(answer)
    assert gated.begun == [WHY["question"], WHY["question"], WHERE["question"]]


def test_a_double_click_or_a_second_enter_sends_one_request(visit, serve, gated):
    page = visit(serve(gated))
    page.locator("#passage").fill(PASSAGE)
    sent = posts_of(page)
    ask(page, WHY["question"])
    page.locator("#question").press("Enter")
    gated.open()
    expect(page.locator("article strong")).to_have_text(["因为那里很安静"])
    page.locator("#question").fill(WHERE["question"])
    page.locator("#submit").hover()
    for count in (1, 2):  # the answer comes between the two clicks
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("article strong")).to_have_text(["灯塔", "因为那里很安静"])
    assert len(sent) == page.locator("article").count() == 2


def test_a_files_progress_is_shown_and_it_can_be_cancelled_and_tried_again(visit, serve, gated):
    client = serve(gated)
    page = visit(client)
    page.get_by_role("radio", name="Answer a file").check()
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    chooser.value.set_files({"name": "a.jsonl", "mimeType": "", "buffer": questions_file(5)})
    gated.open(2)
    expect(page.locator("#file-status")).to_have_text("Read 2 of 5…")
    assert page.evaluate("progress.position") == 0.4
    press(page, "Cancel")
    expect(page.locator("#file-status")).to_have_text("Cancelled.")
    until(lambda: not client.service.is_busy)
    gated.open()
    press(page, "Try again")
    expect(page.locator("#file-status")).to_have_text("Done. Questions answered: 5.")
