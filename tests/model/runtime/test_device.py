"""Choosing a device, with a stand-in for the driver. test_gpu.py needs a real card."""

import os
import subprocess
import sys

import numpy as np
import pytest

from cmrc.inference.loading import load_system
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.runtime import backend, probe
from cmrc.model.runtime.backend import explaining_memory
from cmrc.model.runtime.devices import CPU, Card, Device, choose_device, find_card
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults, InputError
from tests.helpers import K40, ROOT, STORY, STORY_ANSWERS, T4, write

STORED = ROOT / "tests" / "stored" / "1"
WITH_ENCODER = ["--system", STORED / "full", "--encoder", STORED / "bert"]
M40 = ("Tesla M40", "5.2", "12.4")


def test_k40_gets_one_line_and_the_cpu(cmrc, stand_in_cards):
    stand_in_cards(K40)
    code, out, err = cmrc("predict", STORY, "-", "--system", "lite")
    assert (code, out) == (0, STORY_ANSWERS.read_text(encoding="utf-8"))
    assert [line for line in err.splitlines() if "K40" in line] == [
        "cmrc: warning: the Tesla K40m has compute capability 3.5, and TensorFlow needs 6.0. "
        "Using the CPU."
    ]
    assert "K40" not in cmrc("predict", STORY, "-", "--system", "lite", "--device", "cpu")[2]


@pytest.mark.parametrize(("cards", "message"), [([M40], "capability 5.2"), ([], "sees no card")])
def test_gpu_that_was_asked_for_never_falls_back(cmrc, stand_in_cards, cards, message):
    stand_in_cards(*cards)
    code, out, err = cmrc("predict", STORY, "-", "--system", "lite", "--device", "gpu")
    assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize(
    ("capability", "cuda", "name", "driver"),
    [
        ("6.0", "12.0", "tensorflow", None),
        ("6.0", "11.8", "tensorflow", "525"),
        ("8.9", "12.0", "tensorflow", None),
        ("9.0", "12.4", "tensorflow", "555.42"),
        ("9.0", "12.5", "tensorflow", None),
        ("12.0", "13.0", "tensorflow", None),
        ("9.0", "12.4", "torch", None),
    ],
)
def test_driver_must_suit_the_card(stand_in_cards, monkeypatch, capability, cuda, name, driver):
    stand_in_cards(("card", capability, cuda))
    monkeypatch.setenv("KERAS_BACKEND", name)
    problem = find_card().problem
    assert problem.endswith(f": {driver} or later") if driver else not problem


# The cards are those that CUDA would show for the variable, in its order.
@pytest.mark.parametrize(
    ("visible", "cards", "number"),
    [
        (None, [M40, T4, T4], "1"),
        ("2, 0", [M40, T4], "0"),
        ("GPU-8932,GPU-1f,-1,3", [M40, T4], "GPU-1f"),
        ("MIG-c7,MIG-a2", [T4], "MIG-c7,MIG-a2"),
        ("7,0", [], None),
    ],
)
def test_first_usable_visible_card_is_chosen(stand_in_cards, monkeypatch, visible, cards, number):
    stand_in_cards(*cards)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert getattr(find_card(), "number", None) == number


def test_device_in_the_environment_is_checked(monkeypatch):
    monkeypatch.setenv("CMRC_DEVICE", "tpu")
    with pytest.raises(InputError, match="CMRC_DEVICE: is 'tpu'"):
        choose_device()


@pytest.mark.parametrize(
    ("card", "options", "wanted"),
    [
        (T4, ["--system", "lite", "--device", "gpu"], True),
        (T4, WITH_ENCODER, True),
        (T4, [*WITH_ENCODER, "--device=cpu"], False),
        (T4, ["--system", ROOT / "model" / "weights" / "lite"], False),
        (T4, ["--system", STORED / "full", "--encoder", "absent"], False),
        (T4, ["--system", "absent"], False),
        (K40, ["--system", "lite", "--device", "gpu"], False),
    ],
)
def test_cuda_libraries_are_installed_only_if_used(
    cmrc, stand_in_cards, tmp_path, monkeypatch, card, options, wanted
):
    stand_in_cards(card)
    installer = write(tmp_path / "install.py", "open(__file__ + '.ran', 'w')")
    monkeypatch.setenv("CMRC_GPU_INSTALLER", str(installer))
    monkeypatch.setattr(backend, "probe", lambda card: "it is a stand-in")
    monkeypatch.setattr(backend, "_card_problem", backend._card_problem.__wrapped__)
    cmrc("predict", STORY, "-", *options)
    assert (tmp_path / "install.py.ran").exists() is wanted


