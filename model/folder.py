"""A trained model on disk. docs/formats.md describes the files."""

import dataclasses
import hashlib
import io
import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.recurrent.bert_features.loading import open_encoder
from cmrc.model.recurrent.bert_features.prepare import TUNING, EncoderSource
from cmrc.model.settings import Settings
from cmrc.preprocess.features.inputs import Arrays, Inputs
from cmrc.support.errors import InputError
from cmrc.support.files import sha256, write_atomically
from cmrc.vocab.lexicon import Lexicon
from cmrc.vocab.vocabulary import Vocabulary

FORMAT = 2  # format 1 lacks fine-tuning, and is read as it is
MANIFEST = "model.json"
CHECKPOINT = "checkpoint.npz"
_WEIGHTS = "weights.npz"
_EXPORT = "model.onnx"
_VOCABULARY = "vocabulary.json"
_LEXICON = "lexicon.npz"
_ENCODER_GRAPH = "encoder.onnx"

SHIPPED = ("full", "lite")


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    preset: str
    settings: Settings
    # One entry for each training run behind the weights, oldest first.
    history: list[dict[str, Any]]
    temperature: float  # calibrates the probabilities
    encoder_source: EncoderSource | None

    @property
    def export(self) -> Path:
        return self.path / _EXPORT

    @property
    def tuning(self) -> Path | None:
        tuned = self.encoder_source and self.encoder_source.tuning_sha256
        return self.path / TUNING if tuned else None

    def inputs(self) -> Inputs:
        lexicon = Lexicon(self.path / _LEXICON) if self.settings.uses_lexicon else None
        return Inputs(Vocabulary.load(self.path / _VOCABULARY), lexicon)

    def encoder(self, folder: Path | None = None, in_keras: bool = False) -> Encoder | None:
        """Load the pretrained encoder, if there is one: from the cache, `folder` or the hub."""
        if self.encoder_source is None:
            return None
        graph = (self.path / _ENCODER_GRAPH).read_bytes
        return open_encoder(self.encoder_source, folder, lambda _: graph(), self.tuning, in_keras)

    def weights(self) -> Arrays:
        with np.load(self.path / _WEIGHTS, allow_pickle=False) as stored:
            return dict(stored)

    def save(self, inputs: Inputs, weights: Arrays, export: bytes, encoder: Encoder | None) -> None:
        contents = {
            _WEIGHTS: archive(weights),
            _EXPORT: export,
            _VOCABULARY: inputs.vocabulary.to_bytes(),
        }
        if inputs.lexicon is not None:
            contents[_LEXICON] = inputs.lexicon.path.read_bytes()
        if encoder is not None:
            contents[_ENCODER_GRAPH] = encoder.graph()
            if self.tuning:
                contents[TUNING] = (encoder.folder / TUNING).read_bytes()
        manifest = {
            "format": FORMAT,
            "preset": self.preset,
            "settings": dataclasses.asdict(self.settings),
            "temperature": self.temperature,
            "encoder": self.encoder_source and dataclasses.asdict(self.encoder_source),
            "history": self.history,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()},
        }
        # The manifest goes last: a folder that has one is whole.
        contents[MANIFEST] = (json.dumps(manifest, ensure_ascii=False, indent=1) + "\n").encode()
        for name, data in contents.items():
            with write_atomically(self.path / name) as stream:
                stream.write(data)


def archive(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def check_format(found: object, path: Path) -> None:
    if found not in range(1, FORMAT + 1):
        raise InputError(
            f"{path}: is in format {found}, and this release reads formats 1 to {FORMAT}. "
            "Upgrade cmrc."
        )


def open_model(system: str) -> ModelFolder:
    """Open a shipped model by name, or a folder by path, and verify its files."""
    path = (
        Path(str(files("cmrc.model") / "weights" / system)) if system in SHIPPED else Path(system)
    )
    manifest_path = path / MANIFEST
    if not manifest_path.is_file():
        if (path / CHECKPOINT).is_file():
            raise InputError(f"{path}: its training has not ended. Rerun that with --resume.")
        raise InputError(
            f"{system}: is neither a shipped system ({', '.join(SHIPPED)}) nor a folder with a "
            f"{MANIFEST}. Name one of those, or a folder written by 'cmrc train'."
        )
    try:
        manifest = json.loads(manifest_path.read_text(encoding="utf-8"))
        check_format(manifest["format"], manifest_path)
        settings = Settings().changed(manifest["settings"], str(manifest_path))
        names = [_WEIGHTS, _EXPORT, _VOCABULARY]
        names += [_LEXICON] * settings.uses_lexicon + [_ENCODER_GRAPH] * settings.uses_encoder
        model = ModelFolder(
            path,
            manifest["preset"],
            settings,
            list(manifest["history"]),
            float(manifest["temperature"]),
            EncoderSource(**manifest["encoder"]) if settings.uses_encoder else None,
        )
        names += [TUNING] * bool(model.tuning)
        checksums = {name: manifest["sha256"][name] for name in names}
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{manifest_path}: is damaged ({type(error).__name__}: {error}). Copy the folder again."
        ) from None
    for name, checksum in checksums.items():
        if not (path / name).is_file() or sha256(path / name) != checksum:
            raise InputError(
                f"{path / name}: is missing or does not match its checksum. Copy the folder again."
            )
    return model
