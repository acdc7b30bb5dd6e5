"""A folder whose cloze track has weights of its own."""

import json
import shutil

import numpy as np
import pytest

from cmrc import InputError
from cmrc.inference.system import System
from cmrc.model.folder import MANIFEST, open_model
from cmrc.preprocess.example import Task
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.training.train import train
from tests.helpers import toy_examples

pytestmark = pytest.mark.slow
USER, CLOZE = toy_examples(2, seed=9)


@pytest.fixture(scope="module")
def trained(tiny_roberta, tmp_path_factory):
    def run(start, train_on, valid_on, **changes):
        folder, sources = tmp_path_factory.mktemp("tracks"), []
        for seed, tracks in enumerate((train_on, valid_on), 5):
            kept = (e for e in toy_examples(24, seed) if e.is_cloze in tracks)
            write_labelled(folder / str(seed), kept)
            sources.append([Source(*labelled_paths(folder / str(seed)))])
        options = {"init": str(start), "encoder_name": str(tiny_roberta), "keep_start": False}
        changes = {"adapters": False, "learning_rate": 0.02, "accumulate": 1} | changes
        return train(*sources, folder / "model", changes=changes, **options)

    return run


@pytest.fixture(scope="module")
def apart(trained, tiny_large):
    return trained(tiny_large, [True], [True], track="cloze", adapters=True, upper_layers=3)


def changed(before, after):
    """For the user question and the cloze question, whether their probabilities differ."""
    old, new = (
        [System([model]).answer(one).probabilities for one in (USER, CLOZE)]
        for model in (before, after)
    )
    return [not np.array_equal(*pair) for pair in zip(old, new, strict=True)]


def test_a_run_for_cloze_leaves_user_questions_as_they_were(apart, tiny_large):
    assert changed(open_model(str(tiny_large)), apart) == [False, True]
    assert apart.history_of(Task.WORDS) == apart.history and len(apart.history) == 2


@pytest.mark.parametrize("is_cloze", [False, True])
def test_a_run_on_one_track_goes_on_from_its_weights_and_keeps_the_others(trained, apart, is_cloze):
    model = trained(apart.path, [is_cloze], [is_cloze])
    assert changed(apart, model) == [not is_cloze, is_cloze]
    assert model.settings.upper_layers == (3 if is_cloze else 2)
    runs = model.tasks[Task.WORDS].runs, model.cloze.runs
    assert runs == (([0], [0, 1, 2]) if is_cloze else ([0, 2], [0, 1]))


def test_a_run_that_validates_on_the_other_track_trains_one_set_for_both(trained, apart, capsys):
    model = trained(apart.path, [True], [False])
    assert "one set of weights for both tracks" in capsys.readouterr().err
    assert changed(apart, model) == [True, True]
    assert model.cloze is None and not list(model.path.glob("cloze.*"))


def test_each_track_has_its_temperature(apart, tmp_path):
    path = shutil.copytree(apart.path, tmp_path / "model") / MANIFEST
    manifest = json.loads(path.read_bytes())
    manifest["cloze"]["temperature"] = 2.0
    path.write_text(json.dumps(manifest))
    assert changed(apart, open_model(str(path.parent))) == [False, True]
    manifest["cloze"]["temperature"] = 0
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="temperature"):
        open_model(str(path.parent))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"track": "user"}, "has no cloze weights to keep"),
        ({"track": "cloze", "task": "words,spans"}, "trains words alone"),
    ],
)
def test_a_track_that_cannot_be_trained_apart_is_refused(trained, tiny_large, changes, message):
    with pytest.raises(InputError, match=message):
        trained(tiny_large, [True], [True], **changes)
