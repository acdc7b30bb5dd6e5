"""JSON and JSON Lines from a user's file, which may be too large or too deep to parse."""

import json
import reprlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cmrc.support.errors import InputError
from cmrc.support.files import MOST_DOCUMENT_CHARACTERS, read_lines, read_text

# Joined files leave these between lines. Inside a line they stay, so that offsets hold.
_MARKS = "\ufeff\u200b\x1a"


class _RepeatedKeyError(Exception):
    """JSON allows it, but all of its values but one would be lost."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] is not value and found[key] != value:
                raise _RepeatedKeyError(key)
    return found


def _number(written: str) -> int | float:
    """Spreadsheets and pandas turn the id or the answer 12 into 12.0."""
    number = float(written)
    return int(number) if number.is_integer() else number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_number)


def _parse(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return _DECODER.decode(text)
    except _RepeatedKeyError as error:
        raise InputError(
            f"{path}:{first_line}: an object has two values for {reprlib.repr(error.args[0])}. "
            "Keep one.",
            code="repeated_key",
            name=error.args[0][:100],
        ) from None
    except json.JSONDecodeError as error:
        line, finding = first_line + error.lineno - 1, f"this is not JSON ({error.msg})"
    except RecursionError:
        line, finding = first_line, "this JSON is nested too deeply"
    except ValueError:
        line, finding = first_line, "this JSON has a number with too many digits"
    raise InputError(f"{path}:{line}: {finding}. Repair or fetch it again.", code="bad_json")


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    given = read_lines(path, encoding, MOST_DOCUMENT_CHARACTERS, verbatim=True)
    return ((n, line) for n, raw in given if (line := raw.strip().strip(_MARKS).strip()))


def read_values(path: Path, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """The one value of a JSON file, or each of JSON Lines, with the line on which it starts.

    JSON Lines are not held whole, since a file of documents may be large.
    """
    lines = _lines(path, encoding)
    first = list(islice(lines, 2))
    # Inside a JSON value, a line can break only beside a bracket, a comma or a colon.
    if len(first) == 2 and (first[0][1][-1] in "[{,:" or first[1][1][0] in "]},:"):
        yield first[0][0], _parse(read_text(path, encoding), path)
    else:
        yield from ((number, _parse(line, path, number)) for number, line in chain(first, lines))


def read_objects(path: Path, encoding: str | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of JSON Lines or of one JSON array, with its place."""
    for index, (number, value) in enumerate(read_values(path, encoding)):
        placed = [(f"{path}:{number}", value)]
        if index == 0 and isinstance(value, list):
            placed = [(f"{path}, item {item}", one) for item, one in enumerate(value, 1)]
        for place, one in placed:
            yield place, _as_object(one, place)


def _as_object(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place}: this is not a JSON object. Write one on each line.")
    return value


def read_objects_or_errors(path: Path) -> list[tuple[str, dict[str, Any] | InputError]]:
    """Like `read_objects`, but a malformed line costs only itself, if any other is an object."""
    try:
        return list(read_objects(path))
    except InputError as error:
        refusal = error
    found: list[tuple[str, dict[str, Any] | InputError]] = []
    for number, line in _lines(path, None):
        place = f"{path}:{number}"
        try:
            found.append((place, _as_object(_parse(line, path, number), place)))
        except InputError as error:
            found.append((place, error.with_traceback(None)))
    if not any(isinstance(one, dict) for _, one in found):
        raise refusal
    return found
