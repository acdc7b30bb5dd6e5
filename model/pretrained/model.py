"""A trained `large`'s folder. docs/formats.md describes the files."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.prepare import GRAPH_VERSION, STAGES, prepare, prepared_folder
from cmrc.model.pretrained.reader import Encoder, Parts, PretrainedReader, adapter_inputs
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks.reader import SEQUENCERS, rank
from cmrc.model.reader import (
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
from cmrc.support.arrays import Arrays, archive, read_archive
from cmrc.support.cache import cache_folder, is_built

if TYPE_CHECKING:
    from cmrc.model.training import Training


class LaterTask(NamedTuple):
    """As a model's own `history` and `temperature` are for words."""

    history: list[dict[str, Any]]
    temperature: float


def files_of(task: Task) -> tuple[str, str]:
    """Its adapters and head as weights, and its head as a graph."""
    return ("weights.npz", "head.onnx") if task is Task.WORDS else (f"{task}.npz", f"{task}.onnx")


def _later_tasks(stated: Mapping[str, Any], place: str) -> dict[Task, LaterTask]:
    """A task that only a later release knows is passed over."""
    later = {t: LaterTask(**stated[t]) for t in SEQUENCERS if t in stated}
    for task, (history, temperature) in later.items():
        check_run(history, temperature, f"{place}: {task}")
    return later


@dataclass(frozen=True)
class PretrainedModel(TrainedModel):
    settings: PretrainedSettings
    encoder_source: EncoderSource
    encoder_bytes: int  # of its checkpoint, to know before a download whether there is room
    has_words: bool
    later_tasks: dict[Task, LaterTask]
    graph_version: int = GRAPH_VERSION  # of its encoder's two stages

    @classmethod
    def from_manifest(cls, path: Path, manifest: Mapping[str, Any], place: str) -> Self:
        settings = PretrainedSettings().changed(manifest["settings"], place)
        history, temperature = list(manifest["history"]), float(manifest["temperature"])
        encoder = EncoderSource(**manifest["encoder"]), int(manifest["encoder_bytes"])
        tasks = bool(manifest["has_words"]), _later_tasks(manifest["later_tasks"], place)
        run = manifest["preset"], settings, history, temperature
        return cls(path, *run, *encoder, *tasks, int(manifest.get("graph_version", 1)))

    def manifest_entries(self) -> dict[str, Any]:
        return {
            "encoder": dataclasses.asdict(self.encoder_source),
            "encoder_bytes": self.encoder_bytes,
            "graph_version": self.graph_version,
            "has_words": self.has_words,
            "later_tasks": {task: one._asdict() for task, one in self.later_tasks.items()},
        }

    @property
    def tasks(self) -> list[Task]:
        return [*([Task.WORDS] if self.has_words else []), *self.later_tasks]

    def history_of(self, task: Task) -> list[dict[str, Any]]:
        if task is Task.WORDS:
            return self.history
        return self.later_tasks[task].history if task in self.later_tasks else []

    def files(self) -> list[str]:
        own = [name for task in self.tasks for name in files_of(task)]
        return [*own, *(f"{stage}.onnx" for stage in STAGES)]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(slow=True, batches=False, gpu=True, tasks=frozenset(self.tasks))

    def load(self, options: LoadOptions) -> PretrainedReader:
        prepared = self.prepared(options.encoder_folder)
        if options.in_keras:
            from cmrc.model.pretrained.in_keras import loader

            checkpoint = locate(self.encoder_source, options.encoder_folder)
            load = loader(self.settings, prepared, checkpoint)
        else:
            if prepared.name not in options.shared:
                options.shared[prepared.name] = Encoder.exported(prepared)
            load = functools.partial(self._exported, options.shared[prepared.name])

        @functools.cache  # a later task is loaded when it is first asked
        def parts(task: Task) -> Parts:
            return load(task, self.weights(task))

        def later(example: Example) -> list[Candidate]:
            return rank(parts(example.task), self.later_tasks[example.task].temperature, example)

        return PretrainedReader(parts(Task.WORDS) if self.has_words else None, later)

    def _exported(self, encoder: Encoder, task: Task, weights: Arrays) -> Parts:
        return Parts(encoder, adapter_inputs(weights), Exported(self.path / files_of(task)[1]))

    def resources(self, encoder_folder: Path | None) -> Resources:
        prepared = self.prepared(encoder_folder)
        return Resources(PreparedEncoder(prepared, prepared.name, self.encoder_source.origin))

    def check_gpu_files(self, encoder_folder: Path | None) -> None:
        locate(self.encoder_source, encoder_folder)

    def is_ready(self) -> bool:
        layers = self.settings.upper_layers
        return is_built(prepared_folder(self.encoder_source, layers, self.graph_version))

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
        sizes = self.settings.upper_layers, self.encoder_bytes
        return prepare(self.encoder_source, encoder_folder, *sizes, self.graph, self.graph_version)

    def weights(self, task: Task = Task.WORDS) -> Arrays:
        return read_archive(self.path / files_of(task)[0])

    def contents(self) -> dict[str, bytes]:
        return {name: (self.path / name).read_bytes() for name in self.files()}


def trained_files(task: Task, weights: Arrays, head: bytes, prepared: Path) -> dict[str, bytes]:
    """What a run on one task saves, by name."""
    graphs = {f"{stage}.onnx": (prepared / f"{stage}.graph").read_bytes() for stage in STAGES}
    return dict(zip(files_of(task), (archive(weights), head), strict=True)) | graphs
