"""Bytes to lines and back. Every command reads and writes its files through this module."""

import codecs
import gzip
import hashlib
import io
import os
import re
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from cmrc.preprocess._errors import InputError

# Undecodable bytes become this character, so that the error can name their line.
_UNDECODABLE = "\udc80"
codecs.register_error("cmrc-mark", lambda error: (_UNDECODABLE, cast(UnicodeError, error).end))  # type: ignore[attr-defined]
# Byte-order marks, zero-width spaces, DOS's end of file, and a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\u200b\x1a]|\x1b\[[0-9;]*m")


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain file, a .gz file or a .zip of one file, and explain any failure."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [n for n in archive.namelist() if not re.search("^__MACOSX/|/$", n)]
                if len(names) != 1:
                    raise InputError(f"{path}: holds {len(names)} files. Unzip it and name one.")
                with archive.open(names[0]) as member:
                    yield member
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                yield cast(IO[bytes], stream)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: the archive is damaged ({error}). Fetch it again.") from None
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"{path}: cannot be unpacked ({error}). Unzip it yourself.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def _encoding_of(start: bytes, named: str | None) -> str:
    """One `--encoding` covers all of a command's files, but some, like our own, may be UTF-8."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(start)
    is_utf8 = not text.isascii() and "\ufffd" not in text
    return "utf-8" if is_utf8 or named is None else named


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without surrounding space. The default is UTF-8, or marked UTF-16."""
    with _open(path) as stream:
        encoding = _encoding_of(cast(io.BufferedReader, stream).peek(512), encoding)
        number = 0
        try:
            for number, line in enumerate(io.TextIOWrapper(stream, encoding, "cmrc-mark"), 1):
                if _UNDECODABLE in line or "\0" in line:
                    raise UnicodeError
                yield number, _INVISIBLE.sub("", line).strip()
        except UnicodeError:
            raise InputError(
                f"{path}:{number or 1}: this is not {encoding} text. Save the file as UTF-8, "
                "or name its encoding with --encoding, such as gb18030, big5 or utf-16-le."
            ) from None


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that is also an input."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file to write.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path}: is also an input. Name another file to write.")
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"{path}: its folder does not exist. Create it, or name another file.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{path}: cannot be written. Check permissions, or name another file.")


def _is_stream(path: Path) -> bool:
    """Tell whether this is a pipe or a device, which must be written and not replaced."""
    # Standard output may lead to an ordinary file, which the shell holds open.
    redirected = re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+", str(path))
    return bool(redirected) or (path.exists() and not path.is_file())


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Replace a file only once its new content is whole and on disk."""
    target = path.resolve()
    partial = target.with_name(f".cmrc-{secrets.token_hex(6)}.partial")
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Check free space and permissions."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
