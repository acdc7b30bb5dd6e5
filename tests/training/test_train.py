import csv
import json
import shutil

import numpy as np
import pytest

from cmrc.inference.system import System
from cmrc.model import checkpoint
from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import open_model
from cmrc.model.recurrent.dataset import RecurrentDataset
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.preprocess.features import labelled
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source, pair_sources
from cmrc.preprocess.query import to_instance
from cmrc.support import processes
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import sha256
from cmrc.training.batches import Batches
from cmrc.vocab.vocabulary import Vocabulary
from tests.helpers import STORY, STORY_ANSWERS, TINY, write

WORDS_ONLY = Inputs(Vocabulary([]), None)


def accuracy(cmrc, toy, system, tmp_path):
    assert cmrc("predict", toy[5], tmp_path / "out", "--system", system)[0] == 0
    return json.loads(cmrc("evaluate", tmp_path / "out", toy[7], "--json")[1])["accuracy"]


def assert_loss_is_as_in_training(toy, folder):
    """Any reader gets the toy task right, so only the loss shows what its encoder adds."""
    model = open_model(str(folder))
    system, losses = System([model]), []
    sources = Source(toy[5], toy[7]), Source(STORY, STORY_ANSWERS)
    for example in (example for source in sources for example in source.examples(Faults())):
        found = system.answer(example)
        spellings = [found.spelling(number) for number in range(len(found.probabilities))]
        losses.append(-np.log(found.probabilities[spellings.index(example.answer)]))
    run = model.history[-1]
    in_training = run["epochs"][run["best_epoch"] - 1]["valid_loss"]
    assert np.mean(losses) == pytest.approx(in_training, rel=1e-5)


def test_trained_model_learns_and_scores_the_same_when_reloaded(cmrc, toy, tiny_lite, tmp_path):
    (run,) = open_model(str(tiny_lite)).history
    in_training = run["epochs"][run["best_epoch"] - 1]["valid_accuracy"]
    assert accuracy(cmrc, toy, tiny_lite, tmp_path) == in_training > 0.9


def test_folder_records_its_data_and_needs_no_pickle(toy, tiny_lite):
    model = open_model(str(tiny_lite))
    (record,) = model.history[0]["train"]
    assert (record["file"], record["questions"]) == ("train.doc_query", 320)
    assert (record["sha256"], record["answers_sha256"]) == (sha256(toy[1]), sha256(toy[3]))
    assert (model.history[0]["seed"], model.settings.gru_width) == (0, 8)
    assert all(weight.dtype == np.float32 for weight in model.weights().values())
    assert str(toy[1].parent) not in (tiny_lite / "model.json").read_text(encoding="utf-8")
    assert not (tiny_lite / "checkpoint.npz").exists()


