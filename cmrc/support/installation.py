"""What this copy of cmrc declares, whether it runs from a checkout or was installed from a wheel.

The standard library alone, so that `cmrc doctor` can use it to find what else is missing.
"""

import platform
import re
import sys
import tomllib
from importlib import metadata, util
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.support.errors import InputError
from cmrc.support.processes import cores

PACKAGE = Path(__file__).resolve().parents[1]
# The newest for which the TensorFlow in requirements/train.txt has wheels.
NEWEST_TRAINING_PYTHON = (3, 14)
# Only `cmrc serve` imports these.
SERVING_LIBRARIES = ("fastapi", "fastapi-offline", "pydantic", "starlette", "uvicorn")
# Each is imported only for a file of its kind. The values are their modules.
FILE_LIBRARIES = {
    "lxml": "lxml",
    "markdown-it-py": "markdown_it",
    "pypdfium2": "pypdfium2",
    "python-calamine": "python_calamine",
    "python-docx": "docx",
    "xlsxwriter": "xlsxwriter",
}


class Requirement(NamedTuple):
    name: str
    least: str


def _checkout_project() -> dict[str, Any] | None:
    path = PACKAGE.parent / "pyproject.toml"
    project = tomllib.loads(path.read_text("utf-8")).get("project", {}) if path.is_file() else {}
    return project if project.get("name") == "cmrc" else None


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution("cmrc")
    except metadata.PackageNotFoundError:
        raise InputError(
            f"{PACKAGE}: is neither in a checkout nor installed. Install cmrc with pip."
        ) from None


def requirements(extra: str | None = None) -> list[Requirement]:
    """The libraries for prediction, or those that an extra adds."""
    if project := _checkout_project():
        lines = project["optional-dependencies"][extra] if extra else project["dependencies"]
    else:
        lines = [
            line
            for line in _distribution().requires or []
            if (f'extra == "{extra}"' in line if extra else "extra ==" not in line)
        ]
    matches = (re.match(r"([\w.-]+)>=([\d.]+)", line) for line in lines)
    return [Requirement(*match.groups()) for match in matches if match]


def missing_libraries(*names: str) -> list[str]:
    """Of these `FILE_LIBRARIES`."""
    return [name for name in names if not util.find_spec(FILE_LIBRARIES[name])]


def require_libraries(place: object, *names: str) -> None:
    """A bundle lacks `FILE_LIBRARIES`, and so may an environment of the user's own."""
    if missing := missing_libraries(*names):
        raise InputError(
            f"{place}: this Python has no library for such a file. "
            f"Save it as plain text or CSV, or run: pip install {' '.join(missing)}",
            code="no_library",
        )


def tensorflow_problem() -> str:
    """What to do if this Python is too new for TensorFlow, or else nothing."""
    if sys.version_info[:2] <= NEWEST_TRAINING_PYTHON:
        return ""
    return (
        f"TensorFlow has wheels for Python 3.11 to 3.{NEWEST_TRAINING_PYTHON[1]}, and this is "
        f"3.{sys.version_info[1]}. Use one of those to train or for a GPU."
    )


def installed_version(name: str) -> str | None:
    # ONNX Runtime and TensorFlow are also published under these names.
    for spelling in (name, f"{name}-gpu", f"{name}-cpu"):
        try:
            return metadata.version(spelling)
        except metadata.PackageNotFoundError:
            continue
    return None


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def licence_text(name: str) -> str:
    """LICENSE or NOTICE."""
    if _checkout_project():
        return (PACKAGE.parent / name).read_text(encoding="utf-8")
    return _distribution().read_text(f"licenses/{name}") or ""


def processor() -> tuple[str, int]:
    """Its name, and how many of its cores we may use."""
    info = Path("/proc/cpuinfo")
    name = info.is_file() and re.search(r"model name\s*: (.+)", info.read_text("utf-8", "replace"))
    return name[1] if name else platform.machine(), cores()


def processor_has(flag: str) -> bool:
    """By Linux's name for a set of instructions."""
    info = Path("/proc/cpuinfo")
    return info.is_file() and flag.encode() in info.read_bytes().split()
