"""The cache: folders that are filled once, by one run at a time, and then whole or absent."""

import json
import os
import re
import shutil
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from cmrc.support.errors import InputError, tell, warn

# The folders of the cache. `cmrc cache` lists and clears these, and nothing else.
KINDS = {
    "questions": "training files, as arrays",
    "states": "what an encoder gave for those questions",
    "encoders": "encoders, prepared for the CPU",
    "downloads": "the hub's files, if there is no home folder",
    "indexes": "documents, indexed for `cmrc verify`",
    "journals": "the answers of unfinished runs",
    "runtimes": "the Python and libraries that bundles carry",
    "environments": "packages for read-only checkouts",
}
# These hold users' text. An encoder stays readable, for an image that another account runs.
_PRIVATE = ("questions", "states", "indexes", "journals")
# CMRC_CACHE may name a folder that holds the user's own `questions`. Ours are named by a digest.
_OURS = re.compile(r"\.?[0-9a-f]{16}(?:[0-9a-f]{16})*(?:[-.].*)?")
_HUBS = ("hub", "xet")
_CHECKSUMS = "checksums.json"
_CHUNK = 1 << 20


def cache_folder() -> Path:
    """Where everything that can be made again is kept."""
    if named := os.environ.get("CMRC_CACHE"):
        return Path(named)
    return _users_cache() or _temporary_cache()


def _users_cache() -> Path | None:
    """There is none for a service's account, whose home is missing or not its own."""
    if named := os.environ.get("XDG_CACHE_HOME"):
        return Path(named) / "cmrc"
    try:
        home = Path.home()
        folder = home / ".cache" / "cmrc"
        usable = folder.is_dir() or any(os.access(p, os.W_OK) for p in (folder.parent, home))
    except (RuntimeError, OSError):
        return None
    return folder if usable else None


@cache
def _temporary_cache() -> Path:
    folder = Path(tempfile.gettempdir()) / f"cmrc-cache-{os.getuid()}"
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        # Whoever can write there decides the answers.
        if found.st_uid == os.getuid() and found.st_mode & 0o777 == 0o700:
            return folder
    raise InputError(
        f"{folder}: cannot be the cache, and there is no home folder. Name one in CMRC_CACHE."
    )


def place_downloads() -> None:
    """The hub keeps its files in the home folder. With none, have it use our cache."""
    if "HF_HOME" not in os.environ and _users_cache() is None:
        with suppress(InputError):  # a model that needs the cache says so
            os.environ["HF_HOME"] = str(cache_folder() / "downloads")


def _checksum(path: Path) -> int:
    """This guards against accidents, and costs little beside loading the file."""
    checksum = 0
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def write_checksums(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _CHECKSUMS)
    checksums = {str(path.relative_to(folder)): _checksum(path) for path in paths}
    (folder / _CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")


def _is_whole(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(_checksum(folder / name) == checksum for name, checksum in recorded.items())
    except (OSError, ValueError, AttributeError, RecursionError):
        return False


def _make_private(entry: Path) -> None:
    with suppress(OSError):  # it may be another user's, or on a disk that has no permissions
        if not entry.is_symlink() and entry.stat().st_mode & 0o077:
            for path in (entry, *entry.rglob("*")):
                path.chmod(path.stat().st_mode & 0o700)


def keep_private() -> None:
    """Close our entries to other users, but not the folders around them, which may be shared."""
    for kind in _PRIVATE:
        for entry in entries(kind):
            _make_private(entry)


@contextmanager
def holding(path: Path, work: str) -> Iterator[None]:
    """Hold a lock file, which the system releases however the run ends. `work` is its holder's."""
    import filelock

    lock = filelock.FileLock(path)
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        tell(f"cmrc: waiting for another run, which is {work}.")
        held = lock.acquire()
    with held:
        yield


@contextmanager
def _alone(folder: Path) -> Iterator[Path]:
    path = cache_folder() / "locks" / f"{folder.parent.name}-{folder.name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with holding(path, f"filling {folder}"):
        yield path


def is_built(folder: Path) -> bool:
    """Tell whether `building` filled this folder, after waiting for any run that is at it.

    A folder that does not match its checksums is removed.
    """
    keep_private()
    if _is_whole(folder):
        return True
    # If the cache cannot be written, `building` will say so.
    with suppress(OSError), _alone(folder):
        if _is_whole(folder):
            return True
        if folder.exists():
            warn(f"{folder}: is damaged or out of date, and is made again.")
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
                write_checksums(partial)
                if folder.parent.name != "encoders":
                    _make_private(partial)
                if not folder.exists():  # another run may have finished the same work first
                    partial.rename(folder)
    except OSError as error:
        raise InputError(
            f"{folder.parent}: the cache cannot be written ({error.strerror or error}). "
            "Free some space, or name another folder in CMRC_CACHE."
        ) from None


def entries(kind: str) -> list[Path]:
    """What we put in this folder of the cache."""
    paths = (cache_folder() / kind).glob("*")
    if kind == "downloads":
        return [path for path in paths if path.name in _HUBS]
    return [path for path in paths if _OURS.fullmatch(path.name)]


def size_of(kind: str) -> int:
    """In bytes."""
    size = 0
    for entry in entries(kind):
        inside = () if entry.is_symlink() else os.walk(entry)
        paths = [Path(folder, name) for folder, _, names in inside for name in names]
        for path in paths or [entry]:
            with suppress(OSError):  # another run may remove it
                size += path.lstat().st_size
    return size


@contextmanager
def in_use() -> Iterator[None]:
    """Keep the cache from being cleared under a run that goes on reading it."""
    with ExitStack() as stack:
        with suppress(OSError):  # `building` will say that the cache cannot be written
            lock = stack.enter_context(_alone(Path("run", uuid.uuid4().hex)))
            stack.callback(lock.unlink, missing_ok=True)
        yield


def _check_idle() -> None:
    import filelock

    for path in (cache_folder() / "locks").glob("*"):
        try:
            with filelock.FileLock(path).acquire(blocking=False):
                pass
        except filelock.Timeout:
            raise InputError(
                f"{cache_folder()}: another run is using the cache. Clear it when that has ended."
            ) from None


def clear(kinds: Sequence[str]) -> int:
    """Empty these folders, but for the environment that runs this. Return the bytes freed."""
    before = sum(map(size_of, set(kinds)))
    try:
        _check_idle()
        for entry in [entry for kind in set(kinds) for entry in entries(kind)]:
            if entry.is_symlink() or not entry.is_dir():
                entry.unlink(missing_ok=True)
            elif not Path(sys.prefix).resolve().is_relative_to(entry.resolve()):
                shutil.rmtree(entry)
    except OSError as error:
        raise InputError(
            f"{cache_folder()}: cannot be cleared ({error.strerror}: {error.filename}). "
            "Check its permissions."
        ) from None
    return before - sum(map(size_of, set(kinds)))
