"""For a machine with an NVIDIA card and the gpu extra:  ./test.sh --download -m gpu"""

import json
import subprocess
import sys

import pytest

from cmrc.model.runtime.devices import DEFAULT_GPU_MEMORY, find_card
from tests.helpers import ROOT, STORY, TINY
from tests.training.test_train import accuracy

CARD = find_card()
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(CARD is None or bool(CARD.problem), reason="needs a usable NVIDIA card"),
]


@pytest.fixture(autouse=True)
def _visible_card(monkeypatch):
    """Tests that load Keras in this process hide the card from it, and so from its children."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", CARD.number)


def run(*arguments):
    command = [sys.executable, "-m", "cmrc", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(
    ("system", "tolerance"), [("lite", 0.01), pytest.param("full", 0.1, marks=pytest.mark.download)]
)
def test_gpu_agrees_with_the_cpu(tmp_path, system, tolerance):
    found = {}
    for device in ("cpu", "gpu"):
        options = ["--system", system, "--device", device, "--details", tmp_path / device]
        result = run("predict", STORY, "-", *options)
        assert result.returncode == 0 and f"on the {device.upper()}" in result.stderr
        found[device] = map(json.loads, (tmp_path / device).read_text("utf-8").splitlines())
    for on_cpu, on_gpu in zip(found["cpu"], found["gpu"], strict=True):
        assert on_gpu["answer"] == on_cpu["answer"]
        assert on_gpu["probability"] == pytest.approx(on_cpu["probability"], abs=tolerance)


def test_model_trained_on_the_gpu_answers_on_the_cpu(cmrc, toy, tmp_path):
    result = run("train", *toy, *TINY, "--device", "gpu", "--out", tmp_path / "m")
    assert result.returncode == 0 and "using the GPU" in result.stderr
    assert accuracy(cmrc, toy, tmp_path / "m", tmp_path) > 0.9


@pytest.mark.download
def test_cap_is_enforced():
    result = run("predict", STORY, "-", "--system", "full", "--device", "gpu", "--gpu-memory", 0.1)
    assert result.returncode == 2 and "capped at 0.1 GiB, ran out of memory" in result.stderr


@pytest.mark.download
@pytest.mark.parametrize("work", ["lite", "full", "paper", "finetune"])
def test_default_batch_fits_the_cap_at_the_longest_passage(work):
    from benchmarks.memory import peak_gigabytes

    assert 0 < peak_gigabytes(work, "gpu") * 1e9 < DEFAULT_GPU_MEMORY * 2**30
