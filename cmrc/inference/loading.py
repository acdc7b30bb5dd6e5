"""From the names that a user gives to a loaded system, on its device."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cmrc import __version__
from cmrc.inference.system import System, capabilities_of, require
from cmrc.model.folder import MANIFEST, default_model, encoder_folders, open_model, ready_model
from cmrc.model.reader import TrainedModel
from cmrc.model.runtime.backend import device_for_prediction, explaining_memory
from cmrc.model.runtime.devices import CPU, Device
from cmrc.model.transformer.source import EncoderUnavailableError
from cmrc.preprocess.example import Task
from cmrc.support.cache import place_downloads
from cmrc.support.errors import InputError, explaining_lack_of_memory, warn
from cmrc.support.files import sha256

MORE_MEMORY = "Raise --gpu-memory, or pass --device cpu."


class Loaded(NamedTuple):
    system: System
    title: str  # its name, for messages
    note: str  # a sentence for a command's last line if it fell back, or nothing
    device: Device


def name_of(system: System) -> str:
    """The shipped system's name or the model folder's, or an ensemble's joined by " + "."""
    name = " + ".join(model.path.absolute().name for model in system.models)
    return name.encode(
        errors="replace"
    ).decode()  # a folder's name may hold bytes that are not text


def key_of(system: System, request: list[object]) -> str:
    """Name everything that the answers depend on. A manifest holds its model's checksums."""
    import onnxruntime

    models = [sha256(model.path / MANIFEST) for model in system.models]
    work = [request, models, name_of(system), system.in_keras, __version__, onnxruntime.__version__]
    return hashlib.sha256(json.dumps(work).encode()).hexdigest()[:32]


def able_systems(names: Sequence[str], task: Task) -> Sequence[str]:
    """Refuse before the slow work. `large` is named, so that nothing falls back from it."""
    names = names or ["large"]
    require(list(map(open_model, names)), task)
    return names


def load_system(
    names: Sequence[str] = (),
    encoder_folder: Path | None = None,
    device: Device = CPU,
    strict: bool = False,
) -> Loaded:
    """Load the named models.

    With no name it is the default, or if its encoder cannot be had, the best that is ready.
    `strict` makes that an error.
    """
    place_downloads()
    if names:
        title = " and ".join(names)
        title = f"the ensemble of {title}" if len(names) > 1 else title
        return _load(list(map(open_model, names)), title, encoder_folder, device)
    model = default_model(encoder_folder)
    try:
        return _load([model], model.path.name, encoder_folder, device)
    except EncoderUnavailableError as error:
        if strict:
            raise
        ready = ready_model(model)
        warn(f"{error} Answering with {ready.path.name} instead, which is less accurate.")
        note = f" The encoder of {model.path.name} could not be fetched or prepared."
        return _load([ready], ready.path.name, None, device)._replace(note=note)


@explaining_lack_of_memory()
def _load(
    models: Sequence[TrainedModel], title: str, encoder_folder: Path | None, device: Device
) -> Loaded:
    if not (device.required or capabilities_of(models).gpu):
        device = CPU
    if device.card:
        try:
            for model, folder in zip(models, encoder_folders(models, encoder_folder), strict=True):
                model.check_gpu_files(folder)
        except InputError as error:  # the cache's int8 copy may still serve the CPU
            device = device.give_up(f"the GPU needs the encoder's own files. {error}")
    device = device_for_prediction(device)
    with explaining_memory(device, MORE_MEMORY):
        return Loaded(System(models, encoder_folder, device.card is not None), title, "", device)
