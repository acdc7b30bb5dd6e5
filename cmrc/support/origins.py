"""What the cache holds of a user's file goes when the file does.

Entries are named by their content, so a note in the cache's `origins` tells where each came from.
"""

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from cmrc.support.cache import cache_folder
from cmrc.support.errors import InputError
from cmrc.support.parts import parts_of

_KINDS = ("questions", "states", "journals")  # an index keeps its own list of files
_DIGEST = re.compile("[0-9a-f]{32}")
_in_use = ExitStack()


def note_origins(digest: str, paths: Iterable[Path]) -> None:
    """Tie the entries whose names begin so to these files. They stay while this command runs."""
    with suppress(OSError, InputError):  # whoever fills the entry says that it cannot be written
        files = [part.resolve() for path in paths for part in parts_of(path) if part.is_file()]
        folder = cache_folder() / "origins"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / digest).touch(0o600)
        note = _in_use.enter_context((folder / digest).open("a+", encoding="ascii"))
        fcntl.flock(note, fcntl.LOCK_SH)
        note.truncate(0)
        # By its size and not its time, since a script may write the same file before each run.
        note.write(json.dumps({os.fspath(file): file.stat().st_size for file in files}))
        note.flush()


def _is_current(note: bytes) -> bool:
    try:
        return all(Path(name).stat().st_size == size for name, size in json.loads(note).items())
    except (OSError, ValueError, AttributeError):
        return False


def _forget(path: Path) -> bool:
    """Remove this note and its entries, if their files are gone and no run is using them."""
    with suppress(OSError), path.open("r+b") as note:
        fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
        patterns = [f"{kind}/{hidden}{path.name}*" for kind in _KINDS for hidden in ("", ".")]
        entries = [entry for pattern in patterns for entry in path.parents[1].glob(pattern)]
        if entries and _is_current(note.read()):
            return False
        for entry in entries:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        path.unlink()
        return True
    return False


def forget_deleted() -> None:
    """Call it once a command's work is done."""
    _in_use.close()
    with suppress(OSError, InputError):
        notes = (cache_folder() / "origins").glob("*")
        kept = [path for path in notes if _DIGEST.fullmatch(path.name)]
        # One entry may be the origin of another.
        while len(rest := [path for path in kept if not _forget(path)]) < len(kept):
            kept = rest
