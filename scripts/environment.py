"""Run a module with the packages it needs: those at hand, or else locked ones in .venv.

    python scripts/environment.py predict|train|dev MODULE [ARGUMENT...]
    .venv/bin/python scripts/environment.py gpu

The second adds the CUDA libraries. A command runs it when it is about to use a card.
This runs before anything is installed, so it uses the standard library alone.
"""

import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
# Each level holds all that the ones before it hold.
LEVELS = ("predict", "train", "dev")
# These go into .venv, but a Python of the user's own predicts and trains without them.
SERVING_LIBRARIES = ("fastapi", "fastapi-offline", "pydantic", "starlette", "uvicorn")
FILE_LIBRARIES = "lxml markdown-it-py pypdfium2 python-calamine python-docx xlsxwriter".split()


class SetupError(Exception):
    """The environment could not be made."""


def _requirements(level: str) -> list[str]:
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted: list[str] = project["dependencies"]
    for extra in LEVELS[1 : LEVELS.index(level) + 1]:
        wanted += [r for r in project["optional-dependencies"][extra] if not r.startswith("cmrc[")]
    optional = *SERVING_LIBRARIES, *FILE_LIBRARIES, "py-rattler"  # the last is for bundles
    spared = () if level == "dev" else optional
    return [line for line in wanted if line.partition(">=")[0] not in spared]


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


def _stamp(level: str, venv: Path) -> Path:
    """Written last, so it exists only if this very set-up, in this very place, was finished."""
    digest = hashlib.sha256(_lock_file(level).read_bytes() + os.fsencode(ROOT)).hexdigest()
    return venv / f"ready-{level}-{digest[:16]}"


def _is_ready(level: str, venv: Path) -> bool:
    stamps = (_stamp(enough, venv) for enough in LEVELS[LEVELS.index(level) :])
    return (venv / "bin" / "python").exists() and any(stamp.exists() for stamp in stamps)


def _venv_for(level: str) -> Path:
    """The checkout's .venv, or for a read-only checkout one in the user's cache."""
    if _is_ready(level, VENV) or all(os.access(p, os.W_OK) for p in (ROOT, VENV) if p.exists()):
        return VENV
    # As in `cache_folder`, which cannot be imported before its packages are installed.
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    cache = Path(os.environ.get("CMRC_CACHE") or Path(home, "cmrc")).absolute()
    return cache / "environments" / hashlib.sha256(os.fsencode(ROOT)).hexdigest()[:16] / ".venv"


@contextmanager
def _alone(venv: Path) -> Iterator[None]:
    import fcntl

    venv.parent.mkdir(parents=True, exist_ok=True)
    with venv.with_name(".venv.lock").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"cmrc: waiting for another run, which is setting up {venv}.", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        # If this process is killed, its pip runs on, and must keep the next run out meanwhile.
        os.set_inheritable(lock.fileno(), True)
        yield


def _step(command: list[str], remedy: str) -> None:
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,  # ours may hold the user's questions
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        close_fds=False,
        check=False,
    )
    if result.returncode:
        tail = "\n".join(result.stdout.decode(errors="replace").splitlines()[-15:])
        raise SetupError(f"{tail}\ncmrc: setting up failed. {remedy}")


def _install(python: Path, level: str, remedy: str) -> None:
    # pip reads the user's own index settings.
    _step(
        [str(python), "-m", "pip", "install", "--no-compile", "-r", str(_lock_file(level))], remedy
    )


def _can_train(venv: Path) -> bool:
    """Tell whether this environment exists, on a Python for which TensorFlow has wheels."""
    from cmrc.support.installation import NEWEST_TRAINING_PYTHON, numbers

    return any(numbers(lib.name) <= NEWEST_TRAINING_PYTHON for lib in venv.glob("lib/python3*"))


def _add_gpu(venv: Path) -> None:
    """A failure here costs only speed, so the command goes on."""
    with _alone(venv):
        if _stamp("gpu", venv).exists() or not _can_train(venv):
            return
        print(f"cmrc: adding 3 GB of CUDA libraries to {venv}. This happens once.", file=sys.stderr)
        unfinished = venv.with_name(".venv.unfinished")
        unfinished.touch()
        try:
            remedy = "To stop trying for the GPU, pass --device cpu."
            _install(venv / "bin" / "python", "gpu", remedy)
            _stamp("gpu", venv).touch()
        except SetupError as error:
            print(error, file=sys.stderr)
        unfinished.unlink()


