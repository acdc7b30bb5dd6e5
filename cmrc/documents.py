"""The public way to read a document, and to index many for questions and claims."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from cmrc.support.errors import Problem, warn
from cmrc.support.forks import delaying_forks

_Path = str | os.PathLike[str]
Sources = _Path | Iterable[_Path] | Mapping[str, str] | Iterable[Mapping[str, Any]]


class Documents:
    """Documents as they are now, indexed for `Reader.answer` and `verify`. Threads may share them.

    `sources` is a path or a list of paths, of folders and of plain, Word, PDF, HTML, Markdown and
    JSON Lines files. Their index is kept in the cache. Or it is in memory, and touches no file: a
    mapping of ids to texts, or a list of mappings with "id", and "text" or FEVER's "lines".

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


@delaying_forks()
def extract_text(
    file: _Path | bytes,
    *,
    name: str = "",
    encoding: str | None = None,
    on_fault: Callable[[Problem], object] = warn,
) -> str:
    """The text of a plain, Word, PDF, HTML or Markdown file, in which answers' offsets count.

    `file` is its path, or its bytes, whose `name` may tell Markdown from plain text. Any other
    kind of file raises `InputError`. `on_fault` gets a warning, as of pages that have no text.

    >>> extract_text("<html><p>松鼠住在<b>树</b>上。".encode())
    '松鼠住在树上。'
    """
    from cmrc.inference.ask import read_passage
    from cmrc.inference.uploads import as_file

    if not isinstance(file, bytes | bytearray):
        return read_passage(Path(file), encoding, on_fault).text
    suffix = re.search(r"\.[A-Za-z0-9]{1,10}\Z", name)
    with as_file(file, f"file{suffix[0] if suffix else ''}") as path:
        return read_passage(path, encoding, on_fault).text
