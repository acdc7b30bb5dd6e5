"""One revision of a repository on the Hugging Face hub or a mirror, fetched into the hub's cache.

huggingface_hub gives the client, with its proxies and offline mode, and keeps the cache. It neither
resumes a file in a later run nor verifies one, so the bytes are received here.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, httpx

from cmrc.support.cache import holding
from cmrc.support.errors import warn
from cmrc.support.files import sha256
from cmrc.support.progress import progress, say

T = TypeVar("T")

# No mirror needs a user's token for these, so one that asks for it is not given it.
_PUBLIC = (
    "FacebookAI/xlm-roberta-large",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-chinese",
)
_BUSY = (408, 429, 500, 502, 503, 504)
_REFUSED = (401, 403)
_PAUSES = (1, 2, 4, 8, 16)  # seconds, after failures in a row that bring nothing new
_LONGEST_PAUSE = 300  # the hub's rate limits last five minutes
# However patient the user is with a reply, a machine with no network must learn so at once.
_CONNECT_SECONDS = 5
_SECOND_TRY_SECONDS = 30


class HubError(Exception):
    """Its message is a short reason, with no address that might hold a password."""


class RemoteFile(NamedTuple):
    name: str
    blob: Path  # its place in the cache, named by its ETag
    size: int | None

    @property
    def partial(self) -> Path:
        return self.blob.with_name(f"{self.blob.name}.incomplete")

    @property
    def received(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0

    @property
    def remaining(self) -> int:
        return max((self.size or 0) - self.received, 0)


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None


def reason_for(error: Exception) -> str:
    if status := _status(error):
        return f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if isinstance(error, httpx.ConnectTimeout):
        return "no connection could be made"
    if isinstance(error, httpx.TimeoutException):
        return "no reply in time; HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT give it longer"
    text = (str(error).strip() or type(error).__name__).splitlines()[0]
    return re.sub(r"//[^/\s]*@", "//", text)


def _retry_after(error: Any) -> float:
    """The seconds that a server asks for, as a number or as a date."""
    stated = error.response.headers.get("Retry-After", "").strip() if _status(error) else ""
    with suppress(ValueError):
        if stated.isdecimal():
            return int(stated)
        return parsedate_to_datetime(stated).timestamp() - time.time()
    return 0


def _matches_etag(path: Path, etag: str) -> bool | None:
    """None if the ETag is no digest. A small file's is its Git id, or on some mirrors its SHA-1."""
    if re.fullmatch("[0-9a-f]{64}", etag):
        return sha256(path) == etag
    if not re.fullmatch("[0-9a-f]{40}", etag):
        return None

    def sha1(header: bytes) -> str:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest()

    return etag in map(sha1, (b"blob %d\0" % path.stat().st_size, b""))


