"""Encoded questions on disk, written once and memory-mapped, so that size costs no memory."""

import json
import mmap
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.features.inputs import Arrays
from cmrc.support.errors import InputError
from cmrc.support.files import write_atomically
from cmrc.support.progress import say

_LISTING = "files.txt"
_READS_KEPT = 64
_BLOCK_ROWS = 1 << 22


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
        self._maps, self._rows, self._reads = {}, {}, 0
        for name, (dtype, shape) in layout.items():
            with (folder / name).open("rb") as stream:
                self._maps[name] = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            self._rows[name] = np.frombuffer(self._maps[name], dtype).reshape(-1, *shape)

    def _release(self) -> None:
        """Hand back the pages that were read, or they would count as this process's memory."""
        for mapped in self._maps.values():
            mapped.madvise(mmap.MADV_DONTNEED)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Arrays:
        self._reads += 1
        if self._reads % _READS_KEPT == 0:
            self._release()
        spans = zip(self._rows, self._ends[index], self._ends[index + 1], strict=True)
        return {name: self._fetch(name, int(start), int(end)) for name, start, end in spans}

    def _fetch(self, name: str, start: int, end: int) -> NDArray[Any]:
        """Ask the disk for just these rows, or the system would read far around each question."""
        rows = self._rows[name]
        if start < end:
            first = start * rows.strides[0] // mmap.PAGESIZE * mmap.PAGESIZE
            self._maps[name].madvise(mmap.MADV_WILLNEED, first, end * rows.strides[0] - first)
        return rows[start:end]

    def lengths(self, name: str) -> list[int]:
        lengths: list[int] = np.diff(self._ends[:, list(self._rows).index(name)]).tolist()
        return lengths

    def blocks(self, name: str) -> Iterator[NDArray[Any]]:
        """The rows of all questions, some at a time."""
        for start in range(0, len(self._rows[name]), _BLOCK_ROWS):
            yield self._rows[name][start : start + _BLOCK_ROWS]
            self._release()


def _is_whole(folder: Path) -> bool:
    try:
        names = (folder / _LISTING).read_text(encoding="utf-8").split()
        return all((folder / name).exists() for name in names)
    except (OSError, UnicodeError):
        return False


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Hold this folder's lock, which the system releases however the run ends."""
    import filelock

    locks = cache_folder() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(locks / f"{folder.parent.name}-{folder.name}")
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"waiting for another run, which is filling {folder}.")
        held = lock.acquire()
    with held:
        yield


def is_built(folder: Path) -> bool:
    """Tell whether `building` filled this folder, after waiting for any run that is at it.

    A folder that has since lost a file is removed.
    """
    if _is_whole(folder):
        return True
    # If the cache cannot be written, `building` will say so.
    with suppress(OSError), _alone(folder):
        if _is_whole(folder):
            return True
        shutil.rmtree(folder, ignore_errors=True)
    return False


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Give an empty folder that takes this name only once it has been filled."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _alone(folder):
            for abandoned in folder.parent.glob(f".{folder.name}.*.partial"):  # by a killed run
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(
                ".partial", f".{folder.name}.", folder.parent
            ) as scratch:
                partial = Path(scratch) / folder.name
                partial.mkdir()
                yield partial
                _seal(partial)
                if not folder.exists():  # another run may have finished the same work first
                    partial.rename(folder)
    except OSError as error:
        raise InputError(
            f"{folder.parent}: the cache cannot be written ({error.strerror or error}). "
            "Free some space, or name another folder in CMRC_CACHE."
        ) from None


def _seal(folder: Path) -> None:
    """List the files, once they are on the disk: a full one may only now refuse them."""
    paths = list(folder.iterdir())
    for path in filter(Path.is_file, paths):
        with path.open("r+b") as stream:
            os.fsync(stream.fileno())
    with write_atomically(folder / _LISTING) as listing:
        listing.write("\n".join(path.name for path in paths).encode())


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
