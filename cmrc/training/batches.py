"""The order in which training meets its questions."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cmrc.model.training import Dataset
from cmrc.support.arrays import Arrays

# Sorting by length within this many batches saves most padding and keeps the order random.
_POOL_BATCHES = 64


class Batches:
    """A dataset's items, in batches of like length."""

    def __init__(self, dataset: Dataset) -> None:
        self.load, self._lengths, self._questions = dataset.load, dataset.lengths, dataset.questions
        self._size, self._budget = dataset.batch_size, dataset.batch_length
        self.questions = int(dataset.questions.sum())

    def questions_in(self, batch: NDArray[np.integer]) -> int:
        return int(self._questions[batch].sum())

    def _by_length(self, indices: NDArray[np.integer]) -> list[NDArray[np.integer]]:
        ordered = indices[np.argsort(self._lengths[indices], kind="stable")]
        lengths, batches, start = self._lengths[ordered], [], 0
        while start < len(ordered):
            # Each further item is the longest so far, and pads the others to its length.
            widths = lengths[start : start + self._size]
            fitting = int((widths * np.arange(1, len(widths) + 1) <= self._budget).sum())
            batches.append(ordered[start : (start := start + max(fitting, 1))])
        return batches

    def in_order_of_length(self) -> list[NDArray[np.integer]]:
        return self._by_length(np.arange(len(self._lengths)))

    def __iter__(self) -> Iterator[Arrays]:
        return map(self.load, self.in_order_of_length())

    def shuffled(self, seed: int, epoch: int) -> list[NDArray[np.integer]]:
        """One epoch's batches. They follow from the arguments alone, so a run can resume."""
        generator = np.random.default_rng([seed, epoch])
        order = generator.permutation(len(self._lengths))
        pool = self._size * _POOL_BATCHES
        batches = [
            batch
            for start in range(0, len(order), pool)
            for batch in self._by_length(order[start : start + pool])
        ]
        return [batches[index] for index in generator.permutation(len(batches))]
