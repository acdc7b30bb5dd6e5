"""The second readings that format 3 gave a choice and a yes/no question, and its evidence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cmrc.model.prediction import Candidate, Prediction
from cmrc.model.stored.matching import (
    best_that_fit,
    coverage,
    shares,
    short_sentences,
    terms,
    units,
)
from cmrc.model.stored.rationale import rationale
from cmrc.model.stored.stems import Stem
from cmrc.preprocess.example import BLANK_KEY, LABELS, Example, Span, Task, Text
from cmrc.preprocess.text.blanks import with_typed_blanks

Read = Callable[[Example], Prediction]  # one calibrated reading

_MOST_CHARACTERS, _MOST_SENTENCES = 250, 4  # of a claim's second reading
# The logits that an option gains by being exactly the span reader's answer. Chosen on `tune`.
_AGREEMENT_WEIGHT = 8.0


def agreement(options: Sequence[str], spans: Sequence[Candidate]) -> list[float]:
    """Each option's expected F1 with the span, on the units that tell the options apart."""
    offered = [set(units(Text(option).folded)) for option in options]
    common = set.intersection(*offered)
    said = [(set(units(Text(s.text).folded)) - common, s.probability) for s in spans if s.text]
    total = math.fsum(probability for _, probability in said) or 1

    def f1(one: set[str], other: set[str]) -> float:
        return 2 * len(one & other) / (len(one) + len(other) or 1)

    return [math.fsum(p * f1(own - common, span) for span, p in said) / total for own in offered]


def read_span(read: Read, example: Example) -> Prediction:
    def evidence(answer: Candidate) -> list[Span]:
        return [rationale(example, answer.span)] if answer.span else []

    return replace(read(example), evidence=evidence)


def read_choice(read: Read, example: Example, has_spans: bool) -> Prediction:
    """Is an option borne out, and is it what the span reader would say?"""
    stem = Stem.of(example.question, example.options)

    def evidence(answer: Candidate) -> list[Span]:
        return [rationale(replace(example, question=stem.text), answer.text)]

    # In one order, whatever the user's, so that not even rounding or a tie depends on it.
    options = tuple(sorted(set(example.options)))
    found = replace(read(replace(example, options=options)), evidence=evidence)
    asked = with_typed_blanks(Example(example.qid, example.passage, stem.text, task=Task.SPANS))
    if not has_spans or stem.asks_which_is_true or asked.question.keys.count(BLANK_KEY) > 1:
        return found
    weight = -_AGREEMENT_WEIGHT if stem.wants_exception else _AGREEMENT_WEIGHT
    odds = found.probabilities * np.exp(weight * np.array(agreement(options, read(asked).ranked())))
    return replace(found, probabilities=odds / odds.sum())


def read_claim(read: Read, example: Example) -> Prediction:
    """A long passage is read whole, and again by its most similar sentences."""
    found = read(example)
    if example.sentences:  # these were selected already
        return replace(found, evidence=lambda _: list(example.sentences))
    if len(example.passage.folded) > _MOST_CHARACTERS:
        similar = Text(" ".join(_similar_sentences(example.passage, example.question)))
        second = read(replace(example, passage=similar))
        found = replace(found, probabilities=(found.probabilities + second.probabilities) / 2)
    return replace(
        found, evidence=lambda one: [] if one.text == LABELS[2] else [rationale(example, "")]
    )


def _similar_sentences(passage: Text, statement: Text) -> list[str]:
    sentences = list(short_sentences(passage))
    held = [terms(sentence.folded) for sentence in sentences]
    asked = shares(statement.folded, held)
    scores = [coverage(has, asked) for has in held]
    return best_that_fit(scores, lambda i: sentences[i].source, _MOST_SENTENCES, _MOST_CHARACTERS)
