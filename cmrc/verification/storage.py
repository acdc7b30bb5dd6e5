"""Keep the index of some files in the cache.

A stored index never changes. After a change to the files, a copy is brought up to date and takes
its place, so a kill leaves nothing half done, and a run that has the old one open can go on.
It holds the documents' text, so it is private, and keeps nothing of one that is deleted.
"""

import fcntl
import hashlib
import json
import os
import reprlib
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from cmrc.support.cache import building, cache_folder, entries, is_built
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import STANDARD, rereadable
from cmrc.support.installation import FILE_LIBRARIES, missing_libraries
from cmrc.support.progress import progress
from cmrc.verification.documents import File, leave_out, list_files, read_documents
from cmrc.verification.index import (
    FORMAT,
    SCHEMA,
    Index,
    RepeatedIdError,
    erase_removed,
    put,
    remove,
)

_DATABASE = "index.sqlite"
# Each file's name, absolute path and state, for runs from another folder or on other documents.
_ORIGINS = "origins.json"
_FILES = "CREATE TABLE files (name TEXT PRIMARY KEY, state TEXT, fault TEXT);"
_ATTEMPTS = 3

_Origin = tuple[str, str, str]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _state(path: Path) -> str:
    """What changes whenever a file does, even if its date is put back."""
    try:
        status = path.stat()
    except OSError:  # reading it will say why
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _origins(states: Mapping[File, str]) -> list[_Origin]:
    return [(file.name, str(file.path.absolute()), state) for file, state in states.items()]


def _folder(family: str, origins: Sequence[_Origin]) -> Path:
    return cache_folder().absolute() / "indexes" / f"{family}-{_digest(origins)}"


def _update(
    connection: sqlite3.Connection,
    origins: Sequence[_Origin],
    states: Mapping[File, str],
    encoding: str | None,
) -> None:
    """Drop the files that are not among `origins`, and read those of `states` that it lacks.

    Only the documents that are new or changed are cut into words.
    """
    known = set(connection.execute("SELECT name, state FROM files"))
    outdated = [(name,) for name, _ in known - {(name, state) for name, _, state in origins}]
    disown = "UPDATE documents SET source = NULL WHERE source = ?"
    connection.executemany(disown, outdated)
    connection.executemany("DELETE FROM files WHERE name = ?", outdated)
    with progress("indexing", None, "documents") as bar:
        for file, state in states.items():
            if (file.name, state) in known:
                continue
            fault = None
            try:
                for document in read_documents(file, encoding):
                    put(connection, document, file.name)
                    bar.update()
            except InputError as error:
                if file.is_named or isinstance(error, RepeatedIdError):
                    raise
                fault = str(error).encode(errors="backslashreplace").decode()
                connection.execute(disown, [file.name])
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", [file.name, state, fault])
    removed = connection.execute("SELECT key FROM documents WHERE source IS NULL").fetchall()
    for (key,) in removed:
        remove(connection, key)
    connection.commit()
    if outdated or removed:
        erase_removed(connection)


@contextmanager
def _new_version(folder: Path, origins: Sequence[_Origin]) -> Iterator[Path]:
    """Give an empty, private database. Its list of origins is locked while this run lives."""
    with ExitStack() as stack, building(folder) as partial:
        (partial / _ORIGINS).touch(0o600)
        listing = stack.enter_context((partial / _ORIGINS).open("wb"))
        fcntl.flock(listing, fcntl.LOCK_EX)
        listing.write(json.dumps(origins).encode())
        listing.flush()
        (partial / _DATABASE).touch(0o600)
        try:
            yield partial / _DATABASE
        except sqlite3.OperationalError as error:  # `building` explains a full disk
            raise OSError(str(error)) from None


@contextmanager
def _editing(database: Path) -> Iterator[sqlite3.Connection]:
    is_new = not database.stat().st_size
    with closing(sqlite3.connect(database)) as connection:
        # The folder takes its name only once it is whole and on the disk.
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        connection.executescript(SCHEMA + _FILES if is_new else "")
        yield connection


