"""Put one task of a trained model into the shipped `large`, which keeps its other tasks."""

from dataclasses import replace

from cmrc.model.folder import open_model, save_model, shipped_folder
from cmrc.model.pretrained.model import PretrainedModel, files_of
from cmrc.model.pretrained.prepare import STAGES
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Task


def ship_task(trained: TrainedModel, task: Task) -> None:
    shipped = open_model(str(shipped_folder("large")))
    assert isinstance(shipped, PretrainedModel) and isinstance(trained, PretrainedModel)
    if task is Task.WORDS:
        model = replace(trained, path=shipped.path, later_tasks=shipped.later_tasks)
    else:
        later = shipped.later_tasks | {task: trained.later_tasks[task]}
        model = replace(shipped, later_tasks=later, graph_version=trained.graph_version)
    names = [*files_of(task), *(f"{stage}.onnx" for stage in STAGES)]
    save_model(model, shipped.contents() | {n: (trained.path / n).read_bytes() for n in names})
