"""JSON Lines of texts with what was extracted from them. docs/extraction.md has the layout."""

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.preprocess.example import Span
from cmrc.preprocess.extraction import Extraction, Item, Mention
from cmrc.preprocess.formats.fever import is_id
from cmrc.preprocess.formats.json_text import read_objects, read_objects_or_errors
from cmrc.preprocess.formats.layouts.detect import has_question_key, head_of, is_json, long_head
from cmrc.preprocess.formats.layouts.workbook import is_workbook
from cmrc.preprocess.schema import KEYS
from cmrc.support.errors import Faults, InputError, counted

MOST_ITEMS = 1_000  # of one kind in a text: each is compared with each of the reference's


class _Shape(NamedTuple):
    label: str
    mentions: tuple[str, ...]
    needs: tuple[tuple[str, ...], ...]  # one field of each group


# An entity and an argument are their own mention.
_SHAPES = {
    "entities": _Shape("type", ("entity",), (("entity",), ("type",))),
    "relations": _Shape("type", ("head", "tail"), (("head",), ("tail",), ("type",))),
    "events": _Shape("type", ("trigger",), (("type",),)),
    "arguments": _Shape("role", ("argument",), (("argument",), ("role",))),
    "opinions": _Shape("polarity", ("aspect", "opinion"), (("aspect", "opinion"),)),
}
_KEY = re.compile(rf'"(?:{"|".join(KEYS)})"\s*:\s*\[')
_NAMED = f"{', '.join(KEYS[:-1])} or {KEYS[-1]}"


class _MalformedError(Exception):
    """Its text is a finding and a remedy, which lack the place."""


class Predictions(NamedTuple):
    by_id: dict[str, Extraction]
    invalid: list[str]  # the places of lines that could not be read
    repeated: list[str]
    unknown: list[str]


def holds_extractions(path: Path, encoding: str | None = None) -> bool:
    if is_workbook(path) or not is_json(head_of(path, encoding)):
        return False
    head = long_head(path, encoding)
    return bool(_KEY.search(head)) and not has_question_key(head)


def as_offset(given: object) -> object:
    """An integer, even if it was written as a string. Anything else is left as it is."""
    return int(given) if isinstance(given, str) and re.fullmatch("[0-9]{1,9}", given) else given


def _mention(given: object, text: str, problems: list[str]) -> Mention:
    """Offsets that do not hold the string beside them are dropped."""
    fields = given if isinstance(given, dict) else {"text": given}
    start, end = as_offset(fields.get("start")), as_offset(fields.get("end"))
    string = str(quoted).strip() if is_id(quoted := fields.get("text")) else ""
    if type(start) is int and type(end) is int and 0 <= start < end <= len(text):
        found = text[start:end].strip()
        if found and string in ("", found):
            return Mention(found, Span(start, end))
    if not string:
        raise _MalformedError(
            f'{reprlib.repr(given)} is no span of the text. Give its "start" and "end", in '
            'characters from 0 with the end excluded, or its "text".'
        )
    if (start, end) != (None, None):
        problems.append(
            f"{reprlib.repr(string)} does not stand at its offsets. "
            "Count characters from 0, with the end excluded."
        )
    return Mention(string)


def _item(kind: str, given: object, text: str, problems: list[str]) -> Item:
    shape = _SHAPES[kind]
    fields = {**given, "entity": given, "argument": given} if isinstance(given, dict) else {}
    item: dict[str, Mention | str] = {
        name: _mention(fields[name], text, problems)
        for name in shape.mentions
        if fields.get(name) not in (None, "")
    }
    if is_id(label := fields.get(shape.label)) and (name := str(label).strip()):
        item[shape.label] = name.lower() if kind == "opinions" else name
    for group in shape.needs:
        if item.keys().isdisjoint(group):
            raise _MalformedError(
                f'{reprlib.repr(given)}, among the {kind}, has no "{group[0]}". Write each as an '
                "object, as docs/extraction.md shows."
            )
    return item


