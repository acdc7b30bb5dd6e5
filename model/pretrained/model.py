"""A trained `large`'s folder. docs/formats.md describes the files."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cmrc.model.pretrained.prepare import ENCODER, TokenTable, prepare, prepared_folder
from cmrc.model.pretrained.quantised import unpacked
from cmrc.model.pretrained.reader import TASKS, Encoder, PretrainedReader
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.reader import (
    BaseReader,
    Capabilities,
    LoadOptions,
    PreparedEncoder,
    Resources,
    TrainedModel,
    check_run,
)
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.source import EncoderSource, could_be_in, locate
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays, read_archive
from cmrc.support.cache import cache_folder, is_built

if TYPE_CHECKING:
    from cmrc.model.training import Training


class TrainedTask(NamedTuple):
    weights: str  # the file of its adapters and head, which tasks of one run share
    graphs: list[str]  # the files of its head's features, and of its head
    runs: list[int]  # the places in the model's history of those behind its weights
    temperature: float


@dataclass(frozen=True)
class PretrainedModel(TrainedModel):
    settings: PretrainedSettings
    encoder_source: EncoderSource
    encoder_bytes: int  # of its checkpoint, to know before a download whether there is room
    encoder_graph: str  # a digest of what its graph computes
    tasks: dict[Task, TrainedTask]
    cloze: TrainedTask | None = None  # the cloze track's own weights, if not those of words

    @classmethod
    def from_manifest(cls, path: Path, manifest: Mapping[str, Any], place: str) -> Self:
        settings = PretrainedSettings().changed(manifest["settings"], place)
        run = manifest["preset"], settings, manifest["history"], manifest["temperature"]
        source = EncoderSource(**manifest["encoder"])
        # A task that only a later release knows is passed over.
        tasks = {t: TrainedTask(**manifest["tasks"][t]) for t in TASKS if t in manifest["tasks"]}
        cloze = TrainedTask(**manifest["cloze"]) if manifest.get("cloze") else None
        encoder = source, int(manifest["encoder_bytes"]), manifest["encoder_graph"]
        model = cls(path, *run, *encoder, tasks, cloze)
        for task, trained in model.trained():
            check_run(model.history_of(task), trained.temperature, f"{place}: {task}")
        return model

    def manifest_entries(self) -> dict[str, Any]:
        return {
            "encoder": dataclasses.asdict(self.encoder_source),
            "encoder_bytes": self.encoder_bytes,
            "encoder_graph": self.encoder_graph,
            "tasks": {task: trained._asdict() for task, trained in self.tasks.items()},
            "cloze": self.cloze and self.cloze._asdict(),
        }

    def trained(self) -> list[tuple[Task, TrainedTask]]:
        return [*self.tasks.items(), *([(Task.WORDS, self.cloze)] if self.cloze else [])]

    def for_cloze(self) -> Self:
        """The model as a cloze question meets it."""
        tasks = self.tasks | ({Task.WORDS: self.cloze} if self.cloze else {})
        return dataclasses.replace(self, tasks=tasks, cloze=None)

    def files(self) -> list[str]:
        names = (name for _, one in self.trained() for name in (one.weights, *one.graphs))
        return [*self.encoder_files(), *dict.fromkeys(names)]

    def encoder_files(self) -> list[str]:
        return [ENCODER]

    def weights(self, task: Task) -> Arrays:
        return unpacked(read_archive(self.path / self.tasks[task].weights))

    def history_of(self, task: Task) -> list[dict[str, Any]]:
        runs = {run for its, trained in self.trained() if its is task for run in trained.runs}
        return [self.history[run] for run in sorted(runs)]

    def temperature_of(self, example: Example) -> float:
        return (self.for_cloze() if example.is_cloze else self).tasks[example.task].temperature

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(slow=True, batches=False, gpu=True, tasks=frozenset(self.tasks))

    def load(self, options: LoadOptions) -> BaseReader:
        prepared = self.prepared(options.encoder_folder)
        if prepared.name not in options.shared:
            options.shared[prepared.name] = self.load_encoder(prepared, options)
        encoder = options.shared[prepared.name]

        @functools.cache  # weights are loaded when they are first asked
        def load(task: Task, cloze: bool) -> tuple[TaskReader, Runtime]:
            return (self.for_cloze() if cloze else self).load_task(encoder, options, task)

        apart = {Task.WORDS} if self.cloze else set()
        return PretrainedReader(lambda one: load(one.task, one.is_cloze and one.task in apart))

    def load_encoder(self, prepared: Path, options: LoadOptions) -> Encoder:
        if not options.in_keras:
            return Encoder.exported(prepared)
        from cmrc.model.pretrained.network import encoder_in_keras, load_encoder

        table, checkpoint = (
            TokenTable(prepared),
            locate(self.encoder_source, options.encoder_folder),
        )
        settings = dataclasses.replace(self.settings, precision="float32")
        return encoder_in_keras(table, load_encoder(settings, table, checkpoint))

    def load_task(
        self, encoder: Encoder, options: LoadOptions, task: Task
    ) -> tuple[TaskReader, Runtime]:
        """A head costs little, so it runs as its export even beside a GPU."""
        features, head = (Exported(self.path / name) for name in self.tasks[task].graphs)
        reader = TASKS[task](encoder.featuriser(self.settings))
        return reader, encoder.runtime(self.weights(task), features, head)

    def prepared(self, encoder_folder: Path | None) -> Path:
        graphs = {name: (self.path / name).read_bytes() for name in self.encoder_files()}
        source, size = self.encoder_source, self.encoder_bytes
        return prepare(source, encoder_folder, size, graphs, self.encoder_graph)

    def resources(self, encoder_folder: Path | None) -> Resources:
        prepared = self.prepared(encoder_folder)
        return Resources(PreparedEncoder(prepared, prepared.name, self.encoder_source.origin))

    def check_gpu_files(self, encoder_folder: Path | None) -> None:
        locate(self.encoder_source, encoder_folder)

    def is_ready(self) -> bool:
        return is_built(prepared_folder(self.encoder_source, self.encoder_graph))

    def suits_encoder(self, folder: Path) -> bool:
        return could_be_in(self.encoder_source, folder)

    @property
    def repair_advice(self) -> str:
        return f"Delete {cache_folder() / 'encoders'}, which is made again when needed."

    @classmethod
    def training(cls) -> type["Training"]:
        from cmrc.model.pretrained.training.run import PretrainedTraining

        return PretrainedTraining
