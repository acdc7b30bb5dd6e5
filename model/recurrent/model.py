"""A trained BiGRU reader's folder. docs/formats.md describes the files."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cmrc.model.reader import Capabilities, LoadOptions, PreparedEncoder, Resources, TrainedModel
from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.recurrent.bert_features.loading import open_encoder
from cmrc.model.recurrent.bert_features.prepare import TUNING, identity, is_prepared
from cmrc.model.recurrent.reader import RecurrentReader, SharedEncoder
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.source import EncoderSource, could_be_in, locate
from cmrc.preprocess.features.inputs import Inputs
from cmrc.support.arrays import Arrays, archive, read_archive
from cmrc.support.cache import cache_folder
from cmrc.vocab.lexicon import Lexicon
from cmrc.vocab.vocabulary import Vocabulary

if TYPE_CHECKING:
    from cmrc.model.training import Training

_WEIGHTS = "weights.npz"
_EXPORT = "model.onnx"
_VOCABULARY = "vocabulary.json"
_LEXICON = "lexicon.npz"
_ENCODER_GRAPH = "encoder.onnx"


@dataclass(frozen=True)
class RecurrentModel(TrainedModel):
    settings: RecurrentSettings
    encoder_source: EncoderSource | None

    @classmethod
    def from_manifest(cls, path: Path, manifest: Mapping[str, Any], place: str) -> Self:
        settings = RecurrentSettings().changed(manifest["settings"], place)
        source = EncoderSource(**manifest["encoder"]) if settings.uses_encoder else None
        history, temperature = list(manifest["history"]), float(manifest["temperature"])
        return cls(path, manifest["preset"], settings, history, temperature, source)

    def manifest_entries(self) -> dict[str, Any]:
        return {"encoder": self.encoder_source and dataclasses.asdict(self.encoder_source)}

    def files(self) -> list[str]:
        names = [_WEIGHTS, _EXPORT, _VOCABULARY]
        if self.settings.uses_lexicon:
            names.append(_LEXICON)
        if self.encoder_source:
            names.append(_ENCODER_GRAPH)
        if self.tuning:
            names.append(TUNING)
        return names

    @property
    def capabilities(self) -> Capabilities:
        # An encoder spends its time outside Python, and is too large to load once for each core.
        # Without one, the CPU has finished thousands of questions before Keras has started.
        heavy = self.encoder_source is not None
        return Capabilities(slow=heavy, batches=not heavy, gpu=heavy)

    def load(self, options: LoadOptions) -> RecurrentReader:
        inputs, shared = self.inputs(), self._shared_encoder(options)
        if not options.in_keras:
            return RecurrentReader(inputs, Exported(self.export), shared)
        from cmrc.model.recurrent.in_keras import KerasNetwork

        config = shared.encoder.config if shared else None
        network = KerasNetwork(self.settings, inputs, config, self.weights())
        return RecurrentReader(inputs, network, shared)

    def _shared_encoder(self, options: LoadOptions) -> SharedEncoder | None:
        if self.encoder_source is None:
            return None
        key = identity(self.encoder_source)
        if key not in options.shared:
            encoder = self.encoder(options.encoder_folder, options.in_keras)
            options.shared[key] = encoder and SharedEncoder(encoder)
        shared: SharedEncoder = options.shared[key]
        return shared

    def resources(self, encoder_folder: Path | None) -> Resources:
        encoder, source, prepared = self.encoder(encoder_folder), self.encoder_source, None
        if encoder and source:
            prepared = PreparedEncoder(encoder.folder, identity(source), source.origin)
        return Resources(prepared, self.settings.uses_lexicon)

    def check_gpu_files(self, encoder_folder: Path | None) -> None:
        if self.encoder_source:
            locate(self.encoder_source, encoder_folder)

    def is_ready(self) -> bool:
        return self.encoder_source is None or is_prepared(self.encoder_source)

    def suits_encoder(self, folder: Path) -> bool:
        return self.encoder_source is not None and could_be_in(self.encoder_source, folder)

    @property
    def repair_advice(self) -> str:
        if self.encoder_source:
            return f"Delete {cache_folder() / 'encoders'}, which is made again when needed."
        return super().repair_advice

    @classmethod
    def training(cls) -> type["Training"]:
        from cmrc.model.recurrent.training import RecurrentTraining

        return RecurrentTraining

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
        return read_archive(self.path / _WEIGHTS)

    def contents(
        self, inputs: Inputs, weights: Arrays, export: bytes, encoder: Encoder | None
    ) -> dict[str, bytes]:
        """The files to save, by name."""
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
        return contents


def as_recurrent(model: TrainedModel) -> RecurrentModel:
    """For this reader's own training, recipes and benchmarks."""
    if not isinstance(model, RecurrentModel):
        raise TypeError(f"{model.path} is {model.preset}, and not a BiGRU reader.")
    return model
