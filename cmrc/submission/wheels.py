"""The libraries of a bundle, as wheels for the machine that will run it."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

from cmrc.submission import runtime
from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import InputError, warn
from cmrc.support.installation import (
    FILE_LIBRARIES,
    SERVING_LIBRARIES,
    Requirement,
    installed_version,
    numbers,
    requirements,
)
from cmrc.support.progress import say

THIS_PYTHON = "{}.{}".format(*sys.version_info)
# What `uname -s` and `uname -m` say there.
PLATFORMS = {
    "linux-x86_64": ("Linux", "x86_64"),
    "linux-aarch64": ("Linux", "aarch64"),
    "macos-arm64": ("Darwin", "arm64"),
    "macos-x86_64": ("Darwin", "x86_64"),
}
# These only prepare an encoder, make a bundle, serve or read office files.
# A test keeps prediction free of them.
_LEFT_OUT = (
    *("huggingface-hub", "onnx", "py-rattler", "safetensors", "socksio"),
    *SERVING_LIBRARIES,
    *FILE_LIBRARIES,
)
# These are published as source alone. They are pure Python, so a wheel built here runs anywhere.
_TO_BUILD = ("jieba",)
# These depend only on huggingface-hub, for downloads that a bundle never makes.
_WITHOUT_DEPENDENCIES = ("tokenizers",)
# No wheel may ask for more than these.
_GLIBC = 28
_MACOS = 14


@dataclass(frozen=True)
class Target:
    platform: str
    python: str
    carries_python: bool = False

    @classmethod
    def choose(cls, name: str | None = None, python: str | None = None) -> "Target":
        """By default, this machine. With no Python named, our own if we have one for it."""
        here = (platform.system(), platform.machine())
        name = name or next((n for n, uname in PLATFORMS.items() if uname == here), " ".join(here))
        if name not in PLATFORMS:
            raise InputError(f"--platform: {name} has no bundle. Use: {', '.join(PLATFORMS)}.")
        if name == runtime.PLATFORM and python is None:
            return cls(name, runtime.PYTHON, carries_python=True)
        return cls(name, python or THIS_PYTHON)

    def __str__(self) -> str:
        own = "its own " if self.carries_python else ""
        return f"{self.platform} and {own}Python {self.python}"

    def tags(self) -> list[str]:
        system, machine = PLATFORMS[self.platform]
        if system == "Darwin":
            return [f"macosx_{_MACOS}_0_{machine}"]  # pip adds the older ones
        newest = numbers(runtime.GLIBC)[1] if self.carries_python else _GLIBC
        releases = [f"_2_{minor}" for minor in range(newest, 16, -1)]
        return [f"manylinux{release}_{machine}" for release in (*releases, "2014")]


def bundled_requirements() -> list[Requirement]:
    return [wanted for wanted in requirements() if wanted.name not in _LEFT_OUT]


def name_and_version(wheel: str) -> tuple[str, str]:
    name, version, *_ = wheel.split("-")
    return name.lower().replace("_", "-"), version


def least_release(wheels: list[str]) -> str:
    """The oldest glibc, or macOS, that all these wheels run on."""

    def least(wheel: str) -> tuple[int, ...]:
        tags = wheel.rpartition("-")[2].replace("manylinux2014", "manylinux_2_17")
        found = re.findall(r"(?:manylinux|macosx)_(\d+_\d+)", tags)
        return min(map(numbers, found), default=(0, 0))

    return "{}.{}".format(*max(map(least, wheels)))


def _pip() -> list[str]:
    if util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if command := shutil.which("pip3") or shutil.which("pip"):
        return [command]
    raise InputError(
        f"{sys.executable}: has no pip, which fetches the wheels. Run it with -m ensurepip."
    )


def _ceilings() -> str:
    """Make pip take the versions installed here, or failing those the nearest older ones."""
    names = {found.name for found in metadata.distributions() if found.name}
    names.update(wanted.name for wanted in bundled_requirements())
    versions = {name: installed_version(name) or "" for name in sorted(names)}
    return "".join(
        f"{name}<={version}\n"
        for name, version in versions.items()
        if re.fullmatch(r"\d+(\.\d+)*(\.post\d+)?", version)
    )


def _run_pip(target: Target, scratch: str, *arguments: str) -> None:
    command, env = [*_pip(), *arguments, "--quiet"], {**os.environ, "TMPDIR": scratch}
    result = subprocess.run(
        command, env=env, capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if line.lower().startswith("error")]
        reason = (errors or result.stderr.splitlines() or ["pip failed"])[0]
        raise InputError(
            f"the wheels for {target} cannot be fetched ({reason[:300]}). Check the network and "
            "pip's index settings, or choose another --python or --platform."
        )


def _download(target: Target, wanted: dict[str, str], folder: Path) -> None:
    say(f"fetching wheels for {target}.")
    # Beside the wheels, so that whatever removes a killed run's wheels removes this too.
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        ceilings = Path(scratch) / "ceilings.txt"
        ceilings.write_text(_ceilings(), encoding="utf-8")
        download = (
            *("download", "--only-binary=:all:", "--implementation=cp"),
            f"--python-version={target.python}",
            *(f"--platform={tag}" for tag in target.tags()),
            f"--dest={folder}",
        )
        others = [name for name in wanted if name not in (*_TO_BUILD, *_WITHOUT_DEPENDENCIES)]
        for names, command in (
            (others, download),
            (_WITHOUT_DEPENDENCIES, (*download, "--no-deps")),
            (_TO_BUILD, ("wheel", "--no-deps", "--use-pep517", f"--wheel-dir={folder}")),
        ):
            if lines := [wanted[name] for name in names if name in wanted]:
                _run_pip(target, scratch, *command, f"--constraint={ceilings}", *lines)


def download_wheels(target: Target, folder: Path) -> None:
    """Fill a new folder, through pip and so from the user's own index."""
    wanted = {name: f"{name}>={least}" for name, least in bundled_requirements()}
    if target.carries_python:
        wanted = {name: line for name, line in wanted.items() if name not in runtime.LIBRARIES}
        # These are kept with the rest of the runtime, so that the next bundle needs no network.
        key = [target.python, target.tags(), {name: installed_version(name) for name in wanted}]
        kept = cache_folder() / "runtimes" / hashlib.sha256(json.dumps(key).encode()).hexdigest()
        if not is_built(kept):
            with building(kept) as partial:
                _download(target, wanted, partial)
        folder.mkdir()
        for wheel in kept.glob("*.whl"):
            shutil.copyfile(wheel, folder / wheel.name)
    else:
        _download(target, wanted, folder)
    for name, version in sorted(name_and_version(path.name) for path in folder.iterdir()):
        if (installed := installed_version(name)) not in (None, version):
            warn(f"{name} {installed} has no wheel for {target}, so the bundle has {version}.")