def _listed(record: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(found := record.get(key) or [], list):
        raise _MalformedError(f'"{key}" is {reprlib.repr(found)}. Give a list.')
    return found


def _items(record: Mapping[str, Any], text: str, problems: list[str]) -> dict[str, list[Item]]:
    """An item that cannot be read is empty, and adds to `problems`."""

    def read(kind: str, given: object) -> Item:
        try:
            return _item(kind, given, text, problems)
        except _MalformedError as error:
            problems.append(str(error))
            return {}

    given = {key: _listed(record, key) for key in KEYS if key in record}
    if not given:
        raise _MalformedError(f"has no {_NAMED}. Give a list of them, even an empty one.")
    items = {key: [read(key, one) for one in listed] for key, listed in given.items()}
    if "events" in items:
        items["arguments"] = [
            {**event, **argument} if (argument := read("arguments", one)) else {}
            for event, fields in zip(items["events"], given["events"], strict=True)
            for one in (_listed(fields, "arguments") if event else [])
        ]
    for kind, listed in items.items():
        if len(listed) > MOST_ITEMS:
            raise _MalformedError(
                f"has {len(listed):,} {kind}, and the most is {MOST_ITEMS:,}. Split the text."
            )
    return items


def identified_texts(
    path: Path, encoding: str | None = None
) -> Iterator[tuple[str, str | int, str, dict[str, Any]]]:
    """Each line's place, id, text and object. Without an id, it has its position."""
    places: dict[str, str] = {}
    for position, (place, record) in enumerate(read_objects(path, encoding)):
        name, text = record.get("id", position), record.get("text")
        if not isinstance(text, str):
            raise InputError(f'{place}: has no "text". Give the text as a string under that name.')
        if not is_id(name):
            raise InputError(f'{place}: "id" is {reprlib.repr(name)}. Give a string or an integer.')
        if (earlier := places.setdefault(str(name), place)) != place:
            raise InputError(f"{place}: its id is also at {earlier}. Give each text its own.")
        yield place, name, text, record


def read_labelled(
    path: Path, encoding: str | None = None
) -> Iterator[tuple[Extraction, dict[str, Any]]]:
    """Each text of a reference, with its line's object. Any fault refuses the file."""
    for place, name, text, record in identified_texts(path, encoding):
        problems: list[str] = []
        try:
            items = _items(record, text, problems)
        except _MalformedError as error:
            problems.append(str(error))
        if problems:
            raise InputError(f"{place}: {problems[0]}")
        yield Extraction(str(name), text, items, place), record


def _predicted(
    record: Mapping[str, Any], reference: Extraction, place: str, faults: Faults
) -> Extraction:
    own = record.get("text")
    text, problems = own if isinstance(own, str) else reference.text, list[str]()
    items = _items(record, text, problems)
    if text.rstrip() != reference.text.rstrip():
        problems.append(
            "has another text than the reference, so its offsets are not used. "
            "Name the matching file."
        )
        for item in (item for listed in items.values() for item in listed):
            for field, value in item.items():
                if isinstance(value, Mention):
                    item[field] = Mention(value.text)
    for problem in problems:
        faults.report(place, problem)
    return Extraction(reference.id, reference.text, items)


def read_predicted(path: Path, reference: Sequence[Extraction], faults: Faults) -> Predictions:
    """If no line has an id, they go by position."""
    lines, known = read_objects_or_errors(path), {one.id: one for one in reference}
    if not lines:
        raise InputError(f"{path}:1: holds no predictions. Name the file that a system wrote.")
    has_ids = any(isinstance(record, dict) and "id" in record for _, record in lines)
    if not has_ids and len(lines) != len(reference):
        raise InputError(
            f"{path}:1: has {counted(len(lines), 'line')} with no id, for "
            f'{counted(len(reference), "text")}. Give JSON Lines, each with its text\'s "id".'
        )
    found = Predictions({}, [], [], [])
    for position, (place, record) in enumerate(lines):
        try:
            if isinstance(record, InputError):
                raise _MalformedError(str(record).removeprefix(f"{place}: "))
            if not is_id(given := record.get("id") if has_ids else reference[position].id):
                raise _MalformedError('has no "id". Give that of its text.')
            if (name := str(given)) not in known:
                found.unknown.append(name)
            elif name in found.by_id:
                found.repeated.append(name)
            else:
                found.by_id[name] = _predicted(record, known[name], place, faults)
        except _MalformedError as error:
            faults.report(place, str(error))
            found.invalid.append(place)
    return found
