"""Each task's way from an example to sequences, and from its head's output to a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.featuriser import Featuriser, Pair, collate
from cmrc.model.runtime.session import Network
from cmrc.model.training import Scored
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays


class Runtime(NamedTuple):
    """A task's network in two steps, each of which takes a batch."""

    features: Network  # the encoder, and what the head reads of it
    head: Network

    def outputs(self, sequence: Arrays) -> Arrays:
        """A sequence is run alone, since int8 takes its scales from the whole call."""
        batch = collate([sequence])
        return {name: rows[0] for name, rows in self.head(batch | self.features(batch)).items()}


class TaskReader(ABC):
    STARTS_FROM: ClassVar[Task | None] = None  # the task whose weights serve one that has none

    def __init__(self, featuriser: Featuriser) -> None:
        self.featuriser = featuriser

    @abstractmethod
    def predict(self, example: Example, runtime: Runtime) -> Prediction: ...

    @abstractmethod
    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        """The sequences that teach a group of twins. Their `answers` count from 1."""

    @staticmethod
    def is_right(example: Example, answer: str) -> bool:
        """The metric of validation."""
        return answer == example.answer

    @classmethod
    def scored(cls, example: Example, prediction: Prediction) -> list[Scored]:
        """For validation. If no candidate is right, a last one of no probability stands in."""
        ranked = prediction.ranked()
        marks = [*(cls.is_right(example, one.text) for one in ranked), True]
        probabilities = np.array([*(one.probability for one in ranked), 0.0])
        return [Scored(probabilities, marks.index(True), example.task)]

    def pair(self, example: Example) -> Pair:
        return self.featuriser.pair(example)

    def excess(self, example: Example) -> int:
        """By how many tokens what is asked is too long to be read whole."""
        return self.pair(example).excess
