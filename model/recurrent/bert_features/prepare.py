"""Join the encoder's exported graph to its weights, as int8, once for each machine.

The graph is exported from Keras without weights, so it is small enough to keep in a model
folder, and a user who only predicts needs no TensorFlow.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.model.transformer import checkpoints as pretrained
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import InputError
from cmrc.support.files import sha256
from cmrc.support.progress import say

GRAPH = "graph.onnx"
TUNING = "tuning.npz"
COMPILED = "int8.onnx"
# Raise this when the graph or its quantisation changes.
_VERSION = 2


@dataclass(frozen=True)
class EncoderSource:
    """Which pretrained encoder a model was trained on."""

    repository: str | None  # none for one that came from a folder
    revision: str | None
    sha256: dict[str, str]
    tuning_sha256: str | None = None  # of the weights that fine-tuning added, if any

    @property
    def identity(self) -> str:
        return _identity(self, _VERSION)


def _identity(source: EncoderSource, version: int) -> str:
    key = [version, source.sha256, *filter(None, [source.tuning_sha256])]
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def _checksums(folder: Path) -> dict[str, str]:
    return {name: sha256(folder / name) for name in pretrained.FILES}


def identify(name: str) -> tuple[EncoderSource, Path]:
    """Find the encoder to train on: a folder, or REPOSITORY[@REVISION] on the hub."""
    if Path(name).exists() or name.startswith(("/", ".", "~")):
        folder = pretrained.local_folder(Path(name))
        return EncoderSource(None, None, _checksums(folder)), folder
    repository, _, revision = name.partition("@")
    folder = pretrained.download(repository, revision or None)
    return EncoderSource(repository, folder.name, _checksums(folder)), folder


def locate(source: EncoderSource, folder: Path | None) -> Path:
    """Return the folder of this encoder's own files, verified: `folder`, or the hub's."""
    if folder is None:
        if source.repository is None:
            raise InputError("this model's encoder came from a folder. Name it with --encoder.")
        folder = pretrained.download(source.repository, source.revision)
    for name, checksum in _checksums(pretrained.local_folder(folder)).items():
        if checksum != source.sha256[name]:
            raise InputError(
                f"{folder / name}: is not the file that this model was trained on. Use "
                "the encoder that its model.json describes."
            )
    return folder


def prepare(
    source: EncoderSource,
    folder: Path | None,
    graph: Callable[[BertConfig], bytes],
    tuning: Path | None = None,
) -> Path:
    """Return the cache's folder for this encoder, filling it from `folder` or the hub."""
    prepared = cache_folder() / "encoders" / source.identity
    if folder is not None:
        pretrained.local_folder(folder)
    if is_built(prepared):
        return prepared
    try:
        folder = locate(source, folder)
    except InputError:
        # An earlier release's copy is less exact, but may be all that this machine has.
        for version in reversed(range(1, _VERSION)):
            earlier = prepared.with_name(_identity(source, version))
            if folder is None and is_built(earlier):
                return earlier
        raise
    from cmrc.model.runtime.quantise import quantise

    config = BertConfig.read(folder / pretrained.CONFIG)
    say(f"preparing the encoder in {prepared.parent}. This happens once.")
    with building(prepared) as partial:
        for name in (pretrained.CONFIG, pretrained.TOKENS):
            shutil.copyfile(folder / name, partial / name)
        if tuning:
            shutil.copyfile(tuning, partial / TUNING)
        (partial / GRAPH).write_bytes(graph(config))
        fill(partial / GRAPH, folder, partial / "float32.onnx", tuning)
        quantise(partial / "float32.onnx", partial / COMPILED)
        (partial / "float32.onnx").unlink()
    return prepared


def read_tuning(path: Path | None) -> dict[str, NDArray[np.float32]]:
    if path is None:
        return {}
    with np.load(path, allow_pickle=False) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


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


def fill(graph: Path, folder: Path, out: Path, tuning: Path | None = None) -> None:
    """Write the graph with the weights in place of the inputs named for them."""
    import onnx

    model = onnx.load(graph)
    ports = {port.name.lower(): port for port in model.graph.input}
    for name, weight in merged_weights(folder, tuning):
        port = ports[port_name(name)]
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, port.name))
        model.graph.input.remove(port)
    onnx.save(model, out)


def port_name(weight: str) -> str:
    return weight.lower().replace(".", "_")
