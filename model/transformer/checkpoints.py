"""Read the configuration and the weights of a pretrained BERT or XLM-RoBERTa."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.support.errors import InputError

CONFIG = "config.json"
TOKENS = "vocab.txt"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"

_LEAST_POSITIONS = 128
# The masked-LM head usually shares the token table, which is then stored once.
_TIED = {
    "predictions.decoder.weight": "embeddings.word_embeddings.weight",
    "predictions.decoder.bias": "predictions.bias",
}
_OTHER_NAMES = (
    ("LayerNorm.gamma", "LayerNorm.weight"),
    ("LayerNorm.beta", "LayerNorm.bias"),
    ("lm_head.dense", "predictions.transform.dense"),
    ("lm_head.layer_norm", "predictions.transform.LayerNorm"),
    ("lm_head", "predictions"),
)


@dataclass(frozen=True)
class BertConfig:
    layers: int
    heads: int
    width: int
    inner_width: int
    tokens: int
    positions: int
    segments: int
    epsilon: float
    first_position: int = 0  # XLM-RoBERTa keeps the rows before it for padding

    @classmethod
    def read(cls, path: Path) -> "BertConfig":
        try:
            stated = json.loads(path.read_text(encoding="utf-8"))
            names = "num_hidden_layers num_attention_heads hidden_size intermediate_size "
            names += "vocab_size max_position_embeddings type_vocab_size"
            sizes = [int(stated[name]) for name in names.split()]
            layers, heads, width, inner_width, tokens, rows, segments = sizes
            kind = stated.get("model_type", "bert")
            first = int(stated.get("pad_token_id", 1)) + 1 if kind == "xlm-roberta" else 0
            epsilon = float(stated.get("layer_norm_eps", 1e-12))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}: is not a BERT configuration ({type(error).__name__}: {error}). "
                "Name a BERT checkpoint."
            ) from None
        if kind not in ("bert", "xlm-roberta"):
            raise InputError(f"{path}: model_type is {kind}. Name a BERT or an XLM-RoBERTa.")
        for name, wanted in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
            if stated.get(name, wanted) != wanted:
                raise InputError(f"{path}: {name} is {stated[name]}. Name a BERT with {wanted}.")
        positions = rows - first
        if positions < _LEAST_POSITIONS or (kind == "bert" and segments < 2):
            raise InputError(
                f"{path}: is too small. Name a BERT with two token types "
                f"and at least {_LEAST_POSITIONS} positions."
            )
        return cls(
            layers, heads, width, inner_width, tokens, rows - first, segments, epsilon, first
        )

    @property
    def word_features(self) -> int:
        """How many features the encoder gives for each passage word."""
        return self.layers * (2 * self.heads + 2)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every weight, named as in the checkpoints. A kernel is their `weight`, transposed."""
        width = self.width
        dense = {
            "predictions.transform.dense": (width, width),
            "predictions.decoder": (width, self.tokens),
        }
        norms = ["embeddings.LayerNorm", "predictions.transform.LayerNorm"]
        for layer in (f"encoder.layer.{index}" for index in range(self.layers)):
            for part in ("self.query", "self.key", "self.value", "output.dense"):
                dense[f"{layer}.attention.{part}"] = (width, width)
            dense[f"{layer}.intermediate.dense"] = (width, self.inner_width)
            dense[f"{layer}.output.dense"] = (self.inner_width, width)
            norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        return {
            "embeddings.word_embeddings.weight": (self.tokens, width),
            "embeddings.position_embeddings.weight": (self.first_position + self.positions, width),
            "embeddings.token_type_embeddings.weight": (self.segments, width),
            **{f"{name}.kernel": shape for name, shape in dense.items()},
            **{f"{name}.bias": shape[1:] for name, shape in dense.items()},
            **{f"{name}.{part}": (width,) for name in norms for part in ("weight", "bias")},
        }


def weight_files(folder: Path) -> list[str]:
    """The one file of weights, or the shards that an index lists."""
    if (folder / WEIGHTS).is_file() or not (folder / INDEX).is_file():
        return [WEIGHTS]
    try:
        shards = json.loads((folder / INDEX).read_bytes())["weight_map"].values()
        return sorted({Path(shard).name for shard in shards})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{folder / INDEX}: lists no shards. Copy the folder again.") from None


def read_weights(
    folder: Path, config: BertConfig, names: Iterable[str] | None = None
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """These of `config.shapes`, or all of them, one at a time."""
    from safetensors import SafetensorError, safe_open

    shapes, path = config.shapes(), folder / WEIGHTS
    try:
        places: dict[str, tuple[Path, str]] = {}
        for path in (folder / file for file in weight_files(folder)):
            with safe_open(path, "numpy") as stored:
                places |= {_modern_name(key): (path, key) for key in stored.keys()}  # noqa: SIM118
        for name in shapes if names is None else names:
            wanted = name.replace(".kernel", ".weight")
            path, key = places.get(wanted) or places.get(_TIED.get(wanted, ""), (path, wanted))
            # Opened each time, or the pages of the whole file would stay in memory.
            with safe_open(path, "numpy") as stored:
                weight = stored.get_tensor(key).astype(np.float32, copy=False)
            weight = weight.T if name.endswith(".kernel") else weight
            if weight.shape != shapes[name]:
                raise SafetensorError(f"{key} has shape {weight.shape}, not {shapes[name]}")
            yield name, weight
    except (SafetensorError, TypeError) as error:
        raise InputError(
            f"{path}: cannot be used ({error}). Name a whole BERT checkpoint with its "
            "masked-LM head, in float32 or float16."
        ) from None


def _modern_name(key: str) -> str:
    """A weight's name in today's BERT checkpoints, less its prefix."""
    key = re.sub(r"^(bert|cls|roberta)\.", "", key)
    for other, name in _OTHER_NAMES:
        key = key.replace(other, name)
    return key
