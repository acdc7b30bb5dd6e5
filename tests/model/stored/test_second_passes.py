"""The second readings of format 3: of a choice by the span reader, and of a long passage."""

import math

import numpy as np
import pytest

from cmrc.model.prediction import Candidate, Prediction
from cmrc.model.stored.second_passes import agreement, read_choice, read_claim
from cmrc.preprocess.example import LABELS, Example, Span, Task, Text
from tests.scripted import PASSAGE, ScriptedReader

OPTIONS = ("山洞", "灯塔")
LEANS_WRONG = {"山洞": 0.8, "灯塔": 0.2}  # as spans, only those in the passage are offered
FILLER = "风吹过沙滩，浪花一朵接着一朵。" * 20


def choose(question, script, has_spans=True):
    asked = Example("", Text(PASSAGE), Text(question), task=Task.CHOICES, options=OPTIONS)
    found = read_choice(lambda one: ScriptedReader(script).read([one])[0], asked, has_spans)
    return found.ranked()[0]


def test_agreement_is_the_expected_f1_on_what_tells_the_options_apart():
    spans = [Candidate("", 0.5), Candidate("在燈塔", 0.375), Candidate("山", 0.125)]
    assert agreement(["在灯塔", "在山洞", "在"], spans) == pytest.approx([0.75, 0.25 * 2 / 3, 0])
    assert agreement(OPTIONS, spans[:1]) == [0, 0]


def test_the_span_outweighs_a_slight_leaning():
    script = {"海鸥搬进了____。": LEANS_WRONG, "海鸥搬进了（山洞 灯塔）。": LEANS_WRONG}
    found = choose("海鸥搬进了（山洞 灯塔）。", script)
    assert found[:2] == ("灯塔", pytest.approx(1 / (1 + 4 * math.exp(-8))))


def test_the_span_counts_against_an_exception():
    script = {"文中没有提到的是": {"灯塔": 0.8, "山洞": 0.2}, "文中提到的是": {"灯塔": 1.0}}
    assert choose("文中没有提到的是", script).text == "山洞"


@pytest.mark.parametrize(
    ("question", "has_spans"),
    [("下列说法正确的是", True), ("____搬进了____。", True), ("哪里？", False)],
)
def test_what_no_one_span_can_answer_is_left_to_the_options(question, has_spans):
    assert choose(question, {question: LEANS_WRONG}, has_spans).probability == 0.8


def ask(passage, question="海鸥搬进山洞了吗？", **fields):
    """Its reader leans to yes at the first reading, and says no at the second."""
    passages = []

    def read(example):
        passages.append(example.passage.source)
        row = [0.5, 0.4, 0.1] if len(passages) == 1 else [0.1, 0.8, 0.1]
        return Prediction(example, np.array(row), candidates=LABELS)

    found = read_claim(read, Example("", Text(passage), Text(question), **fields))
    return (best := found.ranked()[0])[:2], found.evidence(best), passages


def test_a_short_passage_and_selected_sentences_are_read_once():
    assert ask(PASSAGE)[::2] == (("SUPPORTS", 0.5), [PASSAGE])
    selected = Span(0, 15), Span(15, 300)
    assert ask(FILLER, sentences=selected) == (("SUPPORTS", 0.5), list(selected), [FILLER])


def test_a_long_passage_gets_the_mean_of_two_readings():
    passage = f"山洞很黑。{FILLER}{PASSAGE}"
    found, evidence, (whole, similar) = ask(passage)
    assert found == ("REFUTES", pytest.approx(0.6)) and whole == passage
    assert similar.count("。") == 4
    assert similar.startswith("山洞很黑。") and "海鸥搬进了灯塔，因为那里很安静。" in similar
    assert [passage[start:end] for start, end in evidence] == ["海鸥搬进了灯塔，因为那里很安静。"]


def test_the_second_reading_is_short_even_with_no_punctuation():
    *_, (_, similar) = ask("风吹过沙滩" * 200 + "海鸥搬进了灯塔")
    assert "海鸥搬进了灯塔" in similar and len(similar.replace(" ", "")) <= 250


def test_english_sentences_stay_apart():
    passage = "The gull moved. The cave was dark. " + "Waves came in slowly. " * 20
    *_, (_, similar) = ask(passage, "Did the gull like the cave?")
    assert similar.startswith("The gull moved. The cave was dark. ")