@pytest.mark.slow
def test_card_that_keras_cannot_use_gets_one_line_and_the_cpu(stand_in_cards):
    stand_in_cards(T4)
    command = [sys.executable, "-m", "cmrc", "predict", STORY, "-", *WITH_ENCODER]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    warning, *_, announcement, _ = lines = result.stderr.splitlines()
    assert "Keras cannot use the Tesla T4 (its CUDA libraries" in warning and ".[gpu]" in warning
    assert announcement.endswith("on the CPU.")
    assert all(line.startswith("cmrc: ") for line in lines)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("import os; assert os.environ['CUDA_VISIBLE_DEVICES'] == 'MIG-c7'", ""),
        ("import sys; print('no kernel image'); sys.exit('chatter')", "no kernel image"),
        ("import os; os.kill(os.getpid(), 9)", "a trial crashed: Killed"),
    ],
)
def test_probe_survives_its_child(monkeypatch, script, problem):
    monkeypatch.setattr(probe, "_COMMAND", [sys.executable, "-S", "-c", script])
    assert probe.probe(Card("T4", "MIG-c7")) == problem


def test_probe_gives_up_on_a_child_that_hangs(monkeypatch):
    monkeypatch.setattr(probe, "_COMMAND", [sys.executable, "-c", "import time; time.sleep(600)"])
    monkeypatch.setattr(probe, "_MOST_SECONDS", 0.1)
    assert probe.probe(Card("T4", "0")) == "a trial did not end in 0.1 seconds"


def test_probes_computation_passes_on_the_cpu_and_notices_wrong_results(keras, monkeypatch):
    probe.compute()
    monkeypatch.setattr(keras.ops, "matmul", lambda left, right: np.zeros_like(left))
    with pytest.raises(ArithmeticError, match="matrix product"):
        probe.compute()


def test_prediction_on_a_card_grows_to_its_cap_and_keeps_float32(keras, monkeypatch):
    seen = []

    def cap(name, gibibytes):
        names = ("CUDA_VISIBLE_DEVICES", "TF_FORCE_GPU_ALLOW_GROWTH", "NVIDIA_TF32_OVERRIDE")
        seen.extend([gibibytes, *map(os.environ.get, names)])
        return True

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(backend, "_loaded", None)
    monkeypatch.setattr(backend, "_card_problem", lambda card: "")
    monkeypatch.setattr(backend, "_cap_memory", cap)
    device = Device(Card("T4", "2"), 7.5)
    assert backend.device_for_prediction(device) == device
    assert seen == [7.5, "2", "true", "0"]


@pytest.mark.parametrize(
    "name",
    ["tiny_lite", *(pytest.param(n, marks=pytest.mark.slow) for n in ("tiny_full", "tiny_tuned"))],
)
def test_prediction_in_keras_agrees_with_the_export(request, name, toy, tiny_bert):
    model = open_model(str(request.getfixturevalue(name)))
    systems = System([model], tiny_bert), System([model], tiny_bert, in_keras=True)
    for example in list(Source(toy[5], toy[7]).examples(Faults()))[:6]:
        exported, in_keras = (system.answer(example).probabilities for system in systems)
        np.testing.assert_allclose(in_keras, exported, atol=0.03 if model.encoder_source else 1e-4)


def test_cached_encoder_serves_the_cpu_if_the_gpu_lacks_its_files(monkeypatch, capsys):
    stored = ROOT / "tests" / "stored" / "1"
    open_model(str(stored / "full")).encoder(stored / "bert")
    monkeypatch.setattr("cmrc.inference.loading.device_for_prediction", lambda device: device)
    loaded = load_system([str(stored / "full")], None, Device(Card("T4", "0")))
    assert loaded.device == CPU and "needs the encoder's own files" in capsys.readouterr().err


def test_full_memory_gets_advice(keras):
    import tensorflow as tf

    with pytest.raises(InputError, match=r"of memory\. Do so"), explaining_memory(CPU, "Do so."):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM")


@pytest.mark.slow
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
