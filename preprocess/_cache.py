"""Encoded questions on disk, written once and memory-mapped, so that size costs no memory."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess._errors import InputError
from cmrc.preprocess._inputs import Arrays

_LISTING = "files.txt"


def cache_folder() -> Path:
    """Where everything that can be made again is kept."""
    if named := os.environ.get("CMRC_CACHE"):
        return Path(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cmrc"


class EncodedFile:
    """A sequence of encoded questions: for each array, the rows of all questions end to end."""

    def __init__(self, folder: Path) -> None:
        layout = json.loads((folder / "layout.json").read_text(encoding="utf-8"))
        self._ends = np.load(folder / "ends.npy", allow_pickle=False)  # (questions + 1, arrays)
        self._rows = {
            name: np.memmap(folder / name, dtype, "r").reshape(-1, *shape).view(np.ndarray)
            for name, (dtype, shape) in layout.items()
        }

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Arrays:
        spans = zip(self._rows.items(), self._ends[index], self._ends[index + 1], strict=True)
        return {name: rows[start:end] for (name, rows), start, end in spans}

    def lengths(self, name: str) -> list[int]:
        lengths: list[int] = np.diff(self._ends[:, list(self._rows).index(name)]).tolist()
        return lengths

    def rows(self, name: str) -> NDArray[Any]:
        return self._rows[name]


def is_built(folder: Path) -> bool:
    """Tell whether `building` filled this folder. One that has since lost a file is removed."""
    if not folder.exists():
        return False
    listing = folder / _LISTING
    names = listing.read_text(encoding="utf-8").split() if listing.exists() else [_LISTING]
    if all((folder / name).exists() for name in names):
        return True
    shutil.rmtree(folder, ignore_errors=True)
    return False


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Give an empty folder that takes this name only once it has been filled."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", dir=folder.parent) as scratch:
            partial = Path(scratch) / folder.name
            partial.mkdir()
            yield partial
            names = [path.name for path in partial.iterdir()]
            (partial / _LISTING).write_text("\n".join(names), encoding="utf-8")
            if not folder.exists():  # another run may have finished the same work first
                partial.rename(folder)
    except OSError as error:
        raise InputError(
            f"{folder.parent}: the cache cannot be written ({error.strerror}). "
            "Free some space, or name another folder in CMRC_CACHE."
        ) from None


def write_encoded(folder: Path, questions: Iterable[Arrays]) -> None:
    layout, lengths = {}, []
    streams: dict[str, IO[bytes]] = {}
    with ExitStack() as stack:
        for arrays in questions:
            for name, array in arrays.items():
                if name not in streams:
                    streams[name] = stack.enter_context((folder / name).open("wb"))
                    layout[name] = (array.dtype.str, array.shape[1:])
                streams[name].write(array.tobytes())
            lengths.append([len(arrays[name]) for name in layout])
    np.save(folder / "ends.npy", np.cumsum([[0] * len(layout), *lengths], axis=0))
    (folder / "layout.json").write_text(json.dumps(layout), encoding="utf-8")
