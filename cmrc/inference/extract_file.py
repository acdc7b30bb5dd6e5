"""`cmrc extract`: from a file of texts to JSON Lines of what they hold."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.inference.extraction import extract
from cmrc.inference.journal import open_journal
from cmrc.inference.loading import MORE_MEMORY, able_systems, key_of, load_system
from cmrc.model.runtime.backend import explaining_memory
from cmrc.model.runtime.devices import CPU, Device
from cmrc.preprocess.example import Task
from cmrc.preprocess.formats.json_text import read_values
from cmrc.preprocess.formats.texts import read_texts
from cmrc.preprocess.schema import KEYS, Schema
from cmrc.support.errors import InputError, counted
from cmrc.support.files import STANDARD, write_atomically
from cmrc.support.origins import note_origins
from cmrc.support.outputs import check_replaceable, every_object
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say

_ANCHORS = ("head", "trigger", "aspect")


def read_schema(path: Path | None, added: Mapping[str, list[str]]) -> Schema:
    """`added` has the names that options give, by key."""
    given: Any = {}
    if path:
        values = [value for _, value in read_values(path)]
        if len(values) != 1:
            raise InputError(f"{path}:1: is not one JSON object. Put the whole schema in one.")
        Schema.parse(given := values[0], str(path))
    more = {key: [*(given.get(key) or ()), *names] for key, names in added.items() if names}
    return Schema.parse(given | more, "--entity or --relation")


def _is_own_line(row: dict[str, Any]) -> bool:
    """A labelled file has the same layout, but no probabilities."""

    def is_scored(item: Any) -> bool:
        spans = [item, *map(item.get, _ANCHORS)] if isinstance(item, dict) else []
        return any(isinstance(span, dict) and "probability" in span for span in spans)

    lists = [value for key, value in row.items() if key not in ("id", "text")]
    is_shaped = lists and set(row) <= {"id", "text", *KEYS} and all(type(v) is list for v in lists)
    return bool(is_shaped) and all(is_scored(item) for items in lists for item in items)


def _is_own(file: Path, texts: Sequence[dict[str, Any]]) -> bool:
    """One with only empty lists may be texts that wait for labels, unless they are these."""
    given = {one["text"] for one in texts}

    def is_empty(row: dict[str, Any]) -> bool:
        return not any(row.get(key) for key in KEYS)

    def is_given(row: dict[str, Any]) -> bool:
        return isinstance(text := row.get("text"), str) and text in given

    return every_object(file, _is_own_line) and (
        not every_object(file, is_empty) or every_object(file, is_given)
    )


def extract_file(
    path: Path,
    out: Path,
    schema: Schema,
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    device: Device = CPU,
    force: bool = False,
) -> None:
    texts = read_texts(path, encoding)
    check_replaceable(
        out,
        [path],
        kind="an earlier output of cmrc extract",
        is_own=lambda file: _is_own(file, texts),
        force=force,
    )
    names = able_systems(systems, Task.EXTRACTION)
    system, title, _, device = load_system(names, encoder_folder, device)
    say(f"extracting with {title} on {device}.")
    content = hashlib.sha256()
    for one in texts:
        content.update(json.dumps(one).encode())
    note_origins(key := key_of(system, [content.hexdigest(), schema.keys, schema.types]), [path])

    def line(one: dict[str, Any]) -> dict[str, Any]:
        return one | extract(system, one["text"], schema)

    with open_journal(key) as journal, explaining_memory(device, MORE_MEMORY):
        if journal.count:
            say(f"resuming after {journal.count:,} of {counted(len(texts), 'text')}.")
        with progress("extracting", len(texts), "texts", done=journal.count) as bar:
            for record in map_in_order(line, texts[journal.count :]):
                journal.add(record)
                bar.update()
        with write_atomically(out) as stream:
            stream.writelines(journal.lines())
        journal.discard()
    say(f"wrote {counted(len(texts), 'text')} to {'standard output' if out == STANDARD else out}.")
