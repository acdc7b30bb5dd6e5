"""Behind a real nginx on loopback, set up as the manual says."""

import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest
from playwright.sync_api import expect

from tests import manual
from tests.helpers import ROOT, write
from tests.scripted import PASSAGE
from tests.service.browsing import ask, drop, give_token
from tests.service.helpers import TOKEN, WHY, Client, questions_file, until

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
BEARER = {"Authorization": f"Bearer {TOKEN}"}
(DOCUMENTED,) = (b.text for b in manual.blocks(ROOT / "docs/service.md") if b.language == "nginx")
BARE = "location / { proxy_pass http://127.0.0.1:8000; }"
_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server { listen 127.0.0.1:%d; %s }
}
"""

pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")


@pytest.fixture
def behind_nginx(tmp_path, _servers):
    def start(client, location=DOCUMENTED):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        assert "http://127.0.0.1:8000" in location
        location = location.replace("http://127.0.0.1:8000", client.url)
        path = write(tmp_path / "nginx.conf", _CONFIGURATION % (port, location))
        command = [NGINX, "-p", tmp_path, "-c", path, "-e", "stderr"]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.terminate)

        def is_listening():
            assert process.poll() is None
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                return True

        until(is_listening)
        return Client(f"http://127.0.0.1:{port}")

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("location", "path"),
    [(DOCUMENTED, "/"), ("location /cmrc/ { proxy_pass http://127.0.0.1:8000/; }", "/cmrc/")],
    ids=["documented", "below a path"],
)
def test_the_page_works_with_a_token(visit, serve, gated, behind_nginx, location, path):
    page = visit(behind_nginx(serve(gated, token=TOKEN), location), path)
    give_token(page, TOKEN)
    page.locator("#passage").fill(PASSAGE)
    gated.open(1)
    expect(ask(page, WHY["question"]).locator("strong")).to_have_text("因为那里很安静")
    drop(page, "a.jsonl", questions_file(3))
    gated.open(1)
    expect(page.locator("#file-status")).to_have_text("Read 1 of 3…")  # so nginx holds nothing back
    gated.open()
    expect(page.locator("#file-status")).to_have_text("Done. Questions answered: 3.")


def test_with_no_token_the_page_says_that_one_is_needed(visit, serve, scripted, behind_nginx):
    page = visit(behind_nginx(serve(scripted), BARE), locale="zh-CN")
    expect(ask(page, "谁？").locator(".error")).to_contain_text("设置访问令牌")


def test_the_proxys_own_limit_is_put_in_words(visit, serve, scripted, behind_nginx):
    page = visit(behind_nginx(serve(scripted, token=TOKEN), f"client_max_body_size 1k; {BARE}"))
    give_token(page, TOKEN)
    drop(page, "a.jsonl", questions_file(9))
    expect(page.locator("#file-error")).to_contain_text("larger than the proxy")


def test_a_host_that_is_passed_on_as_caddy_does_needs_the_token(serve, scripted, behind_nginx):
    passing_on = f"proxy_set_header Host $http_host; {BARE}"
    call = behind_nginx(serve(scripted, token=TOKEN, file_bytes=1000), passing_on)
    public = {"Host": "school.test", "Origin": "https://school.test"}
    assert call("/answer", WHY, **public).status == 401
    assert call("/answer", WHY, **public, **BEARER).json["answer"] == "因为那里很安静"
    assert call("/answer-file", bytes(900_000), **public, **BEARER).json["code"] == "too_large"
