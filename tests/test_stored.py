"""What earlier releases wrote must still open, and still say the same. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

from cmrc._system import System
from cmrc.model._folder import open_model
from cmrc.preprocess._doc_query import read_questions
from cmrc.preprocess._errors import Faults
from tests.helpers import ROOT, STORY, STORY_ANSWERS

STORED = ROOT / "tests" / "stored" / "1"
CHECKPOINT_COMMAND = [
    *("train", "--train", STORY, "--answers", STORY_ANSWERS),
    *("--valid", STORY, "--valid-answers", STORY_ANSWERS, "--preset", "paper"),
    *(f"--set={s}" for s in ("gru_width=2", "embedding_width=2", "batch_size=1", "epochs=1")),
]


def log_probabilities(model, bert):
    system = System([model], bert)
    return [np.log(system.answer(e).probabilities) for e in read_questions(STORY, Faults())]


def test_format_1_folder_gives_the_same_probabilities(tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))  # so that its own encoder graph is used
    pinned = json.loads((STORED / "full.json").read_text(encoding="utf-8"))
    actual = log_probabilities(open_model(str(STORED / "full")), STORED / "bert")
    for row, expected in zip(actual, pinned, strict=True):
        assert row == pytest.approx(expected, abs=0.05)  # int8 differs a little by processor


def test_format_1_weights_fit_the_network(keras):
    from cmrc.model._network import build_network, weights_of

    model = open_model(str(STORED / "full"))
    network = build_network(model.settings, model.inputs(), model.encoder(STORED / "bert").config)
    built, stored = (
        {n: w.shape for n, w in s.items()} for s in (weights_of(network), model.weights())
    )
    assert built == stored


def test_format_1_checkpoint_resumes(cmrc, tmp_path):
    folder = shutil.copytree(STORED / "unfinished", tmp_path / "m")
    code, _, err = cmrc(*CHECKPOINT_COMMAND, "--out", folder, "--resume")
    assert code == 0 and "resuming after step 2" in err
    assert open_model(str(folder)).history[0]["best_epoch"] == 1
