"""The rule for replacing a file: a command replaces only its own kind of output, unless forced."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from cmrc.support.errors import InputError
from cmrc.support.files import MOST_DOCUMENT_CHARACTERS, check_output, is_stream


def has_content(path: Path) -> bool:
    """Tell whether writing here would destroy anything."""
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def check_replaceable(
    path: Path,
    inputs: Iterable[Path] = (),
    *,
    kind: str,
    is_own: Callable[[Path], bool],
    force: bool = False,
) -> None:
    """Refuse what `check_output` does, and a file that `is_own` does not know for this `kind`."""
    check_output(path, inputs)
    if force or not has_content(path):
        return
    try:
        if is_own(path):
            return
    except InputError:
        raise
    except (OSError, ValueError, RecursionError):  # we write only UTF-8, and only sound JSON
        pass
    raise InputError(
        f"{path}: is not {kind}, and is not overwritten. "
        "Name another file to write, or pass --force."
    )


def starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(start)) == start


def every_line(path: Path, test: Callable[[str], object]) -> bool:
    """The whole file counts: a user may have added to an output, or joined it to their own."""
    with path.open(encoding="utf-8") as text:
        lines = iter(lambda: text.readline(MOST_DOCUMENT_CHARACTERS), "")
        return all(test(line.removesuffix("\n")) for line in lines if line.strip())


def every_object(path: Path, test: Callable[[dict[str, Any]], object]) -> bool:
    """Likewise, for JSON Lines."""
    return every_line(path, lambda line: isinstance(row := json.loads(line), dict) and test(row))
