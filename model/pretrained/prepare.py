"""The pretrained encoder, made ready once for each machine.

A model folder holds the encoder's graph without weights. It is joined here to the checkpoint's
weights and quantised to int8, which needs no TensorFlow. The adapters stay inputs of the graph, in
float32, so every model and task on one encoder shares one prepared copy.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.model.transformer.checkpoints import CONFIG, TOKENIZER, TOKENS, BertConfig, read_weights
from cmrc.model.transformer.source import (
    EncoderSource,
    EncoderUnavailableError,
    check_disk,
    local_folder,
    locate,
    tokenizer_file,
)
from cmrc.support.arrays import Arrays
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import InputError
from cmrc.support.processes import memory
from cmrc.support.progress import say
from cmrc.vocab.subwords import Subwords, from_wordpieces, prune

ENCODER = "encoder.onnx"
_VERSION = 4  # raise this when the same graph is prepared in another way
_TABLE = "table.npy"  # each token's vector, and then its bias in the masked-LM head
_TABLE_WEIGHTS = ("embeddings.word_embeddings.weight", "predictions.decoder.bias")
_DECODER = ("predictions.decoder.kernel", "predictions.decoder.bias")
# For each byte of the checkpoint: the memory that preparing it takes, and the disk.
_MEMORY_SHARE, _DISK_SHARE = 1.5, 0.4

Shapes = dict[str, tuple[Any, ...]]


def frozen_shapes(config: BertConfig, chinese_tokens: int | None = None) -> Shapes:
    """All weights but the token table. The decoder is cut down to the Chinese tokens."""
    shapes: Shapes = config.shapes()
    del shapes[_TABLE_WEIGHTS[0]]
    return shapes | {_DECODER[0]: (config.width, chinese_tokens), _DECODER[1]: (chinese_tokens,)}


def adapter_shapes(config: BertConfig, rank: int | None) -> Shapes:
    """Those of an adapter on every kernel of every layer."""
    shapes: Shapes = {}
    for name, shape in config.shapes().items():
        if name.startswith("encoder.") and name.endswith(".kernel"):
            shapes |= {f"{name}.down": (shape[0], rank), f"{name}.up": (rank, shape[1])}
    return shapes


class TokenTable:
    """The tokenizer and the token vectors of a prepared encoder. Few rows ever leave the disk."""

    def __init__(self, folder: Path) -> None:
        self.config = BertConfig.read(folder / CONFIG)
        self.subwords = Subwords(folder / TOKENIZER)
        self._rows = np.load(folder / _TABLE, mmap_mode="r", allow_pickle=False)

    def look_up(self, tokens: NDArray[np.integer] | list[int]) -> Arrays:
        rows = np.asarray(self._rows[tokens], np.float32)
        return {"token_embeddings": rows[..., :-1].copy(), "token_biases": rows[..., -1].copy()}

    def weights(self, checkpoint: Path, names: Iterable[str]) -> Iterator[tuple[str, NDArray[Any]]]:
        """These of `frozen_shapes`."""
        names = list(names)
        if _DECODER[0] in names:
            embeddings, biases = self.look_up(self.subwords.chinese()).values()
            yield from zip(_DECODER, (embeddings.T, biases), strict=True)
        yield from read_weights(checkpoint, self.config, (n for n in names if n not in _DECODER))


def _write_table(checkpoint: Path, out: Path) -> None:
    shutil.copyfile(checkpoint / CONFIG, out / CONFIG)
    config, path = BertConfig.read(checkpoint / CONFIG), checkpoint / tokenizer_file(checkpoint)
    vectors, biases = dict(read_weights(checkpoint, config, _TABLE_WEIGHTS)).values()
    table = np.concatenate([vectors, biases[:, None]], axis=1, dtype=np.float16)
    try:
        whole = from_wordpieces(path) if path.name == TOKENS else path.read_text(encoding="utf-8")
        description, kept = prune(whole)
        (out / TOKENIZER).write_text(description, encoding="utf-8")
        Subwords(out / TOKENIZER)
        table = table if kept is None else table[kept]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: cannot be used ({error}). Name a BERT or XLM-RoBERTa checkpoint."
        ) from None
    np.save(out / _TABLE, table)


def prepared_folder(source: EncoderSource, digest: str) -> Path:
    return cache_folder() / "encoders" / source.identity(["pretrained", _VERSION, digest])


def weightless(graph: Path) -> Path:
    """Where a prepared graph's original is kept, so that training need not export it again."""
    return graph.with_suffix(".graph")


def _check_room(size: int) -> None:
    if (needed := _MEMORY_SHARE * size) > memory():
        raise EncoderUnavailableError(
            f"preparing the encoder needs {needed / 1e9:.1f} GB of memory, and there is "
            f"{memory() / 1e9:.1f} GB. Make a bundle on a larger machine, and run that here."
        )
    check_disk(cache_folder(), int(_DISK_SHARE * size), "the prepared encoder", "CMRC_CACHE")


def prepare(
    source: EncoderSource, folder: Path | None, size: int, graphs: Mapping[str, bytes], digest: str
) -> Path:
    """Return the cache's folder for this encoder, filling it from `folder` or the hub.

    `size` is that of the checkpoint, in bytes. `digest` stands for what the graphs compute.
    """
    prepared = prepared_folder(source, digest)
    if folder is not None:
        local_folder(folder)
    if is_built(prepared):
        return prepared
    _check_room(size)
    checkpoint = locate(source, folder)
    _check_room(size)  # again, since a download may have filled the same disk
    from cmrc.model.runtime.head_by_head import head_by_head
    from cmrc.model.runtime.quantise import inputs_among, quantise

    say(f"preparing the encoder in {prepared.parent}. This happens once.")
    with building(prepared) as partial:
        _write_table(checkpoint, partial)
        table = TokenTable(partial)
        for name, graph in graphs.items():
            weightless(partial / name).write_bytes(graph)
            weights = table.weights(checkpoint, inputs_among(graph, frozen_shapes(table.config)))
            (partial / name).write_bytes(quantise(head_by_head(graph, table.config.heads), weights))
    return prepared
