"""Locked packages of conda-forge: the lock, the download and the cache."""

import asyncio
import json
import math
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from cmrc.support.cache import building, cache_folder, is_built
from cmrc.support.errors import InputError
from cmrc.support.files import sha256
from cmrc.support.progress import say

CHANNEL = "conda-forge"
# conda's own setting: the address under which a mirror has conda-forge/.
MIRROR = "CONDA_CHANNEL_ALIAS"
_RETRIES = 3
_SECONDS_FOR_A_PACKAGE = 1800  # enough for the largest at 15 kB a second


class Package(NamedTuple):
    name: str
    version: str
    file: str  # its path in the channel
    sha256: str
    size: int
    licence: str


def read_lock(path: Path) -> list[Package]:
    return [Package(**entry) for entry in json.loads(path.read_bytes())]


def _rattler() -> ModuleType:
    try:
        import rattler.package_streaming
    except ImportError:
        raise InputError(
            "py-rattler, which fetches a bundle's own Python, is not installed. "
            f"Run: {sys.executable} -m pip install py-rattler"
        ) from None
    return rattler


def channel_url() -> str:
    if mirror := os.environ.get(MIRROR):
        return f"{mirror.rstrip('/').removesuffix(f'/{CHANNEL}')}/{CHANNEL}"
    return str(_rattler().Channel(CHANNEL).base_url).rstrip("/")


def _download(package: Package, path: Path) -> None:
    rattler, url = _rattler(), f"{channel_url()}/{package.file}"
    try:
        client = rattler.Client.default_client(_RETRIES, timeout=_SECONDS_FOR_A_PACKAGE)
        asyncio.run(rattler.package_streaming.download_to_path(client, url, path))
        problem = "" if sha256(path) == package.sha256 else "it does not match its checksum"
    except Exception as error:  # rattler's errors share no other base
        problem = (str(error).strip() or type(error).__name__).splitlines()[0]
    if problem:
        # A private mirror's address may hold a password or a token.
        finding = re.sub(
            r"(?<=//)[^/\s]*@|(?<=/)t/[^/\s]+/", "", f"{url}: cannot be fetched ({problem})"
        )
        raise InputError(
            f"{finding}. Check the network, or set {MIRROR} to a mirror that has {CHANNEL}/."
        )


def fetch(packages: Sequence[Package]) -> list[Path]:
    """Their archives, in the cache. Each is kept as it arrives, so a stopped download goes on."""
    paths = [cache_folder() / "runtimes" / p.sha256 / Path(p.file).name for p in packages]
    pairs = zip(packages, paths, strict=True)
    if missing := [(package, path) for package, path in pairs if not is_built(path.parent)]:
        megabytes = math.ceil(sum(package.size for package, _ in missing) / 1e6)
        say(f"downloading {megabytes:,} MB from {CHANNEL}. This happens once.")
    for package, path in missing:
        with building(path.parent) as partial:
            _download(package, partial / path.name)
    return paths


def extract(archive: Path, folder: Path) -> None:
    """Unpack a package as it is. None of its scripts is run."""
    rattler = _rattler()
    try:
        rattler.package_streaming.extract(archive, folder)
    except Exception as error:  # the archive matches its checksum, so it is the disk
        raise OSError(str(error)) from None
