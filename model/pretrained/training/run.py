"""A training run of `large`, from its settings to its files.

On a GPU the whole network runs in Keras. On a CPU the stages that are not trained run as they do in
prediction, in int8, which is several times faster.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.pretrained.prepare import STAGES, TokenTable, prepare
from cmrc.model.pretrained.reader import Encoder, adapter_inputs
from cmrc.model.pretrained.settings import (
    DEFAULT_ENCODER,
    NETWORK_SETTINGS,
    PRESETS,
    PretrainedSettings,
)
from cmrc.model.pretrained.training.dataset import Passes, Validation, with_cache
from cmrc.model.pretrained.training.questions import QuestionFile
from cmrc.model.runtime.backend import has_bfloat16
from cmrc.model.runtime.cpu_process import export_on_cpu
from cmrc.model.runtime.devices import Device
from cmrc.model.training import Dataset, FileRecord, Learner, Training, TrainingOptions
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, weight_files
from cmrc.model.transformer.source import identify, locate
from cmrc.preprocess.formats.sources import Source
from cmrc.support.arrays import Arrays
from cmrc.support.errors import InputError

_ADAPTING_RATE = 1 / 2  # a trained model needs smaller steps than a new one


class PretrainedTraining(Training):
    MEMORY_ADVICE = "Raise --gpu-memory, or train afresh with a lower --set upper_layers=N."

    settings: PretrainedSettings

    def __init__(self, options: TrainingOptions) -> None:
        if options.finetune:
            raise InputError("--finetune: large trains its encoder by default. Leave it out.")
        self._options = options
        self._parent = options.parent if isinstance(options.parent, PretrainedModel) else None
        self.settings = _choose_settings(options.preset, self._parent, options.changes)

    def load(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[list[FileRecord], list[FileRecord]]:
        self._train, self._valid = list(map(QuestionFile, train)), list(map(QuestionFile, valid))
        return [file.record for file in self._train], [file.record for file in self._valid]

    def find_encoder(self) -> dict[str, str]:
        name = self._options.encoder_name
        if self._parent:
            self._source = self._parent.encoder_source
            self._checkpoint = locate(self._source, Path(name) if name else None)
        else:
            self._source, self._checkpoint = identify(name or DEFAULT_ENCODER)
        self._config = BertConfig.read(self._checkpoint / CONFIG)
        self._size = sum(
            (self._checkpoint / n).stat().st_size for n in weight_files(self._checkpoint)
        )
        if self.settings.upper_layers > self._config.layers:
            if "upper_layers" in self._options.changes:
                raise InputError(
                    f"--set upper_layers: the encoder has {self._config.layers} layers. "
                    "Make it that or fewer."
                )
            self.settings = dataclasses.replace(self.settings, upper_layers=self._config.layers)
        return self._source.sha256

    def prepare(self, device: Device) -> tuple[Dataset, Dataset]:
        from cmrc.model.pretrained.in_keras import build_network, on_arrays, set_weights, weights_of

        settings, self._on_gpu = self.settings, device.card is not None
        graph = functools.partial(export_on_cpu, _stage_graph, self._config, settings)
        self._prepared = prepare(
            self._source, self._checkpoint, settings.upper_layers, self._size, graph
        )
        first_stage = "upper" if settings.adapters else "head"
        if self._on_gpu:
            first_stage, table = "lower", TokenTable(self._prepared)
        else:
            self._encoder = Encoder.exported(self._prepared)
            table = self._encoder.table
        products = settings.precision
        if products == "auto":
            products = "bfloat16" if has_bfloat16(device) else "float32"
        stages = STAGES[(*STAGES, "head").index(first_stage) :]

        import keras

        keras.utils.set_random_seed(self._options.seed)
        self._network = network = build_network(settings, table, self._checkpoint, stages, products)
        if self._parent:
            set_weights(network, self._parent.weights())
        if self._on_gpu:
            self._encoder = Encoder(table, on_arrays(network.lower), on_arrays(network.upper))
        self._validation = Validation(self._valid)
        adapters = adapter_inputs(weights_of(network))
        encoder = self._encoder_with(adapters)
        passes = Passes(self._train, settings.blanks_per_pass, encoder, first_stage, adapters)
        return passes, self._validation

    def _encoder_with(self, adapters: Arrays) -> Encoder:
        """The encoder, behind the cache if that is asked for."""
        if self._on_gpu or not self.settings.cache_states:
            return self._encoder
        return with_cache(self._encoder, self._prepared, adapters)

    def learner(self, steps: int) -> Learner:
        from cmrc.model.pretrained.training.learner import PretrainedLearner

        self._learner = PretrainedLearner(
            self._network, self.settings, steps, self._validation, self._encoder_with
        )
        return self._learner

    def finish(
        self,
        weights: Arrays,
        history: list[dict[str, Any]],
        temperature: float,
        samples: Sequence[Arrays],
    ) -> tuple[PretrainedModel, dict[str, bytes]]:
        options, settings = self._options, self.settings
        model = PretrainedModel(
            options.out, options.preset, settings, history, temperature, self._source, self._size
        )
        clues = [self._learner.clues({"items": batch["items"][:1]})[0][0] for batch in samples]
        head = export_on_cpu(_head_graph, settings, self._prepared, weights, clues)
        return model, model.contents(weights, head, self._prepared)


def _choose_settings(
    preset: str, parent: PretrainedModel | None, changes: Mapping[str, object]
) -> PretrainedSettings:
    if parent is None:
        return PRESETS[preset].changed(changes, "--set")
    fixed = {name: getattr(parent.settings, name) for name in NETWORK_SETTINGS}
    rate = PRESETS[preset].learning_rate * _ADAPTING_RATE
    return dataclasses.replace(PRESETS[preset], learning_rate=rate).adapted(changes, fixed)


def _stage_graph(config: BertConfig, settings: PretrainedSettings, stage: str) -> bytes:
    from cmrc.model.pretrained.export import export_stage

    return export_stage(config, settings, stage)


def _head_graph(
    settings: PretrainedSettings, prepared: Path, weights: Arrays, samples: Sequence[Arrays]
) -> bytes:
    from cmrc.model.pretrained.export import export_head

    return export_head(settings, prepared, weights, samples)