class Snapshot:
    """`checksums` are the SHA-256 of its files, where a model knows them."""

    def __init__(self, repository: str, revision: str | None, checksums: Mapping[str, str]) -> None:
        hub.utils.validate_repo_id(repository)
        self._repository, self._revision, self._checksums = repository, revision, checksums
        self._cache = Path(constants.HF_HUB_CACHE).expanduser().resolve()
        self._name = repo_folder_name(repo_id=repository, repo_type="model")
        is_mirror = urlsplit(constants.ENDPOINT).hostname != "huggingface.co"
        if is_mirror:  # it may pass on the hub's Xet headers, which lead to the hub's servers
            constants.HF_HUB_DISABLE_XET = True
        self._token: bool | None = False if is_mirror else None  # none: the user's, if any
        self._has_answered = False
        self._seconds = constants.HF_HUB_ETAG_TIMEOUT
        self._is_whole: dict[Path, bool] = {}  # a large file takes seconds to check

    def cached(self, name: str) -> Path | None:
        """The cache's copy of a file, unless it is damaged."""
        if not (path := self._link(name)):
            return None
        if path not in self._is_whole:
            if name in self._checksums:
                self._is_whole[path] = sha256(path) == self._checksums[name]
            else:
                etag = path.readlink().name if path.is_symlink() else ""
                self._is_whole[path] = _matches_etag(path, etag) is not False
            if not self._is_whole[path]:
                warn(f"{path}: is damaged, and must be fetched again.")
        return path if self._is_whole[path] else None

    def about(self, name: str) -> RemoteFile | None:
        """Ask the server for a file. None if this revision has no such file."""
        try:
            found = self._retrying(lambda: self._metadata(name))
        except errors.EntryNotFoundError:
            return None
        if not (found.commit_hash and re.fullmatch(r"\w[^/\\]*", found.etag or "")):
            raise HubError("the server does not answer as the hub does")
        return RemoteFile(name, self._cache / self._name / "blobs" / found.etag, found.size)

    def fetch(self, file: RemoteFile) -> Path:
        """Continue its download, or repair it, and give its place in the snapshot."""
        # huggingface_hub takes the same lock for this file.
        lock = self._cache / ".locks" / self._name / f"{file.blob.name}.lock"
        with holding(lock, f"downloading {self._repository}"):
            # huggingface_hub leaves one of these at each kill.
            for abandoned in file.blob.parent.glob(f"{file.blob.name}.*.incomplete"):
                abandoned.unlink()
            if file.blob.exists() and not self._is_intact(file, file.blob):
                file.blob.unlink()
            if not file.blob.exists():
                self._download(file)
            link = self._link(file.name)
            if link and not link.samefile(file.blob) and not self.cached(file.name):
                link.unlink()
        # It finds the blob, so it only links it, and notes the revision for use offline.
        options = {"revision": self._revision, "token": self._token, "etag_timeout": self._seconds}
        path = Path(hub.hf_hub_download(self._repository, file.name, **options))
        self._is_whole[path] = True
        self._revision = path.parent.name  # a branch may move between two files
        return path

    def _link(self, name: str) -> Path | None:
        found = hub.try_to_load_from_cache(self._repository, name, self._cache, self._revision)
        return Path(found) if isinstance(found, str) else None

    def _url(self, name: str) -> str:
        return str(hub.hf_hub_url(self._repository, name, revision=self._revision))

    def _metadata(self, name: str) -> Any:
        connect = self._seconds if self._has_answered else min(self._seconds, _CONNECT_SECONDS)
        timeout = httpx.Timeout(self._seconds, connect=connect)
        try:
            found = hub.get_hf_file_metadata(self._url(name), token=self._token, timeout=timeout)
        except httpx.ReadTimeout:
            if "HF_HUB_ETAG_TIMEOUT" not in os.environ:
                self._seconds = _SECOND_TRY_SECONDS
            raise
        except errors.HfHubHTTPError as error:
            self._has_answered = True
            if _status(error) not in _REFUSED or self._token is not False:
                raise
            if self._repository in _PUBLIC:
                raise HubError(
                    f"{reason_for(error)}. A mirror is not sent HF_TOKEN for a public encoder: if "
                    "it has a login, name it as https://USER:PASSWORD@HOST"
                ) from None
            self._token = None
            return self._metadata(name)
        self._has_answered = True
        return found

    def _pause(self, error: Exception, failures: int) -> float | None:
        """How long to wait after this many earlier failures, or None to give up."""
        if not (isinstance(error, httpx.TransportError) or _status(error) in _BUSY):
            return None
        if not self._has_answered:  # there may be no network, and the user is waiting to fall back
            return None if failures or isinstance(error, httpx.ConnectTimeout) else 0
        if (asked := _retry_after(error)) > _LONGEST_PAUSE:
            raise HubError(f"{reason_for(error)}, and asks to be left for {asked:,.0f} seconds")
        return max(asked, _PAUSES[failures]) if failures < len(_PAUSES) else None

    def _retrying(self, request: Callable[[], T], received: Callable[[], int] = int) -> T:
        failures, furthest = 0, received()
        while True:
            try:
                return request()
            except (httpx.HTTPError, errors.HfHubHTTPError) as error:
                if received() > furthest:
                    failures, furthest = 0, received()
                if (pause := self._pause(error, failures)) is None:
                    raise
                if pause:
                    say(f"{self._repository}: {reason_for(error)}. Trying again in {pause:.0f} s.")
                    time.sleep(pause)
                failures += 1

    def _is_intact(self, file: RemoteFile, path: Path) -> bool:
        """Tell whether this is the file as the server has it, which must be the model's."""
        if file.name not in self._checksums:
            is_whole = file.size in (None, path.stat().st_size)
            return is_whole and _matches_etag(path, file.blob.name) is not False
        if sha256(path) == self._checksums[file.name]:
            return True
        if _matches_etag(path, file.blob.name):  # fetching it again would not help
            raise HubError(
                f"the server's {file.name} is not the file that this model was trained on"
            )
        return False

    def _download(self, file: RemoteFile) -> None:
        file.blob.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(2):
            self._retrying(lambda: self._receive(file), lambda: file.received)
            if self._is_intact(file, file.partial):
                file.partial.replace(file.blob)
                return
            file.partial.unlink()
            warn(f"{self._repository}: {file.name} arrived damaged.")
        raise HubError(f"{file.name} arrived damaged twice")

    def _receive(self, file: RemoteFile) -> None:
        """Append the rest of the file, or write all of it if the server cannot send a part."""
        if file.received and file.size is not None and not file.remaining:
            return
        headers = build_hf_headers(token=self._token, headers={"Accept-Encoding": "identity"})
        if file.received:
            headers["Range"] = f"bytes={file.received}-"
        # The client follows a redirect, and keeps the token from another host.
        options = {"headers": headers, "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT}
        with hub.get_session().stream("GET", self._url(file.name), **options) as reply:
            if reply.status_code == httpx.codes.RANGE_NOT_SATISFIABLE and file.received:
                return  # there is no more
            hf_raise_for_status(reply)
            is_rest = reply.status_code == httpx.codes.PARTIAL_CONTENT
            with (
                file.partial.open("ab" if is_rest else "wb") as stream,
                progress(file.name, file.size, "bytes", done=file.received) as bar,
            ):
                for chunk in reply.iter_bytes():
                    bar.update(stream.write(chunk))
                    stream.flush()
        if file.remaining:
            raise httpx.ReadError("the reply was cut off")
