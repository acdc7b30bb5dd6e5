"""Bytes to lines and back. Every command reads and writes its files through this module."""

import codecs
import gzip
import hashlib
import io
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache
from pathlib import Path, PosixPath
from typing import IO, cast

from cmrc.support.errors import InputError, Problem, prefixed, tell
from cmrc.support.kinds import PDF, WORD, kind_of, kind_of_zip
from cmrc.support.parts import ChunkStream, parts_of

STANDARD = Path("-")  # standard input or standard output
MOST_LINE_CHARACTERS = 1_000_000
# For JSON and for stories, where one line may be the whole file.
MOST_DOCUMENT_CHARACTERS = 200_000_000
MOST_UNPACKED_BYTES = 4_000_000_000

# GB18030 includes GBK. It also decodes most Big5, into nonsense, so Big5 has to be a candidate.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5".split()
_SAMPLE_BYTES = 200_000
_CHUNK = 1 << 20
_BEST_GZIP_RATIO = 1032
# Text seldom shrinks as much as this, so after so many bytes such a rate is taken to go on.
_SUSPECT_RATIO = 100
_BYTES_JUDGED = 1 << 26
_ZIP_CLUTTER = re.compile(r"^__MACOSX/|/$|(^|/)(\.DS_Store|Thumbs\.db)$")
# Undecodable bytes become this character, so that the error can name their line.
_UNDECODABLE = "\udc80"
codecs.register_error("cmrc-mark", lambda error: (_UNDECODABLE, cast(UnicodeError, error).end))  # type: ignore[attr-defined]
# Byte-order marks, zero-width spaces, DOS's end of file, and a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\u200b\x1a]|\x1b\[[0-9;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


def has_surrogate(text: str) -> bool:
    """Python makes these of bytes that it cannot decode, and of half a JSON escape."""
    return bool(_SURROGATE.search(text))


def _visible(line: str) -> str:
    # Four plain searches take a fraction of the time of the pattern.
    if "\ufeff" in line or "\u200b" in line or "\x1a" in line or "\x1b" in line:
        line = _INVISIBLE.sub("", line)
    return line.strip()


class UndecodableError(InputError):
    """A line that is not text in its file's encoding."""

    def __init__(self, message: str, number: int = 0, line: str = "") -> None:
        super().__init__(message)
        self.number = number
        readable, _, rest = line.partition(_UNDECODABLE)
        self.readable = _visible(readable)  # the line up to the damage
        self.is_cut_off = line.endswith(_UNDECODABLE) and not rest  # by the end of the file


class _Copy(PosixPath):
    """A pipe's content on disk. Messages give only its name, which is the pipe's."""

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)


_copies: dict[Path, Path] = {}
_copy_folders = ExitStack()


def rereadable(path: Path) -> Path:
    """The path itself, or for standard input or a pipe a copy, since we read inputs repeatedly."""
    if path in _copies:
        return _copies[path]
    try:
        if path in (STANDARD, Path("/dev/stdin")):
            if sys.stdin is None:
                raise InputError(f"{path}: standard input is closed. Name a file.")
            _copies[path] = _copy(path, sys.stdin.buffer)
        elif path.is_fifo() or path.is_char_device():
            with path.open("rb") as pipe:
                _copies[path] = _copy(path, pipe)
    except OSError as error:
        raise _unreadable(path, error) from None
    return _copies.get(path, path)


@contextmanager
def temporary_file(content: bytes, name: str) -> Iterator[Path]:
    """Bytes as a file, which messages call by this name alone."""
    with tempfile.TemporaryDirectory("-cmrc") as folder:
        path = _Copy(folder, name)
        path.write_bytes(content)
        yield path


def discard_copies() -> None:
    _copies.clear()
    _copy_folders.close()


def _copy(path: Path, pipe: IO[bytes]) -> Path:
    if pipe.isatty():
        tell("cmrc: reading from the terminal. End with Ctrl-D.")
    try:
        copy = _Copy(_copy_folders.enter_context(tempfile.TemporaryDirectory("-cmrc")), path.name)
        with copy.open("wb") as stream:
            stream.writelines(_chunks(path, pipe))
    except OSError as error:
        raise InputError(
            f"{path}: cannot be copied to a temporary file ({error.strerror}). "
            "Free some space, or name another folder in TMPDIR."
        ) from None
    return copy


