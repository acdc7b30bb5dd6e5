"""`cmrc serve`, and what it leaves alone."""

import json
import socket
import subprocess
import sys
import tempfile
import tomllib

import pytest

from cmrc import Reader
from cmrc.model.pretrained import prepare
from cmrc.service.server import Server
from cmrc.submission.wheels import bundled_requirements
from cmrc.support import installation
from scripts import environment
from scripts.serving import serving
from tests.helpers import ROOT, STORY, STORY_ANSWERS, write
from tests.scripted import PASSAGE
from tests.service.helpers import FALSE, TOKEN, Client, until


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("CMRC_TOKEN", raising=False)


def test_sigterm_lets_a_file_finish():
    with serving("--system", "lite") as server:
        assert server.url.startswith("http://127.0.0.1:")
        until(lambda: b"ready with lite" in server.log.read_bytes())
        question = {"passage": "冬天，松鼠请刺猬来做客。", "question": "松鼠请谁来做客？"}
        content = f"{json.dumps(question)}\n" * 200
        connection = Client(server.url).send("/answer-file", content, Accept="application/x-ndjson")
        response = connection.getresponse()
        server.process.terminate()
        answers = json.loads(json.loads(response.read().splitlines()[-1])["content"])
        assert list(answers.values()) == ["刺猬"] * 200
        assert server.process.wait(60) == 0
        log = server.log.read_text("utf-8")
    assert "POST /answer-file 200" in log and "松鼠" not in log


def test_documents_and_the_token_are_served(cmrc, scripted_folder, tmp_path, monkeypatch):
    replies = []

    def call_and_stop(server):
        for token in ("wrong", TOKEN):
            call = Client(server.url)
            replies.append(call("/verify", {"claim": FALSE}, Authorization=f"Bearer {token}"))
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "wait", call_and_stop)
    monkeypatch.setenv("CMRC_TOKEN", TOKEN)
    document = write(tmp_path / "gull.txt", PASSAGE, "gb18030")
    options = "--system", scripted_folder, "--documents", document, "--encoding", "gb18030"
    code, _, err = cmrc("serve", "--port", 0, *options)
    assert code == 0 and "ready with scripted and 1 document." in err and TOKEN not in err
    assert replies[0].status == 401 and replies[1].json["evidence"][0]["document"] == str(document)


def test_what_cannot_be_served_is_refused_with_a_remedy(cmrc, scripted_folder, monkeypatch):
    def refusal(*options):
        code, _, err = cmrc("serve", "--port", 0, *options)
        assert code == 2
        return err

    monkeypatch.setattr(Server, "wait", lambda _: pytest.fail("it is serving"))
    assert "neither a shipped system" in refusal("--system", "missing")
    assert "no such file" in refusal("--system", scripted_folder, "--documents", "missing")
    assert "up to 65535" in refusal("--port", 65536)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in refusal("--system=lite", "--port", taken.getsockname()[1])
    monkeypatch.setattr(Server, "__init__", lambda *_: pytest.fail("it would listen"))
    for host in ("0.0.0.0", "::", ""):
        assert "export CMRC_TOKEN" in refusal("--host", host)
    monkeypatch.setenv("CMRC_TOKEN", "short")
    assert "16 or more" in refusal()
    monkeypatch.setattr(installation, "SERVING_LIBRARIES", ("fastapi", "no-such-package"))
    assert refusal().endswith("pip install no-such-package\n")


def test_the_default_reader_falls_back_and_tells_its_name(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    monkeypatch.setattr(prepare, "memory", lambda: 2 * 10**9)
    assert Reader.load_default().name == "lite"
    assert "Answering with lite instead" in capsys.readouterr().err
    assert Reader.load("lite", "lite").name == "lite + lite"


def test_only_serving_needs_the_servers_libraries():
    libraries = set(installation.SERVING_LIBRARIES)
    assert libraries == set(environment.SERVING_LIBRARIES)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert libraries < {line.partition(">=")[0] for line in project["dependencies"]}
    assert not libraries & {wanted.name for wanted in bundled_requirements()}
    assert not libraries & {line.partition(">=")[0] for line in environment._requirements("train")}
    absent = [*(name.replace("-", "_") for name in libraries), "cmrc.service"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from cmrc.cli.main import main; main()"
    command = [sys.executable, "-c", script, "predict", STORY, "-", "--system=lite"]
    assert subprocess.check_output(command, cwd=ROOT) == STORY_ANSWERS.read_bytes()


def test_a_killed_services_upload_goes_at_the_next_start(cmrc, lite, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = "import os, sys, cmrc; content = sys.stdin.buffer.read()\n"
    script += "cmrc.Reader.load('lite').answer_file(content, on_progress=lambda *_: os._exit(9))"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, input=STORY.read_bytes())
    (left,) = tmp_path.rglob("questions")
    assert left.read_bytes() == STORY.read_bytes() and left.parent.stat().st_mode & 0o077 == 0
    (theirs := tmp_path / "my-cmrc").mkdir()
    write(theirs / "questions", "mine")

    def stop(server):
        raise KeyboardInterrupt

    def start_another(done, total):
        if not done:
            assert cmrc("serve", "--port", 0, "--system", "lite")[0] == 0
            assert not left.parent.exists() and len(list(tmp_path.rglob("questions"))) == 2

    monkeypatch.setattr(Server, "wait", stop)
    lite.answer_file(STORY.read_bytes(), on_progress=start_another)
    assert list(tmp_path.rglob("questions")) == [theirs / "questions"]
