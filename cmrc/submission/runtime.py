"""The Python, compiled libraries and C library that a bundle for Linux on x86-64 carries.

Current wheels need glibc 2.28, which needs a newer kernel than the contest's server has.
conda-forge builds for glibc 2.17, which runs on Linux 2.6.32, and publishes that glibc too.
"""

import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from cmrc.submission.conda import CHANNEL, Package, extract, fetch, read_lock
from cmrc.support.installation import PACKAGE

PLATFORM = "linux-x86_64"
PYTHON = "3.11"
GLIBC = "2.17"
LINUX = "2.6.32"
# These have no wheel for that glibc, or none that is recent. All other libraries come as wheels.
LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
C_LIBRARY = "sysroot_linux-64"
# GCC's libraries come without the text of the GPL. It is all that we take from this package.
FOR_THE_GPL = "readline"
LOCK = PACKAGE / "submission" / "files" / "runtime.lock.json"
LAUNCHER = "python"
SYSROOT = "x86_64-conda-linux-gnu/sysroot"

_INTERPRETER = f"bin/python{PYTHON}"
_STANDARD = f"lib/python{PYTHON}"
# In these patterns, * also matches a slash.
_KEPT = (_INTERPRETER, "lib/libopenblasp-*.so", "lib/lib*.so.*", f"{_STANDARD}/*")
_LEFT_OUT = (
    *("*/__pycache__/*", "*/tests/*", "*.a", "*.h", "*.pyi", "*/libonnxruntime.so*"),
    *(f"*/onnxruntime/{name}/*" for name in ("datasets", "quantization", "tools", "transformers")),
    *(
        f"{_STANDARD}/{name}/*"
        for name in "config-* curses ensurepip idlelib lib2to3 pydoc_data test tkinter".split()
    ),
    # Their libraries are not carried, and the machine's own must not stand in.
    *(f"*/lib-dynload/{name}*" for name in "_crypt _curses _tkinter nis readline".split()),
)
# Of glibc: its loader, what programs link to, and what reads /etc/passwd.
_GLIBC_FILES = (
    *"ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libnss_files.so.2".split(),
    *"libpthread.so.0 librt.so.1 libutil.so.1".split(),
)
# Where packages keep their terms. The recipe says where the source is, and how it was built.
_TERMS = (
    *("info/licenses/*", "share/licenses/*", "info/recipe/*.yaml"),
    *(f"{SYSROOT}/usr/share/doc/glibc-*/{name}" for name in ("COPYING*", "LICENSES")),
)

# A program names its loader by an absolute path, and a bundle may be anywhere, and read-only. Nor
# can the loader be run with Python as its argument: this glibc's then leaves `stdin` null. So
# Python names a file descriptor, on which the launcher opens the loader.
_MACHINES_LOADER = b"/lib64/ld-linux-x86-64.so.2\0"
_OUR_LOADER = b"/proc/self/fd/9".ljust(len(_MACHINES_LOADER), b"\0")


def assemble_runtime(folder: Path) -> list[Package]:
    """Fill a new folder, in which LAUNCHER starts Python. Return the packages that it holds."""
    packages = read_lock(LOCK)
    unpacked = folder / "unpacked"
    for package, archive in zip(packages, fetch(packages), strict=True):
        extract(archive, unpacked)
        if package.name == FOR_THE_GPL:
            _copy(unpacked / "info" / "licenses" / "COPYING", folder / "licences" / "GPL-3.0.txt")
        else:
            _take(package, unpacked, folder)
        shutil.rmtree(unpacked)
    packages = [package for package in packages if package.name != FOR_THE_GPL]
    interpreter = folder / _INTERPRETER
    interpreter.write_bytes(interpreter.read_bytes().replace(_MACHINES_LOADER, _OUR_LOADER, 1))
    launcher = (PACKAGE / "submission" / "files" / "python.sh").read_text(encoding="utf-8")
    (folder / LAUNCHER).write_text(launcher.replace("@interpreter@", _INTERPRETER), "utf-8")
    for program in (LAUNCHER, _INTERPRETER, f"lib/{_GLIBC_FILES[0]}"):
        (folder / program).chmod(0o755)
    (folder / "licences" / "README.md").write_text(_list_of_terms(packages), encoding="utf-8")
    return packages


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            yield path.relative_to(folder).as_posix(), path


def _copy(path: Path, destination: Path, keep_link: bool = False) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, destination, follow_symlinks=not keep_link)


def _take(package: Package, unpacked: Path, runtime: Path) -> None:
    for name, path in _files(unpacked):
        if _matches(name, _TERMS):
            short = name.removeprefix("info/").removeprefix(f"{SYSROOT}/usr/")
            _copy(path, runtime / "licences" / package.name / short)
        elif _matches(name, _KEPT) and not _matches(name, _LEFT_OUT):
            _copy(path, runtime / name, keep_link=True)
    if package.name == C_LIBRARY:
        for name in _GLIBC_FILES:  # every program of conda-forge looks in lib/ first
            _copy(unpacked / SYSROOT / "lib64" / name, runtime / "lib" / name)


def _list_of_terms(packages: list[Package]) -> str:
    rows = "".join(f"| {p.name} | {p.licence} | {p.file} | {p.sha256} |\n" for p in packages)
    return (
        "# The runtime's terms\n\n"
        f"runtime/ holds files of these packages of {CHANNEL}. Each has a folder here, with its\n"
        "licence texts and its recipe, which says where its source is. The files are unchanged,\n"
        f"but for the path of the loader in {_INTERPRETER}. The libraries are linked dynamically,\n"
        "and you may replace them: then update SHA256SUMS. GCC's go with GPL-3.0.txt.\n\n"
        f"| Package | Terms | File in {CHANNEL} | SHA-256 |\n|---|---|---|---|\n{rows}"
    )
