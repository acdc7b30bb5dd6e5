"""`cmrc data fetch`: the contest's own files, verified."""

import hashlib
import http.client
import shutil
import ssl
import time
import urllib.error
import urllib.request
from pathlib import Path

from cmrc.support.errors import InputError, warn
from cmrc.support.progress import progress, say

OFFICIAL = (
    "https://raw.githubusercontent.com/ymcui/cmrc2017/ce611f621771b52af762f7a9bc4f0f87ce91f978"
)
# Git's own ids of the files at that commit.
BLOBS = {
    "validation/cloze.valid.doc_query": "725f06dde542c0106e8d00a6d648c85990eb7ecb",
    "validation/cloze.valid.answer": "2cbc8994b9c1809781a3c9dd5376c997a6fc9aee",
    "validation/user.valid.doc_query": "7872a673ba737b53ebb9510225aa8d36f8bc9e54",
    "validation/user.valid.answer": "658e2c67da7a00737e0edd1c80ff6d7f46afe5b4",
    "test/cloze.test.doc_query": "bc7b2d91d5b87298252906cbbc4ae9db0b2554c6",
    "test/cloze.test.answer": "a2dff9a4963cc185ab4815685c1efb45935e7bec",
    "test/user.test.doc_query": "cdcdd9e6bbdc4d9af0e38a3c79cfa1572035e6b0",
    "test/user.test.answer": "996ca39c1478af4054868f5305f0a17e9411adfc",
    "train/train.doc_query.part.0.zip": "c7120de7489b859ccf583527314973088d50fa61",
    "train/train.doc_query.part.1.zip": "cc2da601a51820576aa936b8d3024c7e37aee9a8",
    "train/train.answer": "88008d988b82dda45408fcad2ecfc431edc8f6a4",
}

_TRIES = 4  # in a row that bring nothing new, or that end in a wrong file
_PAUSE_SECONDS = 2.0
_TIMEOUT_SECONDS = 30
_CHUNK = 1 << 16


def blob_id(path: Path) -> str:
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest()


def fetch(folder: Path, origin: str | None = None) -> None:
    origin = origin or OFFICIAL
    for name, wanted in BLOBS.items():
        target = folder / name
        partial = target.with_name(f"{target.name}.partial")
        try:
            if target.exists():
                if blob_id(target) != wanted:
                    raise InputError(f"{target}: is not the official file. Move it away first.")
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if origin.startswith(("http://", "https://")):
                _download(f"{origin.rstrip('/')}/{name}", partial, wanted)
            else:
                _copy(Path(origin) / name, partial, wanted)
            partial.replace(target)
        except OSError as error:
            raise InputError(
                f"{error.filename or target}: {error.strerror}. "
                "Check the paths, their permissions and the free space."
            ) from None
    say(f"all {len(BLOBS)} official files are in {folder}, verified.")


def _copy(source: Path, partial: Path, wanted: str) -> None:
    if blob_id(source) != wanted:
        raise InputError(f"{source}: is not the official file. Name another copy with --from.")
    shutil.copyfile(source, partial)


def _download(url: str, partial: Path, wanted: str) -> None:
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while True:
        try:
            _continue(url, partial)
            if blob_id(partial) == wanted:
                return
            partial.write_bytes(b"")
            problem = "what arrived is not the official file"
        except (
            urllib.error.URLError,
            http.client.HTTPException,
            ConnectionError,
            TimeoutError,
            ssl.SSLError,
        ) as error:
            problem = str(error)
            if isinstance(error, urllib.error.HTTPError) and error.code in (401, 403, 404):
                failures = _TRIES  # asking again will not help
        size = partial.stat().st_size
        failures += size <= furthest
        furthest = max(furthest, size)
        if failures >= _TRIES:
            raise InputError(
                f"{url}: cannot be fetched ({problem}). Run this again to continue, "
                "or name a mirror or a copy with --from."
            )
        warn(f"{url}: {problem}. Trying again.")
        time.sleep(_PAUSE_SECONDS * failures)


def _continue(url: str, partial: Path) -> None:
    """Append the rest of the file, or all of it if the server cannot send a part."""
    have = partial.stat().st_size
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        reply = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # there is no more
        raise
    resumed = reply.status == http.HTTPStatus.PARTIAL_CONTENT
    with (
        reply,
        partial.open("ab" if resumed else "wb") as stream,
        progress(partial.stem, reply.length, "bytes") as bar,
    ):
        while chunk := reply.read(_CHUNK):
            stream.write(chunk)
            bar.update(len(chunk))
        if reply.length:
            raise ConnectionError("the reply was cut off")
