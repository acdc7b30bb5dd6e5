import shutil
import subprocess
import sys

import pytest

from cmrc.model.folder import open_model
from cmrc.submission import doctor
from cmrc.support.files import sha256
from cmrc.support.installation import installed_version
from tests.helpers import K40, ROOT, T4, write

STORED = ROOT / "tests" / "stored" / "1"


@pytest.fixture(autouse=True)
def _fresh_machine(tmp_path, monkeypatch):
    for name in ("CMRC_CACHE", "HF_HOME", "HF_HUB_CACHE", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))


def lines(out):
    return [" ".join(line.split()) for line in out.splitlines()]


def test_sound_installation_is_reported_without_a_download(cmrc):
    code, out, _ = cmrc("doctor")
    assert code == 0 and sys.executable in out
    assert {
        f"ok numpy {installed_version('numpy')}",
        "ok GPU none found, and none is needed",
        f"{sha256(open_model('full').export)} model.onnx",
        "ok lite answers an example",
    } <= set(lines(out))
    assert any(line.startswith("note full has no encoder") for line in lines(out))


def test_each_damaged_model_is_named(cmrc, tmp_path):
    cut, newer = (shutil.copytree(STORED / "full", tmp_path / name) for name in ("cut", "newer"))
    write(cut / "weights.npz", "")
    write(newer / "model.json", '{"format": 99}')
    code, out, err = cmrc("doctor", "--system", cut, "--system", newer)
    assert code == 2 and "found 2 problems" in err
    assert f"{cut / 'weights.npz'}: is missing or does not match its checksum. Copy" in out
    assert f"{newer / 'model.json'}: is in format 99" in out


def test_damaged_encoder_in_the_cache_is_made_again(cmrc):
    prepared = open_model(str(STORED / "full")).encoder(STORED / "bert").folder
    write(prepared / "int8.onnx", "damaged")
    code, out, _ = cmrc("doctor", "--system", STORED / "full")
    assert code == 2 and "Name it with --encoder" in out and not prepared.exists()
    assert cmrc("doctor", "--system", STORED / "full", "--encoder", STORED / "bert")[0] == 0


def test_cache_that_cannot_be_made_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(write(tmp_path / "file", "") / "cache"))
    status, _, text = doctor._cache()
    assert status == "problem" and "CMRC_CACHE" in text


def test_works_with_no_library_at_all():
    command = [sys.executable, "-E", "-S", "-m", "cmrc", "doctor"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    found = "\n".join(lines(result.stdout))
    assert f"problem numpy is not installed. Run: {sys.executable} -m pip install 'numpy>=" in found
    assert "note training is not set up" in found and "note weights not checked" in found


def test_old_and_broken_libraries_have_their_remedies(tmp_path, monkeypatch):
    assert "is too old. Run: " in doctor._library("numpy", "99.0").text
    write(tmp_path / "jieba.py", "raise OSError('no libstdc++')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "jieba", raising=False)
    status, _, text = doctor._library("jieba", "0.1")
    assert status == "problem" and "(no libstdc++)" in text and "--force-reinstall jieba==" in text


@pytest.mark.parametrize(
    ("cards", "status", "text"),
    [
        ([K40], "note", "Tesla K40m has compute capability 3.5"),
        ([T4], "ok", "Tesla T4"),
        ([], "note", "check its driver"),
    ],
)
def test_gpu(stand_in_cards, cards, status, text):
    stand_in_cards(*cards)
    finding = doctor._gpu()
    assert finding.status == status and text in finding.text
