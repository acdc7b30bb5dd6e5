"""Downloads, from a mirror on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import ROOT

COMMIT = "c" * 40
# Notes every address that Python connects to. Xet's own client would not show, so it must not load.
SCRIPT = """import sys
places = set()
sys.addaudithook(lambda event, args: event == "socket.connect" and places.add(args[1][1]))
from cmrc.model.transformer.source import identify
source, folder = identify("someone/tiny")
print(source.revision, sorted(source.sha256), sorted(places), "hf_xet" in sys.modules)
"""


class Mirror(BaseHTTPRequestHandler):
    """Serves a folder, and passes on Xet's headers as real mirrors do."""

    def __init__(self, folder, asked, *arguments):
        self.folder, self.asked = folder, asked
        super().__init__(*arguments)

    def do_HEAD(self):
        self.asked.append(self.path)
        path = self.folder / self.path.rpartition("/")[2]
        found = path.is_file() and "/resolve/" in self.path
        data = path.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        headers = {"X-Repo-Commit": COMMIT, "Content-Length": len(data)}
        if found:
            digest, route = hashlib.sha256(data).hexdigest(), self.headers["Host"]
            headers |= {"ETag": f'"{digest}"', "X-Xet-Hash": digest}
            headers["X-Xet-Refresh-Route"] = f"http://{route}/xet"
        else:
            headers["X-Error-Code"] = "EntryNotFound"
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_only_the_mirror_is_contacted_and_its_copy_then_loads_offline(tiny_roberta, tmp_path):
    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Mirror, tiny_roberta, asked)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.server_port
        environment = {n: v for n, v in os.environ.items() if not n.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT]
        run = partial(
            subprocess.run, command, cwd=ROOT, env=environment, capture_output=True, text=True
        )
        online = run()
        server.shutdown()
    files = ["config.json", "model.safetensors", "tokenizer.json"]
    assert online.stdout == f"{COMMIT} {files} [{port}] False\n", online.stderr
    assert "downloading someone/tiny, 0 MB" in online.stderr and "/xet" not in asked
    assert run().stdout == online.stdout
