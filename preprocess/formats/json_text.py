"""JSON from a user's file, which may be too large or too deep to parse."""

import json
from pathlib import Path
from typing import Any

from cmrc.support.errors import InputError
from cmrc.support.files import MOST_DOCUMENT_CHARACTERS, read_lines


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, finding = first_line + error.lineno - 1, f"this is not JSON ({error.msg})"
    except RecursionError:
        line, finding = first_line, "this JSON is nested too deeply"
    except ValueError:
        line, finding = first_line, "this JSON has a number with too many digits"
    raise InputError(f"{path}:{line}: {finding}. Repair or fetch it again.")


def read_json(path: Path, encoding: str | None = None) -> Any:
    lines, size = [], 0
    for number, line in read_lines(path, encoding, MOST_DOCUMENT_CHARACTERS):
        lines.append(line)
        if (size := size + len(line) + 1) > MOST_DOCUMENT_CHARACTERS + 1:
            raise InputError(
                f"{path}:{number}: the file is over {MOST_DOCUMENT_CHARACTERS:,} characters long. "
                "Split it."
            )
    return parse_json("\n".join(lines), path)
