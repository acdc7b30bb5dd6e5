"""A loaded model that answers questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc._calibration import soften
from cmrc.model._encoder import Encoder
from cmrc.model._folder import ModelFolder, open_model
from cmrc.model._pretrained import EncoderUnavailableError
from cmrc.model._runtime import Exported
from cmrc.preprocess._errors import warn
from cmrc.preprocess._example import Example
from cmrc.preprocess._inputs import Arrays, number_candidates
from cmrc.preprocess._raw import cut


@dataclass(frozen=True)
class Prediction:
    example: Example
    probabilities: NDArray[np.floating]  # of each candidate, in order of appearance
    attention: NDArray[np.floating]  # on each word of the passage

    def position(self, candidate: int) -> int:
        """The most attended of the places where a candidate stands."""
        places = np.flatnonzero(number_candidates(self.example.passage.keys) == candidate + 1)
        return int(places[self.attention[places].argmax()])

    @property
    def answer(self) -> str:
        """The likeliest candidate, as the passage spells it. A tie goes to the first."""
        return self.example.passage.spelling(self.position(int(self.probabilities.argmax())))


class System:
    """One model, or an ensemble that averages the calibrated probabilities of several."""

    def __init__(self, models: Sequence[ModelFolder], encoder_folder: Path | None = None) -> None:
        self.models = list(models)
        # Models on the same encoder share its work.
        self._encoders: dict[str | None, Encoder | None] = {}
        self._members = []
        for model in models:
            key = model.encoder_source.identity if model.encoder_source else None
            if key not in self._encoders:
                self._encoders[key] = model.encoder(encoder_folder)
            self._members.append((key, model.inputs(), Exported(model.export), model.temperature))

    def answer(self, example: Example) -> Prediction:
        example = cut(example)
        seen = {key: e.encode([example])[0] if e else {} for key, e in self._encoders.items()}
        return self.answer_encoded(example, seen)

    def answer_encoded(self, example: Example, seen: Mapping[str | None, Arrays]) -> Prediction:
        """Answer, given what each encoder saw, by the encoder's identity."""
        probabilities, attention = [], []
        for key, inputs, network, temperature in self._members:
            # A batch of one has no padding, so no answer depends on another question.
            outputs = network(inputs.batch([inputs.encode(example) | seen.get(key, {})]))
            probabilities.append(soften(outputs["probabilities"][0], temperature))
            attention.append(outputs["attention"][0])
        return Prediction(example, np.mean(probabilities, axis=0), np.mean(attention, axis=0))


class Loaded(NamedTuple):
    system: System
    title: str  # its name, for messages
    note: str  # a sentence for a command's last line if it fell back, or nothing


def load_system(names: Sequence[str] = (), encoder_folder: Path | None = None) -> Loaded:
    """Load the named models. With no name it is `full`, or `lite` if its encoder cannot be had."""
    try:
        system = System([open_model(name) for name in names or ["full"]], encoder_folder)
    except EncoderUnavailableError as error:
        if names:
            raise
        warn(f"{error} Answering with lite instead, which is less accurate.")
        note = " The encoder of full could not be fetched."
        return Loaded(System([open_model("lite")]), "lite", note)
    title = " and ".join(names) or "full"
    return Loaded(system, f"the ensemble of {title}" if len(names) > 1 else title, "")
