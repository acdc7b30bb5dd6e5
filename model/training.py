"""The training interface: what each reader gives to the one loop in cmrc/training/.

The loop calls the methods of `Training` in the order in which they stand here.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Prediction
from cmrc.model.reader import TrainedModel
from cmrc.model.runtime.devices import Device
from cmrc.model.settings import Settings
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.sources import Source, usable_examples
from cmrc.support.arrays import Arrays
from cmrc.support.errors import Faults
from cmrc.vocab.fold import fold

# Of one file, for a model's history: file, sha256, answers_sha256, questions, left_out, faults.
FileRecord = dict[str, Any]


class Tuning(NamedTuple):
    """The weights that fine-tuning added to an encoder."""

    path: Path
    records: list[FileRecord]  # of the files that it was trained on


@dataclass(frozen=True)
class TrainingOptions:
    out: Path
    seed: int
    preset: str
    parent: TrainedModel | None  # of the same reader
    changes: Mapping[str, object]  # from --set
    encoder_name: str | None
    finetune: bool
    tuned: Tuning | None  # a fine-tuning that has been run already, on other questions


class Dataset(ABC):
    """Numbered items, each one question or a group of several. The loop puts them in batches."""

    lengths: NDArray[np.integer]  # of each item, in words or tokens
    questions: NDArray[np.integer]  # in each item
    batch_size: int  # the most items in a batch
    batch_length: int  # and the most that their lengths may sum to, padding included
    kinds: NDArray[np.integer] | None = None  # only items of one kind share a batch
    weights: NDArray[np.floating] | None = None  # how often an epoch has each; by default once

    @abstractmethod
    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        """One batch. Threads call this at once. Only in training is there a generator for noise."""


class Scored(NamedTuple):
    """A validation question."""

    probabilities: NDArray[np.floating]  # of its candidates; zeros may pad them
    answer: int  # the index of the right one
    task: Task = Task.WORDS


class Learner(ABC):
    """A network with its loss and its optimiser."""

    # What a checkpoint holds. It restores them by position, so a released order never changes.
    variables: Sequence[Any]

    @abstractmethod
    def step(self, batch: Arrays) -> float:
        """Train on a batch, and return its mean loss."""

    @abstractmethod
    def score(self, batch: Arrays) -> list[Scored]: ...

    @abstractmethod
    def weights(self) -> Arrays:
        """What is kept at the best score, by name."""

    @abstractmethod
    def set_weights(self, weights: Arrays) -> None: ...


class Training(ABC):
    """One run. Nothing before `prepare` may import Keras, so that bad input is refused at once."""

    MEMORY_ADVICE: ClassVar[str]  # for when the device runs out

    # On resuming, the loop replaces these with the checkpoint's, before `prepare`.
    settings: Settings

    @abstractmethod
    def __init__(self, options: TrainingOptions) -> None:
        """Choose the settings, and refuse options that do not suit them."""

    def assign(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[Sequence[Source], Sequence[Source]]:
        """Say which task each file is read for. One that teaches several stands once for each."""
        return train, valid

    @abstractmethod
    def load(
        self, train: Sequence[Source], valid: Sequence[Source]
    ) -> tuple[list[FileRecord], list[FileRecord]]:
        """Read and check the files. Of a source with `only`, keep and count just those ids."""

    @abstractmethod
    def find_encoder(self) -> dict[str, str] | None:
        """The checksums of the pretrained files, if any, which a resumed run must repeat."""

    @abstractmethod
    def prepare(self, device: Device) -> tuple[Dataset, Dataset]:
        """Do the slow work that comes before the loop, and give what to train and validate on."""

    @abstractmethod
    def learner(self, steps: int) -> Learner:
        """Build the network for a run of this many batches. The loop has set the seed."""

    @abstractmethod
    def finish(
        self,
        weights: Arrays,
        run: dict[str, Any],  # for the end of its history
        temperatures: Mapping[Task, float],
        samples: Sequence[Arrays],
    ) -> tuple[TrainedModel, dict[str, bytes]]:
        """The model and its files, by name. `samples` are batches to check an export on."""

    def usable(self, source: Source) -> Iterable[Example]:
        """The questions of a file that `load` keeps."""
        return usable_examples(source, Faults(silent=True), [], [])

    def marks(self, found: Prediction) -> list[bool]:
        """What it has right and wrong, by which a starting model is compared with the run's own."""
        return [fold(found.answer) == fold(found.example.answer or "")]
