"""A run's answers so far, one JSON object a line, so that an interrupted run can go on.

Each run appends to a file of its own, which it begins with a copy of the longest that runs of the
same work have left. No two runs write to one file, so they need no lock.

A line begins with a checksum of itself and all before it. Only the lines before any damage count.
SQLite keeps no checksums, and would make one run wait while another writes out its answers.
"""

import json
import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from cmrc.support.cache import cache_folder, entries, keep_private
from cmrc.support.errors import InputError, warn

_KEPT_SECONDS = 30 * 24 * 3600
_MOST_BYTES_IN_MEMORY = 1 << 24


class Journal:
    def __init__(self, stream: IO[bytes], folder: Path | None = None, key: str = "") -> None:
        self._stream, self._folder, self._key = stream, folder, key
        self.count = self._checksum = 0

    def add(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(record, ensure_ascii=False).encode() + b"\n"
        self._checksum = zlib.crc32(line, self._checksum)
        try:
            self._stream.write(b"%08x %s" % (self._checksum, line))
            self._stream.flush()
        except OSError as error:
            raise InputError(
                f"{self._folder or tempfile.gettempdir()}: the answers so far cannot be saved "
                f"({error.strerror}). Free some space, and run the command again."
            ) from None
        self.count += 1

    def lines(self) -> Iterator[bytes]:
        """The records, as JSON Lines."""
        self._stream.seek(0)
        count = 0
        for line in _verified(self._stream):
            count += 1
            yield line
        if count != self.count:
            raise InputError(
                f"{self._folder}: the answers so far were damaged. Run the command again."
            )

    def discard(self) -> None:
        """Remove this work's journals. A run that is still going keeps its own open."""
        for path in self._folder.glob(f"{self._key}.*") if self._folder else ():
            with suppress(OSError):
                path.unlink()


def _verified(stream: IO[bytes]) -> Iterator[bytes]:
    checksum = 0
    for stored in stream:
        stated, _, line = stored.partition(b" ")
        checksum = zlib.crc32(line, checksum)
        if not line or stated != b"%08x" % checksum:
            return
        yield line


def _whole_records(path: Path) -> Iterator[dict[str, Any]]:
    """A kill or a power cut may have left the end unfinished, and another run may remove it."""
    with suppress(OSError), path.open("rb") as stream:
        yield from map(json.loads, _verified(stream))


def _begin(key: str) -> tuple[IO[bytes], Journal]:
    folder = cache_folder() / "journals"
    folder.mkdir(parents=True, exist_ok=True)
    keep_private()
    for path in entries("journals"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
    earlier = list(folder.glob(f"{key}.*"))
    longest = max(earlier, key=lambda path: sum(1 for _ in _whole_records(path)), default=None)
    stream = open(tempfile.mkstemp(".jsonl", f"{key}.", folder)[0], "w+b")  # noqa: PTH123, SIM115
    journal = Journal(stream, folder, key)
    for record in _whole_records(longest) if longest else ():
        journal.add(record)
    return stream, journal


@contextmanager
def open_journal(key: str | None) -> Iterator[Journal]:
    """The journal of the work that `key` names. With none, the answers last only for this run."""
    stream: IO[bytes] = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
    journal = Journal(stream)
    try:
        if key:
            stream, journal = _begin(key)
    except (OSError, InputError):
        warn(
            f"{cache_folder()}: the cache cannot be written, so this run cannot resume if it is "
            "interrupted. Name another folder in CMRC_CACHE."
        )
    try:
        yield journal
    finally:
        with suppress(OSError):  # a full disk has been reported
            stream.close()
