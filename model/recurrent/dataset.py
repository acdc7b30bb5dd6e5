"""Labelled files as the BiGRU reader trains on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.training import Dataset
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import LabelledFile
from cmrc.support.arrays import Arrays
from cmrc.vocab.vocabulary import PADDING, UNKNOWN


class RecurrentDataset(Dataset):
    """Several files as one set of questions."""

    def __init__(
        self, files: Sequence[LabelledFile], inputs: Inputs, settings: RecurrentSettings
    ) -> None:
        self._files, self._inputs, self._word_dropout = files, inputs, settings.word_dropout
        self._starts = np.cumsum([0, *map(len, files)])
        self.lengths = np.concatenate([file.lengths() for file in files])
        self.questions = np.ones_like(self.lengths)
        self.batch_size, self.batch_length = settings.batch_size, settings.batch_words

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        files = np.searchsorted(self._starts, items, "right") - 1
        rows = zip(files, items - self._starts[files], strict=True)
        batch = self._inputs.batch([self._files[file][row] for file, row in rows])
        if generator is not None:
            _drop_words(batch, self._word_dropout, generator)
        return batch


def _drop_words(batch: Arrays, share: float, generator: np.random.Generator) -> None:
    """Hide some word ids, so that the reader leans on context and not on remembered names."""
    for name in ("passage_words", "query_words"):
        words = batch[name]
        words[(generator.random(words.shape) < share) & (words != PADDING)] = UNKNOWN
