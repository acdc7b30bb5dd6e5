"""The model that a run starts from, which is a candidate for the best."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from cmrc.inference.system import System
from cmrc.model.reader import TrainedModel
from cmrc.model.training import Training
from cmrc.preprocess.example import Task
from cmrc.preprocess.formats.sources import Source
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say, tracked


def starting_accuracy(
    model: TrainedModel,
    training: Training,
    valid: Sequence[Source],
    encoder_folder: Path | None,
    in_keras: bool,
) -> float:
    """Its score on the questions that the run validates on, or 0 if it lacks one of the tasks."""
    if any(source.task not in model.capabilities.tasks for source in valid):
        return 0.0
    system = System([model], encoder_folder, in_keras)
    examples = (
        example
        for source in valid
        for example in training.usable(source)
        if source.only is None or example.qid in source.only
    )
    marks: dict[Task, list[bool]] = defaultdict(list)
    for found in tracked(map_in_order(system.answer, examples), "scoring the starting model"):
        marks[found.example.task] += training.marks(found)
    accuracy = fmean(map(fmean, marks.values()))
    say(f"before training: accuracy {accuracy:.1%}")
    return accuracy