def _chunks(path: Path, stream: IO[bytes]) -> Iterator[bytes]:
    size = 0
    # `read` would wait for a second Ctrl-D at a terminal.
    while chunk := cast(io.BufferedIOBase, stream).read1(_CHUNK):
        size += len(chunk)
        _check_size(path, size)
        yield chunk


def _check_size(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"{path}: holds over {MOST_UNPACKED_BYTES:,} bytes. Split it, or save it unpacked.",
            code="large_unpacked",
            megabytes=MOST_UNPACKED_BYTES / 1e6,
        )


@cache
def _check_gzip_size(path: Path, size: int, modified: int) -> None:
    """gzip's own record of the size wraps at 4 GiB, so count, once for each state of a file."""
    if size * _BEST_GZIP_RATIO > MOST_UNPACKED_BYTES:
        with path.open("rb") as packed, gzip.open(packed) as stream:
            for _ in _chunks(path, cast(IO[bytes], stream)):
                ratio = stream.tell() // packed.tell()
                if ratio > _SUSPECT_RATIO and stream.tell() > _BYTES_JUDGED:
                    _check_size(path, ratio * size)


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read ({error.strerror or error}). Check the path.")


@contextmanager
def _unpacked(path: Path, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Archives are known by their first bytes, as a pipe has no suffix."""
    start = stream.read(4)
    stream.seek(0)
    if start.startswith(b"\x1f\x8b"):
        status = path.stat()
        _check_gzip_size(path, status.st_size, status.st_mtime_ns)
        with gzip.open(stream) as content:
            yield cast(IO[bytes], content)
    elif start in (b"PK\3\4", b"PK\5\6"):
        with zipfile.ZipFile(stream) as archive:
            members = [m for m in archive.infolist() if not _ZIP_CLUTTER.search(m.filename)]
            if kind_of_zip(archive.namelist()):  # a format of its own, such as Word's
                stream.seek(0)
                yield stream
                return
            if len(members) != 1:
                raise InputError(
                    f"{path}: holds {len(members)} files. Unzip it and name one.",
                    code="archive_of_several",
                    count=len(members),
                )
            _check_size(path, members[0].file_size)
            with archive.open(members[0].filename) as member:
                yield member
    else:
        yield stream


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain file, a gzip file, a zip of one file or its parts, and explain any failure."""
    if len(parts := parts_of(path)) > 1:
        with closing(_joined(parts)) as chunks:
            yield io.BufferedReader(ChunkStream(chunks))
        return
    path = rereadable(path)
    try:
        with path.open("rb") as stream, _unpacked(path, stream) as content:
            yield content
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{path}: the archive is damaged ({error}). Fetch it again.", code="damaged_file"
        ) from None
    except (RuntimeError, UnicodeError) as error:  # a password, a rare method, a garbled name
        raise InputError(
            f"{path}: cannot be unpacked ({error}). Unzip it yourself.", code="locked_archive"
        ) from None
    except OSError as error:
        raise _unreadable(path, error) from None


def _joined(parts: Iterable[Path]) -> Generator[bytes, None, None]:
    for part in parts:
        with open_bytes(part) as stream:
            yield from _chunks(part, stream)


