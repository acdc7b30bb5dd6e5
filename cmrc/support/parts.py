"""A file that was cut into NAME.part.0.zip, NAME.part.1.zip and so on, at any byte.

The path NAME.part.0-1.zip, which is not on the disk, stands for those parts end to end.
"""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

_PART = re.compile(r"(.+)\.part\.([0-9]{1,4})\.zip")
_RANGE = re.compile(r"(.+)\.part\.([0-9]{1,4})-([0-9]{1,4})\.zip")


def parts_of(path: Path) -> list[Path]:
    """The files behind a path: its parts, or else itself."""
    match = _RANGE.fullmatch(path.name)
    if not match or int(match[2]) >= int(match[3]) or path.exists():
        return [path]
    numbers = range(int(match[2]), int(match[3]) + 1)
    return [path.with_name(f"{match[1]}.part.{n:0{len(match[2])}}.zip") for n in numbers]


def join_parts(paths: Sequence[Path]) -> list[Path]:
    """Put one path, where the first of them stood, for each run of consecutive parts."""
    waiting, joined = list(paths), []
    while waiting:
        path = waiting[0]
        if match := _PART.fullmatch(path.name):
            path = _run_around(path, match[1], int(match[2]), waiting)
        joined.append(path)
        for part in parts_of(path) if match else [path]:
            waiting.remove(part)
    return joined


def _run_around(path: Path, name: str, number: int, paths: Sequence[Path]) -> Path:
    matches = (_PART.fullmatch(other.name) for other in paths if other.parent == path.parent)
    spelt = {int(match[2]): match[2] for match in matches if match and match[1] == name}
    first = last = number
    while first - 1 in spelt:
        first -= 1
    while last + 1 in spelt:
        last += 1
    run = path.with_name(f"{name}.part.{spelt[first]}-{spelt[last]}.zip")
    # Not so for a lone part, or for numbers that are padded in different ways.
    return run if path in parts_of(run) and set(parts_of(run)) <= set(paths) else path


class ChunkStream(io.RawIOBase):
    """Reads what an iterator yields."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._held = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._held.readinto(buffer):
            return size
        self._held = io.BytesIO(next(self._chunks, b""))
        return self._held.readinto(buffer)
