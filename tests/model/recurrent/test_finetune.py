import numpy as np
import pytest

from cmrc.model import checkpoint
from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import open_model
from cmrc.model.recurrent.bert_features.prepare import merged_weights, read_tuning
from cmrc.model.recurrent.bert_features.sequence import lay_out
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.training.passes import TuningPasses
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.session import Exported
from cmrc.preprocess.example import Example
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.doc_query import write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.query import to_instance
from cmrc.support.errors import Faults
from tests.helpers import STORY, TINY_TUNING, example
from tests.model.recurrent.exports import fill
from tests.training.test_train import assert_loss_is_as_in_training


@pytest.fixture
def spell(tiny_bert):
    names = (tiny_bert / "vocab.txt").read_text(encoding="utf-8").split()
    return lambda ids: "".join(names[i] for i in ids).replace("[MASK]", "_").replace("[UNK]", "?")


def passes_on(examples, tiny_bert, tmp_path, **settings):
    numbered = [
        Example(f"<qid_{i}>", e.passage, e.question, answer=e.answer)
        for i, e in enumerate(examples)
    ]
    write_labelled(tmp_path / "q", numbered)
    source = Source(tmp_path / "q.doc_query", tmp_path / "q.answer")
    files = load_labelled([source], open_model("lite").inputs())
    passes = TuningPasses(
        files, Tokens(tiny_bert / "vocab.txt"), 128, RecurrentSettings(**settings)
    )
    return [passes.load(p, np.random.default_rng(0)) for p in passes.shuffled(0, 0)]


@pytest.mark.parametrize(
    ("passage", "question", "expected"),
    [
        ("小熊 买 了 XXXXX 。", "小熊 买 了 XXXXX 。", "[CLS]小熊买了__。[SEP]"),
        ("小熊 买 苹果", "谁 买 苹果 ？", "[CLS]__买苹果。??[SEP]小熊买苹果[SEP]"),
    ],
)
def test_query_is_in_place_or_before_the_passage(tiny_bert, spell, passage, question, expected):
    keys, query, _ = to_instance(example(passage, question))
    layout = lay_out(Tokens(tiny_bert / "vocab.txt"), keys, (0, len(keys)), query)
    assert spell(layout.tokens) == expected
    assert spell(layout.tokens[layout.blank : layout.blank + 2]) == "__"
    assert spell(layout.tokens[layout.starts[0] : layout.starts[1]]) == "小熊"
    assert len(layout.rows) == len(layout.word_ids)


def test_blanks_share_a_pass_and_one_with_no_answer_left_is_dropped(tiny_bert, spell, tmp_path):
    story, cloze = "小熊 买 苹果 。 兔子 画 小熊 苹果 。".split(), []
    for place in (0, 2, 7):
        blanked = " ".join([*story[:place], "XXXXX", *story[place + 1 :]])
        cloze.append(example(blanked, blanked, story[place]))
    (arrays,) = passes_on(cloze, tiny_bert, tmp_path, blanks_per_pass=3)
    assert spell(arrays["tokens"]) == "[CLS]__买__。兔子画小熊__。[SEP]"
    assert arrays["blanks"].tolist() == [1]
    assert arrays["right"].nonzero()[1].tolist() == [6]
    assert arrays["possible"].nonzero()[1].tolist() == [1, 4, 5, 6]


def test_packed_questions_keep_their_answer_and_cannot_see_each_other(tiny_bert, spell, tmp_path):
    passage = "大家 都 说 。 " * 30 + "小熊 买 苹果 。 " + "大家 都 说 。 " * 30 + "兔子 画 雨伞"
    asked = [example(passage, "谁 买 苹果", "小熊"), example(passage, "兔子 画 什么", "雨伞")]
    (arrays,) = passes_on(asked, tiny_bert, tmp_path, tuning_window=20)
    first, second = arrays["blanks"]
    assert not (arrays["visible"][first] & arrays["visible"][second]).any()
    assert not (arrays["possible"][0] & arrays["possible"][1]).any()
    words = arrays["right"].nonzero()[1]
    found = {spell(arrays["tokens"][arrays["firsts"][w] : arrays["lasts"][w] + 1]) for w in words}
    assert found == {"小熊", "雨伞"} and len(arrays["tokens"]) < 70


@pytest.mark.slow
def test_tuning_teaches_the_pointer_and_merging_keeps_it(tiny_tuned, tiny_bert, toy, tmp_path):
    from cmrc.model.recurrent.bert_features.training.finetune import build_pointer_model

    model = open_model(str(tiny_tuned))
    passes = passes_on(Source(toy[5], toy[7]).examples(Faults()), tiny_bert, tmp_path)
    losses = []
    for start in ({}, read_tuning(model.tuning)):
        pointer = build_pointer_model(tiny_bert, model.settings, 10, start)
        losses.append(-np.mean([pointer({n: x[None] for n, x in p.items()}) for p in passes[:16]]))
    assert losses[1] < losses[0] - 0.05  # a random BERT of this size learns little

    filled = fill(
        (tiny_tuned / "encoder.onnx").read_bytes(), merged_weights(tiny_bert, model.tuning)
    )
    merged = Exported(filled.SerializeToString())(passes[0] | {"rows": passes[0]["blanks"]})
    np.testing.assert_allclose(merged["pointer"], pointer.bert(passes[0])["pointer"], atol=1e-3)


@pytest.mark.slow
def test_tuned_model_scores_as_in_training_from_its_folder_alone(
    toy, tiny_tuned, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    open_model(str(tiny_tuned)).encoder(tiny_bert)
    assert_loss_is_as_in_training(toy, tiny_tuned)


@pytest.mark.slow
def test_run_stopped_while_tuning_ends_on_the_same_weights(
    cmrc, toy, tiny_lite, tiny_bert, tiny_tuned, tmp_path, monkeypatch
):
    save = Checkpoint.save

    def save_then_stop(self, path):
        save(self, path)
        if self.position.step == 5:  # between two accumulated passes
            raise KeyboardInterrupt

    options = ["--preset", "full", "--init", tiny_lite, "--encoder", tiny_bert, "--out", tmp_path]
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", -1)
        patch.setattr(Checkpoint, "save", save_then_stop)
        assert cmrc("train", *toy, *options, *TINY_TUNING)[0] == 130
    assert "different --finetune" in cmrc("train", *toy, *options, *TINY_TUNING[1:], "--resume")[2]
    assert cmrc("train", *toy, *options, *TINY_TUNING, "--resume")[0] == 0
    resumed = read_tuning(tmp_path / "tuning.npz")
    for name, unbroken in read_tuning(tiny_tuned / "tuning.npz").items():
        np.testing.assert_array_equal(resumed[name], unbroken)
    assert not list(tmp_path.glob("*checkpoint*"))

    (tmp_path / "tuning.npz").write_bytes(b"")
    assert "tuning.npz: is missing or" in cmrc("predict", STORY, "-", "--system", tmp_path)[2]
