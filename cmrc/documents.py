"""The public way to index documents once, for many claims."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from cmrc.support.forks import delaying_forks

_Path = str | os.PathLike[str]
Sources = _Path | Iterable[_Path] | Mapping[str, str] | Iterable[Mapping[str, Any]]


class Documents:
    """Documents as they are now, indexed for `Reader.verify`. Threads may share them.

    `sources` is a path or a list of paths, of text files, JSON Lines and folders. Their index is
    kept in the cache. Or it is in memory, and touches no file: a mapping of ids to texts, or a list
    of mappings with "id", and "text" or FEVER's "lines".

    >>> len(Documents({"松鼠": "松鼠住在树上。", "刺猬": "刺猬住在洞里。"}))
    2
    """

    @delaying_forks()
    def __init__(self, sources: Sources, *, encoding: str | None = None) -> None:
        from cmrc.verification.sources import index_of

        self._index = index_of(sources, encoding)

    def __len__(self) -> int:
        """How many of them hold a sentence."""
        return self._index.documents
