"""The index for whatever a caller gives as documents."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cmrc.support.errors import Faults, InputError, some
from cmrc.verification.documents import from_record
from cmrc.verification.index import Index, index_in_memory
from cmrc.verification.storage import open_index

_FORMS = 'Give paths, a mapping of ids to texts, or mappings with "id" and "text".'


def _items(sources: object) -> list[tuple[object, Any]]:
    """Each path or record, with its key or position."""
    if isinstance(sources, str | os.PathLike):
        return [(0, sources)]
    if isinstance(sources, Mapping):
        if "id" in sources and ("text" in sources or "lines" in sources):
            return [(0, sources)]
        return [(name, {"id": name, "text": text}) for name, text in sources.items()]
    if not isinstance(sources, Iterable):
        raise TypeError(f"the documents are of type {type(sources).__name__}. {_FORMS}")
    return list(enumerate(sources))


def index_of(sources: object, encoding: str | None = None, faults: Faults | None = None) -> Index:
    """`faults` gets the files in a folder that cannot be read. By default they are warned of."""
    items = _items(sources)
    if all(isinstance(item, Mapping) for _, item in items):
        place = "documents"
        index = index_in_memory(
            from_record(record, f"documents[{reprlib.repr(key)}]") for key, record in items
        )
    elif all(isinstance(item, str | os.PathLike) for _, item in items):
        if any(item == "" for _, item in items):  # Path would take it for the current folder
            raise InputError("documents: a path is empty. Name a file or a folder.")
        place = some([os.fspath(path) for _, path in items])
        index = open_index([Path(path) for _, path in items], encoding, faults or Faults())
    else:
        raise TypeError(f"the documents are neither all paths nor all mappings. {_FORMS}")
    if not index.documents:
        raise InputError(
            f"{place}: there is no document with any text. Give at least one.", code="empty_passage"
        )
    return index
