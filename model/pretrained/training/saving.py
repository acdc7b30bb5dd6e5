"""The files of a folder that has some tasks newly trained, and its starting model's others."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cmrc.model.pretrained.model import PretrainedModel, TrainedTask
from cmrc.model.pretrained.prepare import ENCODER, prepared_folder
from cmrc.model.pretrained.quantised import packed
from cmrc.model.pretrained.reader import adapters_of
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.runtime.cpu_process import export_on_cpu
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.source import EncoderSource
from cmrc.preprocess.example import Task
from cmrc.support.arrays import Arrays, archive


def encoder_graph(
    source: EncoderSource, config: BertConfig, feature_layers: int
) -> tuple[bytes, str]:
    from cmrc.model.pretrained.export import export_encoder

    return export_encoder(source, config, feature_layers)


def _head_graphs(
    settings: PretrainedSettings, prepared: Path, task: Task, weights: Arrays
) -> list[bytes]:
    from cmrc.model.pretrained.export import export_head

    return export_head(settings, prepared, task, weights)


def graph_names(name: str) -> list[str]:
    return [f"{name}.features.onnx", f"{name}.head.onnx"]


def unchanged_file(
    parent: PretrainedModel | None, tasks: Sequence[Task], weights: Arrays
) -> tuple[str | None, Arrays]:
    """The starting model's file, and its content, if these tasks have changed only their heads."""
    if not parent or not all(task in parent.tasks and parent.tasks[task].graphs for task in tasks):
        return None, {}
    names, before = {parent.tasks[task].weights for task in tasks}, parent.weights(tasks[0])
    adapters = adapters_of(weights).items()
    if len(names) == 1 and all(np.array_equal(x, before.get(name, ())) for name, x in adapters):
        return names.pop(), before
    return None, {}


def with_run(
    model: PretrainedModel,
    run: dict[str, Any],
    temperatures: Mapping[Task, float],
    earlier: list[int],
    file: str | None = None,  # of their weights, if not a new one
) -> PretrainedModel:
    """These tasks are now those of a run, whose weights went on from the `earlier` runs'."""
    name, runs = file or f"{'+'.join(sorted(temperatures))}.npz", [*earlier, len(model.history)]
    tasks = {t: TrainedTask(name, graph_names(t), runs, heat) for t, heat in temperatures.items()}
    temperature = temperatures.get(Task.WORDS, model.temperature)
    history, tasks = [*model.history, run], model.tasks | tasks
    return dataclasses.replace(model, history=history, temperature=temperature, tasks=tasks)


def for_track(after: PretrainedModel, before: PretrainedModel, track: str) -> PretrainedModel:
    """The words of `after` answer this track, and the other is answered as it was `before`."""
    if track == "cloze":
        cloze = after.tasks[Task.WORDS]._replace(weights="cloze.npz", graphs=graph_names("cloze"))
        return dataclasses.replace(
            after, temperature=before.temperature, tasks=before.tasks, cloze=cloze
        )
    return dataclasses.replace(after, cloze=before.cloze if track == "user" else None)


def contents(
    model: PretrainedModel, graph: bytes, weights: Arrays, parent: PretrainedModel | None
) -> dict[str, bytes]:
    """`graph` is the encoder's, and `weights` are those of the model's last run."""
    files, prepared = {ENCODER: graph}, prepared_folder(model.encoder_source, model.encoder_graph)
    starts = [parent, parent.for_cloze()] if parent else []
    for task, trained in model.trained():
        kept = next((start for start in starts if start.tasks.get(task) == trained), None)
        own = kept.weights(task) if kept else weights
        if not kept or trained.weights not in files:
            files[trained.weights] = archive(packed(own))
        if kept and set(trained.graphs) <= set(kept.files()):
            files |= {name: (kept.path / name).read_bytes() for name in trained.graphs}
        elif trained.graphs:
            graphs = export_on_cpu(_head_graphs, model.settings, prepared, task, own)
            files |= zip(trained.graphs, graphs, strict=True)
    return files
