"""A trained `large`'s folder. docs/formats.md describes the files."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cmrc.model.pretrained.prepare import STAGES, identity, prepare, prepared_folder
from cmrc.model.pretrained.reader import Encoder, PretrainedReader, adapter_inputs
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.reader import Capabilities, LoadOptions, PreparedEncoder, Resources, TrainedModel
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.source import EncoderSource, could_be_in, locate
from cmrc.support.arrays import Arrays, archive
from cmrc.support.cache import cache_folder, is_built

if TYPE_CHECKING:
    from cmrc.model.training import Training

_WEIGHTS = "weights.npz"
_HEAD = "head.onnx"


@dataclass(frozen=True)
class PretrainedModel(TrainedModel):
    settings: PretrainedSettings
    encoder_source: EncoderSource
    encoder_bytes: int  # of its checkpoint, to know before a download whether there is room

    @classmethod
    def from_manifest(cls, path: Path, manifest: Mapping[str, Any], place: str) -> Self:
        settings = PretrainedSettings().changed(manifest["settings"], place)
        history, temperature = list(manifest["history"]), float(manifest["temperature"])
        encoder = EncoderSource(**manifest["encoder"]), int(manifest["encoder_bytes"])
        return cls(path, manifest["preset"], settings, history, temperature, *encoder)

    def manifest_entries(self) -> dict[str, Any]:
        encoder = dataclasses.asdict(self.encoder_source)
        return {"encoder": encoder, "encoder_bytes": self.encoder_bytes}

    def files(self) -> list[str]:
        return [_WEIGHTS, _HEAD, *(f"{stage}.onnx" for stage in STAGES)]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(slow=True, batches=False, gpu=True)

    def load(self, options: LoadOptions) -> PretrainedReader:
        prepared, weights = self.prepared(options.encoder_folder), self.weights()
        if options.in_keras:
            from cmrc.model.pretrained.in_keras import load_reader

            checkpoint = locate(self.encoder_source, options.encoder_folder)
            return load_reader(self.settings, prepared, checkpoint, weights)
        if prepared.name not in options.shared:
            options.shared[prepared.name] = Encoder.exported(prepared)
        head = Exported(self.path / _HEAD)
        return PretrainedReader(options.shared[prepared.name], adapter_inputs(weights), head)

    def resources(self, encoder_folder: Path | None) -> Resources:
        name = identity(self.encoder_source, self.settings.upper_layers)
        prepared = self.prepared(encoder_folder)
        return Resources(PreparedEncoder(prepared, name, self.encoder_source.origin))

    def check_gpu_files(self, encoder_folder: Path | None) -> None:
        locate(self.encoder_source, encoder_folder)

    def is_ready(self) -> bool:
        return is_built(prepared_folder(self.encoder_source, self.settings.upper_layers))

    def suits_encoder(self, folder: Path) -> bool:
        return could_be_in(self.encoder_source, folder)

    @property
    def repair_advice(self) -> str:
        return f"Delete {cache_folder() / 'encoders'}, which is made again when needed."

    @classmethod
    def training(cls) -> type["Training"]:
        from cmrc.model.pretrained.training.run import PretrainedTraining

        return PretrainedTraining

    def graph(self, stage: str) -> bytes:
        return (self.path / f"{stage}.onnx").read_bytes()

    def prepared(self, encoder_folder: Path | None) -> Path:
        layers = self.settings.upper_layers
        return prepare(self.encoder_source, encoder_folder, layers, self.encoder_bytes, self.graph)

    def weights(self) -> Arrays:
        with np.load(self.path / _WEIGHTS, allow_pickle=False) as stored:
            return dict(stored)

    def contents(self, weights: Arrays, head: bytes, prepared: Path) -> dict[str, bytes]:
        """The files to save, by name."""
        graphs = {f"{stage}.onnx": (prepared / f"{stage}.graph").read_bytes() for stage in STAGES}
        return {_WEIGHTS: archive(weights), _HEAD: head, **graphs}