def _build(folder: Path, states: Mapping[File, str], encoding: str | None) -> None:
    family, origins = folder.name.partition("-")[0], _origins(states)
    earlier = [other for other in folder.parent.glob(f"{family}-*") if other != folder]
    base = next(filter(is_built, earlier), None)
    with _new_version(folder, origins) as database:
        if base:
            with suppress(FileNotFoundError):  # another run has replaced it
                shutil.copyfile(base / _DATABASE, database)
        with _editing(database) as connection:
            _update(connection, origins, states, encoding)
    for other in earlier:
        shutil.rmtree(other, ignore_errors=True)


def _prune(folder: Path) -> None:
    """Take the files that are gone or changed out of an index, or else remove it."""
    with suppress(OSError, ValueError, TypeError, InputError):
        listed = json.loads((folder / _ORIGINS).read_bytes())
        kept = [(name, path, state) for name, path, state in listed if _state(Path(path)) == state]
        if len(kept) == len(listed):
            return
        if kept and is_built(folder):
            with _new_version(_folder(folder.name.partition("-")[0], kept), kept) as database:
                shutil.copyfile(folder / _DATABASE, database)
                with _editing(database) as connection:
                    _update(connection, kept, {}, None)
    shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(partial: Path) -> None:
    for database in partial.rglob(_DATABASE):
        with suppress(OSError), database.with_name(_ORIGINS).open("ab") as listing:
            fcntl.flock(listing, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(partial)
        return


def prune_indexes(current: Path | None = None) -> None:
    """Erase deleted documents from every index, since its own paths may never be named again."""
    with suppress(OSError, InputError):  # there is no cache
        for entry in entries("indexes"):
            with suppress(OSError):  # it is another user's
                if entry.name.startswith("."):
                    _remove_if_abandoned(entry)
                elif entry.absolute() != current and (entry / _DATABASE).exists():
                    _prune(entry.absolute())


def _stored(
    paths: Sequence[Path], states: Mapping[File, str], encoding: str | None
) -> sqlite3.Connection:
    named = [(str(path), os.path.realpath(path)) for path in paths]
    # A file that was left out for want of its library must be read once that is installed.
    family = _digest([FORMAT, encoding, named, missing_libraries(*FILE_LIBRARIES)])
    folder = _folder(family, _origins(states))
    for _ in range(_ATTEMPTS):
        if not is_built(folder):
            _build(folder, states, encoding)
        with suppress(sqlite3.OperationalError):  # a run that saw newer files has removed it
            address = f"{(folder / _DATABASE).as_uri()}?mode=ro&immutable=1"
            connection = sqlite3.connect(address, uri=True, check_same_thread=False)
            prune_indexes(folder)
            return connection
    raise InputError(f"{folder}: cannot be opened. Name another folder in CMRC_CACHE.")


def _connect(paths: Sequence[Path], encoding: str | None, faults: Faults) -> sqlite3.Connection:
    for path in paths:
        if path != STANDARD and not os.path.exists(path):  # noqa: PTH110, as Path.exists may raise
            shown = path if len(str(path)) < 300 else reprlib.repr(str(path))
            raise InputError(f"{shown}: there is no such file or folder. Check the path.")
    states = {file: _state(file.path) for file in list_files(paths, faults)}
    if all(rereadable(path) == path for path in paths):
        return _stored(paths, states, encoding)
    # Nothing tells whether a pipe will give the same again.
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript(SCHEMA + _FILES)
    _update(connection, _origins(states), states, encoding)
    return connection


def open_index(paths: Sequence[Path], encoding: str | None, faults: Faults) -> Index:
    """The index of these files and folders as they are now."""
    try:
        connection = _connect(paths, encoding, faults)
    except InputError:
        prune_indexes()
        raise
    index = Index(connection)
    for (fault,) in connection.execute("SELECT fault FROM files WHERE fault NOT NULL").fetchall():
        leave_out(faults, fault)
    return index
