"""Join the encoder's exported graph to its weights, as int8, once for each machine.

The graph is exported from Keras without weights, so it is small enough to keep in a model
folder, and a user who only predicts needs no TensorFlow.
"""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.model.transformer import checkpoints as pretrained
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.source import EncoderSource, local_folder, locate
from cmrc.support.arrays import read_archive
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.progress import say

GRAPH = "graph.onnx"
TUNING = "tuning.npz"
COMPILED = "int8.onnx"
# Raise this when the graph or its quantisation changes.
_VERSION = 2


def identity(source: EncoderSource) -> str:
    return source.identity(_VERSION)


def is_prepared(source: EncoderSource) -> bool:
    return is_built(cache_folder() / "encoders" / identity(source))


def prepare(
    source: EncoderSource,
    folder: Path | None,
    graph: Callable[[BertConfig], bytes],
    tuning: Path | None = None,
) -> Path:
    """Return the cache's folder for this encoder, filling it from `folder` or the hub."""
    prepared = cache_folder() / "encoders" / identity(source)
    if folder is not None:
        local_folder(folder)
    if is_built(prepared):
        return prepared
    folder = locate(source, folder)
    from cmrc.model.runtime.quantise import quantise

    config = BertConfig.read(folder / pretrained.CONFIG)
    say(f"preparing the encoder in {prepared.parent}. This happens once.")
    with building(prepared) as partial:
        for name in (pretrained.CONFIG, pretrained.TOKENS):
            shutil.copyfile(folder / name, partial / name)
        if tuning:
            shutil.copyfile(tuning, partial / TUNING)
        (partial / GRAPH).write_bytes(graph(config))
        compiled = quantise((partial / GRAPH).read_bytes(), merged_weights(folder, tuning))
        (partial / COMPILED).write_bytes(compiled)
    return prepared


def read_tuning(path: Path | None) -> dict[str, NDArray[np.float32]]:
    if path is None:
        return {}
    return {name: values.astype(np.float32) for name, values in read_archive(path).items()}


def merged_weights(folder: Path, tuning: Path | None) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The checkpoint's weights with the low-rank terms added in, and then the pointer's."""
    added, config = read_tuning(tuning), BertConfig.read(folder / pretrained.CONFIG)
    for name, weight in pretrained.read_weights(folder, config):
        if f"{name}.up" in added:
            # In float64 the sum rounds alike on every machine, and so gives the same int8.
            term = added.pop(f"{name}.down").astype(np.float64) @ added.pop(f"{name}.up")
            weight = (weight + term).astype(np.float32)
        yield name, weight
    yield from added.items()
