"""Texts with what is to be extracted from them: model-written tables, and the public sets.

model_written/extraction/README.md describes the tables.
"""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cmrc.preprocess.answer_spans import distance
from cmrc.preprocess.example import Span
from cmrc.preprocess.formats.json_text import read_objects
from cmrc.preprocess.schema import KEYS, POLARITIES, Schema

TABLES = Path(__file__).parent / "model_written" / "extraction"
_TRAINING = "stories+school+notices+everyday"

Row = dict[str, Any]


def _places(text: str, written: str) -> list[dict[str, int]]:
    string, _, number = (
        written.rpartition("@") if re.search(r"@\d$", written) else (written, "", "")
    )
    found = [{"start": m.start(), "end": m.end()} for m in re.finditer(re.escape(string), text)]
    if not string or len(found) < int(number or 1):
        raise ValueError(f"the text has no {written!r}")
    return [found[int(number) - 1]] if number else found


def _nearest(text: str, written: str, anchor: dict[str, int]) -> dict[str, int]:
    return min(_places(text, written), key=lambda one: distance(Span(**one), Span(**anchor)))


def _asked(name: str, names: Any) -> str:
    if name not in (names or ()):
        raise ValueError(f"the schema has no {name!r}")
    return name


def _label(row: Row, kind: str, name: str, first: str, *others: str) -> None:
    text, schema = row["text"], row["schema"]
    anchor = _places(text, first)[0]
    if kind == "entity":
        label = {"type": _asked(name, schema.get("entities"))}
        row["entities"] += [span | label for one in (first, *others) for span in _places(text, one)]
    elif kind == "event":
        roles = schema["events"][_asked(name, schema.get("events"))]
        pairs = (one.split("=", 1) for one in others)
        arguments = [_nearest(text, s, anchor) | {"role": _asked(role, roles)} for role, s in pairs]
        row["events"].append({"trigger": anchor, "type": name, "arguments": arguments})
    elif kind == "relation":
        (tail,), name = others, _asked(name, schema.get("relations"))
        row["relations"].append(
            {"head": anchor, "tail": _nearest(text, tail, anchor), "type": name}
        )
    else:
        (opinion,), name = others, _asked(name, schema.get(f"{kind}s") and POLARITIES)
        spans = {"aspect": anchor, "opinion": _nearest(text, opinion, anchor)}
        row["opinions"].append(spans | {"polarity": name})


def read_table(path: Path) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        kind, *cells = line.split("\t")
        try:
            if kind == "schema":
                schema = json.loads(cells[0])
            elif kind == "text":
                row = {"id": f"{path.stem}.{len(rows)}", "text": cells[0].replace("↵", "\n")}
                rows.append(row | {"schema": schema} | {key: [] for key in schema})
            else:
                _label(rows[-1], kind, *cells)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}:{number}: {error}") from None
    return rows


def _rows(*tables: str) -> list[Row]:
    paths = (path for name in tables for path in sorted(TABLES.glob(f"{name}.*.tsv")))
    return [row for path in paths for row in read_table(path)]


def type_names(row: Row) -> set[str]:
    return {one.name.lower() for one in Schema.parse(row["schema"]).types} - {""}


def _without(row: Row, names: set[str]) -> Row:
    """The text, as if its schema had never asked for these types."""
    row = row | {"schema": dict(row["schema"])}
    for key in row.keys() & {"entities", "relations", "events"}:
        given = row["schema"][key]
        kept = [name for name in given if name.lower() not in names]
        row["schema"][key] = {name: given[name] for name in kept} if key == "events" else kept
        row[key] = [item for item in row[key] if item["type"] in kept]
    return row


def written_extractions(
    data: Path, part: str = "train", tables: str = _TRAINING, having: str = "text"
) -> Iterator[Row]:
    """Those of `train` come in random order, and lack every type of `tune` and of `report`.

    `having` keeps those of them that have this key.
    """
    if part != "train":
        yield from _rows(part)
        return
    held_out = {name for row in _rows("tune", "report") for name in type_names(row)}
    rows = [row for row in _rows(*tables.split("+")) if having in row]
    yield from (_without(row, held_out) for row in random.Random(0).sample(rows, len(rows)))


def public_extractions(
    data: Path, file: str, part: str = "train", characters: int = 100_000
) -> Iterator[Row]:
    """In random order, with only the key that the set is named for. Longer texts are left out."""
    (key,) = (key for key in KEYS if file.startswith(key))
    rows = [row for _, row in read_objects(data / "extraction" / f"{file}.{part}.jsonl.gz")]
    for row in random.Random(0).sample(rows, len(rows)):
        if len(row["text"]) <= characters:
            yield {name: row[name] for name in ("id", "text", key)}
