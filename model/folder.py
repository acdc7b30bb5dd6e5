"""A trained model on disk. docs/formats.md describes the files."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from cmrc.model.reader import TrainedModel, check_run, impossible
from cmrc.model.stored.migrations import migrate_manifest, stored_type
from cmrc.support.errors import InputError
from cmrc.support.files import sha256, write_atomically

FORMAT = 4  # stored/ reads the earlier ones
MANIFEST = "model.json"
CHECKPOINT = "checkpoint.npz"

SHIPPED = ("large", "full", "lite")  # the most accurate first


def _recurrent() -> type[TrainedModel]:
    from cmrc.model.recurrent.model import RecurrentModel

    return RecurrentModel


def _pretrained() -> type[TrainedModel]:
    from cmrc.model.pretrained.model import PretrainedModel

    return PretrainedModel


# A command imports only the reader that it uses.
READERS: dict[str, Callable[[], type[TrainedModel]]] = {
    "recurrent": _recurrent,
    "pretrained": _pretrained,
}


def save_model(model: TrainedModel, contents: Mapping[str, bytes]) -> None:
    """Write these files, by name, and the manifest."""
    manifest = {
        "format": FORMAT,
        "reader": model.settings.READER,
        "preset": model.preset,
        "settings": dataclasses.asdict(model.settings),
        "temperature": model.temperature,
        **model.manifest_entries(),
        "history": model.history,
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()},
    }
    text = json.dumps(manifest, ensure_ascii=False, indent=1) + "\n"
    # The manifest goes last: a folder that has one is whole.
    for name, data in [*contents.items(), (MANIFEST, text.encode())]:
        with write_atomically(model.path / name) as stream:
            stream.write(data)


def copy_model(model: TrainedModel, out: Path) -> None:
    """In its own format."""
    for name in (*model.files(), MANIFEST):
        with write_atomically(out / name) as stream:
            stream.write((model.path / name).read_bytes())


def check_format(found: object, path: Path) -> None:
    if found not in range(1, FORMAT + 1):
        raise InputError(
            f"{path}: is in format {found}, and this release reads formats 1 to {FORMAT}. "
            "Upgrade cmrc."
        )


def _check_values(manifest: Mapping[str, Any], path: Path) -> None:
    """These are what every reader has. Its settings check themselves."""
    check_run(manifest["history"], manifest["temperature"], str(path))
    checks = {
        "preset": (isinstance(manifest["preset"], str), "a name"),
        "settings": (isinstance(manifest["settings"], dict), "an object"),
        "sha256": (isinstance(manifest["sha256"], dict), "an object"),
    }
    for name, (is_possible, wanted) in checks.items():
        if not is_possible:
            raise impossible(str(path), name, manifest[name], wanted)


def shipped_folder(name: str) -> Path:
    return Path(str(files("cmrc.model") / "weights" / name))


def default_model(encoder_folder: Path | None) -> TrainedModel:
    """The most accurate shipped model, or the one whose encoder the user has named."""
    models = map(open_model, SHIPPED)
    best = next(models)
    if encoder_folder is None or best.suits_encoder(encoder_folder):
        return best
    return next((model for model in models if model.suits_encoder(encoder_folder)), best)


def ready_model(instead_of: TrainedModel) -> TrainedModel:
    """The most accurate other shipped model that needs nothing downloaded or prepared."""
    models = map(open_model, SHIPPED)
    return next(model for model in models if model.path != instead_of.path and model.is_ready())


def encoder_folders(models: Sequence[TrainedModel], folder: Path | None) -> list[Path | None]:
    """Give the user's folder to the models whose encoder it holds, or if to none, then to all."""
    suited = [folder is not None and model.suits_encoder(folder) for model in models]
    return [folder if suits or not any(suited) else None for suits in suited]


def open_model(system: str) -> TrainedModel:
    """Open a shipped model by name, or a folder by path, and verify its files."""
    path = shipped_folder(system) if system in SHIPPED else Path(system)
    manifest_path = path / MANIFEST
    if not manifest_path.is_file():
        if (path / CHECKPOINT).is_file():
            raise InputError(f"{path}: its training has not ended. Rerun that with --resume.")
        raise InputError(
            f"{system}: is neither a shipped system ({', '.join(SHIPPED)}) nor a folder with a "
            f"{MANIFEST}. Name one of those, or a folder written by 'cmrc train'."
        )
    try:
        manifest = json.loads(manifest_path.read_text(encoding="utf-8"))
        check_format(manifest["format"], manifest_path)
        reader = manifest.get("reader", "recurrent")
        if reader not in READERS:
            raise InputError(
                f"{manifest_path}: is for the reader {reader!r}, and this release has "
                f"{', '.join(READERS)}. Upgrade cmrc."
            )
        _check_values(manifest, manifest_path)
        manifest = migrate_manifest(manifest)
        model_type = stored_type(manifest) or READERS[reader]()
        model = model_type.from_manifest(path, manifest, str(manifest_path))
        checksums = {name: manifest["sha256"][name] for name in model.files()}
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{manifest_path}: is damaged ({type(error).__name__}: {error}). Copy the folder again."
        ) from None
    for name, checksum in checksums.items():
        if not (path / name).is_file() or sha256(path / name) != checksum:
            raise InputError(
                f"{path / name}: is missing or does not match its checksum. Copy the folder again."
            )
    return model
