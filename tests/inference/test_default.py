"""Which system answers when none is named."""

import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from cmrc import InputError, Reader
from cmrc.model import folder
from cmrc.model.folder import open_model, shipped_folder
from cmrc.model.pretrained import prepare
from cmrc.model.transformer.source import identify
from tests.helpers import ROOT, STORY, STORY_ANSWERS

STORED = ROOT / "tests" / "stored" / "1"


@pytest.fixture
def stored_as_full(monkeypatch, tmp_path):
    """A tiny model stands in for the shipped `full`, and the cache is empty."""
    full = shutil.copytree(STORED / "full", tmp_path / "shipped" / "full")
    monkeypatch.setattr(
        folder, "shipped_folder", lambda n: full if n == "full" else shipped_folder(n)
    )
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))


def test_without_a_network_lite_answers_but_a_named_system_does_not(tmp_path, monkeypatch):
    def predict(*options):
        command = [sys.executable, "-m", "cmrc", "predict", STORY, tmp_path / "out", *options]
        return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=90)

    with socket.socket() as closed:  # bound, so that it is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
        for name in ("large", "full"):
            named = predict("--system", name)
            assert named.returncode == 2 and "HF_ENDPOINT" in named.stderr
        strict = predict("--strict")
        assert strict.returncode == 2 and "HF_ENDPOINT" in strict.stderr
        assert not (tmp_path / "out").exists()
        default = predict("--details", tmp_path / "details")
    details = map(json.loads, (tmp_path / "details").read_bytes().splitlines())
    assert [record["system"] for record in details] == ["lite"] * 3
    assert default.returncode == 0
    assert "from lite" in default.stderr.splitlines()[-1]
    assert "encoder of large could not be fetched" in default.stderr.splitlines()[-1]
    assert (tmp_path / "out").read_bytes() == STORY_ANSWERS.read_bytes()


def test_without_the_memory_full_answers_once_it_is_ready(cmrc, stored_as_full, monkeypatch):
    monkeypatch.setattr(prepare, "memory", lambda: 2 * 10**9)
    code, _, err = cmrc("predict", STORY, "-")
    assert code == 0 and "3.4 GB of memory" in err and "answers from lite" in err
    code, _, err = cmrc("predict", STORY, "-", "--encoder", STORED / "bert")
    assert code == 0 and "answers from full" in err and "warning" not in err
    code, _, err = cmrc("predict", STORY, "-")
    assert code == 0 and "Answering with full instead" in err


def test_an_encoder_folder_goes_only_to_the_member_that_it_suits(tiny_large, stored_as_full):
    models = [open_model(str(tiny_large)), open_model("full")]
    assert folder.encoder_folders(models, STORED / "bert") == [None, STORED / "bert"]
    assert folder.encoder_folders(models, STORED) == [STORED, STORED]


def test_a_folder_of_no_shipped_encoder_is_refused(cmrc, tiny_roberta):
    code, _, err = cmrc("predict", STORY, "-", "--encoder", tiny_roberta)
    assert code == 2 and "is not the file that this model was trained on" in err


def test_a_folder_named_large_needs_its_path(tmp_path, monkeypatch):
    shutil.copytree(shipped_folder("lite"), tmp_path / "large")
    monkeypatch.chdir(tmp_path)
    assert [open_model(name).preset for name in ("large", "./large")] == ["large", "lite"]


def test_python_loads_large_and_never_falls_back(stored_as_full, monkeypatch):
    monkeypatch.setattr(prepare, "memory", lambda: 2 * 10**9)
    with pytest.raises(InputError, match=r"3\.4 GB of memory"):
        Reader.load()


@pytest.mark.download
@pytest.mark.parametrize("name", ["large", "full"])
def test_shipped_system_answers_and_never_imports_tensorflow(tmp_path, name):
    script = (
        "import sys; from cmrc.cli.main import main; code = main(sys.argv[1:]);"
        "print(code, {'tensorflow', 'keras', 'torch'} & set(sys.modules))"
    )
    source, options = open_model(name).encoder_source, []
    if name == "full":  # which its encoder's folder selects
        found, encoder = identify(source.origin)
        assert found == replace(source, tuning_sha256=None)
        options = ["--encoder", encoder]
    command = [sys.executable, "-c", script, "predict", STORY, tmp_path / "out", *options]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    if "encoder of large could not be fetched" in result.stderr:
        pytest.skip("the hub does not serve the large encoder here")
    assert result.stdout == "0 set()\n" and f"answering with {name} on the CPU" in result.stderr
    assert (tmp_path / "out").read_bytes() == STORY_ANSWERS.read_bytes()