def _mac_problem(level: str) -> str:
    """Why the locked packages have no wheels for this Mac, or else nothing."""
    release = platform.mac_ver()[0]
    if not release:
        return ""
    # A Python built for an old macOS is told that every new one is 10.16.
    major = 14 if release.startswith("10.16") else int(release.partition(".")[0])
    is_intel = platform.machine() == "x86_64"
    if major < 13:
        return f"ONNX Runtime needs macOS 13 or later, and this is {release}. Upgrade it."
    if is_intel and level != "predict":
        return (
            "TensorFlow has no wheels for an Intel Mac, which can predict but not train or test. "
            "Use Linux, or on Apple silicon an arm64 Python."
        )
    if (is_intel or major < 14) and sys.version_info >= (3, 14):
        return (
            "On an Intel Mac or macOS 13, ONNX Runtime has wheels only for Python 3.11 to 3.13. "
            "Name one of those in PYTHON."
        )
    return ""


def _set_up(level: str, venv: Path) -> None:
    from cmrc.support.installation import NEWEST_TRAINING_PYTHON, tensorflow_problem

    if problem := _mac_problem(level):
        raise SetupError(f"cmrc: {problem}")
    python, unfinished = venv / "bin" / "python", venv.with_name(".venv.unfinished")
    # A killed pip can leave a package that looks installed and is not, so then start afresh.
    usable = python.exists() and (venv / "bin" / "pip").exists() and not unfinished.exists()
    if level != "predict":
        usable = usable and _can_train(venv)
        if not usable and (problem := tensorflow_problem()):
            raise SetupError(f"cmrc: {problem} Run train.py with it, or name it in PYTHON.")
    print(f"cmrc: setting up {venv} for '{level}'. This happens once.", file=sys.stderr)
    unfinished.touch()
    for stamp in venv.glob("ready-*"):
        stamp.unlink()
    if not usable:
        base = getattr(sys, "_base_executable", sys.executable)
        _step(
            [base, "-m", "venv", "--clear", str(venv)],
            "Install Python's venv module (on Debian and Ubuntu, python3-venv).",
        )
    remedy = "Check free space, the network and pip's index settings, then run this again."
    if not _can_train(venv):
        remedy += (
            " A package may have no wheel for so new a Python: then name one from 3.11 to "
            f"3.{NEWEST_TRAINING_PYTHON[1]} in PYTHON."
        )
    _install(python, level, remedy)
    # This makes `cmrc` a command, and importable, once .venv is activated.
    command = venv / "bin" / "cmrc"
    command.write_text('#!/bin/sh\nexec "${0%/*}/python" -P -m cmrc "$@"\n', encoding="utf-8")
    command.chmod(0o755)
    # Python reads a .pth file in the locale's encoding, so a Chinese path must be escaped.
    line = f"import os, sys; sys.path.append(os.fsdecode({os.fsencode(ROOT)!r}))\n"
    for packages in venv.glob("lib/python*/site-packages"):
        (packages / "cmrc.pth").write_text(line, encoding="ascii")
    _stamp(level, venv).touch()
    unfinished.unlink()


def _python_for(level: str) -> str:
    in_ours = Path(sys.prefix).resolve() == VENV.resolve()
    if not in_ours and all(map(_is_installed, _requirements(level))):
        return sys.executable
    venv = _venv_for(level)
    unfinished = venv.with_name(".venv.unfinished")
    if unfinished.exists() or not _is_ready(level, venv):
        with _alone(venv):
            if unfinished.exists() or not _is_ready(level, venv):
                _set_up(level, venv)
    return str(venv / "bin" / "python")


def _variables(python: str, module: str) -> dict[str, str]:
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": paths}
    venv = Path(python).parents[1]
    # Nothing is ever added to an environment of the user's own.
    if module == "cmrc" and _is_ready("predict", venv) and not _stamp("gpu", venv).exists():
        variables["CMRC_GPU_INSTALLER"] = str(ROOT / "scripts" / "environment.py")
    return variables


def run_in_environment(level: str, arguments: list[str]) -> NoReturn:
    if sys.version_info < (3, 11):  # noqa: UP036
        print("cmrc: this needs Python 3.11 or later. Run it with one.", file=sys.stderr)
        sys.exit(2)
    try:
        python = _python_for(level)
    except SetupError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except (OSError, RuntimeError) as error:  # the second if the user has no home folder
        print(
            f"cmrc: the packages cannot be set up ({error}). Free some space, name a writable "
            "folder in CMRC_CACHE if the checkout is read-only, or activate an environment that "
            f"has the packages in {_lock_file(level)}.",
            file=sys.stderr,
        )
        sys.exit(2)
    except KeyboardInterrupt:
        print("cmrc: interrupted. Run the same command to set up again.", file=sys.stderr)
        sys.exit(130)
    # -P keeps the user's own files, in the current folder, from shadowing modules.
    command = [python, "-P", "-m", *arguments]
    os.execve(python, command, {**os.environ, **_variables(python, arguments[0])})


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))  # for the modules of cmrc that need no packages
    if sys.argv[1] == "gpu":
        # The command that waits for this reports an interruption, or the lack of the libraries.
        with suppress(KeyboardInterrupt, OSError):
            _add_gpu(Path(sys.prefix))
    else:
        run_in_environment(sys.argv[1], sys.argv[2:])
