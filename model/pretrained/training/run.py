"""A training run of `large`, from its settings to its files.

On a GPU the whole network runs in Keras. On a CPU the stages that are not trained run as they do in
prediction, in int8, which is several times faster.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.model.pretrained.model import LaterTask, PretrainedModel, trained_files
from cmrc.model.pretrained.prepare import GRAPH_VERSION, STAGES, TokenTable, prepare
from cmrc.model.pretrained.reader import Encoder, adapter_inputs, has_lower_adapters
from cmrc.model.pretrained.settings import (
    DEFAULT_ENCODER,
    NETWORK_SETTINGS,
    PRESETS,
    PretrainedSettings,
)
from cmrc.model.pretrained.training.dataset import (
    FrozenStages,
    Passes,
    Validation,
    WordValidation,
    with_cache,
)
from cmrc.model.pretrained.training.later_tasks import ExampleFile, TaskPasses, TaskValidation
from cmrc.model.pretrained.training.questions import QuestionFile
from cmrc.model.runtime.backend import has_bfloat16
from cmrc.model.runtime.cpu_process import export_on_cpu
from cmrc.model.runtime.devices import Device
from cmrc.model.training import Dataset, FileRecord, Learner, Training, TrainingOptions
from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, weight_files
from cmrc.model.transformer.source import identify, locate
from cmrc.preprocess.example import Task
from cmrc.preprocess.formats.sources import Source, usual_task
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

    def task(self, sources: Sequence[Source]) -> Task:
        stated = self.settings.task
        self._task = task = usual_task(sources) if stated == "auto" else Task(stated)
        start = self._starting_task()
        weights = self._parent.weights(start) if self._parent and start else {}
        if has_lower_adapters(weights, self.settings.upper_layers):
            self.settings = self.settings.adapted(self._options.changes, {"lower_adapters": True})
        self.settings = dataclasses.replace(self.settings, task=str(task))
        is_trained = self._parent and task in self._parent.tasks
        if is_trained and "learning_rate" not in self._options.changes:
            rate = self.settings.learning_rate * _ADAPTING_RATE
            self.settings = dataclasses.replace(self.settings, learning_rate=rate)
        return task

    def load(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[list[FileRecord], list[FileRecord]]:
        read = QuestionFile if self._task is Task.WORDS else ExampleFile
        self._train: list[Any] = [read(source) for source in train]
        self._valid: list[Any] = [read(source) for source in valid]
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
        first_stage = "head"
        if settings.adapters:
            first_stage = "lower" if settings.lower_adapters else "upper"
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
        if self._parent and (start := self._starting_task()):
            weights = weights_of(network) | self._parent.weights(start)
            if settings.new_head:
                weights |= {n: x for n, x in weights_of(network).items() if n.startswith("head.")}
            set_weights(network, weights)
        if self._on_gpu:
            self._encoder = Encoder(table, on_arrays(network.lower), on_arrays(network.upper))
        adapters = adapter_inputs(weights_of(network))
        frozen = FrozenStages(self._encoder_with(adapters), first_stage, adapters)
        self._validation: Validation
        if self._task is Task.WORDS:
            self._validation = WordValidation(self._valid)
            return Passes(self._train, settings.blanks_per_pass, frozen), self._validation
        self._validation = TaskValidation(self._valid)
        return TaskPasses(self._train, self._task, settings.window, frozen), self._validation

    def _starting_task(self) -> Task | None:
        """The starting model's weights for this task. New choices can start from its claims."""
        wanted = [self._task, *([Task.CLAIMS] if self._task is Task.CHOICES else [])]
        return next((task for task in wanted if self._parent and task in self._parent.tasks), None)

    def _encoder_with(self, adapters: Arrays) -> Encoder:
        """The encoder, behind the cache if that is asked for."""
        if self._on_gpu or not self.settings.cache_states:
            return self._encoder
        return with_cache(self._encoder, self._prepared, adapters, self.settings.lower_adapters)

    def learner(self, steps: int) -> Learner:
        from cmrc.model.pretrained.training.learner import PretrainedLearner

        self._learner = PretrainedLearner(
            self._network, self.settings, steps, self._validation, self._encoder_with
        )
        return self._learner

    def finish(
        self,
        weights: Arrays,
        run: dict[str, Any],
        temperature: float,
        samples: Sequence[Arrays],
    ) -> tuple[PretrainedModel, dict[str, bytes]]:
        """The starting model's other tasks are kept as they are."""
        options, parent, task = self._options, self._parent, self._task
        encoder = self._source, self._size
        model = PretrainedModel(
            options.out, options.preset, self.settings, [], 1.0, *encoder, False, {}
        )
        if parent:
            model = dataclasses.replace(parent, path=options.out, graph_version=GRAPH_VERSION)
        start = self._starting_task()
        history = [*(model.history_of(start) if start else []), run]
        if task is Task.WORDS:
            trained = {"history": history, "temperature": temperature, "has_words": True}
            model = dataclasses.replace(model, settings=self.settings, **trained)  # type: ignore[arg-type]
        else:
            later = model.later_tasks | {task: LaterTask(history, temperature)}
            model = dataclasses.replace(model, later_tasks=later)
        parts = self._learner.parts()
        inputs = [self._validation.head_inputs(parts, batch["items"][0]) for batch in samples]
        head = export_on_cpu(_head_graph, self.settings, self._prepared, weights, inputs)
        kept = parent.contents() if parent else {}
        return model, kept | trained_files(task, weights, head, self._prepared)


def _choose_settings(
    preset: str, parent: PretrainedModel | None, changes: Mapping[str, object]
) -> PretrainedSettings:
    if parent is None:
        return PRESETS[preset].changed(changes, "--set")
    fixed = {name: getattr(parent.settings, name) for name in NETWORK_SETTINGS}
    return PRESETS[preset].adapted(changes, fixed)


def _stage_graph(config: BertConfig, settings: PretrainedSettings, stage: str) -> bytes:
    from cmrc.model.pretrained.export import export_stage

    return export_stage(config, settings, stage)


def _head_graph(
    settings: PretrainedSettings, prepared: Path, weights: Arrays, samples: Sequence[Arrays]
) -> bytes:
    from cmrc.model.pretrained.export import export_head

    return export_head(settings, prepared, weights, samples)
