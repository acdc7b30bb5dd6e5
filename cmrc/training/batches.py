"""The order in which training meets its questions."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.model.settings import Settings
from cmrc.preprocess.features.inputs import Arrays, Inputs
from cmrc.preprocess.features.labelled import LabelledFile

# Sorting by length within this many batches saves most padding and keeps the order random.
_POOL_BATCHES = 64


class Batches:
    """Several files as one set of questions."""

    def __init__(self, files: Sequence[LabelledFile], inputs: Inputs, settings: Settings) -> None:
        self._files, self._inputs = files, inputs
        self._size, self._budget = settings.batch_size, settings.batch_words
        self._lengths = np.concatenate([file.lengths() for file in files])
        self._starts = np.cumsum([0, *map(len, files)])
        self.questions = len(self._lengths)

    def load(self, indices: NDArray[np.integer]) -> Arrays:
        files = np.searchsorted(self._starts, indices, "right") - 1
        rows = zip(files, indices - self._starts[files], strict=True)
        return self._inputs.batch([self._files[file][row] for file, row in rows])

    def _by_length(self, indices: NDArray[np.integer]) -> list[NDArray[np.integer]]:
        ordered = indices[np.argsort(self._lengths[indices], kind="stable")]
        lengths, batches, start = self._lengths[ordered], [], 0
        while start < len(ordered):
            # Each further question is the longest so far, and pads the others to its length.
            widths = lengths[start : start + self._size]
            fitting = int((widths * np.arange(1, len(widths) + 1) <= self._budget).sum())
            batches.append(ordered[start : (start := start + max(fitting, 1))])
        return batches

    def in_order_of_length(self) -> list[NDArray[np.integer]]:
        return self._by_length(np.arange(self.questions))

    def __iter__(self) -> Iterator[Arrays]:
        return map(self.load, self.in_order_of_length())

    def shuffled(self, seed: int, epoch: int) -> list[NDArray[np.integer]]:
        """One epoch's batches. They follow from the arguments alone, so a run can resume."""
        generator = np.random.default_rng([seed, epoch])
        order = generator.permutation(self.questions)
        pool = self._size * _POOL_BATCHES
        batches = [
            batch
            for start in range(0, self.questions, pool)
            for batch in self._by_length(order[start : start + pool])
        ]
        return [batches[index] for index in generator.permutation(len(batches))]
