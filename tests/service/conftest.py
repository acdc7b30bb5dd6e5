import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from cmrc import Reader
from cmrc.service.access import Access
from cmrc.service.limits import Limits
from cmrc.service.routes import Served, Service
from cmrc.service.server import Server
from tests.evaluation.test_report import BROWSERS
from tests.scripted import SCRIPT, write_scripted
from tests.service.helpers import MORE_SCRIPT, Client, Gated


@pytest.fixture(scope="session")
def lite():
    return Reader.load("lite")


@pytest.fixture
def scripted_folder(tmp_path, monkeypatch):
    return write_scripted(tmp_path / "scripted", monkeypatch, SCRIPT | MORE_SCRIPT)


@pytest.fixture
def scripted(scripted_folder):
    return Reader.load(scripted_folder)


@pytest.fixture
def _servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(_servers):
    """Start a real server on a free port of loopback, in this process."""

    def start(reader, documents=None, token=None, port=0, **limits):
        service = Service(Limits(**{"workers": 1, "grace_seconds": 0, **limits}))
        service.served = reader and Served(reader, documents)
        server = _servers.enter_context(Server(service, Access(token=token), port))
        return Client(server.url, service)

    return start


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One service with the scripted reader, for the tests that change nothing in it."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("shared") / "scripted"
        reader = Reader.load(write_scripted(folder, patch, SCRIPT | MORE_SCRIPT))
    service = Service(Limits(workers=1, grace_seconds=0))
    service.served = Served(reader)
    with Server(service, Access(), 0) as server:
        yield Client(server.url, service)


@pytest.fixture(scope="package")
def browser():
    """Not for the session, as Playwright keeps an event loop running in the main thread."""
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip(f"needs a browser: put one of {', '.join(BROWSERS)} on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, _servers):
    """Open a page in a new profile. It must raise no error, and load nothing from elsewhere."""
    trouble = []

    def open_page(client, path="/", locale="en", width=1200):
        context = browser.new_context(locale=locale, viewport={"width": width, "height": 800})
        stack.callback(context.close)
        page, own = context.new_page(), (client.url, "data:", "blob:")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda m: m.text.startswith("Failed to load") or trouble.append(m.text))
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        page.goto(client.url + path)
        return page

    with ExitStack() as stack:
        yield open_page
    assert not trouble


@pytest.fixture
def gated(scripted, _servers):
    reader = Gated(scripted)
    yield reader
    reader.open()  # before the server, which waits for it, is stopped
