from dataclasses import replace

import pytest

from cmrc.model.folder import open_model
from cmrc.preprocess.formats.doc_query import write_labelled
from tests.helpers import STORY, STORY_ANSWERS, toy_examples


@pytest.mark.slow
def test_model_that_ends_below_its_start_says_so(cmrc, toy, tiny_lite, tmp_path):
    wrong = (replace(e, answer=e.passage.spelling(0)) for e in toy_examples(160, seed=4))
    write_labelled(tmp_path / "q", wrong)
    data = ["--train", tmp_path / "q.doc_query", "--answers", tmp_path / "q.answer", *toy[4:]]
    options = ["--init", tiny_lite, "--set=epochs=1", "--set=learning_rate=0.1"]
    code, _, err = cmrc("train", *data, *options, "--set=batch_size=8", "--out", tmp_path / "m")
    last = err.splitlines()[-1]
    assert code == 0 and "worse than its start" in last and "against 100.0%" in last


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
