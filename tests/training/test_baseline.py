from dataclasses import replace

import numpy as np
import pytest

from cmrc.model.folder import open_model
from cmrc.preprocess.formats.doc_query import write_labelled
from tests.helpers import STORY, STORY_ANSWERS, toy_examples


@pytest.mark.slow
def test_a_run_that_ends_below_its_start_gives_the_start_and_keeps_its_own_apart(
    cmrc, toy, tiny_lite, tmp_path
):
    wrong = (replace(e, answer=e.passage.spelling(0)) for e in toy_examples(160, seed=4))
    write_labelled(tmp_path / "q", wrong)
    data = ["--train", tmp_path / "q.doc_query", "--answers", tmp_path / "q.answer", *toy[4:]]
    options = ["--init", tiny_lite, "--set=epochs=1", "--set=learning_rate=0.1"]
    code, _, err = cmrc("train", *data, *options, "--set=batch_size=8", "--out", tmp_path / "m")
    last = err.splitlines()[-1]
    assert code == 0 and "did not match its start" in last and "against 100.0%" in last
    assert "Use it with" not in err
    start, saved, trained = (
        open_model(str(p)) for p in (tiny_lite, tmp_path / "m", tmp_path / "m/trained")
    )
    assert replace(saved, path=start.path) == start and len(trained.history) == 2
    np.testing.assert_equal(saved.weights(), start.weights())


@pytest.mark.parametrize("copied", [False, True])
def test_the_same_questions_cannot_train_and_validate(cmrc, toy, tmp_path, copied):
    valid = [toy[1], toy[3]]
    if copied:  # a few of them, under other ids and among others
        mixed = [*toy_examples(3, seed=1), *toy_examples(20, seed=9)]
        write_labelled(tmp_path / "v", (replace(e, qid=f"<v{n}>") for n, e in enumerate(mixed)))
        valid = [tmp_path / "v.doc_query", tmp_path / "v.answer"]
    options = "--valid", valid[0], "--valid-answers", valid[1], "--out", tmp_path / "m"
    code, _, err = cmrc("train", *toy[:4], *options)
    assert code == 2 and "is in --train too, as " + ("3 of 23" if copied else "320 of 320") in err
    assert not (tmp_path / "m").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tiny_full", "tiny_tuned"])
def test_start_is_the_saved_model_even_if_the_run_changes_it_first(
    request, cmrc, toy, tiny_lite, name
):
    right = 0
    for questions, answers in ((toy[5], toy[7]), (STORY, STORY_ANSWERS)):
        given = cmrc("predict", questions, "-", "--system", tiny_lite)[1].splitlines()
        right += len(set(given) & set(answers.read_text(encoding="utf-8").splitlines()))
    run = open_model(str(request.getfixturevalue(name))).history[-1]
    assert run["init_accuracy"] == right / 51