def test_run_leaves_its_metrics_and_a_learning_curve(tiny_lite):
    with (tiny_lite / "metrics.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    epochs = open_model(str(tiny_lite)).history[0]["epochs"]
    assert [(r["step"], r["questions"]) for r in rows if r["valid_loss"]] == [
        ("20", "320"),
        ("40", "640"),
    ]
    assert np.mean([float(r["loss"]) for r in rows[:20]]) == pytest.approx(epochs[0]["loss"], 1e-3)
    assert float(rows[-1]["valid_accuracy"]) == round(epochs[1]["valid_accuracy"], 4)
    assert (tiny_lite / "learning-curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("budget", "largest"), [(10**7, 16), (200, 13), (3, 1)])
def test_batches_keep_to_the_word_budget_and_lose_no_question(toy, budget, largest):
    files = load_labelled([Source(toy[1], toy[3])], WORDS_ONLY)
    settings = RecurrentSettings(batch_size=16, batch_words=budget)
    batches = Batches(RecurrentDataset(files, WORDS_ONLY, settings))
    order = batches.shuffled(0, 0)
    assert sorted(np.concatenate(order)) == list(range(320))
    assert max(map(len, order)) == largest  # the shortest passages have 15 words
    assert all(len(b) == 1 or batches.load(b)["candidates"].size <= budget for b in order)


def test_large_file_is_encoded_in_processes_to_the_same_arrays(toy, tmp_path, monkeypatch):
    inputs, source = open_model("lite").inputs(), Source(toy[1], toy[3])
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    monkeypatch.setattr(labelled, "_WORTH_PROCESSES", 10)
    monkeypatch.setattr(processes, "cores", lambda: 2)
    (file,) = load_labelled([source], inputs)
    file.adopt(inputs.vocabulary)
    for index, example in enumerate(source.examples(Faults())):
        for name, expected in inputs.encode(example).items():
            np.testing.assert_array_equal(file[index][name], expected)
        assert file.instance(index) == to_instance(example)


@pytest.mark.slow
def test_init_inherits_the_weights_vocabulary_and_record(cmrc, toy, tiny_lite, tmp_path):
    data = ["--train", STORY, "--answers", STORY_ANSWERS, *toy[4:]]
    options = ["--init", tiny_lite, "--set", "epochs=1", "--set", "learning_rate=1e-6"]
    code, _, err = cmrc("train", *data, *options, "--out", tmp_path / "m")
    assert code == 0 and "before training: accuracy 100.0%" in err and "worse" not in err
    parent, child = open_model(str(tiny_lite)), open_model(str(tmp_path / "m"))
    assert child.history[0] == parent.history[0]
    assert child.history[1]["train"][0]["file"] == "story.doc_query"
    assert child.inputs().vocabulary.words == parent.inputs().vocabulary.words
    for name, weight in parent.weights().items():
        np.testing.assert_allclose(child.weights()[name], weight, atol=1e-4)


@pytest.mark.slow
def test_resumed_run_ends_on_the_same_weights(cmrc, toy, tiny_lite, keras, tmp_path, monkeypatch):
    save = Checkpoint.save

    def save_then_stop(self, path):
        save(self, path)
        if self.position.step == 27:  # within the second epoch
            raise KeyboardInterrupt

    command = ["train", *toy, *TINY, "--set", "epochs=2", "--out", tmp_path / "m"]
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", -1)
        patch.setattr(Checkpoint, "save", save_then_stop)
        assert cmrc(*command)[0] == 130
    assert "Add --resume" in cmrc(*command)[2]
    assert "different --seed" in cmrc(*command, "--resume", "--seed", "1")[2]
    assert "has not ended" in cmrc("predict", STORY, tmp_path / "o", "--system", tmp_path / "m")[2]

    code, _, err = cmrc(*command, "--resume")
    assert code == 0 and "resuming after step 27" in err
    resumed = open_model(str(tmp_path / "m")).weights()
    for name, weight in open_model(str(tiny_lite)).weights().items():
        np.testing.assert_array_equal(resumed[name], weight)


@pytest.mark.slow
def test_paper_preset_stops_early_and_keeps_the_best_epoch(cmrc, toy, keras, tmp_path, monkeypatch):
    from cmrc.training import loop

    accuracies, weights = iter([0.3, 0.6, 0.5, 0.4, 0.9]), []

    def score(trainer, real=loop.Trainer._score):
        weights.append(trainer._learner.weights())
        return real(trainer)

    monkeypatch.setattr(loop.Trainer, "_score", score)
    monkeypatch.setattr(loop, "_loss_and_accuracy", lambda scored: (1.0, next(accuracies)))
    code, _, err = cmrc("train", *toy, *TINY, "--preset", "paper", "--out", tmp_path / "m")
    assert code == 0 and "stopping early" in err
    model = open_model(str(tmp_path / "m"))
    assert (len(weights), model.history[0]["best_epoch"]) == (4, 2)
    for name, weight in model.weights().items():
        np.testing.assert_array_equal(weight, weights[1][name])
        assert not np.array_equal(weight, weights[3][name])
    assert cmrc("predict", STORY, tmp_path / "out", "--system", tmp_path / "m")[0] == 0


def test_divergence_stops_the_run_and_keeps_a_finite_checkpoint(cmrc, toy, tmp_path):
    options = ["--preset", "paper", "--set", "learning_rate=1e30", "--out", tmp_path / "m"]
    code, _, err = cmrc("train", *toy, *TINY, *options)
    assert code == 2 and "diverged" in err
    variables = Checkpoint.load(tmp_path / "m" / "checkpoint.npz").variables
    assert variables and all(np.isfinite(variable).all() for variable in variables)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "epoch=3"], "Did you mean epochs?"),
        (["--set", "dropout=1.5"], "from 0 to below 1"),
        (["--set", "epochs=0"], "a whole number from 1"),
        (["--set", "attention=all"], "one of over-attention, sum, none"),
        (["--init", "lite", "--preset", "paper"], "Leave --preset out"),
        (["--init", "lite", "--set", "gru_width=3"], "--init fixes this"),
        (["--answers", STORY_ANSWERS], "got 2 answer files for 1"),
        (["--train", "absent"], "absent: cannot be read"),
        (["--encoder", "."], "has no encoder"),
        (["--finetune"], "--finetune: this model has no encoder. Add --preset full"),
        (["--gpu-memory", "12G"], "a number of GiB"),
    ],
)
def test_bad_options_are_refused_and_leave_no_folder(cmrc, toy, tmp_path, options, message):
    code, _, err = cmrc("train", *toy, *options, "--out", tmp_path / "m")
    assert code == 2 and message in err
    assert not (tmp_path / "m").exists()


