"""Build the network with its weights, and run its stages in Keras, as on a GPU."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
from keras import ops

from cmrc.model.pretrained.network import Head, Network, Tensors
from cmrc.model.pretrained.prepare import STAGES, Shapes, TokenTable, stage_shapes
from cmrc.model.pretrained.reader import Encoder, Parts, has_lower_adapters
from cmrc.model.pretrained.settings import LOWER_KERNELS, PretrainedSettings
from cmrc.model.pretrained.tasks.heads import ChoiceHead, ClaimHead, SpanHead
from cmrc.model.runtime import session
from cmrc.model.transformer.encoder import Transformer
from cmrc.preprocess.example import Task
from cmrc.support.arrays import Arrays

# One call at a time, so that the card's memory does not grow with the number of threads.
_ONE_CALL = threading.Lock()
_HEADS = {Task.SPANS: SpanHead, Task.CHOICES: ChoiceHead, Task.CLAIMS: ClaimHead}


def build_network(
    settings: PretrainedSettings,
    table: TokenTable,
    checkpoint: Path | None,
    stages: Iterable[str] = STAGES,
    products: str = "float32",
) -> Network:
    """With the frozen weights of these stages alone, and new adapters and the task's head."""
    shapes: Shapes = {}
    chinese = len(table.subwords.chinese())
    for stage in stages:
        shapes |= stage_shapes(table.config, settings.upper_layers, stage, chinese)
    transformer = Transformer(table.config, shapes, products, name="transformer")
    if checkpoint and shapes:
        transformer.load(table.weights(checkpoint, shapes))
    layers = range(table.config.layers)
    transformer.add_adapters(layers[-settings.upper_layers :], settings.rank)
    if settings.lower_adapters:
        transformer.add_adapters(layers[: -settings.upper_layers], settings.rank, LOWER_KERNELS)
    head = _HEADS.get(settings.task, Head)(table.config, settings)  # type: ignore[call-overload]
    return Network(transformer, settings.upper_layers, head)


def learned_variables(network: Network) -> dict[str, keras.Variable]:
    """The adapters and the head, by the names under which they are stored."""
    adapters = {n: v for n, v in network.transformer.named.items() if n.endswith((".down", ".up"))}
    head = {f"head.{v.path.split('/')[-2]}": v for v in network.head.weights}
    return adapters | head


def weights_of(network: Network) -> Arrays:
    """The adapters, which are most of a model folder, are kept in half precision."""
    return {
        name: ops.convert_to_numpy(v).astype("float32" if name.startswith("head.") else "float16")
        for name, v in learned_variables(network).items()
    }


def set_weights(network: Network, weights: Arrays) -> None:
    for name, variable in learned_variables(network).items():
        variable.assign(weights[name].astype("float32"))


def on_arrays(stage: Callable[[Tensors], Any]) -> session.Network:
    """A stage that takes and gives what its ONNX export does."""

    def run(arrays: Arrays) -> Arrays:
        with _ONE_CALL:
            outputs = stage({name: ops.convert_to_tensor(x) for name, x in arrays.items()})
            return {name: ops.convert_to_numpy(x) for name, x in outputs.items()}

    return run


def loader(
    settings: PretrainedSettings, prepared: Path, checkpoint: Path
) -> Callable[[Task, Arrays], Parts]:
    """Gives a task's parts from its weights. The tasks share one copy of the frozen weights."""
    table = TokenTable(prepared)
    frozen = build_network(replace(settings, lower_adapters=False), table, checkpoint).transformer

    def load(task: Task, weights: Arrays) -> Parts:
        lower = has_lower_adapters(weights, settings.upper_layers)
        own = build_network(replace(settings, task=task, lower_adapters=lower), table, None, ())
        set_weights(own, weights)
        own.transformer.named = {**frozen.named, **own.transformer.named}
        own.trainable = False
        encoder = Encoder(table, on_arrays(own.lower), on_arrays(own.upper))
        return Parts(encoder, {}, on_arrays(own.head))

    return load
