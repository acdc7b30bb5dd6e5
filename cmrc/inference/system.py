"""A loaded model that answers questions."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.model.folder import ModelFolder, open_model
from cmrc.model.recurrent.bert_features.encoder import Encoder, Network
from cmrc.model.recurrent.bert_features.prepare import locate
from cmrc.model.runtime.backend import device_for_prediction, explaining_memory
from cmrc.model.runtime.devices import CPU, Device
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.checkpoints import EncoderUnavailableError
from cmrc.preprocess.example import Example
from cmrc.preprocess.features.inputs import Arrays, Inputs, number_candidates
from cmrc.preprocess.text.boundaries import Boundaries
from cmrc.preprocess.text.unsegmented import cut
from cmrc.support.errors import InputError, warn
from cmrc.training.calibration import soften
from cmrc.vocab.fold import fold

MORE_MEMORY = "Raise --gpu-memory, or pass --device cpu."
# A less likely word is not worth sharing among its joins and parts.
_LEAST_SHARED = 0.001
# The longest passages take 500 MB each, so threads take turns at those beyond this.
_MANY_WORDS = 5_000
_LONG_PASSAGE = threading.Lock()


class Place(NamedTuple):
    """One of the places where a candidate stands."""

    position: int  # of the word that the reader attended to
    start: int
    end: int
    attention: float


@dataclass(frozen=True)
class Prediction:
    example: Example  # as the reader saw it: cut into words, with the user's own sources
    probabilities: NDArray[np.floating]  # of each candidate, in order of appearance
    attention: NDArray[np.floating]  # on each word of the passage
    # The places of each candidate, if the candidates are more than the passage's words.
    spans: Sequence[Sequence[Place]] | None = None

    @cached_property
    def _numbers(self) -> NDArray[np.int32]:
        return number_candidates(self.example.passage.keys)

    def places(self, candidate: int) -> Sequence[Place]:
        if self.spans is not None:
            return self.spans[candidate]
        words = self.example.passage.words
        positions = np.flatnonzero(self._numbers == candidate + 1).tolist()
        return [Place(p, words[p].start, words[p].end, float(self.attention[p])) for p in positions]

    def spelling(self, candidate: int) -> str:
        """A candidate as the passage spells it, at the first of its most attended places."""
        place = max(self.places(candidate), key=lambda place: place.attention)
        return self.example.passage.source[place.start : place.end]

    @property
    def best(self) -> int:
        """The likeliest candidate. A tie goes to the first."""
        return int(self.probabilities.argmax())

    @property
    def answer(self) -> str:
        return self.spelling(self.best)


def _with_joins_and_parts(by_word: Prediction, boundaries: Boundaries) -> Prediction:
    source = by_word.example.passage.source
    probabilities: dict[str, float] = defaultdict(float)
    places: dict[str, list[Place]] = defaultdict(list)
    for candidate, probability in enumerate(by_word.probabilities.tolist()):
        found = by_word.places(candidate)
        total = sum(place.attention for place in found)
        for position, start, end, attention in found:
            here = probability * (attention / total if total else 1 / len(found))
            shares = boundaries.shares(position) if here >= _LEAST_SHARED else {(start, end): 1.0}
            for span, share in shares.items():
                key = fold(source[slice(*span)])
                probabilities[key] += here * share
                places[key].append(Place(position, *span, attention * share))
    keys = sorted(places, key=lambda key: min((p.start, p.end) for p in places[key]))
    shared = np.array([probabilities[key] for key in keys])
    return replace(by_word, probabilities=shared, spans=[sorted(places[key]) for key in keys])


def _any_encoder(models: Sequence[ModelFolder]) -> bool:
    return any(model.encoder_source for model in models)


class System:
    """One model, or an ensemble that averages the calibrated probabilities of several."""

    def __init__(
        self,
        models: Sequence[ModelFolder],
        encoder_folder: Path | None = None,
        in_keras: bool = False,
    ) -> None:
        """Run the ONNX exports, or else in Keras, on the device that it was loaded for."""
        self.models, self._encoder_folder, self.in_keras = list(models), encoder_folder, in_keras
        self.uses_encoder = _any_encoder(models)
        # Models on the same encoder share its work.
        self._encoders: dict[str | None, Encoder | None] = {}
        self._members = []
        for model in models:
            key = model.encoder_source.identity if model.encoder_source else None
            if key not in self._encoders:
                self._encoders[key] = model.encoder(encoder_folder, in_keras)
            inputs = model.inputs()
            self._members.append(
                (key, inputs, self._network(model, key, inputs), model.temperature)
            )

    def __reduce__(self) -> tuple[type["System"], tuple[object, ...]]:
        """Another process loads the models itself."""
        return System, (self.models, self._encoder_folder, self.in_keras)

    def _network(self, model: ModelFolder, key: str | None, inputs: Inputs) -> Network:
        if not self.in_keras:
            return Exported(model.export)
        from cmrc.model.recurrent.in_keras import KerasReader

        encoder = self._encoders[key]
        config = encoder.config if encoder else None
        return KerasReader(model.settings, inputs, config, model.weights())

    def answer(self, example: Example) -> Prediction:
        """Answer a question, be it segmented or not."""
        example, odds = cut(example)
        with _LONG_PASSAGE if example.passage.has_more_words_than(_MANY_WORDS) else nullcontext():
            seen = {key: e.encode([example])[0] if e else {} for key, e in self._encoders.items()}
            found = self.answer_encoded(example, seen)
        return found if odds is None else _with_joins_and_parts(found, Boundaries(example, odds))

    def answer_encoded(self, example: Example, seen: Mapping[str | None, Arrays]) -> Prediction:
        """Answer a segmented question, given what each encoder saw, by its identity."""
        # A batch of one has no padding, so nothing depends on another question.
        arrays = zip(self._members, *self.encode([example]), strict=True)
        return self.read([example], [[own | seen.get(key, {}) for (key, *_), own in arrays]])[0]

    def encode(self, examples: Sequence[Example]) -> list[Sequence[Arrays]]:
        """Each segmented question's arrays for each model, less those of an encoder."""
        each = (inputs.encode_each(examples) for _, inputs, _, _ in self._members)
        return list(zip(*each, strict=True))

    def read(
        self, examples: Sequence[Example], encoded: Sequence[Sequence[Arrays]]
    ) -> list[Prediction]:
        """Run one batch. Its questions change each other's rounding."""
        outputs = [
            (network(inputs.batch([arrays[member] for arrays in encoded])), temperature)
            for member, (_, inputs, network, temperature) in enumerate(self._members)
        ]
        probabilities = np.mean([soften(o["probabilities"], heat) for o, heat in outputs], axis=0)
        attention = np.mean([o["attention"] for o, _ in outputs], axis=0)
        numbers = [arrays[0]["candidates"] for arrays in encoded]
        return [
            Prediction(example, probabilities[row, : found.max()], attention[row, : len(found)])
            for row, (example, found) in enumerate(zip(examples, numbers, strict=True))
        ]


