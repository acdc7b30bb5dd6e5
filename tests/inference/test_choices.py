"""What the span reader adds to a choice."""

import math
from dataclasses import replace

import pytest

from cmrc import Reader
from cmrc.inference.choices import agreement
from cmrc.model.prediction import Candidate
from cmrc.preprocess.example import Task
from tests.scripted import PASSAGE, ScriptedModel, write_scripted

OPTIONS = ["山洞", "灯塔"]
LEANS_WRONG = {"山洞": 0.8, "灯塔": 0.2}  # as spans, only those in the passage are offered


def choose(tmp_path, monkeypatch, question, script):
    reader = Reader.load(write_scripted(tmp_path / "scripted", monkeypatch, script))
    return reader.answer(PASSAGE, question, options=OPTIONS)


def test_agreement_is_the_expected_f1_on_what_tells_the_options_apart():
    spans = [Candidate("", 0.5), Candidate("在燈塔", 0.375), Candidate("山", 0.125)]
    assert agreement(["在灯塔", "在山洞", "在"], spans) == pytest.approx([0.75, 0.25 * 2 / 3, 0])
    assert agreement(OPTIONS, spans[:1]) == [0, 0]


def test_the_span_outweighs_a_slight_leaning(tmp_path, monkeypatch):
    script = {"海鸥搬进了____。": LEANS_WRONG, "海鸥搬进了（山洞 灯塔）。": LEANS_WRONG}
    found = choose(tmp_path, monkeypatch, "海鸥搬进了（山洞 灯塔）。", script)
    assert found.answer == "灯塔"
    assert found.probability == pytest.approx(1 / (1 + 4 * math.exp(-8)), abs=1e-4)


def test_the_span_counts_against_an_exception(tmp_path, monkeypatch):
    script = {"文中没有提到的是": {"灯塔": 0.8, "山洞": 0.2}, "文中提到的是": {"灯塔": 1.0}}
    assert choose(tmp_path, monkeypatch, "文中没有提到的是", script).answer == "山洞"


@pytest.mark.parametrize("question", ["下列说法正确的是", "____搬进了____。"])
def test_a_question_that_no_one_span_answers_is_left_to_the_options(
    tmp_path, monkeypatch, question
):
    assert choose(tmp_path, monkeypatch, question, {question: LEANS_WRONG}).probability == 0.8


def test_a_model_without_spans_still_chooses(tmp_path, monkeypatch):
    alone = replace(ScriptedModel.capabilities, tasks=frozenset({Task.CHOICES}))
    monkeypatch.setattr(ScriptedModel, "capabilities", alone)
    assert choose(tmp_path, monkeypatch, "哪里？", {"哪里？": LEANS_WRONG}).probability == 0.8
