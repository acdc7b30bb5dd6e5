"""Keep the index of some files in the cache.

A stored index never changes. After a change to the files, a copy is brought up to date and takes
its place, so a kill leaves nothing half done, and a run that has the old one open can go on.
"""

import hashlib
import json
import os
import reprlib
import shutil
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import InputError, warn
from cmrc.support.files import STANDARD, rereadable
from cmrc.support.progress import progress
from cmrc.verification.documents import File, list_files, read_documents
from cmrc.verification.index import FORMAT, SCHEMA, Index, RepeatedIdError, put, remove

_DATABASE = "index.sqlite"
_FILES = "CREATE TABLE files (name TEXT PRIMARY KEY, state TEXT, fault TEXT);"
_ATTEMPTS = 3


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _state(file: File) -> str:
    """What changes whenever a file does, even if its date is put back."""
    try:
        status = file.path.stat()
    except OSError:  # reading it will say why
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _update(
    connection: sqlite3.Connection, states: Mapping[File, str], encoding: str | None
) -> None:
    """Read the files that are new or changed, and cut only such documents into words."""
    known = set(connection.execute("SELECT name, state FROM files"))
    outdated = [(name,) for name, _ in known - {(f.name, state) for f, state in states.items()}]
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
    for (key,) in connection.execute("SELECT key FROM documents WHERE source IS NULL").fetchall():
        remove(connection, key)
    connection.commit()


def _build(folder: Path, states: Mapping[File, str], encoding: str | None) -> None:
    family = folder.name.partition("-")[0]
    earlier = [other for other in folder.parent.glob(f"{family}-*") if other != folder]
    base = next(filter(is_built, earlier), None)
    with building(folder) as partial:
        if base:
            with suppress(FileNotFoundError):  # another run has replaced it
                shutil.copyfile(base / _DATABASE, partial / _DATABASE)
        is_new = not (partial / _DATABASE).exists()
        try:
            with closing(sqlite3.connect(partial / _DATABASE)) as connection:
                # The folder takes its name only once it is whole and on the disk.
                connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                connection.executescript(SCHEMA + _FILES if is_new else "")
                _update(connection, states, encoding)
        except sqlite3.OperationalError as error:  # `building` explains a full disk
            raise OSError(str(error)) from None
    for other in earlier:
        shutil.rmtree(other, ignore_errors=True)


def _stored(
    paths: Sequence[Path], states: Mapping[File, str], encoding: str | None
) -> sqlite3.Connection:
    family = _digest([FORMAT, encoding, [(str(path), os.path.realpath(path)) for path in paths]])
    version = _digest([(file.name, state) for file, state in states.items()])
    folder = cache_folder().absolute() / "indexes" / f"{family}-{version}"
    for _ in range(_ATTEMPTS):
        if not is_built(folder):
            _build(folder, states, encoding)
        with suppress(sqlite3.OperationalError):  # a run that saw newer files has removed it
            address = f"{(folder / _DATABASE).as_uri()}?mode=ro&immutable=1"
            return sqlite3.connect(address, uri=True, check_same_thread=False)
    raise InputError(f"{folder}: cannot be opened. Name another folder in CMRC_CACHE.")


def open_index(paths: Sequence[Path], encoding: str | None = None) -> Index:
    """The index of these files and folders as they are now."""
    for path in paths:
        if path != STANDARD and not os.path.exists(path):  # noqa: PTH110, as Path.exists may raise
            shown = path if len(str(path)) < 300 else reprlib.repr(str(path))
            raise InputError(f"{shown}: there is no such file or folder. Check the path.")
    states = {file: _state(file) for file in list_files(paths)}
    if all(rereadable(path) == path for path in paths):
        connection = _stored(paths, states, encoding)
    else:  # nothing tells whether a pipe will give the same again
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.executescript(SCHEMA + _FILES)
        _update(connection, states, encoding)
    for (fault,) in connection.execute("SELECT fault FROM files WHERE fault NOT NULL"):
        warn(f"{fault} The file is left out.")
    return Index(connection)