class Loaded(NamedTuple):
    system: System
    title: str  # its name, for messages
    note: str  # a sentence for a command's last line if it fell back, or nothing
    device: Device


def load_system(
    names: Sequence[str] = (), encoder_folder: Path | None = None, device: Device = CPU
) -> Loaded:
    """Load the named models. With no name it is `full`, or `lite` if its encoder cannot be had."""
    models = [open_model(name) for name in names or ["full"]]
    # Without an encoder, the CPU has finished thousands of questions before Keras has started.
    worth_it = device.required or _any_encoder(models)
    device = device_for_prediction(device) if worth_it else CPU
    if device.card:
        try:
            for source in filter(None, (model.encoder_source for model in models)):
                locate(source, encoder_folder)
        except InputError as error:  # the cache's int8 copy may still serve the CPU
            device = device.give_up(f"the GPU needs the encoder's own files. {error}")
    try:
        with explaining_memory(device, MORE_MEMORY):
            system = System(models, encoder_folder, device.card is not None)
    except EncoderUnavailableError as error:
        if names:
            raise
        warn(f"{error} Answering with lite instead, which is less accurate.")
        note = " The encoder of full could not be fetched."
        return load_system(["lite"], None, device)._replace(note=note)
    title = " and ".join(names) or "full"
    return Loaded(system, f"the ensemble of {title}" if len(names) > 1 else title, "", device)
