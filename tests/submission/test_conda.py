import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cmrc.submission import runtime
from cmrc.submission.conda import MIRROR, Package, fetch, read_lock
from cmrc.support.errors import InputError
from cmrc.support.installation import numbers, requirements


def package(name):
    content = name.encode()
    return Package(name, "1", f"noarch/{name}", hashlib.sha256(content).hexdigest(), 1, "MIT")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A file's content is its name. `replies` gives other ones first, and `asked` lists paths."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.rpartition("/")[2]
            server.asked.append(self.path)
            status, content = server.replies.pop(name, (200, name.encode()))
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.replies = [], {}
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(MIRROR, f"http://{server.address}/cloud/")
        monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize("end", ["", "/", "/conda-forge/"])
def test_a_package_comes_from_the_mirror_once(mirror, monkeypatch, end):
    monkeypatch.setenv(MIRROR, f"http://{mirror.address}/cloud{end}")
    for _ in range(2):
        assert [path.read_bytes() for path in fetch([package("a")])] == [b"a"]
    assert mirror.asked == ["/cloud/conda-forge/noarch/a"]


def test_a_busy_mirror_is_asked_again_and_a_damaged_copy_fetched_again(mirror):
    mirror.replies["a"] = 503, b""
    [path] = fetch([package("a")])
    path.write_bytes(b"x")
    assert fetch([package("a")])[0].read_bytes() == b"a" and len(mirror.asked) == 3


@pytest.mark.parametrize(("reply", "finding"), [((200, b"x"), "checksum"), ((404, b""), "404")])
def test_a_failure_names_the_remedy_and_keeps_what_arrived(mirror, monkeypatch, reply, finding):
    monkeypatch.setenv(MIRROR, f"http://me:secret@{mirror.address}/t/secret")
    mirror.replies["b"] = reply
    with pytest.raises(InputError, match=f"noarch/b: cannot be fetched.*{finding}.*{MIRROR}") as e:
        fetch([package("a"), package("b")])
    assert "secret" not in str(e.value)
    assert [path.read_bytes() for path in fetch([package("a"), package("b")])] == [b"a", b"b"]
    assert [path[-1] for path in mirror.asked] == ["a", "b", "b"]


def test_the_lock_meets_the_projects_requirements():
    """If not, rewrite it with cmrc.submission.lock."""
    locked = {package.name: package.version for package in read_lock(runtime.LOCK)}
    least = dict(requirements())
    assert all(numbers(locked[name]) >= numbers(least[name]) for name in runtime.LIBRARIES)
    assert locked["python"].startswith(f"{runtime.PYTHON}.")
    assert locked[runtime.C_LIBRARY] == runtime.GLIBC
    assert b"://" not in runtime.LOCK.read_bytes()
