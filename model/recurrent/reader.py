"""The BiGRU reader at work: examples to arrays, through the network, to predictions."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.reader import BaseReader
from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.runtime.session import Network
from cmrc.preprocess.example import Example
from cmrc.preprocess.features.inputs import Inputs
from cmrc.support.arrays import Arrays

_BATCH = 7
_MOST_SUMMED = 1_000  # candidates


class SharedEncoder:
    """Keeps each thread's last result, so that an ensemble on one encoder runs it once."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._last = threading.local()

    def __call__(self, example: Example) -> Arrays:
        if getattr(self._last, "example", None) is not example:
            self._last.arrays = self.encoder.encode([example])[0]
            self._last.example = example
        arrays: Arrays = self._last.arrays
        return arrays


class RecurrentReader(BaseReader):
    def __init__(
        self, inputs: Inputs, network: Network, bert_features: Callable[[Example], Arrays] | None
    ) -> None:
        self._inputs, self._network, self.bert_features = inputs, network, bert_features

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        encoded = self._inputs.encode_each(examples)
        if self.bert_features:
            for arrays, example in zip(encoded, examples, strict=True):
                arrays.update(self.bert_features(example))
        # Features are found faster for many questions at once, but a large batch is much padding.
        order = sorted(range(len(examples)), key=lambda index: len(encoded[index]["candidates"]))
        found = {}
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            outputs = self._run(self._inputs.batch([encoded[index] for index in batch]))
            for row, index in enumerate(batch):
                numbers = encoded[index]["candidates"]
                probabilities = outputs["probabilities"][row, : numbers.max()]
                attention = outputs["attention"][row, : len(numbers)]
                found[index] = Prediction(examples[index], probabilities, attention)
        return [found[index] for index in range(len(examples))]

    def _run(self, batch: Arrays) -> Arrays:
        """The network sums attention by word through a (C, D) matrix, of gigabytes at worst.

        So with many candidates they are summed here, and the network is given only the likeliest.
        """
        numbers = batch["numbers"]  # (B, C)
        if numbers.shape[1] <= _MOST_SUMMED:
            return self._network(batch)
        attention = self._network(batch | {"numbers": numbers[:, :1]})["attention"]
        rows = zip(batch["candidates"], attention, strict=True)
        sums = [np.bincount(*row, minlength=numbers.shape[1] + 1)[1:] for row in rows]
        probabilities = np.array(sums, np.float32)
        if self.bert_features:  # with which it may re-rank the best few
            best = np.argsort(-probabilities, axis=1, kind="stable")[:, :_MOST_SUMMED]
            again = self._network(batch | {"numbers": (best + 1).astype(np.int32)})
            np.put_along_axis(probabilities, best, again["probabilities"], axis=1)
        return {"probabilities": probabilities, "attention": attention}
