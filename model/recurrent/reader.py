"""The BiGRU reader at work: examples to arrays, through the network, to predictions."""

import threading
from collections.abc import Callable, Sequence

from cmrc.model.prediction import Prediction
from cmrc.model.reader import BaseReader
from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.runtime.session import Network
from cmrc.preprocess.example import Example
from cmrc.preprocess.features.inputs import Inputs
from cmrc.support.arrays import Arrays

_BATCH = 7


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
            outputs = self._network(self._inputs.batch([encoded[index] for index in batch]))
            for row, index in enumerate(batch):
                numbers = encoded[index]["candidates"]
                probabilities = outputs["probabilities"][row, : numbers.max()]
                attention = outputs["attention"][row, : len(numbers)]
                found[index] = Prediction(examples[index], probabilities, attention)
        return [found[index] for index in range(len(examples))]
