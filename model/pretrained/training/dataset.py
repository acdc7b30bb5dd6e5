"""What the network is given in a step of training, and the optional cache of frozen stages."""

import hashlib
import zipfile
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.model.pretrained.reader import Encoder, Parts, head_inputs
from cmrc.model.pretrained.sequence import with_all_blanks
from cmrc.model.pretrained.training.passes import group, teachable
from cmrc.model.pretrained.training.questions import QuestionFile
from cmrc.model.runtime.session import Network
from cmrc.model.training import Dataset, Scored
from cmrc.preprocess.candidates import candidate_keys
from cmrc.support.arrays import Arrays, archive, read_archive
from cmrc.support.cache import cache_folder
from cmrc.support.files import write_atomically

# These decide all that the encoder gives.
_SEQUENCE = ("tokens", "positions", "visible", "owners", "masks")
_VALIDATED_AT_ONCE = 32


def _cached(stage: Network, folder: Path) -> Network:
    """Keep a stage's results in this folder, whose name must stand for the stage's weights."""
    folder.mkdir(parents=True, exist_ok=True)

    def run(inputs: Arrays) -> Arrays:
        key = hashlib.sha256(b"".join(inputs[name].tobytes() for name in _SEQUENCE)).hexdigest()
        path = folder / f"{key[:32]}.npz"
        # An archive checks its own content, so a damaged one is made again.
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile):
            return read_archive(path)
        outputs = stage(inputs)
        with write_atomically(path) as stream:
            stream.write(archive(outputs))
        return outputs

    return run


def with_cache(encoder: Encoder, prepared: Path, adapters: Arrays, lower_adapters: bool) -> Encoder:
    """The same encoder, for these adapters alone, with both its stages behind the cache."""
    folder = cache_folder() / "states" / prepared.name
    tuning = hashlib.sha256(b"".join(x.tobytes() for x in adapters.values())).hexdigest()[:16]
    upper = _cached(encoder.upper, folder.with_name(f"{folder.name}-{tuning}"))
    if lower_adapters:
        folder = folder.with_name(f"{folder.name}-{tuning}-lower")
    return Encoder(encoder.table, _cached(encoder.lower, folder), upper)


class FrozenStages(NamedTuple):
    """The stages that are not trained. They run in the loader's threads."""

    encoder: Encoder
    first_trained: str  # the stage from which the network itself runs
    adapters: Arrays  # if both stages run here

    def run(self, sequence: Arrays) -> Arrays:
        if self.first_trained == "head":
            return sequence | self.encoder.run(sequence, self.adapters)
        arrays = sequence | self.encoder.table.look_up(sequence["tokens"])
        return arrays | self.encoder.lower(arrays) if self.first_trained == "upper" else arrays


class Passes(Dataset):
    """One pass a batch."""

    def __init__(
        self, files: Sequence[QuestionFile], most_blanks: int, frozen: FrozenStages
    ) -> None:
        self._frozen = frozen
        self._passes = [(file, p) for file in files for p in group(file.stories, most_blanks)]
        self.questions = np.array([len(members) for _, members in self._passes])
        self.lengths = np.ones(len(self._passes), int)
        self.batch_size = self.batch_length = 1

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        """Nothing, if no question of the pass has its answer in the window."""
        file, indices = self._passes[items[0]]
        members, window = teachable(self._frozen.encoder.sequencer, [file[i] for i in indices])
        if not members:
            return {}
        questions = [member.question for member in members]
        arrays = self._frozen.run(self._frozen.encoder.sequencer.lay_out(questions, window))
        arrays |= head_inputs(questions, window)
        keys = with_all_blanks(questions)[0][window.start : window.end]
        answers = arrays["candidates"][[keys.index(member.answer) for member in members]] - 1
        return arrays | {"answers": answers}


class Validation(Dataset):
    """Its batches hold only the questions' numbers. Each is read whole, as in prediction."""

    def __init__(self, count: int) -> None:
        self.questions = self.lengths = np.ones(count, int)
        self.batch_size = self.batch_length = _VALIDATED_AT_ONCE

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        return {"items": items}

    @abstractmethod
    def head_inputs(self, parts: Parts, item: int) -> Arrays: ...

    @abstractmethod
    def score(self, parts: Parts, item: int) -> Scored: ...


class WordValidation(Validation):
    def __init__(self, files: Sequence[QuestionFile]) -> None:
        self._places = [(file, index) for file in files for index in range(len(file.stories))]
        super().__init__(len(self._places))

    def head_inputs(self, parts: Parts, item: int) -> Arrays:
        file, index = self._places[item]
        return parts.encoder.read(file[index].question, parts.adapters)

    def score(self, parts: Parts, item: int) -> Scored:
        file, index = self._places[item]
        question, answer = file[index]
        probabilities = parts.head(self.head_inputs(parts, item))["probabilities"][0]
        return Scored(probabilities, candidate_keys(question.keys).index(answer))
