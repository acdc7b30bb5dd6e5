"""Put one task of a trained model into the shipped `large`, which keeps its other tasks."""

from dataclasses import replace

from cmrc.model.folder import open_model, save_model, shipped_folder
from cmrc.model.pretrained.model import PretrainedModel, files_of
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Task


def ship_task(trained: TrainedModel, task: Task) -> None:
    shipped = open_model(str(shipped_folder("large")))
    assert isinstance(shipped, PretrainedModel) and isinstance(trained, PretrainedModel)
    contents = shipped.contents()
    if task is Task.WORDS:
        model = replace(trained, path=shipped.path, later_tasks=shipped.later_tasks)
        contents |= trained.contents()  # with the encoder's graphs
    else:
        model = replace(
            shipped, later_tasks=shipped.later_tasks | {task: trained.later_tasks[task]}
        )
        contents |= {name: (trained.path / name).read_bytes() for name in files_of(task)}
    save_model(model, contents)
