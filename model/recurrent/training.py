"""A training run of the BiGRU reader, from its settings to its files."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.recurrent.bert_features.loading import open_encoder
from cmrc.model.recurrent.bert_features.prepare import read_tuning
from cmrc.model.recurrent.bert_features.training.cache import add_encoder_arrays
from cmrc.model.recurrent.bert_features.training.stage import tune_encoder
from cmrc.model.recurrent.dataset import RecurrentDataset
from cmrc.model.recurrent.model import RecurrentModel, as_recurrent
from cmrc.model.recurrent.settings import (
    DEFAULT_ENCODER,
    ENCODER_SETTINGS,
    NETWORK_SETTINGS,
    PRESETS,
    TUNING_SHAPE_SETTINGS,
    RecurrentSettings,
)
from cmrc.model.runtime.cpu_process import export_on_cpu
from cmrc.model.runtime.devices import Device
from cmrc.model.training import Dataset, FileRecord, Learner, Training, TrainingOptions
from cmrc.model.transformer.checkpoints import TOKENS, BertConfig
from cmrc.model.transformer.source import EncoderSource, identify, locate
from cmrc.preprocess.example import Task
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.arrays import Arrays
from cmrc.support.errors import InputError
from cmrc.support.files import sha256
from cmrc.vocab.lexicon import Lexicon, shipped_lexicon
from cmrc.vocab.vocabulary import Vocabulary

# A trained model needs smaller steps than a new one.
_ADAPTING_RATE = 1 / 3


class RecurrentTraining(Training):
    MEMORY_ADVICE = "Raise --gpu-memory, or train afresh with a lower --set batch_words=N."

    settings: RecurrentSettings

    def __init__(self, options: TrainingOptions) -> None:
        self._options = options
        self._parent = parent = as_recurrent(options.parent) if options.parent else None
        self.settings = _choose_settings(options.preset, parent, options.changes)
        if not self.settings.uses_encoder and (options.encoder_name or options.finetune):
            flag = "--finetune" if options.finetune else "--encoder"
            raise InputError(f"{flag}: this model has no encoder. Add --preset full.")
        self._source: EncoderSource | None = None
        self._encoder_folder: Path | None = None
        self._encoder: Encoder | None = None

    def load(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[list[FileRecord], list[FileRecord]]:
        inputs = self._parent.inputs() if self._parent else _new_inputs(self.settings)
        files = load_labelled([*train, *valid], inputs)
        self._train, self._valid = files[: len(train)], files[len(train) :]
        if self._parent is None:
            counts = sum((file.word_counts() for file in self._train), Counter[str]())
            inputs = Inputs(Vocabulary.build(counts, self.settings.vocabulary_size), inputs.lexicon)
        for file in files:
            file.adopt(inputs.vocabulary)
        self._inputs = inputs
        return [file.record for file in self._train], [file.record for file in self._valid]

    def find_encoder(self) -> dict[str, str] | None:
        if not self.settings.uses_encoder:
            return None
        name = self._options.encoder_name
        if self._parent and self._parent.encoder_source:
            self._source = self._parent.encoder_source
            self._encoder_folder = Path(name) if name else None
        else:
            self._source, self._encoder_folder = identify(name or DEFAULT_ENCODER)
            if TOKENS not in self._source.sha256:
                raise InputError(f"--encoder {name}: is not a BERT. Use it with --preset large.")
        return self._source.sha256

    def prepare(self, device: Device) -> tuple[Dataset, Dataset]:
        if self._source:
            self._source, self._encoder = self._open_encoder(self._source, device)
            for file in self._train:
                add_encoder_arrays(file, self._encoder, self.settings.blanks_per_pass)
            for file in self._valid:  # one blank at a time, as in prediction
                add_encoder_arrays(file, self._encoder, 1)
        return (
            RecurrentDataset(self._train, self._inputs, self.settings),
            RecurrentDataset(self._valid, self._inputs, self.settings),
        )

    def _open_encoder(self, source: EncoderSource, device: Device) -> tuple[EncoderSource, Encoder]:
        """Fine-tune it first, if that is asked for."""
        options, folder = self._options, self._encoder_folder
        tuning = self._parent.tuning if self._parent else None
        if options.tuned:
            tuning = options.tuned.path
        if options.finetune:
            start, folder = read_tuning(tuning), locate(source, folder)
            tuned = tune_encoder(
                self._train, folder, self.settings, options.seed, start, options.out
            )
            tuning = tuned.path
        if tuning:
            source = dataclasses.replace(source, tuning_sha256=sha256(tuning))
        graph = functools.partial(export_on_cpu, _encoder_graph, tuning is not None)
        return source, open_encoder(source, folder, graph, tuning, device.card is not None)

    @property
    def _bert(self) -> BertConfig | None:
        return self._encoder.config if self._encoder else None

    def learner(self, steps: int) -> Learner:
        from cmrc.model.recurrent.learner import RecurrentLearner
        from cmrc.model.recurrent.network import build_network, set_weights

        network = build_network(self.settings, self._inputs, self._bert)
        if self._parent:
            set_weights(network, self._parent.weights())
        return RecurrentLearner(network, self.settings, steps)

    def finish(
        self,
        weights: Arrays,
        run: dict[str, Any],
        temperatures: Mapping[Task, float],
        samples: Sequence[Arrays],
    ) -> tuple[RecurrentModel, dict[str, bytes]]:
        settings, inputs, out = self.settings, self._inputs, self._options.out
        history = [*(self._parent.history if self._parent else []), run]
        model = RecurrentModel(
            out, self._options.preset, settings, history, temperatures[Task.WORDS], self._source
        )
        graph = export_on_cpu(_reader_graph, settings, inputs, self._bert, weights, samples)
        return model, model.contents(inputs, weights, graph, self._encoder)


def _choose_settings(
    preset: str, parent: RecurrentModel | None, changes: Mapping[str, object]
) -> RecurrentSettings:
    if parent is None:
        return PRESETS[preset].changed(changes, "--set")
    grows = (parent.preset, preset) == ("lite", "full") and parent.encoder_source is None
    if preset != parent.preset and not grows:
        raise InputError(
            f"--preset {preset}: {parent.path} is {parent.preset}. Leave --preset out."
        )
    free = ENCODER_SETTINGS if grows else ()
    shaping = NETWORK_SETTINGS + (TUNING_SHAPE_SETTINGS if parent.tuning else ())
    fixed = {name: getattr(parent.settings, name) for name in shaping if name not in free}
    rate = PRESETS[preset].learning_rate * (1 if grows else _ADAPTING_RATE)
    return dataclasses.replace(PRESETS[preset], learning_rate=rate).adapted(changes, fixed)


def _new_inputs(settings: RecurrentSettings) -> Inputs:
    return Inputs(Vocabulary(()), Lexicon(shipped_lexicon()) if settings.uses_lexicon else None)


def _reader_graph(
    settings: RecurrentSettings,
    inputs: Inputs,
    bert: BertConfig | None,
    weights: Arrays,
    batches: Sequence[Arrays],
) -> bytes:
    from cmrc.model.recurrent.export import export_network
    from cmrc.model.recurrent.in_keras import KerasNetwork

    return export_network(KerasNetwork(settings, inputs, bert, weights).network, batches)


def _encoder_graph(tuned: bool, config: BertConfig) -> bytes:
    from cmrc.model.recurrent.export import export_encoder

    return export_encoder(config, tuned)
