"""The network of `large`: one encoder with adapters, and then the head of a task."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
from keras import ops

from cmrc.model.attention import Tensor, Tensors
from cmrc.model.pretrained.heads import Head
from cmrc.model.pretrained.heads.extraction import ExtractionHead
from cmrc.model.pretrained.heads.labels import ChoiceHead, ClaimHead
from cmrc.model.pretrained.heads.spans import SpanHead
from cmrc.model.pretrained.heads.words import WordHead
from cmrc.model.pretrained.prepare import TokenTable, frozen_shapes
from cmrc.model.pretrained.quantised import rounded
from cmrc.model.pretrained.reader import Encoder, adapters_of
from cmrc.model.pretrained.settings import LOWER_KERNELS, PretrainedSettings
from cmrc.model.runtime import session
from cmrc.model.transformer.encoder import Transformer
from cmrc.preprocess.example import Task
from cmrc.support.arrays import Arrays

HEADS: dict[Task, type[Head]] = {
    Task.WORDS: WordHead,
    Task.SPANS: SpanHead,
    Task.CHOICES: ChoiceHead,
    Task.CLAIMS: ClaimHead,
    Task.EXTRACTION: ExtractionHead,
}
# One call at a time, so that the card's memory does not grow with the number of threads.
_ONE_CALL = threading.Lock()


class Network(keras.Model):
    def __init__(
        self,
        settings: PretrainedSettings,
        table: TokenTable,
        tasks: Iterable[Task],
        checkpoint: Path | None = None,  # without one, only the heads can run
    ) -> None:
        super().__init__(name="reader")
        self.encoder = load_encoder(settings, table, checkpoint)
        layers = range(table.config.layers)
        self.encoder.add_adapters(layers[-settings.upper_layers :], settings.rank)
        if settings.lower_adapters:
            self.encoder.add_adapters(
                layers[: -settings.upper_layers], settings.rank, LOWER_KERNELS
            )
        self.heads = {str(task): HEADS[task](table, settings) for task in tasks}
        self._int8_adapters = settings.int8_adapters
        self.built = True

    def call(self, batch: Tensors, task: str, training: bool = False) -> dict[str, Tensor]:
        head = self.heads[task]
        encoded = self.encoder(dict(batch))
        features = head.features({**batch, **encoded})
        return dict(head({**batch, **features}, training=training))

    def learned(self) -> dict[str, keras.Variable]:
        """The adapters and the heads, by the names under which they are stored."""
        heads = self.heads.items()
        own = {f"{task}.{v.path.split('/')[-2]}": v for task, head in heads for v in head.weights}
        return adapters_of(self.encoder.named) | own

    def arrays(self) -> Arrays:
        """The adapters, which are most of a model folder, are kept in half precision."""
        weights = {name: ops.convert_to_numpy(v) for name, v in self.learned().items()}
        halved = {name: x.astype("float16") for name, x in adapters_of(weights).items()}
        return weights | {n: rounded(x) if self._int8_adapters else x for n, x in halved.items()}

    def assign(self, weights: Arrays) -> None:
        """A variable that `weights` lacks keeps its value."""
        for name, variable in self.learned().items():
            if name in weights:
                variable.assign(weights[name].astype("float32"))


def load_encoder(
    settings: PretrainedSettings, table: TokenTable, checkpoint: Path | None
) -> Transformer:
    shapes = frozen_shapes(table.config, len(table.subwords.chinese())) if checkpoint else {}
    encoder = Transformer(table.config, shapes, settings.feature_layers, settings.precision)
    if checkpoint:
        encoder.load(table.weights(checkpoint, shapes))
    return encoder


def on_arrays(layer: Callable[[Tensors], Any]) -> session.Network:
    """A part of the network that takes and gives what its ONNX export does."""

    def run(arrays: Arrays) -> Arrays:
        with _ONE_CALL:
            outputs = layer({name: ops.convert_to_tensor(x) for name, x in arrays.items()})
            return {name: ops.convert_to_numpy(x) for name, x in outputs.items()}

    return run


def encoder_in_keras(table: TokenTable, frozen: Transformer) -> Encoder:
    """As on a GPU. All tasks share one copy of the frozen weights."""

    def adapted(adapters: Arrays) -> session.Network:
        own = Transformer(table.config, {}, frozen.feature_layers, frozen.precision)
        tensors = {name: ops.convert_to_tensor(x, "float32") for name, x in adapters.items()}
        own.named = {**frozen.named, **tensors}
        return on_arrays(own)

    return Encoder(table, adapted)
