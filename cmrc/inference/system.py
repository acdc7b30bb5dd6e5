"""A loaded model, or an ensemble of any readers, that answers questions."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from cmrc.model.folder import encoder_folders
from cmrc.model.prediction import Candidate, Place, Prediction
from cmrc.model.reader import Capabilities, LoadOptions, TrainedModel
from cmrc.preprocess.example import Example, Span, Task
from cmrc.preprocess.segmentation.boundaries import Boundaries
from cmrc.preprocess.segmentation.unsegmented import Cut, cut
from cmrc.support.errors import InputError, Problem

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
    Task.EXTRACTION: "extract",
}


def _with_joins_and_parts(by_word: Prediction, boundaries: Boundaries) -> Prediction:
    scored = []
    for place, probability in by_word.scored():
        position, start, end, attention = cast(Place, place)
        shares = {Span(start, end): 1.0}
        if probability >= _LEAST_SHARED:
            shares = boundaries.shares(position)
        for span, share in shares.items():
            scored.append((Place(position, *span, attention * share), probability * share))
    return Prediction.pooled(by_word.example, scored, by_word.attention)


def _extracted_by_most(members: Sequence[Prediction]) -> Prediction:
    """A member that lacks a span gives it no probability. What all have found is always kept."""
    extracted = {}
    for prompt in members[0].extracted:
        own = [one.extracted[prompt] for one in members]
        means = {s: sum(o.get(s, 0.0) for o in own) / len(own) for spans in own for s in spans}
        extracted[prompt] = {
            span: mean
            for span, mean in means.items()
            if mean > prompt.threshold or all(span in spans for spans in own)
        }
    return replace(members[0], extracted=extracted)


def average(members: Sequence[Prediction]) -> Prediction:
    """One prediction from those of several readers, whose candidates may differ."""
    if (count := len(members)) == 1:
        return members[0]
    if members[0].example.task is Task.EXTRACTION:
        return _extracted_by_most(members)
    example, attention = members[0].example, np.mean([one.attention for one in members], axis=0)
    if all(one.candidates is None for one in members):
        probabilities = np.mean([one.probabilities for one in members], axis=0)
        return Prediction(example, probabilities, attention)
    scored = (
        (one if isinstance(one, str) else one._replace(attention=one.attention / count), p / count)
        for member in members
        for one, p in member.scored()
    )

    def evidence(answer: Candidate) -> list[Span]:
        """That of the member that is surest of this answer."""

        def belief(member: Prediction) -> float:
            return sum(one.probability for one in member.ranked() if one.text == answer.text)

        return max(members, key=belief).evidence(answer)

    lists = {text: spans for member in members for text, spans in member.lists.items()}
    return replace(Prediction.pooled(example, scored, attention), lists=lists, evidence=evidence)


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
            raise InputError(
                f"{where}{name} cannot {_DOING[task]}. {remedy}", code=f"cannot_{task}", system=name
            )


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

    def why_unreadable(self, example: Example) -> str | None:
        problems = filter(None, (reader.why_unreadable(example) for reader in self.readers))
        return next((Problem(problem, code="long_for_model") for problem in problems), None)

    def answer(self, example: Example) -> Prediction:
        """Answer a question for its task, be it segmented or not."""
        self.require(example.task)
        if example.task is Task.WORDS:
            return self.answer_cut(cut(example))
        return self.read([example])[0]

    def answer_cut(self, question: Cut) -> Prediction:
        example, odds = question
        with _LONG_PASSAGE if example.passage.has_more_words_than(_MANY_WORDS) else nullcontext():
            # A batch of one has no padding, so nothing depends on another question.
            (found,) = self.read([example])
        return found if odds is None else _with_joins_and_parts(found, Boundaries(example, odds))

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        """Calibrate and average what the readers give. Questions change each other's rounding."""
        by_model = [
            [one.calibrated(model.temperature_of(one.example)) for one in reader.read(examples)]
            for model, reader in zip(self.models, self.readers, strict=True)
        ]
        return [average(members) for members in zip(*by_model, strict=True)]
