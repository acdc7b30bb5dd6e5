"""The order in which training meets its questions."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cmrc.model.training import Dataset
from cmrc.support.arrays import Arrays

# Sorting by length within this many batches saves most padding and keeps the order random.
_POOL_BATCHES = 64


class Batches:
    """A dataset's items, in batches of one kind and of like length."""

    def __init__(self, dataset: Dataset) -> None:
        self.load, self._lengths, self._questions = dataset.load, dataset.lengths, dataset.questions
        self._size, self._budget = dataset.batch_size, dataset.batch_length
        self._weights = dataset.weights
        self._kinds = np.zeros(len(self._lengths), int) if dataset.kinds is None else dataset.kinds

    def questions_in(self, batch: NDArray[np.integer]) -> int:
        return int(self._questions[batch].sum())

    def _batched(self, indices: NDArray[np.integer]) -> list[NDArray[np.integer]]:
        kinds = self._kinds[indices]
        return [
            batch for kind in np.unique(kinds) for batch in self._by_length(indices[kinds == kind])
        ]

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
        return self._batched(np.arange(len(self._lengths)))

    def __iter__(self) -> Iterator[Arrays]:
        return map(self.load, self.in_order_of_length())

    def shuffled(self, seed: int, epoch: int) -> list[NDArray[np.integer]]:
        """One epoch's batches. They follow from the arguments alone, so a run can resume."""
        generator = np.random.default_rng([seed, epoch])
        items = np.arange(len(self._lengths))
        if self._weights is not None:  # a fraction is the chance of one more time
            items = items.repeat((self._weights + generator.random(len(items))).astype(int))
        order = generator.permutation(items) if len(items) else np.zeros(1, int)
        pool = self._size * _POOL_BATCHES
        batches = [
            batch
            for start in range(0, len(order), pool)
            for batch in self._batched(order[start : start + pool])
        ]
        return [batches[index] for index in generator.permutation(len(batches))]
