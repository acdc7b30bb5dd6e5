"""A loaded model, or an ensemble of any readers, that answers questions."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from cmrc.model.folder import encoder_folders
from cmrc.model.prediction import Candidate, Place, Prediction
from cmrc.model.reader import Capabilities, LoadOptions, TrainedModel
from cmrc.preprocess.example import Example, Span, Task
from cmrc.preprocess.segmentation.boundaries import Boundaries
from cmrc.preprocess.segmentation.unsegmented import Cut, cut
from cmrc.support.errors import InputError
from cmrc.training.calibration import soften

# A less likely word is not worth sharing among its joins and parts.
_LEAST_SHARED = 0.001
# The longest passages take 500 MB each, so threads take turns at those beyond this.
_MANY_WORDS = 5_000
_LONG_PASSAGE = threading.Lock()
_DOING = {
    Task.WORDS: "answer with single words",
    Task.SPANS: "answer with spans",
    Task.CHOICES: "choose among options",
    Task.CLAIMS: "check claims",
}


def _with_joins_and_parts(by_word: Prediction, boundaries: Boundaries) -> Prediction:
    scored = []
    for (position, start, end, attention), probability in by_word.scored_places():
        shares = {Span(start, end): 1.0}
        if probability >= _LEAST_SHARED:
            shares = boundaries.shares(position)
        for span, share in shares.items():
            scored.append((Place(position, *span, attention * share), probability * share))
    return Prediction.pooled(by_word.example, by_word.attention, scored)


def average(members: Sequence[Prediction]) -> Prediction:
    """One prediction from those of several readers, whose candidates may differ."""
    if len(members) == 1:
        return members[0]
    example, attention = members[0].example, np.mean([one.attention for one in members], axis=0)
    if all(one.spans is None for one in members):
        probabilities = np.mean([one.probabilities for one in members], axis=0)
        return Prediction(example, probabilities, attention)
    scored = (
        (place._replace(attention=place.attention / len(members)), probability / len(members))
        for one in members
        for place, probability in one.scored_places()
    )
    return Prediction.pooled(example, attention, scored)


def average_ranks(members: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """Candidates that read alike are one, at the likeliest of their places."""
    pooled: dict[str, Candidate] = {}
    for one in sorted(chain(*members), key=lambda candidate: -candidate.probability):
        first = pooled.get(one.text, one._replace(probability=0.0))
        summed = first.probability + float(one.probability) / len(members)
        pooled[one.text] = first._replace(probability=summed)
    return sorted(pooled.values(), key=lambda candidate: -candidate.probability)


def capabilities_of(models: Sequence[TrainedModel]) -> Capabilities:
    members = [model.capabilities for model in models]
    return Capabilities(
        slow=any(member.slow for member in members),
        batches=all(member.batches for member in members),
        gpu=any(member.gpu for member in members),
        tasks=frozenset(Task).intersection(*(member.tasks for member in members)),
    )


def require(models: Sequence[TrainedModel], task: Task, place: str = "") -> None:
    """Refuse a task that any of the models lacks."""
    for model in models:
        if task not in model.capabilities.tasks:
            name, remedy = model.path.name, "Use the system large, which can."
            if name == "large":
                remedy = "Train it for that with 'cmrc train --init large'."
            where = f"{place}: " if place else ""
            raise InputError(f"{where}{name} cannot {_DOING[task]}. {remedy}")


class System:
    """One model, or an ensemble that averages the calibrated probabilities of several."""

    def __init__(
        self,
        models: Sequence[TrainedModel],
        encoder_folder: Path | None = None,
        in_keras: bool = False,
    ) -> None:
        """Run the ONNX exports, or else in Keras, on the device that it was loaded for."""
        self.models, self._encoder_folder, self.in_keras = list(models), encoder_folder, in_keras
        self.capabilities = capabilities_of(models)
        options = LoadOptions(in_keras=in_keras)
        self.readers = [
            model.load(replace(options, encoder_folder=folder))
            for model, folder in zip(models, encoder_folders(models, encoder_folder), strict=True)
        ]

    def __reduce__(self) -> tuple[type["System"], tuple[object, ...]]:
        """Another process loads the models itself."""
        return System, (self.models, self._encoder_folder, self.in_keras)

    def require(self, task: Task, place: str = "") -> None:
        require(self.models, task, place)

    def rank(self, example: Example) -> list[Candidate]:
        """The spans, options or labels for a question that is not cut, the likeliest first."""
        self.require(example.task)
        return average_ranks([reader.rank(example) for reader in self.readers])

    def answer(self, example: Example) -> Prediction:
        """Answer a question with a word, be it segmented or not."""
        return self.answer_cut(cut(example))

    def answer_cut(self, question: Cut) -> Prediction:
        example, odds = question
        with _LONG_PASSAGE if example.passage.has_more_words_than(_MANY_WORDS) else nullcontext():
            # A batch of one has no padding, so nothing depends on another question.
            (found,) = self.read([example])
        return found if odds is None else _with_joins_and_parts(found, Boundaries(example, odds))

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        """Read questions that are cut into words. They change each other's rounding."""
        by_model = [
            [
                replace(found, probabilities=soften(found.probabilities, model.temperature))
                for found in reader.read(examples)
            ]
            for model, reader in zip(self.models, self.readers, strict=True)
        ]
        return [average(members) for members in zip(*by_model, strict=True)]
