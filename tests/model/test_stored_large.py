"""What 319e8d8 wrote for `large` must still open, and say the same. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

from cmrc import InputError, Reader
from cmrc.inference.answers import answer
from cmrc.inference.ask import for_system, to_example
from cmrc.inference.system import System
from cmrc.model.folder import MANIFEST, open_model, shipped_folder
from cmrc.model.pretrained.reader import adapters_of
from cmrc.model.stored import migrations
from cmrc.model.stored.migrations import is_released_start
from cmrc.preprocess.example import Task
from cmrc.preprocess.formats.doc_query import labelled_paths, read_questions, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.arrays import read_archive
from cmrc.support.errors import Faults
from cmrc.support.files import sha256
from cmrc.training.train import train
from tests.helpers import ROOT, STORY, STORY_ANSWERS, toy_examples, write

STORED = ROOT / "tests" / "stored" / "3"
ENCODER, EVERY_TASK, MID_RUN = STORED / "roberta", STORED / "every-task", STORED / "mid-run"
TASKS = Task.WORDS, Task.SPANS, Task.CHOICES, Task.CLAIMS  # those of format 3
PINNED = list(map(json.loads, (STORED / "every-task.jsonl").read_bytes().splitlines()))
# The pins are in float32, so that int8 may round afresh.
BOTH_RUNTIMES = pytest.mark.parametrize(("in_keras", "tolerance"), [(False, 0.15), (True, 0.001)])
OPTIONS = [
    *("--init", EVERY_TASK, "--encoder", ENCODER, "--resume"),
    *(f"--set={s}" for s in ("precision=float32", "learning_rate=0.02", "accumulate=2")),
]


def assert_pinned_answers(folder, in_keras, tolerance, tasks=TASKS):
    system = System([open_model(str(folder))], ENCODER, in_keras)
    for pin in (pin for pin in PINNED if pin["task"] in tasks):
        asked = to_example(pin["passage"], pin["question"], pin["options"])
        found = answer(system, for_system(asked, system, pin["unit"]), 2)
        assert found.answer == pin["answers"][0][0]
        actual = [one.probability for one in (found, *found.alternatives)]
        assert actual == pytest.approx([share for _, share in pin["answers"]], abs=tolerance)


@BOTH_RUNTIMES
def test_words_on_the_first_graphs_give_the_same_probabilities(keras, in_keras, tolerance):
    system = System([open_model(str(STORED / "large"))], ENCODER, in_keras)
    pinned = json.loads((STORED / "large.json").read_bytes())
    for asked, expected in zip(read_questions(STORY, Faults()), pinned, strict=True):
        assert np.log(system.answer(asked).probabilities) == pytest.approx(expected, abs=tolerance)


@BOTH_RUNTIMES
def test_every_task_gives_the_same_answers(keras, in_keras, tolerance):
    assert {pin["task"] for pin in PINNED} == set(TASKS)
    assert_pinned_answers(EVERY_TASK, in_keras, tolerance)


@pytest.mark.parametrize(
    ("fields", "unit"),
    [
        ({"question": "大家说什么？" + "小熊买了苹果。" * 12}, "words"),
        ({"question": "大家说什么？" + "小熊买了苹果。" * 6}, "spans"),
        ({"question": "____" + "小熊买了苹果。" * 6}, "spans"),
        ({"question": "大家说什么？", "options": ["兔子", "小熊买了苹果。" * 8]}, None),
        ({"question": "小熊买了苹果，" * 14 + "对吗？"}, None),
    ],
)
def test_a_question_that_would_not_be_read_whole_is_a_fault(cmrc, tmp_path, fields, unit):
    path = write(tmp_path / "q.jsonl", json.dumps({"context": "兔子画了风筝。", **fields}))
    options = ["--system", EVERY_TASK, "--encoder", ENCODER, *(["--unit", unit] if unit else [])]
    code, out, err = cmrc("predict", path, "-", *options)
    assert (code, json.loads(out)) == (0, {"0": ""})
    assert "q.jsonl:1: in 0, the" in err and "too long for this model to read whole" in err
    assert cmrc("predict", path, "-", *options, "--strict")[0] == 2


def test_so_is_such_a_claim_and_such_a_question_of_the_contest(cmrc, tmp_path):
    reader = Reader.load(EVERY_TASK, encoder=ENCODER)
    with pytest.raises(InputError, match="too long for this model"):
        reader.verify("兔子画了风筝。" * 12, {"d": "兔子画了风筝。"})
    question = "<qid_0> ||| 谁 画 了 风筝 ？" + " 小熊 买 了 苹果 。" * 12
    path = write(tmp_path / "q", f"1 ||| 兔子 画 了 风筝 。\n{question}\n")
    _, out, err = cmrc("predict", path, "-", "--system", EVERY_TASK)
    assert out == "<qid_0> ||| 无\n" and "too long for this model" in err


def test_each_task_keeps_its_own_history():
    model = open_model(str(EVERY_TASK))
    trained = [[run["settings"]["task"] for run in model.history_of(task)] for task in TASKS]
    assert trained == [["words"], ["spans"], ["claims", "choices"], ["claims"]]


def upgraded(out, monkeypatch):
    """As the shipped `large` is: the released words answer cloze, and user has deeper weights."""
    start = EVERY_TASK
    for changes in ({"track": "cloze", "adapters": False}, {"track": "user", "upper_layers": 3}):
        changes["learning_rate"] = 1e-9 if changes["track"] == "cloze" else 0.02
        files = toy_sources(out.parent)
        options = {"init": str(start), "encoder_name": str(ENCODER), "keep_start": False}
        start = train(*files, out / changes["track"], changes=changes, **options).path
    checksums = sha256(EVERY_TASK / MANIFEST), sha256(start / MANIFEST)
    monkeypatch.setattr(migrations, "_SAME_WEIGHTS", checksums)
    return start


def toy_sources(folder):
    for seed in (1, 2):
        write_labelled(folder / str(seed), toy_examples(4, seed))
        yield [Source(*labelled_paths(folder / str(seed)))]


@pytest.mark.slow
@pytest.mark.parametrize("has_upgraded", [False, True])
def test_a_run_on_words_resumes_to_the_pinned_weights_and_keeps_the_other_tasks(
    cmrc, tmp_path, monkeypatch, has_upgraded
):
    folder = shutil.copytree(MID_RUN / "words", tmp_path / "m")
    start = upgraded(tmp_path / "shipped", monkeypatch) if has_upgraded else EVERY_TASK
    files = ["--train", *[STORY] * 3, "--answers", STORY_ANSWERS]
    files += ["--valid", STORY, "--valid-answers", STORY_ANSWERS]
    options = *OPTIONS, "--set=epochs=1", "--init", start
    code, _, err = cmrc("train", *files, *options, "--out", folder)
    assert code == 0 and "resuming after step 5" in err  # amid an accumulation
    actual, pinned = (
        open_model(str(folder)).weights(Task.WORDS),
        read_archive(MID_RUN / "words.npz"),
    )
    assert len(actual) == len(pinned)
    for name, expected in pinned.items():
        np.testing.assert_allclose(actual[name.replace("head.", "words.")], expected, 0, 0.002)
    assert_pinned_answers(folder, True, 0.001, set(TASKS) - {Task.WORDS})


@pytest.mark.slow
@pytest.mark.parametrize(("task", "step"), [(Task.SPANS, 11), (Task.CLAIMS, 3)])
def test_a_run_on_a_replaced_head_becomes_a_model_with_all_its_weights(cmrc, tmp_path, task, step):
    folder, file = shutil.copytree(MID_RUN / task, tmp_path / "m"), MID_RUN / f"{task}.jsonl"
    files = "--train", file, "--valid", file
    code, _, err = cmrc("train", *files, *OPTIONS, "--set=epochs=2", "--out", folder)
    assert code == 0 and f"weights of step {step}" in err
    weights, pinned = open_model(str(folder)).weights(task), read_archive(MID_RUN / f"{task}.npz")
    assert weights.keys() == pinned.keys() and (folder / "best").exists() == (task is Task.SPANS)
    for name, expected in pinned.items():
        np.testing.assert_allclose(weights[name], expected, 0.001, 1e-6)  # the pins are float16
    assert_pinned_answers(folder, True, 0.001, [Task.WORDS])
    asked = "大家说什么？" if task is Task.SPANS else "兔子画了风筝吗？"
    assert (
        cmrc("ask", "--passage", "兔子画了风筝。", "--question", asked, "--system", folder)[0] == 0
    )

    options = "--init", folder, "--encoder", ENCODER, "--set=learning_rate=1e-9"
    assert cmrc("train", "--train", file, *options, "--out", tmp_path / "next")[0] == 0
    trained = tmp_path / "next" / "trained"  # where the new head goes if the old one is better
    further = open_model(str(trained if trained.exists() else trained.parent))
    assert further.tasks[task].graphs and len(further.history_of(task)) == 3
    for name, expected in adapters_of(pinned).items():
        np.testing.assert_allclose(further.weights(task)[name], expected, 0, 1e-5)


def test_a_run_that_began_from_the_released_large_may_resume_from_the_shipped_one():
    released = "02ada077bdb6f1484ba98a306aa51b81a6ff05c582999e294da8fc64429be394"
    shipped = sha256(shipped_folder("large") / MANIFEST)
    assert is_released_start(released, shipped, "words")
    assert not any(is_released_start(released, shipped, task) for task in TASKS[1:])
    assert not is_released_start(released, sha256(EVERY_TASK / MANIFEST), "words")
