"""Find a pretrained BERT, on the Hugging Face hub or in a folder, and read its files."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.support.errors import InputError
from cmrc.support.progress import say

CONFIG = "config.json"
TOKENS = "vocab.txt"
WEIGHTS = "model.safetensors"
FILES = (CONFIG, TOKENS, WEIGHTS)

_ANSWER_SECONDS = 5
_LEAST_POSITIONS = 128


class EncoderUnavailableError(InputError):
    """The encoder's files are not on this machine and cannot be fetched."""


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

    @classmethod
    def read(cls, path: Path) -> "BertConfig":
        try:
            stated = json.loads(path.read_text(encoding="utf-8"))
            names = "num_hidden_layers num_attention_heads hidden_size intermediate_size "
            names += "vocab_size max_position_embeddings type_vocab_size"
            sizes = [int(stated[name]) for name in names.split()]
            config = cls(*sizes, float(stated.get("layer_norm_eps", 1e-12)))  # type: ignore[call-arg]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path}: is not a BERT configuration ({type(error).__name__}: {error}). "
                "Name a BERT checkpoint."
            ) from None
        for name, wanted in (
            ("model_type", "bert"),
            ("hidden_act", "gelu"),
            ("position_embedding_type", "absolute"),
        ):
            if stated.get(name, wanted) != wanted:
                raise InputError(f"{path}: {name} is {stated[name]}. Name a BERT with {wanted}.")
        if config.positions < _LEAST_POSITIONS or config.segments < 2:
            raise InputError(
                f"{path}: is too small. Name a BERT with two token types "
                f"and at least {_LEAST_POSITIONS} positions."
            )
        return config

    @property
    def clues(self) -> int:
        """How many clues the encoder gives for each passage word."""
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
            "embeddings.position_embeddings.weight": (self.positions, width),
            "embeddings.token_type_embeddings.weight": (self.segments, width),
            **{f"{name}.kernel": shape for name, shape in dense.items()},
            **{f"{name}.bias": shape[1:] for name, shape in dense.items()},
            **{f"{name}.{part}": (width,) for name in norms for part in ("weight", "bias")},
        }


def read_weights(folder: Path, config: BertConfig) -> Iterator[tuple[str, NDArray[np.float32]]]:
    from safetensors import SafetensorError, safe_open

    path = folder / WEIGHTS
    try:
        with safe_open(path, "numpy") as stored:
            keys = {_modern_name(key): key for key in stored.keys()}  # noqa: SIM118
            # The masked-LM head usually shares the embedding table, which is then stored once.
            for alias, name in (
                ("predictions.decoder.weight", "embeddings.word_embeddings.weight"),
                ("predictions.decoder.bias", "predictions.bias"),
            ):
                keys.setdefault(alias, keys.get(name, name))
            for name, shape in config.shapes().items():
                key = keys.get(name.replace(".kernel", ".weight"), name)
                weight = stored.get_tensor(key).astype(np.float32)
                weight = weight.T if name.endswith(".kernel") else weight
                if weight.shape != shape:
                    raise SafetensorError(f"{key} has shape {weight.shape}, not {shape}")
                yield name, weight
    except (SafetensorError, TypeError) as error:
        raise InputError(
            f"{path}: cannot be used ({error}). Name a whole BERT checkpoint with its "
            "masked-LM head, in float32 or float16."
        ) from None


def _modern_name(key: str) -> str:
    key = re.sub(r"^(bert|cls)\.", "", key)
    return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("Norm.beta", "Norm.bias")


def local_folder(folder: Path) -> Path:
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder}: has no {name}. Name a folder with {', '.join(FILES)}.")
    return folder


def download(repository: str, revision: str | None) -> Path:
    """Return the hub cache's folder for this revision, fetching what it lacks."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    import huggingface_hub as hub

    try:
        if revision is not None:
            cached = [hub.try_to_load_from_cache(repository, f, revision=revision) for f in FILES]
            if all(isinstance(path, str) for path in cached):
                return Path(str(cached[0])).parent
        # A download retries for minutes. Ask once first, so that a dead network shows at once.
        url = hub.hf_hub_url(repository, CONFIG, revision=revision)
        revision = hub.get_hf_file_metadata(url, timeout=_ANSWER_SECONDS).commit_hash or revision
        say(f"downloading {repository}. This happens once.")
        paths = [hub.hf_hub_download(repository, name, revision=revision) for name in FILES]
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise EncoderUnavailableError(
            f"{repository}: cannot be fetched ({reason}). Set HF_ENDPOINT to a mirror, or pass "
            f"--encoder with a folder that holds its {', '.join(FILES)}."
        ) from None
    return Path(paths[0]).parent