def test_existing_model_is_never_overwritten(cmrc, toy, tiny_lite):
    before = sha256(tiny_lite / "weights.npz")
    code, _, err = cmrc("train", *toy, "--out", tiny_lite)
    assert code == 2 and "never overwritten" in err
    assert "already fully trained" in cmrc("train", *toy, "--out", tiny_lite, "--resume")[2]
    assert sha256(tiny_lite / "weights.npz") == before


def test_questions_without_a_usable_answer_are_counted(tmp_path, capsys):
    answers = write(tmp_path / "a", "<qid_0> ||| 飞机\n<qid_2> ||| 苹果树\n<qid_8> ||| 多余\n")
    (file,) = load_labelled([Source(STORY, answers)], WORDS_ONLY)
    assert [file.record[name] for name in ("questions", "left_out", "faults")] == [1, 1, 2]
    assert file[0]["answer"] == file[0]["candidates"][8] - 1  # 蘋果樹
    assert "story.doc_query:6: the answer of <qid_0>" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"story\.doc_query:6"):
        load_labelled([Source(STORY, answers, strict=True)], WORDS_ONLY)


def test_plain_text_is_cut_for_training_too(tmp_path):
    questions = write(
        tmp_path / "q", "1 ||| 冬天，松鼠请刺猬来做客。\n<qid_1> ||| 松鼠请____来做客。\n"
    )
    (file,) = load_labelled([Source(questions, STORY_ANSWERS)], open_model("lite").inputs())
    _, query, answer = file.instance(0)
    assert (query.keys[: query.blank], query.kind, answer) == (["松鼠", "请"], "cloze", "刺猬")


def test_repeated_id_is_refused_in_training(tmp_path):
    joined = write(tmp_path / "a", STORY.read_text(encoding="utf-8") * 2)
    with pytest.raises(InputError, match=r"a:21: <qid_0> is repeated"):
        load_labelled([Source(joined, STORY_ANSWERS)], WORDS_ONLY)


def test_squad_layout_gives_its_one_word_answers(tmp_path):
    questions = [
        {
            "id": "a",
            "question": "誰住在燈塔裡？",
            "answers": [{"text": "一隻海鷗"}, {"text": "海鷗"}],
        },
        {"id": "b", "question": "海鷗怎樣？", "answers": [{"text": "住在燈塔裡"}]},
    ]
    paragraph = {"context": "一隻海鷗住在燈塔裡。", "qas": questions}
    path = write(tmp_path / "q.json", json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    (file,) = load_labelled(pair_sources([path], [], "--answers", None, True), WORDS_ONLY)
    assert (file.all_qids, file.record["left_out"]) == (["<a>"], 1)
    write(path, json.dumps({"data": [{"paragraphs": [{"context": "海鸥"}]}]}))
    with pytest.raises(InputError, match=r"data\[0\].paragraphs\[0\] is not in the SQuAD layout"):
        load_labelled([Source(path, None)], WORDS_ONLY)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.npz", lambda data: data[:-1], "weights.npz: .*checksum"),
        ("model.onnx", lambda data: b"", "model.onnx: .*checksum"),
        ("model.json", lambda data: data[:-9], "model.json: is damaged"),
        ("model.json", lambda data: data.replace(b'"format": 4', b'"format": 9'), "Upgrade cmrc"),
        ("model.json", lambda data: data.replace(b'"dropout"', b'"other"'), "no setting 'other'"),
    ],
)
def test_damaged_folder_is_refused_by_name(tiny_lite, tmp_path, name, change, message):
    folder = shutil.copytree(tiny_lite, tmp_path / "m")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        open_model(str(folder))


def test_settings_absent_from_an_older_folder_take_their_defaults():
    assert RecurrentSettings().changed({"dropout": 0}, "model.json") == RecurrentSettings(
        dropout=0.0
    )
