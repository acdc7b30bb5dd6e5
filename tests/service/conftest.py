from contextlib import ExitStack

import pytest

from cmrc import Reader
from cmrc.service.access import Access
from cmrc.service.limits import Limits
from cmrc.service.routes import Served, Service
from cmrc.service.server import Server
from tests.evaluation.test_report import browser  # noqa: F401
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

    def start(reader, documents=None, token=None, **limits):
        service = Service(Limits(**{"workers": 1, "grace_seconds": 0, **limits}))
        service.served = reader and Served(reader, documents)
        server = _servers.enter_context(Server(service, Access(token=token), 0))
        return Client(server.url, service)

    return start


@pytest.fixture
def gated(scripted, _servers):
    reader = Gated(scripted)
    yield reader
    reader.open()  # before the server, which waits for it, is stopped
