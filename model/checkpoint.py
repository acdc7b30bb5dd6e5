"""All that an unfinished training run needs in order to go on, in one file."""

import dataclasses
import json
import math
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.model.folder import FORMAT, check_format
from cmrc.model.stored.migrations import migrate_checkpoint
from cmrc.support.arrays import Arrays, archive, read_archive
from cmrc.support.errors import InputError
from cmrc.support.files import write_atomically

_SECONDS_BETWEEN = 120


@dataclass
class Position:
    step: int = 0  # batches trained on, over all epochs
    loss_sum: float = 0.0  # over this epoch's batches so far
    epochs: list[dict[str, float]] = field(default_factory=list)  # the figures of those finished
    log: list[dict[str, float]] = field(default_factory=list)  # the rows of metrics.csv
    # The most accurate validation so far: its epoch, step, valid_accuracy and valid_loss.
    best: dict[str, float] = field(default_factory=dict)


@dataclass
class Checkpoint:
    run: dict[str, Any]  # the settings, seed and data, which a resumed run must repeat
    position: Position = field(default_factory=Position)
    # A learner's variables, which are restored by position.
    variables: list[NDArray[Any]] = field(default_factory=list)
    best_weights: Arrays = field(default_factory=dict)

    def save(self, path: Path) -> None:
        state = {"format": FORMAT, "run": self.run, "position": dataclasses.asdict(self.position)}
        arrays = {
            "state": np.array(json.dumps(state)),
            **{f"variable/{index}": value for index, value in enumerate(self.variables)},
            **{f"best/{name}": value for name, value in self.best_weights.items()},
        }
        with write_atomically(path) as stream:
            stream.write(archive(arrays))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            arrays = read_archive(path)
            state = json.loads(str(arrays["state"]))
        except (
            OSError,
            EOFError,
            ValueError,
            KeyError,
            RecursionError,
            zipfile.BadZipFile,
        ) as error:
            raise InputError(
                f"{path}: is damaged ({error}). Restore it, or train afresh with another --out."
            ) from None
        check_format(state["format"], path)
        state = migrate_checkpoint(state)

        def part(prefix: str) -> Arrays:
            return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

        position = Position(**state["position"])
        return cls(state["run"], position, list(part("variable/").values()), part("best/"))


class Checkpointer:
    """Restores Keras variables from a checkpoint, and then keeps it current on disk."""

    def __init__(self, variables: Sequence[Any], checkpoint: Checkpoint, path: Path) -> None:
        self._variables, self._checkpoint, self._path = variables, checkpoint, path
        if checkpoint.variables:
            for variable, value in zip(variables, checkpoint.variables, strict=True):
                variable.assign(value)
        self.save()

    def check(self, value: float, rate: str = "the rate") -> None:
        if not math.isfinite(value):
            raise InputError(
                f"{self._path}: training diverged at step {self._checkpoint.position.step + 1}, "
                f"and this is the last good checkpoint. Train again, and lower {rate} with --set."
            )

    def save(self) -> None:
        self._checkpoint.variables = [variable.numpy() for variable in self._variables]
        # The loss is measured before a step, so the step itself may have spoilt the weights.
        self.check(sum(float(values.sum()) for values in self._checkpoint.variables))
        self._checkpoint.save(self._path)
        self._saved = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved > _SECONDS_BETWEEN
