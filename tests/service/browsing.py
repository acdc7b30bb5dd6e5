"""What a user does on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)
_DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def ask(page, question, kind="question", options=None):
    page.locator(f"#kinds [value={kind}]").check()
    page.locator("#question").fill(question)
    if options is not None:
        page.locator("#options").fill(options)
    page.locator("#submit").click()
    return page.locator("article").first


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def marks(page, kind):
    return page.locator(f"#marks .{kind}")


def drop(page, name, content):
    page.evaluate(_DROP, [name, list(content)])


def give_token(page, token):
    page.locator("#token").fill(token)
    page.keyboard.press("Enter")


def posts_of(page):
    """The requests for work that the page sends from now on."""
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    return sent


def downloaded(page):
    with page.expect_download() as started:
        page.locator("#download").click()
    return started.value.suggested_filename, started.value.path().read_bytes()
