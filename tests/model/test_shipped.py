"""Accuracy floors. The shipped models trained on `tune`, so these show breakage and not skill."""

import itertools
import json

import pytest

from cmrc.preprocess.formats.doc_query import read_questions, write_labelled
from cmrc.support.errors import Faults

pytestmark = pytest.mark.data


# Each floor is three answers under what the weights give, which leaves room for near ties.
@pytest.mark.parametrize(
    ("system", "track", "every", "floor"),
    [
        ("lite", "cloze", 1, 387),
        ("lite", "user", 1, 450),
        pytest.param("full", "cloze", 5, 81, marks=pytest.mark.download),
        pytest.param("full", "user", 5, 88, marks=pytest.mark.download),
    ],
)
def test_shipped_model_keeps_its_accuracy(cmrc, data, tmp_path, system, track, every, floor):
    examples = read_questions(data / "cmrc2017" / f"{track}.tune.doc_query", Faults())
    write_labelled(tmp_path / "sample", itertools.islice(examples, 0, None, every))
    out = tmp_path / "out"
    assert cmrc("predict", tmp_path / "sample.doc_query", out, "--system", system)[0] == 0
    score = cmrc("evaluate", out, data / "cmrc2017" / f"{track}.tune.answer", "--json")[1]
    assert json.loads(score)["right"] >= floor
