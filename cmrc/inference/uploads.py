"""A file given as bytes is on disk only while it is answered, or until the next start."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cmrc.support.files import temporary_file

_MARK = "cmrc-upload"


@contextmanager
def as_file(content: bytes, name: str = "questions") -> Iterator[Path]:
    """Its folder is private, and has a mark that stays locked for as long as this process lives."""
    with temporary_file(b"", name) as path, (path.parent / "unmarked").open("wb") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        Path(mark.name).rename(path.parent / _MARK)
        path.write_bytes(content)
        yield path


def remove_abandoned() -> None:
    """Those that this user's killed processes have left."""
    for path in Path(tempfile.gettempdir()).glob("*cmrc*"):
        with suppress(OSError):  # it is no upload, or is in use
            if path.lstat().st_uid == os.getuid():
                with (path / _MARK).open("r+b") as mark:
                    fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path)
