"""What earlier releases wrote must still open, and still say the same. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.recurrent.bert_features.prepare import read_tuning
from cmrc.model.runtime import quantise as _quantise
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


def log_probabilities(model, bert):
    system = System([model], bert)
    return [np.log(system.answer(e).probabilities) for e in read_questions(STORY, Faults())]


# The pins hold the rounding of int8 without rotation, which differs a little by processor.
# With rotation, the same products are rounded afresh.
@pytest.mark.parametrize(("block", "tolerance"), [(1, 0.05), (_quantise._BLOCK, 0.2)])
@pytest.mark.parametrize("stored", [STORED, TUNED], ids=["1", "2"])
def test_folder_gives_the_same_probabilities(stored, block, tolerance, tmp_path, monkeypatch):
    monkeypatch.setattr(_quantise, "_BLOCK", block)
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
    assert open_model(str(folder)).history[0]["best_epoch"] == 1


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
