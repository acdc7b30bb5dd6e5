import numpy as np
import pytest

from cmrc.model import checkpoint
from cmrc.model.folder import open_model
from cmrc.model.presets import PRESETS
from cmrc.preprocess.example import Task
from cmrc.support.cache import cache_folder
from tests.helpers import ROBERTA_BASE, ROOT, STORY, STORY_ANSWERS, TINY_LARGE

_TOY = ROOT / "tests" / "stored" / "2" / "mid-run" / "toy"
STORY_FILES = [
    *("--train", STORY, "--answers", STORY_ANSWERS),
    *("--valid", f"{_TOY}.doc_query", "--valid-answers", f"{_TOY}.answer"),
]


def weights(folder):
    return open_model(str(folder)).weights(Task.WORDS)


def test_it_learns_the_toy_task_and_remembers_its_encoder(tiny_large, tiny_roberta):
    model = open_model(str(tiny_large))
    assert model.history[0]["epochs"][0]["valid_accuracy"] >= 0.95
    assert sorted(model.encoder_source.sha256) == sorted(p.name for p in tiny_roberta.iterdir())
    assert all(abs(values).max() > 0 for values in model.weights(Task.WORDS).values())


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_weights(cmrc, tiny_roberta, tmp_path, monkeypatch):
    from cmrc.model.pretrained.training.learner import PretrainedLearner

    command = ["train", *STORY_FILES, *TINY_LARGE, "--encoder", tiny_roberta, "--set=epochs=2"]
    assert cmrc(*command, "--out", tmp_path / "whole")[0] == 0
    step, left = PretrainedLearner.step, iter(range(5))

    def stopping(learner, batch):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return step(learner, batch)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", -1)
        patch.setattr(PretrainedLearner, "step", stopping)
        assert cmrc(*command, "--out", tmp_path / "parts")[0] == 130
    code, _, err = cmrc(*command, "--out", tmp_path / "parts", "--resume")
    assert code == 0 and "resuming after step 5" in err
    parts, whole = (open_model(str(tmp_path / name)).history for name in ("parts", "whole"))
    assert parts == whole  # which holds the last epoch's loss, even if that is not the best
    np.testing.assert_equal(weights(tmp_path / "parts"), weights(tmp_path / "whole"))


@pytest.mark.slow
def test_the_head_alone_trains_alike_from_the_cache(cmrc, tiny_large, tiny_roberta, tmp_path):
    command = ["train", *STORY_FILES, "--init", tiny_large, "--encoder", tiny_roberta]
    command += ["--set=adapters=false", "--set=accumulate=1", "--set=batch_tokens=1"]
    assert cmrc(*command, "--out", tmp_path / "plain")[0] == 0
    for name in ("filling", "damaged"):
        assert cmrc(*command, "--set=cache_states=true", "--out", tmp_path / name)[0] == 0
        np.testing.assert_equal(weights(tmp_path / name), weights(tmp_path / "plain"))
        prepared = open_model(str(tiny_large)).prepared(None).name
        first, *_ = sorted(cache_folder().glob(f"states/{prepared}-*/*.npz"))
        first.write_bytes(first.read_bytes()[:400] + b"damage" + first.read_bytes()[406:])
    before, after = weights(tiny_large), weights(tmp_path / "plain")
    changed = {name for name in before if (before[name] != after[name]).any()}
    assert changed == {name for name in before if name.startswith("words.")}


@pytest.mark.slow
def test_a_bert_trains_end_to_end_as_on_a_gpu(cmrc, toy, tiny_bert, tmp_path, monkeypatch):
    from cmrc.model.pretrained.training import run
    from cmrc.model.runtime.devices import Card, Device

    prepare, card = run.PretrainedTraining.prepare, Device(Card("a stand-in", "0"))
    monkeypatch.setattr(run.PretrainedTraining, "prepare", lambda self, _: prepare(self, card))
    # It has fewer layers than the preset's upper_layers.
    options = [option for option in TINY_LARGE if "_layers" not in option]
    options += ["--encoder", tiny_bert, "--set=precision=float32"]
    assert cmrc("train", *toy, *options, "--out", tmp_path / "m")[0] == 0
    assert open_model(str(tmp_path / "m")).history[0]["epochs"][0]["valid_accuracy"] >= 0.95


@pytest.mark.parametrize("preset", ["large", "full"])
def test_the_rate_falls_over_the_whole_of_a_run_that_accumulates(keras, preset):
    from cmrc.model.pretrained.training import learner
    from cmrc.model.recurrent.bert_features.training import finetune

    optimizer = (learner if preset == "large" else finetune)._optimizer(PRESETS[preset], 80)
    weight, rates = keras.Variable([0.0]), []
    for _ in range(80):
        rates.append(float(optimizer.learning_rate))
        optimizer.apply([keras.ops.ones(1)], [weight])
    assert 0.4 < rates[42] / max(rates) < 0.6 and 0 < rates[-1] < max(rates) / 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset=large", "--finetune"], "Leave it out"),
        (["--preset=large", "--set=upper_layers=4"], "the encoder has 3 layers"),
        (["--preset=large", "--set=precision=half"], "one of auto"),
        (["--preset=large", "--set=feature_layers=4"], "the encoder has 3 layers"),
        (["--preset=large", "--set=task=words,poems"], "auto, or some of words,spans"),
        (["--preset=large", "--set=mixture=words:0"], "weights above 0"),
        (["--preset=large", "--set=mixture=spans:2"], "does not train spans"),
        (["--preset=large", "--set=task=words,spans"], "no --train file has spans"),
        (["--preset=full"], "Use it with --preset large"),
    ],
)
def test_unsuitable_options_are_refused(cmrc, tiny_roberta, tmp_path, options, message):
    code, _, err = cmrc(
        "train", *STORY_FILES, "--encoder", tiny_roberta, *options, "--out", tmp_path
    )
    assert code == 2 and message in err


@pytest.mark.download
def test_a_real_encoder_fills_a_blank_before_it_has_learnt_anything(cmrc, tmp_path):
    options = ["--preset=large", "--encoder", ROBERTA_BASE, "--set=learning_rate=1e-9"]
    assert cmrc("train", *STORY_FILES, *options, "--out", tmp_path / "m")[0] == 0
    question = "北京是中国的____，上海在海边。"
    passage = f"{question}很多人想去北京看看，因为首都有故宫。"
    out = cmrc("ask", "--passage", passage, "--question", question, "--system", tmp_path / "m")[1]
    assert out.startswith("answer:     首都")
