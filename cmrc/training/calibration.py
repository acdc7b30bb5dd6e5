"""Probabilities that mean what they say, by temperature scaling (Guo et al., ICML 2017)."""

from collections.abc import Sequence

import numpy as np

from cmrc.model.prediction import Probabilities, with_temperature

# Fewer questions than this say too little about a temperature.
_LEAST_QUESTIONS = 100
_BINS = 10


def fit_temperature(probabilities: Sequence[Probabilities], answers: Sequence[int]) -> float:
    """The temperature under which the right answers are likeliest."""
    if len(answers) < _LEAST_QUESTIONS:
        return 1.0

    def loss(temperature: float) -> float:
        pairs = zip(probabilities, answers, strict=True)
        right = [with_temperature(row, temperature)[answer] for row, answer in pairs]
        return -float(np.log(np.maximum(right, 1e-12)).sum())

    return round(float(min(np.geomspace(0.5, 3, 37), key=loss)), 3)


def calibration_error(confidence: Sequence[float], right: Sequence[bool]) -> float:
    """The expected gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((np.array(confidence) * _BINS).astype(int), _BINS - 1)
    gaps = np.bincount(bins, np.array(confidence) - np.array(right))
    return float(np.abs(gaps).sum() / len(bins))
