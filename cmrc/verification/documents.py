"""Documents from files, folders, JSON Lines and memory."""

import os
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.preprocess.documents.content import MOST_CHARACTERS, Content
from cmrc.preprocess.documents.plain import plain_content
from cmrc.preprocess.documents.reading import format_of, read_content
from cmrc.preprocess.formats.fever import is_id, page_id, unescaped, wiki_sentences
from cmrc.preprocess.formats.json_text import read_objects
from cmrc.preprocess.formats.layouts.detect import head_of, is_json
from cmrc.support.cache import cache_folder
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import has_surrogate
from cmrc.verification.sections import Context, Section, Sentence, sections_of

_LONGEST_NAME = 1_000
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_CLUTTER = re.compile(r"\..*|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX", re.DOTALL)
_LAYOUT = 'Write each document as {"id": "...", "text": "..."}.'


@dataclass(frozen=True)
class Document:
    id: str
    title: str  # what may name its subject: its own title, or else its id or its file's name
    content: Content
    place: str  # for messages
    numbered: tuple[Sentence, ...] | None = None  # if it came with sentence numbers

    def sections(self) -> list[Section]:
        if self.numbered is None:
            return sections_of(self.title, self.content)
        return [Section(Context(self.title), list(self.numbered))] if self.numbered else []


class File(NamedTuple):
    path: Path
    is_named: bool  # by the user, and not only found in a folder

    @property
    def name(self) -> str:
        return os.fsencode(self.path).decode(errors="backslashreplace")


def _title(name: str) -> str:
    return unescaped(name).replace("_", " ")


def _checked(text: object, name: str, most: int, place: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{place}: {name} is {reprlib.repr(text)}. Give a string.")
    if len(text) > most:
        raise InputError(f"{place}: {name} is over {most:,} characters long. Shorten or split it.")
    if has_surrogate(text):
        raise InputError(f"{place}: {name} holds bytes that are not text. Give it in UTF-8.")
    return text


def _numbered(lines: str, place: str) -> tuple[Sentence, ...]:
    """With their offsets in the sentences joined by spaces."""
    found, start = [], 0
    for number, text in wiki_sentences(lines):
        if text:
            found.append(Sentence(number, start, text))
            start += len(text) + 1
    if not found and any(map(str.isalpha, lines)):
        raise InputError(
            f'{place}: "lines" has no numbered sentence. '
            'Start each line with its number and a tab, or give the document as "text".'
        )
    return tuple(found)


def from_record(record: Mapping[str, Any], place: str) -> Document:
    """One with `id`, and `text` or FEVER's `lines`. It may have a `title`."""
    if not is_id(record.get("id")):
        raise InputError(f'{place}: has no "id" that is a string or an integer. {_LAYOUT}')
    name = _checked(str(record["id"]), '"id"', _LONGEST_NAME, place)
    title = _checked(record.get("title") or _title(name), '"title"', _LONGEST_NAME, place)
    if record.get("lines") or ("lines" in record and "text" not in record):
        numbered = _numbered(_checked(record["lines"], '"lines"', MOST_CHARACTERS, place), place)
        content = Content(" ".join(sentence.text for sentence in numbered))
        return Document(page_id(name), title, content, place, numbered)
    if "text" not in record:
        raise InputError(f'{place}: has no "text". {_LAYOUT}')
    text = _checked(record["text"], '"text"', MOST_CHARACTERS, place)
    return Document(name, title, plain_content(text), place)


def _is_json(path: Path, encoding: str | None) -> bool:
    if _JSON_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:]):
        return True
    return is_json(head_of(path, encoding))


def read_documents(file: File, encoding: str | None = None) -> Iterator[Document]:
    """Any file but JSON is one document, whose id is its path."""
    kind = format_of(file.path, encoding)
    if not kind and _is_json(file.path, encoding):
        for place, record in read_objects(file.path, encoding):
            yield from_record(record, place)
    else:
        content = read_content(file.path, kind, encoding)
        _checked(content.text, "the text", MOST_CHARACTERS, file.name)
        yield Document(file.name, _title(Path(file.name).stem), content, file.name)


def leave_out(faults: Faults, message: str) -> None:
    """Count a file or folder that cannot be read, or if strict refuse it."""
    place, _, problem = message.partition(": ")
    faults.report(place, problem if faults.strict else f"{problem} It is left out.")


def _files_in(folder: Path, named: Sequence[str], faults: Faults) -> Iterator[Path]:
    def skip(error: OSError) -> None:
        leave_out(
            faults, f"{error.filename}: cannot be read ({error.strerror}). Check its permissions."
        )

    cache = os.path.realpath(cache_folder())
    for parent, folders, names in os.walk(folder, onerror=skip):
        folders[:] = [
            name
            for name in sorted(folders)
            if not _CLUTTER.fullmatch(name) and os.path.realpath(Path(parent, name)) != cache
        ]
        for link in filter(os.path.islink, (Path(parent, name) for name in folders)):
            if not any(map(Path(os.path.realpath(link)).is_relative_to, named)):
                leave_out(faults, f"{link}: is a link to a folder. To read it, name it too.")
        for path in (Path(parent, name) for name in sorted(names) if not _CLUTTER.fullmatch(name)):
            if os.path.isfile(path):  # noqa: PTH113, since Path.is_file may raise
                yield path
            else:
                leave_out(faults, f"{path}: is not an ordinary file. Move it away.")


def list_files(paths: Sequence[Path], faults: Faults) -> list[File]:
    """Those named, and those in the named folders at any depth, but for hidden ones. Each once."""
    files: dict[str, File] = {}
    named = [os.path.realpath(path) for path in paths]
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112
        for found in _files_in(path, named, faults) if is_folder else [path]:
            files.setdefault(os.path.realpath(found), File(found, is_named=not is_folder))
    return list(files.values())
