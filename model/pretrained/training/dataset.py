"""What the network is given in a step of training, and the optional cache of frozen stages."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.model.pretrained.reader import Encoder, head_inputs
from cmrc.model.pretrained.sequence import with_all_blanks
from cmrc.model.pretrained.training.passes import Labelled, group, teachable
from cmrc.model.pretrained.training.questions import QuestionFile
from cmrc.model.runtime.session import Network
from cmrc.model.training import Dataset
from cmrc.support.arrays import Arrays, archive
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
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(path) as stored:
            return dict(stored)
        outputs = stage(inputs)
        with write_atomically(path) as stream:
            stream.write(archive(outputs))
        return outputs

    return run


def with_cache(encoder: Encoder, prepared: Path, adapters: Arrays) -> Encoder:
    """The same encoder, for these adapters alone, with both its stages behind the cache."""
    folder = cache_folder() / "states" / prepared.name
    tuning = hashlib.sha256(b"".join(x.tobytes() for x in adapters.values())).hexdigest()[:16]
    upper = _cached(encoder.upper, folder.with_name(f"{folder.name}-{tuning}"))
    return Encoder(encoder.table, _cached(encoder.lower, folder), upper)


class Passes(Dataset):
    """One pass a batch. The stages that are not trained may run here, in the loader's threads."""

    def __init__(
        self,
        files: Sequence[QuestionFile],
        most_blanks: int,
        encoder: Encoder,
        first_stage: str,  # that the network itself runs
        adapters: Arrays,  # for the upper stage, if that runs here
    ) -> None:
        self._encoder, self._first_stage, self._adapters = encoder, first_stage, adapters
        self._passes = [(file, p) for file in files for p in group(file.stories, most_blanks)]
        self.questions = np.array([len(members) for _, members in self._passes])
        self.lengths = np.ones(len(self._passes), int)
        self.batch_size = self.batch_length = 1

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        """Nothing, if no question of the pass has its answer in the window."""
        file, indices = self._passes[items[0]]
        members, window = teachable(self._encoder.sequencer, [file[index] for index in indices])
        if not members:
            return {}
        questions = [member.question for member in members]
        arrays = self._encoder.inputs(questions, window)
        if self._first_stage == "upper":
            arrays |= self._encoder.lower(arrays)
        elif self._first_stage == "head":
            arrays = self._encoder.read_window(arrays, self._adapters)
        arrays |= head_inputs(questions, window)
        keys = with_all_blanks(questions)[0][window.start : window.end]
        answers = arrays["candidates"][[keys.index(member.answer) for member in members]] - 1
        return arrays | {"answers": answers}


class Validation(Dataset):
    """Its batches hold only the questions' numbers. Each is read whole, as in prediction."""

    def __init__(self, files: Sequence[QuestionFile]) -> None:
        self._places = [(file, index) for file in files for index in range(len(file.stories))]
        self.questions = self.lengths = np.ones(len(self._places), int)
        self.batch_size = self.batch_length = _VALIDATED_AT_ONCE

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        return {"items": items}

    def members(self, batch: Arrays) -> list[Labelled]:
        return [file[index] for file, index in map(self._places.__getitem__, batch["items"])]
