"""Named arrays, and their files. Those of questions are memory-mapped, so size costs no memory."""

import io
import json
import mmap
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

_READS_KEPT = 64
_BLOCK_ROWS = 1 << 22
# NumPy parses an array's header with `ast`, which in Python 3.11 fails now and then if two threads
# use it at once (CPython issue 106905).
_ONE_READER = threading.Lock()


def archive(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_archive(path: Path) -> Arrays:
    with _ONE_READER, np.load(path, allow_pickle=False) as stored:
        return dict(stored)


class EncodedFile:
    """A sequence of encoded questions: for each array, the rows of all questions end to end."""

    def __init__(self, folder: Path) -> None:
        layout = json.loads((folder / "layout.json").read_text(encoding="utf-8"))
        with _ONE_READER:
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
