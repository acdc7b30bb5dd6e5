"""JSON from a user's file, which may be too large or too deep to parse."""

import json
from pathlib import Path
from typing import Any

from cmrc.support.errors import InputError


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