def _detect(path: Path) -> str | None:
    """None for binary data."""
    import chardet  # it would slow the start of commands that read no file

    with open_bytes(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"]


def is_binary(path: Path) -> bool:
    return _detect(path) is None


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Open a file in the named encoding, or else in the one that its content shows."""
    encoding = encoding or _detect(path) or "utf-8"  # binary data is refused at its line
    with open_bytes(path) as stream:
        if kind := kind_of(stream):
            asking = " To ask about it, use 'cmrc ask --file'." if kind in (PDF, WORD) else ""
            raise InputError(
                f"{path}: is {kind}, not text. Save it as plain text or CSV.{asking}",
                code="not_questions",
                kind=kind,
            )
        yield io.TextIOWrapper(stream, encoding, "cmrc-mark")


def read_lines(
    path: Path,
    encoding: str | None = None,
    longest: int = MOST_LINE_CHARACTERS,
    verbatim: bool = False,
) -> Iterator[tuple[int, str]]:
    """Yield numbered lines, without surrounding space and invisible marks unless `verbatim`."""
    with open_text(path, encoding) as text:
        number, line = 1, ""
        try:
            while line := text.readline(longest + 1):
                if _UNDECODABLE in line or "\0" in line:
                    raise UnicodeError
                if len(line) > longest and not line.endswith("\n"):
                    raise InputError(
                        f"{path}:{number}: this line is over {longest:,} characters long. "
                        "Put each sentence on a line of its own.",
                        code="long_line",
                        most=longest,
                    )
                yield number, line if verbatim else _visible(line)
                number += 1
        except UnicodeError:
            message = prefixed(f"{path}:{number}: ", _why(line, text.encoding))
            raise UndecodableError(message, number, line) from None


def check_text(path: Path, encoding: str | None = None) -> None:
    """Refuse, at its line, a file that is damaged or too long to hold."""
    size = 0
    for number, line in read_lines(path, encoding, MOST_DOCUMENT_CHARACTERS):
        if (size := size + len(line) + 1) > MOST_DOCUMENT_CHARACTERS + 1:
            raise InputError(
                f"{path}:{number}: the file is over {MOST_DOCUMENT_CHARACTERS:,} characters long. "
                "Split it.",
                code="long_file",
                most=MOST_DOCUMENT_CHARACTERS,
            )


def read_text(path: Path, encoding: str | None = None) -> str:
    """A whole file, with the spaces and marks that `read_lines` drops, so that offsets hold."""
    check_text(path, encoding)
    with open_text(path, encoding) as text:
        return text.read(2 * MOST_DOCUMENT_CHARACTERS).lstrip("\ufeff").rstrip("\x1a")


def _why(line: str, encoding: str) -> str:
    if "\0" in line:
        return Problem(
            "this is binary data, not text. Name a text file, or its encoding with --encoding.",
            code="binary_file",
        )
    return Problem(
        f"this is not {encoding} text: it is damaged, or in another encoding. Save the whole file "
        "as UTF-8, or name its encoding with --encoding, such as big5 or gb18030.",
        code="undecodable",
    )


def sha256(path: Path) -> str:
    if len(parts := parts_of(path)) > 1:
        return hashlib.sha256("".join(map(sha256, parts)).encode()).hexdigest()
    try:
        with rereadable(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise _unreadable(path, error) from None


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that is also an input."""
    identity = _identity(path, standard=1)
    others = (part for other in inputs for part in parts_of(other))
    if identity and any(identity == _identity(other, standard=0) for other in others):
        raise InputError(f"{path}: is also an input. Name another file to write.")
    try:
        if path != STANDARD and path.is_dir():
            raise InputError(f"{path}: is a folder. Name a file to write.")
        if is_stream(path):
            return
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise InputError(f"{path}: its folder does not exist. Create it, or name another file.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path}: cannot be written. Check permissions, or name another file.")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Name another.") from None


def _identity(path: Path, standard: int) -> tuple[int, int] | None:
    """What tells one ordinary file from another, whatever links or redirections lead to it."""
    try:
        status = os.fstat(standard) if path == STANDARD else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_stream(path: Path) -> bool:
    """Tell whether this is a pipe or a device, which must be written and not replaced."""
    # Standard output may lead to an ordinary file, which the shell holds open.
    redirected = re.fullmatch(r"-|/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+", str(path))
    return bool(redirected) or (path.exists() and not path.is_file())


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Replace a file only once its new content is whole and on disk."""
    try:
        with _streaming(path) if is_stream(path) else _replacing(path) as stream:
            yield stream
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Check free space and permissions."
        ) from None


@contextmanager
def _streaming(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD and sys.stdout is None:
        raise InputError(f"{path}: standard output is closed. Name a file to write.")
    with nullcontext(sys.stdout.buffer) if path == STANDARD else path.open("ab") as stream:
        yield stream
        stream.flush()


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".cmrc-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        if partial.exists():
            partial.unlink()
