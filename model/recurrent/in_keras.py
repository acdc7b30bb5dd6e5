"""Run trained networks in Keras, as on a GPU. Each takes and gives what its ONNX export does."""

import threading
from collections.abc import Mapping
from pathlib import Path

import keras

from cmrc.model.attention import Tensor
from cmrc.model.recurrent.bert_features.bert import Bert
from cmrc.model.recurrent.bert_features.pointer import PointingBert
from cmrc.model.recurrent.bert_features.prepare import merged_weights
from cmrc.model.recurrent.network import build_network, feed, set_weights
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig
from cmrc.preprocess.features.inputs import Inputs
from cmrc.support.arrays import Arrays

# One call at a time, so that the card's memory does not grow with the number of threads.
_ONE_CALL = threading.Lock()


class KerasNetwork:
    def __init__(
        self, settings: RecurrentSettings, inputs: Inputs, bert: BertConfig | None, weights: Arrays
    ) -> None:
        self.network = build_network(settings, inputs, bert)
        set_weights(self.network, weights)

    def __call__(self, batch: Arrays) -> Arrays:
        with _ONE_CALL:
            return dict(self.network.predict_on_batch(feed(self.network, batch)))


class BatchOfOne(keras.Model):
    def __init__(self, bert: Bert) -> None:
        super().__init__()
        self.bert = bert
        self.built = True
        self.jit_compile = False  # it would compile again for each length

    def call(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return dict(self.bert({name: values[0] for name, values in batch.items()}))


class KerasBert:
    def __init__(self, pretrained: Path, tuning: Path | None) -> None:
        config = BertConfig.read(pretrained / CONFIG)
        bert = PointingBert(config) if tuning else Bert(config)
        bert.load(merged_weights(pretrained, tuning))
        self._model = BatchOfOne(bert)

    def __call__(self, inputs: Arrays) -> Arrays:
        with _ONE_CALL:
            return dict(self._model.predict_on_batch({n: x[None] for n, x in inputs.items()}))
