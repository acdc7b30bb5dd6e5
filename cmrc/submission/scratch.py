"""Temporary folders that outlast a killed run only until the next one.

A bundle's start.py loads this file before it has any library, so it uses the standard one alone.
"""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = "cmrc-scratch-"
_DIGITS = 16


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_abandoned(place: Path) -> None:
    """A run locks its folder before it puts anything there, and the lock ends with the run."""
    for folder in place.glob(_PREFIX + "[0-9a-f]" * _DIGITS):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(descriptor).st_uid == os.getuid() and any(folder.iterdir()):
                shutil.rmtree(folder)


@contextmanager
def scratch_folder(place: Path) -> Iterator[Path]:
    """Give a new, private folder in `place`, and remove it at the end."""
    _remove_abandoned(place)
    folder = place.absolute() / (_PREFIX + secrets.token_hex(_DIGITS // 2))
    folder.mkdir(0o700)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        descriptor = stack.enter_context(_opened(folder))
        with suppress(OSError):  # where there are no locks, as on NFS, no other run gets one either
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield folder
