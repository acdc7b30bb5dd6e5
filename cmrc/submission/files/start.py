"""A bundle's second step, after run.sh has found the right Python: verify, unpack and answer.

Each run unpacks the wheels into a temporary folder of its own, which takes a second or two. So the
bundle is never written to, and no run can meet another's half-done work.
"""

import argparse
import hashlib
import importlib.util
import json
import os
import signal
import site
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

FORMAT = 2
ROOT = Path(__file__).resolve().parent
_SCRATCH = "code/cmrc/submission/scratch.py"
_AGAIN = "Unpack the archive again, into an empty folder."


class DamagedError(Exception):
    """The bundle is not as it was made."""


class UnsuitableError(Exception):
    """The machine lacks something."""


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def _read_manifest() -> Any:
    path = ROOT / "bundle.json"
    try:
        manifest = json.loads(path.read_bytes())
        found = manifest["format"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise DamagedError(f"{path}: is missing or damaged. {_AGAIN}") from None
    if found != FORMAT:
        raise DamagedError(f"{path}: is in format {found}, and start.py reads {FORMAT}. {_AGAIN}")
    return manifest


def _verify() -> None:
    path = ROOT / "SHA256SUMS"
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        lines = []
    checksums = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    # The manifest is listed last, so a list that has it is whole.
    if "bundle.json" not in checksums:
        raise DamagedError(f"{path}: is missing or cut short. {_AGAIN}")
    for name, checksum in checksums.items():
        if _sha256(ROOT / name) != checksum:
            finding = f"{ROOT / name}: is missing or does not match its checksum."
            # An entrant may well add their name to the description. That must not cost a run.
            if not name.startswith(("README", "validation/")):
                raise DamagedError(f"{finding} {_AGAIN}")
            print(f"cmrc: warning: {finding} No answer depends on it.", file=sys.stderr)


@contextmanager
def _unpacked(wheels: list[str]) -> Iterator[Path]:
    """Give a private folder with the libraries in lib/, in the first place that can hold them."""
    # cmrc itself cannot be imported before its libraries are there.
    spec = importlib.util.spec_from_file_location("scratch", ROOT / _SCRATCH)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    refusals = []
    for place in filter(None, (os.environ.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm", ".")):
        with ExitStack() as stack:
            try:
                if os.statvfs(place).f_flag & getattr(os, "ST_NOEXEC", 0):
                    raise OSError(0, "mounted noexec")
                scratch = stack.enter_context(module.scratch_folder(Path(place)))
                for name in wheels:
                    with zipfile.ZipFile(ROOT / "wheels" / name) as wheel:
                        wheel.extractall(scratch / "lib")
            except OSError as error:
                refusals.append(f"{place}: {error.strerror}")
                continue
            yield scratch
            return
    raise UnsuitableError(
        f"the libraries cannot be unpacked ({'; '.join(refusals)}). "
        "Name a writable folder with 250 MB free in TMPDIR."
    )


@contextmanager
def _keeping_journals(scratch: Path) -> Iterator[None]:
    """Keep the answers so far beside the temporary folder, so that they outlast a stopped run."""
    folder = scratch.parent / f"cmrc-journals-{os.getuid()}"
    (scratch / "cache").mkdir()
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        # Whoever can write there decides the answers.
        if found.st_uid == os.getuid() and found.st_mode & 0o777 == 0o700:
            (scratch / "cache" / "journals").symlink_to(folder)
    try:
        yield
    finally:
        with suppress(OSError):
            folder.rmdir()  # only if it is empty


def _arguments(manifest: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "run.sh", description="Answer a CMRC 2017 question file.", allow_abbrev=False
    )
    add = parser.add_argument
    add("questions", metavar="DEV", nargs="?", help="a doc_query file")
    add("answers", metavar="PREDICT", nargs="?", help="the answer file to write")
    add("--single", action="store_true", help=f"answer with one model alone, {manifest['single']}")
    add("--encoding", metavar="NAME", help="of DEV, such as gb18030")
    add("--strict", action="store_true", help="refuse a fault in any question")
    add("--force", action="store_true", help="replace PREDICT even if it is no answer file")
    add("--check", action="store_true", help="verify the bundle, and try it on this machine")
    args = parser.parse_intermixed_args()
    if (args.questions is not None) if args.check else (args.answers is None):
        parser.error("name DEV and PREDICT, or pass --check alone")
    return args


def _predict(args: argparse.Namespace, manifest: Any, scratch: Path) -> int:
    root = ROOT
    if not str(root).isprintable():  # ONNX Runtime opens only paths in UTF-8, and this may be GBK
        root = scratch / "bundle"
        root.symlink_to(ROOT)
    (scratch / "cache" / "encoders").symlink_to(ROOT / "encoders")
    tempfile.tempdir = str(scratch)  # so that even a file made as a signal arrives is removed
    os.environ.update(CMRC_CACHE=str(scratch / "cache"), CMRC_DEVICE="cpu", HF_HUB_OFFLINE="1")
    sys.path.insert(0, str(ROOT / "code"))
    if manifest["carries_python"]:
        # Worker processes must start as this one did, on the bundle's own C library.
        sys.executable = str(ROOT / "runtime" / "python")
        sys.path += map(str, ROOT.glob("runtime/lib/python*/site-packages"))
    for folder in (scratch / "lib", *scratch.glob("lib/*.data/p*lib")):
        site.addsitedir(str(folder))

    # A system that is named never falls back to another.
    names = [manifest["single"]] if args.single else manifest["systems"]
    options = [f"--system={root / 'models' / name}" for name in names]
    if args.encoding:
        options.append(f"--encoding={args.encoding}")
    if args.strict:
        options.append("--strict")
    if args.force:
        options.append("--force")
    paths = [args.questions, args.answers]
    if args.check:
        paths = [str(ROOT / "example.doc_query"), str(scratch / "example.predict")]
    try:
        from cmrc.cli.main import main as cmrc

        code = cmrc(["predict", *options, "--", *paths])
    except ImportError as error:
        reason = str(error).strip().splitlines()[-1]
        raise UnsuitableError(
            f"a library cannot be loaded ({reason}). Install the system library that this names, "
            "or use a machine as README.md describes."
        ) from None
    if args.check and code == 0:
        print("The bundle is whole, and runs on this machine.")
    return code


def main() -> int:
    # Leave through the `finally` that removes the temporary folder.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        manifest = _read_manifest()
        args = _arguments(manifest)
        _verify()
        with _unpacked(manifest["wheels"]) as scratch, _keeping_journals(scratch):
            return _predict(args, manifest, scratch)
    except (DamagedError, UnsuitableError) as error:
        print(f"cmrc: {error}", file=sys.stderr)
        return 3 if isinstance(error, UnsuitableError) else 2
    except KeyboardInterrupt:
        print("cmrc: interrupted.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
