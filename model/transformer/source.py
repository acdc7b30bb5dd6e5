"""Find a pretrained encoder's files, on the Hugging Face hub or in a folder, and verify them."""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:  # a bundle has no huggingface_hub
    from cmrc.model.transformer.hub import RemoteFile, Snapshot

_PICKLED = "pytorch_model.bin"
_WANTED = f"{CONFIG}, {WEIGHTS} or its shards, and {TOKENS} for a BERT or else {TOKENIZER}"

_Files = Callable[[Path], list[str]]  # those that are wanted, given the folder of the first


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


def _weights_alone(folder: Path) -> list[str]:
    return [CONFIG, *weight_files(folder)]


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


def local_folder(folder: Path, files: _Files = _files) -> Path:
    for name in files(folder):
        if not (folder / name).is_file():
            if name == WEIGHTS and (folder / _PICKLED).is_file():
                raise InputError(_conversion(str(folder)))
            raise InputError(f"{folder}: has no {name}. Name a folder with {_WANTED}.")
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    return {name: sha256(folder / name) for name in _files(local_folder(folder))}


def _is_folder(name: str) -> bool:
    return Path(name).exists() or name.startswith(("/", ".", "~"))


def find_weights(name: str) -> Path:
    """Those of a folder, or of REPOSITORY[@REVISION] on the hub. It need have no tokenizer."""
    if _is_folder(name):
        return local_folder(Path(name), _weights_alone)
    repository, _, revision = name.partition("@")
    return download(repository, revision or None, files=_weights_alone)


def identify(name: str) -> tuple[EncoderSource, Path]:
    """Find the encoder to train on: a folder, or REPOSITORY[@REVISION] on the hub."""
    if _is_folder(name):
        return EncoderSource(None, None, _checksums(Path(name))), Path(name)
    repository, _, revision = name.partition("@")
    folder = download(repository, revision or None)
    return EncoderSource(repository, folder.name, _checksums(folder)), folder


def locate(source: EncoderSource, folder: Path | None) -> Path:
    """Return the folder of this encoder's own files, verified: `folder`, or the hub's."""
    if folder is None:
        if source.repository is None:
            raise InputError("this model's encoder came from a folder. Name it with --encoder.")
        return download(source.repository, source.revision, source.sha256)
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


def download(
    repository: str,
    revision: str | None,
    checksums: Mapping[str, str] | None = None,
    files: _Files = _files,
) -> Path:
    """Return the hub cache's folder for this revision, fetching what is missing or damaged."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from cmrc.model.transformer.hub import Snapshot, reason_for

    cached = None
    try:
        snapshot = Snapshot(repository, revision, checksums or {})
        cached = _cached(snapshot, files)
        return cached if cached and revision else _fetch(repository, snapshot, files)
    except InputError:
        raise
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        if cached:
            return cached
        raise EncoderUnavailableError(
            f"{repository}: cannot be fetched ({reason_for(error)}). Set HF_ENDPOINT to a mirror, "
            f"or pass --encoder with a folder that holds its {_WANTED}."
        ) from None


def _cached(snapshot: "Snapshot", files: _Files) -> Path | None:
    # These two tell which other files there are.
    config = snapshot.cached(CONFIG)
    if not config or (config.with_name(INDEX).is_file() and not snapshot.cached(INDEX)):
        return None
    return config.parent if all(map(snapshot.cached, files(config.parent))) else None


def _fetch(repository: str, snapshot: "Snapshot", files: _Files) -> Path:
    def needed(name: str) -> "RemoteFile":
        if file := snapshot.about(name):
            return file
        if name == WEIGHTS and snapshot.about(_PICKLED):
            raise InputError(_conversion(repository))
        raise FileNotFoundError(f"the server has no {name}")

    folder = snapshot.fetch(needed(CONFIG)).parent
    if not snapshot.about(WEIGHTS) and (index := snapshot.about(INDEX)):
        snapshot.fetch(index)
    if missing := [needed(name) for name in files(folder) if not snapshot.cached(name)]:
        size, remaining = sum(f.size or 0 for f in missing), sum(f.remaining for f in missing)
        check_disk(folder, remaining, f"{repository}: its download", "HF_HOME")
        done = f", of which {(size - remaining) / 1e6:,.0f} MB are here" if remaining < size else ""
        say(f"downloading {repository}, {size / 1e6:,.0f} MB{done}. This happens once.")
        for file in missing:
            snapshot.fetch(file)
    return folder


def check_disk(folder: Path, size: int, what: str, variable: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if (free := shutil.disk_usage(nearest).free) < size:
        raise EncoderUnavailableError(
            f"{what} needs {size / 1e9:.1f} GB, and {nearest} has {free / 1e9:.1f} GB free. "
            f"Free some space, or name a folder on another disk in {variable}."
        )
