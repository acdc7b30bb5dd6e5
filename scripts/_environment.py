"""Run a module with the packages it needs: those at hand, or else locked ones in .venv.

    python scripts/_environment.py predict|train|dev MODULE [ARGUMENT...]

This runs before anything is installed, so it uses the standard library alone.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
# Each level holds all that the ones before it hold.
LEVELS = ("predict", "train", "dev")


class SetupError(Exception):
    """The environment could not be made."""


def _requirements(level: str) -> list[str]:
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted: list[str] = project["dependencies"]
    for extra in LEVELS[1 : LEVELS.index(level) + 1]:
        wanted += [r for r in project["optional-dependencies"][extra] if not r.startswith("cmrc[")]
    return wanted


def _is_installed(requirement: str) -> bool:
    """Check one `name>=version`, the only form that these levels use."""
    from importlib import metadata

    def numbers(version: str) -> list[int]:
        return [int(part) for part in re.findall(r"\d+", version)]

    name, _, least = requirement.partition(">=")
    try:
        return numbers(metadata.version(name)) >= numbers(least)
    except metadata.PackageNotFoundError:
        return False


def _lock_file(level: str) -> Path:
    return ROOT / "requirements" / f"{level}.txt"


def _stamp(level: str) -> Path:
    """Written last, so it exists only if this very set-up, in this very place, was finished."""
    digest = hashlib.sha256(_lock_file(level).read_bytes() + os.fsencode(ROOT)).hexdigest()
    return VENV / f"ready-{level}-{digest[:16]}"


def _is_ready(level: str) -> bool:
    stamps = map(_stamp, LEVELS[LEVELS.index(level) :])
    return (VENV / "bin" / "python").exists() and any(stamp.exists() for stamp in stamps)


@contextmanager
def _alone() -> Iterator[None]:
    import fcntl

    with (ROOT / ".venv.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _step(command: list[str], remedy: str) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if result.returncode:
        tail = "\n".join(result.stdout.decode(errors="replace").splitlines()[-15:])
        raise SetupError(f"{tail}\ncmrc: setting up {VENV} failed. {remedy}")


def _set_up(level: str) -> None:
    print(f"cmrc: setting up {VENV} for '{level}'. This happens once.", file=sys.stderr)
    python, unfinished = VENV / "bin" / "python", ROOT / ".venv.unfinished"
    # A killed pip can leave a package that looks installed and is not, so then start afresh.
    usable = python.exists() and (VENV / "bin" / "pip").exists() and not unfinished.exists()
    unfinished.touch()
    for stamp in VENV.glob("ready-*"):
        stamp.unlink()
    if not usable:
        base = getattr(sys, "_base_executable", sys.executable)
        _step(
            [base, "-m", "venv", "--clear", str(VENV)],
            "Install Python's venv module (on Debian and Ubuntu, python3-venv).",
        )
    # pip reads the user's own index settings.
    _step(
        [str(python), "-m", "pip", "install", "--no-compile", "-r", str(_lock_file(level))],
        "Check the network and pip's index settings, then run the same command again.",
    )
    # This makes `cmrc` a command, and importable, once .venv is activated.
    command = VENV / "bin" / "cmrc"
    command.write_text('#!/bin/sh\nexec "${0%/*}/python" -P -m cmrc "$@"\n', encoding="utf-8")
    command.chmod(0o755)
    for packages in VENV.glob("lib/python*/site-packages"):
        (packages / "cmrc.pth").write_bytes(os.fsencode(ROOT) + b"\n")
    _stamp(level).touch()
    unfinished.unlink()


def _python_for(level: str) -> str:
    in_ours = Path(sys.prefix).resolve() == VENV.resolve()
    if not in_ours and all(map(_is_installed, _requirements(level))):
        return sys.executable
    if not _is_ready(level):
        with _alone():
            if not _is_ready(level):
                _set_up(level)
    return str(VENV / "bin" / "python")


def run_in_environment(level: str, arguments: list[str]) -> NoReturn:
    if sys.version_info < (3, 11):  # noqa: UP036
        print("cmrc: this needs Python 3.11 or later. Run it with one.", file=sys.stderr)
        sys.exit(2)
    try:
        python = _python_for(level)
    except SetupError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(
            f"cmrc: {VENV} cannot be set up ({error}). Use a writable checkout, or activate an "
            f"environment that has the packages in {_lock_file(level)}.",
            file=sys.stderr,
        )
        sys.exit(2)
    except KeyboardInterrupt:
        print("cmrc: interrupted. Run the same command to set up again.", file=sys.stderr)
        sys.exit(130)
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    # -P keeps the user's own files, in the current folder, from shadowing modules.
    os.execve(python, [python, "-P", "-m", *arguments], {**os.environ, "PYTHONPATH": paths})


if __name__ == "__main__":
    run_in_environment(sys.argv[1], sys.argv[2:])
