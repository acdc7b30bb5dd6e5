"""A file that was cut into NAME.part.0.zip, NAME.part.1.zip and so on, at any byte.

The path NAME.part.0-1.zip, which is not on the disk, stands for those parts end to end.
"""

import io
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

_PART = re.compile(r"(.+)\.part\.([0-9]{1,4})\.zip")
_RANGE = re.compile(r"(.+)\.part\.([0-9]{1,4})-([0-9]{1,4})\.zip")
_CHUNK = 1 << 20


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


class JoinedStream(io.RawIOBase):
    """The content of several files. It seeks only to its start."""

    def __init__(
        self, parts: Sequence[Path], open_part: Callable[[Path], AbstractContextManager[IO[bytes]]]
    ) -> None:
        self._parts, self._open_part = parts, open_part
        self._chunks, self._held, self._position = self._read(), io.BytesIO(), 0

    def _read(self) -> Generator[bytes, None, None]:
        for part in self._parts:
            with self._open_part(part) as stream:
                while chunk := stream.read(_CHUNK):
                    yield chunk

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._held.readinto(buffer)):
            self._held = io.BytesIO(next(self._chunks, b""))
            size = self._held.readinto(buffer)
        self._position += size
        return size

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (offset, whence) != (0, io.SEEK_SET):
            raise io.UnsupportedOperation("parts can only be read again from the start")
        self._chunks.close()
        self._chunks, self._held, self._position = self._read(), io.BytesIO(), 0
        return 0

    def close(self) -> None:
        self._chunks.close()
        super().close()
