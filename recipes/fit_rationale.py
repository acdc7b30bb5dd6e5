"""Choose the weights of cmrc/inference/rationale.py, on ExpMRC's `tune` with its right answers.

    CMRC_DATA=DIR scripts/python.sh predict recipes.fit_rationale

It prints the evidence F1 of whole sentences, of the weights in use, and of newly fitted weights,
both on the questions that they were fitted to and in cross-validation by passage.
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.evaluation.metrics import bag_f1
from cmrc.inference.rationale import CHOICE_WEIGHTS, SPAN_WEIGHTS, Features, runs
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.examples import read_examples
from cmrc.support.errors import Faults
from recipes.workspace import Workspace, row, run_recipe

Array = NDArray[np.float64]
_FOLDS, _STEPS, _RATE, _DECAY = 5, 300, 0.6, 1e-4


class Runs(NamedTuple):
    passage: str
    features: Array  # (runs, features)
    f1: Array  # (runs,)


def _runs(example: Example) -> Runs:
    spans, features = zip(*runs(example, example.answer_span or example.answer or ""), strict=True)
    source = example.passage.source
    f1 = [max(bag_f1(source[a:b], right) for right in set(example.evidences)) for a, b in spans]
    return Runs(source, np.array(features, float), np.array(f1))


def _chosen_f1(questions: Sequence[Runs], weights: Sequence[float] | Array) -> list[float]:
    return [float(one.f1[np.argmax(one.features @ weights)]) for one in questions]


def fit(questions: Sequence[Runs]) -> Array:
    """Raise the F1 that is expected of a softmax over the runs, by Adagrad."""
    features = np.concatenate([one.features for one in questions])
    f1 = np.concatenate([one.f1 for one in questions])
    question_ids = np.repeat(range(len(questions)), [len(one.f1) for one in questions])
    weights, squares = np.zeros(features.shape[1]), np.full(features.shape[1], 1e-12)
    for _ in range(_STEPS):
        odds = np.exp(features @ weights)
        chances = odds / np.bincount(question_ids, odds)[question_ids]
        gains = chances * (f1 - np.bincount(question_ids, chances * f1)[question_ids])
        gradient = gains @ features / len(questions) - _DECAY * weights
        squares += gradient**2
        weights += _RATE * gradient / np.sqrt(squares)
    return weights


def _cross_validated(questions: Sequence[Runs]) -> list[float]:
    passages = dict.fromkeys(one.passage for one in questions)
    folds = {passage: number % _FOLDS for number, passage in enumerate(passages)}
    found = []
    for fold in range(_FOLDS):
        weights = fit([one for one in questions if folds[one.passage] != fold])
        found += _chosen_f1([one for one in questions if folds[one.passage] == fold], weights)
    return found


def main(workspace: Workspace, _: argparse.Namespace) -> None:
    row(
        "Track",
        "Questions",
        "Sentences",
        "In use",
        "Fitted",
        "Cross-validated",
        "Best run",
        "Weights",
    )
    sentence = Features(question=1, option=1, length=0, stops=-9, opens=9, closes=9)
    for track, in_use in (("spans", SPAN_WEIGHTS), ("choice", CHOICE_WEIGHTS)):
        examples = read_examples(workspace.data / track / "expmrc.tune.json.gz", Faults())
        questions = list(map(_runs, examples))
        fitted = fit(questions)
        figures = [_chosen_f1(questions, weights) for weights in (sentence, in_use, fitted)]
        figures += _cross_validated(questions), [one.f1.max() for one in questions]
        percents = (f"{100 * np.mean(f1):.1f}" for f1 in figures)
        row(track, len(questions), *percents, Features(*fitted.round(1).tolist()))


if __name__ == "__main__":
    run_recipe(argparse.ArgumentParser(description="Fit the weights that choose evidence."), main)
