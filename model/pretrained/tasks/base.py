"""What each later task supplies: the way from an example to arrays, and from logits to answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Candidate
from cmrc.preprocess.example import Example
from cmrc.support.arrays import Arrays
from cmrc.vocab.subwords import Subwords

Logits = NDArray[np.floating]


class TaskSequencer(ABC):
    """Lays examples out for an encoder with this many positions."""

    MOST_IN_A_PASS: ClassVar[int] = 1  # examples, in training

    def __init__(self, subwords: Subwords, positions: int) -> None:
        self.subwords, self.positions = subwords, positions

    @abstractmethod
    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        """A sequence for each window of the passage."""

    @abstractmethod
    def candidates(
        self, example: Example, read: Sequence[tuple[Arrays, Logits]], temperature: float
    ) -> list[Candidate]:
        """From each of those sequences and the head's logits for it. The likeliest is first."""

    @abstractmethod
    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        """One sequence with `answers`, or nothing if these examples cannot be taught."""


def softmax(logits: Logits, temperature: float) -> Logits:
    powers = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    probabilities: Logits = powers / powers.sum()
    return probabilities


def likeliest_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.probability)
