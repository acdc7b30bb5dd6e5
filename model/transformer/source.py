"""Find a pretrained encoder's files, on the Hugging Face hub or in a folder, and verify them."""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmrc.model.transformer.checkpoints import (
    CONFIG,
    INDEX,
    TOKENIZER,
    TOKENS,
    WEIGHTS,
    weight_files,
)
from cmrc.support.errors import InputError
from cmrc.support.files import sha256
from cmrc.support.progress import say

_ANSWER_SECONDS = 5
_PICKLED = "pytorch_model.bin"
_WANTED = f"{CONFIG}, {WEIGHTS} or its shards, and {TOKENS} for a BERT or else {TOKENIZER}"


class EncoderUnavailableError(InputError):
    """The encoder is not on this machine, and cannot be fetched or has no room."""


@dataclass(frozen=True)
class EncoderSource:
    """Which pretrained encoder a model was trained on."""

    repository: str | None  # none for one that came from a folder
    revision: str | None
    sha256: dict[str, str]
    tuning_sha256: str | None = None  # of the weights that `full` merges into it, if any

    @property
    def origin(self) -> str | None:
        return self.repository and f"{self.repository}@{self.revision}"

    def identity(self, preparation: object) -> str:
        """The name in the cache of this encoder, prepared in this way."""
        key = [preparation, self.sha256, *filter(None, [self.tuning_sha256])]
        return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def tokenizer_file(folder: Path) -> str:
    try:
        kind = json.loads((folder / CONFIG).read_bytes()).get("model_type")
    except (OSError, ValueError, AttributeError, RecursionError):
        kind = None  # reading the configuration will say what is wrong with it
    return TOKENIZER if kind == "xlm-roberta" else TOKENS


def _files(folder: Path) -> list[str]:
    return [CONFIG, tokenizer_file(folder), *weight_files(folder)]


def _conversion(name: str) -> str:
    # Unpickling can run code, and needs PyTorch in any case.
    script = (
        "import sys, transformers as t; "
        "[c.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[2]) "
        "for c in (t.AutoModelForMaskedLM, t.AutoTokenizer)]"
    )
    return (
        f"{name}: has its weights only as {_PICKLED}. Convert them, and pass --encoder converted: "
        f'pip install torch transformers && python -c "{script}" {shlex.quote(name)} converted'
    )


def local_folder(folder: Path) -> Path:
    for name in _files(folder):
        if not (folder / name).is_file():
            if name == WEIGHTS and (folder / _PICKLED).is_file():
                raise InputError(_conversion(str(folder)))
            raise InputError(f"{folder}: has no {name}. Name a folder with {_WANTED}.")
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    return {name: sha256(folder / name) for name in _files(local_folder(folder))}


def identify(name: str) -> tuple[EncoderSource, Path]:
    """Find the encoder to train on: a folder, or REPOSITORY[@REVISION] on the hub."""
    if Path(name).exists() or name.startswith(("/", ".", "~")):
        return EncoderSource(None, None, _checksums(Path(name))), Path(name)
    repository, _, revision = name.partition("@")
    folder = download(repository, revision or None)
    return EncoderSource(repository, folder.name, _checksums(folder)), folder


def locate(source: EncoderSource, folder: Path | None) -> Path:
    """Return the folder of this encoder's own files, verified: `folder`, or the hub's."""
    if folder is None:
        if source.repository is None:
            raise InputError("this model's encoder came from a folder. Name it with --encoder.")
        folder = download(source.repository, source.revision)
    for name in _files(local_folder(folder)):
        if sha256(folder / name) != source.sha256.get(name):
            raise InputError(
                f"{folder / name}: is not the file that this model was trained on. Use "
                "the encoder that its model.json describes."
            )
    return folder


def could_be_in(source: EncoderSource, folder: Path) -> bool:
    """Tell by its configuration alone whether a folder holds this encoder."""
    return (folder / CONFIG).is_file() and sha256(folder / CONFIG) == source.sha256.get(CONFIG)


def _hub() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    import huggingface_hub.constants
    import huggingface_hub.errors

    if os.environ.get("HF_ENDPOINT"):
        # A mirror may pass on the hub's Xet headers, which lead to the hub's own servers.
        huggingface_hub.constants.HF_HUB_DISABLE_XET = True
    return huggingface_hub


def _cached(repository: str, revision: str | None) -> Path | None:
    config = _hub().try_to_load_from_cache(repository, CONFIG, revision=revision)
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and all((folder / name).is_file() for name in _files(folder)) else None


def download(repository: str, revision: str | None) -> Path:
    """Return the hub cache's folder for this revision, fetching what it lacks."""
    cached = None
    try:
        cached = _cached(repository, revision)
        return cached if cached and revision else _fetch(repository, revision)
    except InputError:
        raise
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        if cached:
            return cached
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise EncoderUnavailableError(
            f"{repository}: cannot be fetched ({reason}). Set HF_ENDPOINT to a mirror, or pass "
            f"--encoder with a folder that holds its {_WANTED}."
        ) from None


def _fetch(repository: str, revision: str | None) -> Path:
    hub = _hub()

    def about(name: str) -> Any:
        url = hub.hf_hub_url(repository, name, revision=revision)
        return hub.get_hf_file_metadata(url, timeout=_ANSWER_SECONDS)

    def get(name: str) -> Path:
        return Path(hub.hf_hub_download(repository, name, revision=revision))

    # A download retries for minutes. Ask once first, so that a dead network shows at once.
    newest = revision is None
    revision = about(CONFIG).commit_hash or revision
    if newest:
        hub.hf_hub_download(repository, CONFIG)  # notes the revision, for use without a network
    folder = get(CONFIG).parent
    if not _exists(about, WEIGHTS):
        if _exists(about, INDEX):
            get(INDEX)
        elif _exists(about, _PICKLED):
            raise InputError(_conversion(repository))
    if missing := [name for name in _files(folder) if not (folder / name).is_file()]:
        size = sum(about(name).size or 0 for name in missing)
        check_disk(folder, size, f"{repository}: its download", "HF_HOME")
        say(f"downloading {repository}, {size / 1e6:,.0f} MB. This happens once.")
        for name in missing:
            get(name)
    return folder


def _exists(about: Callable[[str], object], name: str) -> bool:
    try:
        about(name)
    except _hub().errors.EntryNotFoundError:
        return False
    return True


def check_disk(folder: Path, size: int, what: str, variable: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if (free := shutil.disk_usage(nearest).free) < size:
        raise EncoderUnavailableError(
            f"{what} needs {size / 1e9:.1f} GB, and {nearest} has {free / 1e9:.1f} GB free. "
            f"Free some space, or name a folder on another disk in {variable}."
        )
