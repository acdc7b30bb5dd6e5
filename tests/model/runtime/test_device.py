"""Choosing a device, with a stand-in for nvidia-smi. test_gpu.py needs a real card."""

import os
import subprocess
import sys

import numpy as np
import pytest

from cmrc.inference.system import System, load_system
from cmrc.model.folder import open_model
from cmrc.model.runtime.backend import explaining_memory
from cmrc.model.runtime.devices import CPU, Card, Device, choose_device, find_card
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults, InputError
from scripts.environment import _wants_gpu
from tests.helpers import K40, ROOT, STORY, STORY_ANSWERS, T4

M40 = ("Tesla M40", "550.54.15", "5.2")


def test_k40_gets_one_line_and_the_cpu(cmrc, stand_in_cards):
    stand_in_cards(K40)
    code, out, err = cmrc("predict", STORY, "-", "--system", "lite")
    assert (code, out) == (0, STORY_ANSWERS.read_text(encoding="utf-8"))
    assert [line for line in err.splitlines() if "K40" in line] == [
        "cmrc: warning: the Tesla K40m has driver 470.256.02, and CUDA 12 needs 525 or later. "
        "Using the CPU."
    ]
    assert "K40" not in cmrc("predict", STORY, "-", "--system", "lite", "--device", "cpu")[2]


@pytest.mark.parametrize(("cards", "message"), [([M40], "capability 5.2"), ([], "lists no card")])
def test_gpu_that_was_asked_for_never_falls_back(cmrc, stand_in_cards, cards, message):
    stand_in_cards(*cards)
    code, out, err = cmrc("predict", STORY, "-", "--system", "lite", "--device", "gpu")
    assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize(
    ("visible", "number"),
    [(None, "GPU-1f"), ("2", "GPU-2f"), ("GPU-2,1", "GPU-2f"), ("", None), ("-1", None)],
)
def test_first_usable_visible_card_is_chosen(stand_in_cards, monkeypatch, visible, number):
    stand_in_cards(M40, T4, T4)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert getattr(find_card(), "number", None) == number


def test_device_in_the_environment_is_checked(monkeypatch):
    monkeypatch.setenv("CMRC_DEVICE", "tpu")
    with pytest.raises(InputError, match="CMRC_DEVICE: is 'tpu'"):
        choose_device()


@pytest.mark.parametrize(
    ("card", "command", "wanted"),
    [
        (T4, "cmrc predict a b", True),
        (T4, "cmrc train --preset lite", True),
        (T4, "cmrc predict a b --system lite --device gpu", True),
        (T4, "cmrc predict a b --system lite", False),
        (T4, "cmrc predict a b --device=cpu", False),
        (T4, "cmrc predict --help", False),
        (T4, "ruff check", False),
        (K40, "cmrc predict a b", False),
    ],
)
def test_cuda_libraries_are_installed_only_if_used(stand_in_cards, card, command, wanted):
    stand_in_cards(card)
    assert _wants_gpu(command.split()) is wanted


def test_card_that_keras_cannot_use_gets_one_line_and_the_cpu(stand_in_cards, tiny_full):
    stand_in_cards(T4)  # whose number no real card has
    command = [sys.executable, "-m", "cmrc", "predict", STORY, "-", "--system", tiny_full]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    warning, announcement, _ = result.stderr.splitlines()
    assert "Keras cannot use the Tesla T4" in warning and ".[gpu]" in warning
    assert announcement.endswith("on the CPU.")


@pytest.mark.parametrize("name", ["tiny_lite", "tiny_full", "tiny_tuned"])
def test_prediction_in_keras_agrees_with_the_export(request, name, toy, tiny_bert):
    model = open_model(str(request.getfixturevalue(name)))
    systems = System([model], tiny_bert), System([model], tiny_bert, in_keras=True)
    for example in list(Source(toy[5], toy[7]).examples(Faults()))[:6]:
        exported, in_keras = (system.answer(example).probabilities for system in systems)
        np.testing.assert_allclose(in_keras, exported, atol=0.03 if model.encoder_source else 1e-4)


def test_cached_encoder_serves_the_cpu_if_the_gpu_lacks_its_files(monkeypatch, capsys):
    stored = ROOT / "tests" / "stored" / "1"
    open_model(str(stored / "full")).encoder(stored / "bert")
    monkeypatch.setattr("cmrc.inference.system.device_for_prediction", lambda device: device)
    loaded = load_system([str(stored / "full")], None, Device(Card("T4", "0")))
    assert loaded.device == CPU and "needs the encoder's own files" in capsys.readouterr().err


def test_full_memory_gets_advice(keras):
    import tensorflow as tf

    with pytest.raises(InputError, match=r"of memory\. Do so"), explaining_memory(CPU, "Do so."):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM")


def test_layers_pass_their_tests_on_jax():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "tests/model/test_attention.py",
        "tests/model/recurrent/test_layers.py",
    ]
    environment = {**os.environ, "KERAS_BACKEND": "jax"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
