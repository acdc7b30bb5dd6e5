"""The texts to extract from: JSON Lines with `id` and `text`, or one document."""

import re
from pathlib import Path
from typing import Any

from cmrc.preprocess.documents.reading import format_of, read_content
from cmrc.preprocess.formats.extraction import identified_texts
from cmrc.preprocess.formats.layouts.detect import head_of, is_json
from cmrc.support.errors import InputError
from cmrc.support.files import has_surrogate, rereadable

MOST_TEXT_CHARACTERS = 200_000
_JSON_NAME = re.compile(r"(?i)\.(jsonl?|ndjson)(\.gz|\.zip)?$")


def check_length_and_characters(text: str, place: str = "") -> None:
    where = f"{place}: " if place else ""
    if len(text) > MOST_TEXT_CHARACTERS:
        raise InputError(f"{where}the text is over {MOST_TEXT_CHARACTERS:,} characters. Split it.")
    if has_surrogate(text):
        raise InputError(f"{where}the text has half of a character. Save it as UTF-8.")


def read_texts(path: Path, encoding: str | None = None) -> list[dict[str, Any]]:
    """Each has its `id` and `text`. A document's id is its file's name."""
    name, path = path.name.encode(errors="replace").decode(), rereadable(path)
    kind = format_of(path, encoding)
    if _JSON_NAME.search(name) or (kind is None and is_json(head_of(path, encoding))):
        given = [(place, id_, text) for place, id_, text, _ in identified_texts(path, encoding)]
    else:
        text = read_content(path, kind, encoding).text
        given = [(f"{path}:1", name, text)] if text.strip() else []
    if not given:
        raise InputError(
            f"{path}:1: has no text. Name JSON Lines with id and text, or a text file."
        )
    for place, id_, text in given:
        check_length_and_characters(text, place)
        check_length_and_characters(str(id_), place)
    return [{"id": id_, "text": text} for _, id_, text in given]
