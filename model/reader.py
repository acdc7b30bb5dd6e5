"""The reader interface: all that code outside model/ may know of a model.

A `TrainedModel` is a folder on disk. It says what it can do and what it needs, and loads a
`BaseReader`, which turns examples into predictions.
"""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cmrc.model.prediction import Prediction
from cmrc.model.settings import Settings
from cmrc.preprocess.example import Example, Task
from cmrc.support.errors import InputError

if TYPE_CHECKING:
    from cmrc.model.training import Training

# Calibration gives 0.5 to 3. Far outside that, every probability rounds to 0 or to the same.
_TEMPERATURES = (0.05, 100)


def impossible(place: str, name: str, value: object, wanted: str) -> InputError:
    return InputError(
        f"{place}: {name} is {reprlib.repr(value)}. Make it {wanted}, or copy the folder again."
    )


def check_run(history: Any, temperature: Any, place: str) -> None:
    """Check what a manifest says of its training."""
    low, high = _TEMPERATURES
    if not (type(temperature) in (int, float) and low <= temperature <= high):
        raise impossible(place, "temperature", temperature, f"a number from {low} to {high}")
    if not (isinstance(history, list) and all(isinstance(run, dict) for run in history)):
        raise impossible(place, "history", history, "a list of objects")


class BaseReader(ABC):
    @abstractmethod
    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        """Score each example's candidates for its task, before any calibration.

        An example for words is cut into words. Threads call this at once. Examples of one call may
        change each other's rounding; only a reader whose capabilities have `batches` gets several.
        """

    def why_unreadable(self, example: Example) -> str | None:
        """The fault and its remedy, if a part of the question would go unread."""
        return None


@dataclass(frozen=True)
class Capabilities:
    slow: bool  # a question takes so long that even a short run is worth resuming
    batches: bool  # it is light and mostly Python: worth batches, and a process on each core
    gpu: bool  # a GPU gains more than starting Keras costs
    tasks: frozenset[Task] = frozenset([Task.WORDS])


@dataclass(frozen=True)
class LoadOptions:
    """The members of an ensemble get the same `shared`."""

    encoder_folder: Path | None = None  # the user's copy, in place of a download
    in_keras: bool = False  # on the device that Keras was loaded for, and not the ONNX export
    # What one member has loaded and another may use, under keys of the reader's choosing.
    shared: dict[str, Any] = field(default_factory=dict)


class PreparedEncoder(NamedTuple):
    folder: Path  # in the cache's encoders/
    identity: str  # the name under which the reader looks for it there
    origin: str | None  # REPOSITORY@REVISION, unless it came from a folder

    def sizes(self) -> dict[str, int]:
        """Those of its checkpoint: layers, width, heads and parameters."""
        from cmrc.model.transformer.checkpoints import CONFIG, BertConfig

        config = BertConfig.read(self.folder / CONFIG)
        shapes = config.shapes()
        del shapes["predictions.decoder.kernel"]  # it is the token table again
        sizes = {"layers": config.layers, "width": config.width, "heads": config.heads}
        return sizes | {"parameters": sum(map(math.prod, shapes.values()))}


class Resources(NamedTuple):
    """What a model takes from outside its training files. A bundle carries and declares these."""

    encoder: PreparedEncoder | None = None
    lexicon: bool = False  # frozen vectors and word classes, which are in its folder


@dataclass(frozen=True)
class TrainedModel(ABC):
    """A model folder. Worker processes get it pickled, so it holds nothing that is loaded."""

    path: Path
    preset: str
    settings: Settings
    # One entry for each training run behind the weights, oldest first.
    history: list[dict[str, Any]]
    temperature: float  # calibrates the probabilities of words

    @classmethod
    @abstractmethod
    def from_manifest(cls, path: Path, manifest: Mapping[str, Any], place: str) -> Self:
        """`place` names the manifest in messages. `open_model` reports a missing entry."""

    @abstractmethod
    def manifest_entries(self) -> dict[str, Any]:
        """What `from_manifest` needs, besides the fields above."""

    @abstractmethod
    def files(self) -> list[str]:
        """The names of the files that must match their checksums."""

    @property
    @abstractmethod
    def capabilities(self) -> Capabilities: ...

    @abstractmethod
    def load(self, options: LoadOptions) -> BaseReader:
        """This may raise `EncoderUnavailableError`, on which a default system falls back."""

    @abstractmethod
    def resources(self, encoder_folder: Path | None) -> Resources:
        """Prepare whatever the cache lacks."""

    @abstractmethod
    def check_gpu_files(self, encoder_folder: Path | None) -> None:
        """Raise `InputError` if Keras needs files that cannot be had."""

    def history_of(self, task: Task) -> list[dict[str, Any]]:
        return self.history

    def temperature_of(self, example: Example) -> float:
        return self.temperature

    def is_ready(self) -> bool:
        """Tell whether it loads with nothing to download or prepare."""
        return True

    def suits_encoder(self, folder: Path) -> bool:
        """Tell, without reading its weights, whether a folder holds this model's encoder."""
        return False

    @property
    def repair_advice(self) -> str:
        """What to do if the files match their checksums, and reading still fails."""
        return "Reinstall onnxruntime."

    @classmethod
    @abstractmethod
    def training(cls) -> type["Training"]:
        """Import it only here, so that prediction does without."""
