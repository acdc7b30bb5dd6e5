"""A mixture of tasks in batches, and the cache of a frozen encoder's features."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.model.pretrained.featuriser import collate
from cmrc.model.pretrained.reader import TASKS, Encoder
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.training.questions import QuestionFile
from cmrc.model.runtime.session import Network
from cmrc.model.training import Dataset
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays, archive, read_archive
from cmrc.support.files import write_atomically

_TWINS_TOKENS = 1024  # the most of one group in a batch: three of 512 would not fit 10.5 GiB
_SHORTEST = 16  # tokens of a sequence, about
_VALIDATED_AT_ONCE = 32


def groups(keys: Sequence[str | None], most: Callable[[list[int]], int]) -> Iterator[list[int]]:
    """The indices that share a key, dealt into even parts where they are too many."""
    sharing: dict[str | int, list[int]] = {}
    for index, key in enumerate(keys):
        sharing.setdefault(key or index, []).append(index)
    for indices in sharing.values():
        count = -(-len(indices) // most(indices))
        yield from (indices[first::count] for first in range(count))


class Mixture(Dataset):
    """An item is a group of twins, or of blanks in one passage. A batch is of one task."""

    def __init__(
        self,
        files: Sequence[QuestionFile],
        settings: PretrainedSettings,
        encoder: Encoder,
        frozen: Mapping[Task, Network],  # each task's features, if the heads alone are trained
    ) -> None:
        self._settings, self._frozen = settings, frozen
        self._featuriser, self._table = encoder.featuriser(settings), encoder.table
        self._items = [(file, members) for file in files for members in self._groups(file)]
        self.questions = np.array([len(members) for _, members in self._items])
        tasks = [file.task for file, _ in self._items]
        rows = np.where(np.array(tasks) == Task.WORDS, 1, self.questions)
        lengths = rows * [self._length(*item) for item in self._items]
        self.lengths = lengths.clip(1, settings.batch_tokens)
        # Groups of one size and of like length need the least padding.
        self.kinds = rows * len(Task) + [list(Task).index(task) for task in tasks]
        self.batch_length = settings.batch_tokens
        self.batch_size = -(-settings.batch_tokens // _SHORTEST)
        if weights := settings.task_weights:
            self.weights = np.array([weights.get(task, 1.0) for task in tasks])

    def _length(self, file: QuestionFile, members: list[int]) -> int:
        return int(min(max(file.lengths[i] for i in members), self._featuriser.positions))

    def _groups(self, file: QuestionFile) -> Iterator[list[int]]:
        if file.task is Task.WORDS:
            return groups(file.groups, lambda _: self._settings.blanks_per_pass)
        if file.task is Task.EXTRACTION:  # a long text stands about once for each of its windows
            times = (max(round(n / self._featuriser.positions), 1) for n in file.lengths)
            return ([index] for index, count in enumerate(times) for _ in range(count))
        return groups(file.groups, lambda own: _TWINS_TOKENS // max(self._length(file, own), 1))

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        """With its `task`. Nothing, if none of its questions can be taught."""
        sequences, generator = [], generator or np.random.default_rng(0)
        for file, members in (self._items[item] for item in items):
            task, examples = TASKS[file.task](self._featuriser), [file[i] for i in members]
            for sequence in task.for_training(examples, self._settings.window, generator):
                sequences.append(sequence | self._network_inputs(file.task, sequence))
        return collate(sequences) | {"task": np.array(file.task.value)} if sequences else {}

    def _network_inputs(self, task: Task, sequence: Arrays) -> Arrays:
        if not self._frozen:
            return self._table.look_up(sequence["tokens"])
        return {name: rows[0] for name, rows in self._frozen[task](collate([sequence])).items()}


class Validation(Dataset):
    """Its batches hold only the questions' numbers. Each is read whole, as in prediction."""

    def __init__(self, files: Sequence[QuestionFile]) -> None:
        self._places = [(file, index) for file in files for index in range(len(file))]
        self.questions = self.lengths = np.ones(len(self._places), int)
        self.batch_size = self.batch_length = _VALIDATED_AT_ONCE

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        return {"items": items}

    def __getitem__(self, item: int) -> Example:
        file, index = self._places[item]
        return file[index]


def cached(features: Network, folder: Path) -> Network:
    """Keep the features in this folder, whose name must stand for all that computes them."""
    folder.mkdir(0o700, parents=True, exist_ok=True)

    def run(batch: Arrays) -> Arrays:
        names = "tokens", "positions", "word_ids", "sentence_ids", "masks"
        deciding = (batch[name] for name in names if name in batch)
        path = folder / f"{hashlib.sha256(b''.join(map(bytes, deciding))).hexdigest()[:32]}.npz"
        # An archive checks its own content, so a damaged one is made again.
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile):
            return read_archive(path)
        outputs = features(batch)
        with write_atomically(path) as stream:
            stream.write(archive(outputs))
        return outputs

    return run
