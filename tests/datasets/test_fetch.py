import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cmrc.datasets import fetch

CONTENT = bytes(range(250)) * 4
NAME = "train/train.answer"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    """A folder that stands in for the official repository, with one file."""
    path = tmp_path / "copy" / NAME
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    blob = subprocess.check_output(["git", "hash-object", path], encoding="utf-8").strip()
    monkeypatch.setattr(fetch, "BLOBS", {NAME: blob})
    monkeypatch.setattr(fetch, "_PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "copy"


@pytest.fixture
def server():
    """Misbehaves as its `script` says, one entry a request, and notes each request's offset."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            act = self.server.script.pop(0)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.server.offsets.append(start)
            if isinstance(act, int):
                return self.send_error(act)
            start *= act != "no ranges"
            body = CONTENT[start:][:: -1 if act == "corrupt" else 1]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:150] if act == "cut" else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.offsets, running.url = [], f"http://127.0.0.1:{running.server_port}/"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    ("script", "offsets"),
    [
        (["cut"] * 5 + ["good"], [0, 150, 300, 450, 600, 750]),
        (["cut", "no ranges"], [0, 150]),
        ([503, "cut", "corrupt", "good"], [0, 0, 150, 0]),
    ],
)
def test_download_resumes_and_retries(cmrc, server, tmp_path, script, offsets):
    server.script = script
    for _ in range(2):  # the second run finds the file, and asks for nothing
        assert cmrc("data", "fetch", tmp_path / "out", "--from", server.url)[0] == 0
    assert server.offsets == offsets
    assert [path.read_bytes() for path in (tmp_path / "out").glob("*/*")] == [CONTENT]


@pytest.mark.parametrize(
    ("script", "message"), [(["corrupt"] * 4, "not the official"), ([404], "404")]
)
def test_hopeless_download_is_given_up(cmrc, server, tmp_path, script, message):
    server.script = script
    code, _, err = cmrc("data", "fetch", tmp_path / "out", "--from", server.url)
    assert code == 2 and message in err.splitlines()[-1] and not server.script
    assert not (tmp_path / "out" / NAME).exists()


def test_copy_is_verified_and_a_changed_file_is_not_overwritten(cmrc, copy, tmp_path):
    assert cmrc("data", "fetch", tmp_path / "out", "--from", copy)[0] == 0
    assert (tmp_path / "out" / NAME).read_bytes() == CONTENT
    (copy / NAME).write_bytes(b"edited")
    assert "Name another copy" in cmrc("data", "fetch", tmp_path / "new", "--from", copy)[2]
    assert "Move it away" in cmrc("data", "fetch", copy, "--from", tmp_path / "out")[2]
    assert (copy / NAME).read_bytes() == b"edited"
