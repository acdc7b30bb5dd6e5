"""What earlier releases wrote must still open, and still say the same. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.recurrent.bert_features.prepare import read_tuning
from cmrc.model.runtime import quantise
from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.support.errors import Faults
from tests.helpers import ROOT, STORY, STORY_ANSWERS

STORED = ROOT / "tests" / "stored" / "1"
CHECKPOINT_COMMAND = [
    *("train", "--train", STORY, "--answers", STORY_ANSWERS),
    *("--valid", STORY, "--valid-answers", STORY_ANSWERS, "--preset", "paper"),
    *(f"--set={s}" for s in ("gru_width=2", "embedding_width=2", "batch_size=1", "epochs=1")),
]
TUNED = STORED.parent / "2"
TUNING_COMMAND = [
    *CHECKPOINT_COMMAND[:9],
    *("--preset", "full", "--finetune", "--encoder", STORED / "bert", "--set=epochs=1"),
    *(f"--set={s}" for s in ("gru_width=2", "embedding_width=2", "tuning_rank=2", "accumulate=1")),
    *("--set=tuning_rate=0.05", "--set=learning_rate=0.05", "--set=batch_size=1"),
]
# Runs stopped within an epoch, beside the weights that they ended on when left unbroken.
MID_RUN = STORED.parent / "2" / "mid-run"
_TOY = MID_RUN / "toy.doc_query", MID_RUN / "toy.answer"
LITE_COMMAND = [
    *("train", "--train", _TOY[0], "--answers", _TOY[1]),
    *("--valid", _TOY[0], "--valid-answers", _TOY[1], "--set=epochs=2", "--set=batch_size=4"),
    *(f"--set={s}" for s in ("gru_width=2", "embedding_width=2", "learning_rate=0.02")),
]
FULL_COMMAND = [
    *LITE_COMMAND,
    *("--preset", "full", "--finetune", "--encoder", STORED / "bert", "--set=tuning_rank=2"),
    *(f"--set={s}" for s in ("tuning_rate=0.02", "accumulate=2", "tuning_window=20")),
]


def assert_same_weights(path, pinned, tolerance):
    with np.load(path) as actual, np.load(pinned) as expected:
        assert set(actual) == set(expected)
        for name in expected:
            np.testing.assert_allclose(actual[name], expected[name], 0, tolerance, err_msg=name)


def log_probabilities(model, bert):
    system = System([model], bert)
    return [np.log(system.answer(e).probabilities) for e in read_questions(STORY, Faults())]


# The pins hold the rounding of int8 without rotation, which differs a little by processor.
# With rotation, the same products are rounded afresh.
@pytest.mark.parametrize(("block", "tolerance"), [(1, 0.05), (quantise._BLOCK, 0.2)])
@pytest.mark.parametrize("stored", [STORED, TUNED], ids=["1", "2"])
def test_folder_gives_the_same_probabilities(stored, block, tolerance, tmp_path, monkeypatch):
    monkeypatch.setattr(quantise, "_BLOCK", block)
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))  # so that its own encoder graph is used
    pinned = json.loads((stored / "full.json").read_text(encoding="utf-8"))
    actual = log_probabilities(open_model(str(stored / "full")), STORED / "bert")
    for row, expected in zip(actual, pinned, strict=True):
        assert row == pytest.approx(expected, abs=tolerance)
        assert row.argmax() == np.argmax(expected)


@pytest.mark.parametrize("stored", [STORED, TUNED], ids=["1", "2"])
def test_weights_fit_the_network(keras, stored):
    from cmrc.model.recurrent.network import build_network, weights_of

    model = open_model(str(stored / "full"))
    network = build_network(model.settings, model.inputs(), model.encoder(STORED / "bert").config)
    built, kept = (
        {n: w.shape for n, w in s.items()} for s in (weights_of(network), model.weights())
    )
    assert built == kept


def test_format_1_checkpoint_resumes(cmrc, tmp_path):
    folder = shutil.copytree(STORED / "unfinished", tmp_path / "m")
    code, _, err = cmrc(*CHECKPOINT_COMMAND, "--out", folder, "--resume")
    assert code == 0 and "resuming after step 2" in err
    assert_same_weights(folder / "weights.npz", STORED / "resumed.npz", 1e-5)


# A checkpoint holds its variables by position, so these fail if any two change places.
# The reader of `full` learns from int8 states, whose rounding differs by processor.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "command", "tolerance"),
    [
        ("lite", LITE_COMMAND, 1e-4),
        ("full", FULL_COMMAND, 0.002),
    ],
    ids=["lite", "full"],
)
def test_reader_resumes_to_the_pinned_weights(cmrc, tmp_path, name, command, tolerance):
    folder = shutil.copytree(MID_RUN / name, tmp_path / "m")
    code, _, err = cmrc(*command, "--out", folder, "--resume")
    assert code == 0 and "resuming after step 6" in err
    assert_same_weights(folder / "weights.npz", MID_RUN / f"{name}.npz", tolerance)


@pytest.mark.slow
def test_fine_tuning_resumes_to_the_pinned_weights(cmrc, tmp_path):
    folder = shutil.copytree(MID_RUN / "tuning", tmp_path / "m")
    code, _, err = cmrc(*FULL_COMMAND, "--out", folder, "--resume")
    assert code == 0 and "resuming the fine-tuning after pass 5" in err  # amid an accumulation
    assert_same_weights(folder / "tuning.npz", MID_RUN / "full" / "tuning.npz", 0.002)


@pytest.mark.slow
def test_format_2_checkpoint_resumes_its_fine_tuning(cmrc, tmp_path):
    folder = shutil.copytree(TUNED / "unfinished", tmp_path / "m")
    code, _, err = cmrc(*TUNING_COMMAND, "--out", folder, "--resume")
    assert code == 0 and "resuming the fine-tuning after pass 2" in err
    resumed, unbroken = (read_tuning(path / "tuning.npz") for path in (folder, TUNED / "full"))
    assert resumed.keys() == unbroken.keys()
    assert resumed["pointer.language"] == pytest.approx(unbroken["pointer.language"], abs=0.002)


def test_match_features_are_those_that_stored_models_were_trained_on():
    encoded = open_model("lite").inputs().encode_each(list(read_questions(STORY, Faults())))
    with np.load(STORED.parent / "features.npz") as stored:
        for name in ("passage_features", "query_features"):
            found = np.concatenate([arrays[name] for arrays in encoded]).astype(int)
            np.testing.assert_allclose(found, stored[name], atol=1, rtol=0)  # a half may round
