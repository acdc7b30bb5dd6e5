"""Rewrite files/runtime.lock.json with the newest packages that the contest's server can run.

scripts/python.sh dev cmrc.submission.lock
"""

import asyncio
import json
from collections.abc import Sequence

import rattler

from cmrc.submission.conda import Package, channel_url
from cmrc.submission.runtime import C_LIBRARY, FOR_THE_GPL, GLIBC, LIBRARIES, LINUX, LOCK, PYTHON
from cmrc.support.installation import requirements

# Answering never loads these, nor what they alone need.
_UNUSED = (
    *"ca-certificates huggingface_hub kernel-headers_linux-64 ld_impl_linux-64 libnsl".split(),
    *"libgomp libpython libxcrypt ncurses packaging protobuf python-flatbuffers tk tzdata".split(),
    *"_openmp_mutex _python_abi3_support cpython libgfortran python_abi".split(),
)


def specifications() -> dict[str, str]:
    """What to ask conda-forge for, by name."""
    wanted = {name: f">={least}" for name, least in requirements() if name in LIBRARIES}
    wanted["onnxruntime"] += " *cpu"
    wanted |= {"python": f"{PYTHON}.*", C_LIBRARY: f"{GLIBC}.*", "libblas": "* *openblas"}
    return wanted | {FOR_THE_GPL: "*"}


def solve(wanted: dict[str, str]) -> Sequence[rattler.RepoDataRecord]:
    machine = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (("__unix", "0"), ("__linux", LINUX), ("__glibc", GLIBC))
    ]
    specs = [f"{name} {version}" for name, version in wanted.items()]
    return asyncio.run(
        rattler.solve(
            [channel_url()], specs, platforms=["linux-64", "noarch"], virtual_packages=machine
        )
    )


def needed(records: Sequence[rattler.RepoDataRecord], roots: Sequence[str]) -> list[Package]:
    by_name, names = {record.name.normalized: record for record in records}, list(roots)
    for name in names:
        for dependency in (line.split()[0] for line in by_name[name].depends):
            if dependency in by_name and dependency not in (*names, *_UNUSED):
                names.append(dependency)
    return [_package(by_name[name]) for name in sorted(names)]


def _package(record: rattler.RepoDataRecord) -> Package:
    name, file = record.name.normalized, f"{record.subdir}/{record.file_name}"
    if not (record.sha256 and record.size and record.license):
        raise ValueError(f"{file}: the channel gives no checksum, size or licence for it.")
    checksum = record.sha256.hex()
    return Package(name, str(record.version), file, checksum, record.size, record.license)


def main() -> None:
    wanted = specifications()
    packages = needed(solve(wanted), list(wanted))
    text = json.dumps([package._asdict() for package in packages], indent=1)
    LOCK.write_text(f"{text}\n", encoding="utf-8")
    print(f"wrote {len(packages)} packages to {LOCK}.")


if __name__ == "__main__":
    main()
