"""The score of the model that a run starts from, and what to say if it ends below that."""

from collections.abc import Sequence
from pathlib import Path

from cmrc.inference.system import System
from cmrc.model.checkpoint import Checkpoint
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.formats.sources import Source, usable_examples
from cmrc.support.errors import Faults, warn
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say
from cmrc.vocab.fold import fold

_KEY = "init_accuracy"  # in a run's record


def lacks_baseline(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.run["init_sha256"]) and _KEY not in checkpoint.run


def skip_baseline(checkpoint: Checkpoint) -> None:
    """For a task that the starting model cannot do."""
    checkpoint.run[_KEY] = 0.0


def record_baseline(checkpoint: Checkpoint, accuracy: float) -> None:
    checkpoint.run[_KEY] = accuracy
    say(f"before training: accuracy {accuracy:.1%}")


def accuracy_as_saved(
    model: TrainedModel, valid: Sequence[Source], encoder_folder: Path | None, in_keras: bool
) -> float:
    """Answer the questions that training validates on, as `cmrc predict` would."""
    system = System([model], encoder_folder, in_keras)
    examples = (
        example
        for source in valid
        for example in usable_examples(source, Faults(silent=True), [], [])
        if source.only is None or example.qid in source.only
    )
    marks = []
    with progress("scoring the starting model", None) as bar:
        for found in map_in_order(system.answer, examples):
            marks.append(fold(found.answer) == fold(found.example.answer or ""))
            bar.update()
    return sum(marks) / len(marks)


def warn_if_worse(checkpoint: Checkpoint, accuracy: float, init: str | None) -> None:
    if accuracy < (start := checkpoint.run.get(_KEY, 0)):
        warn(
            f"the saved model is worse than its start on the validation questions: {accuracy:.1%} "
            f"against {start:.1%}. Keep --system {init}, or train on more questions or with a "
            "lower --set learning_rate=N."
        )
