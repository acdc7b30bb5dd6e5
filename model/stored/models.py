"""Folders of `large` that were written in format 3, or that still have a head from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.pretrained.reader import Encoder
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.words import MASKS, QUERY_TOKENS, Words
from cmrc.model.reader import BaseReader, LoadOptions
from cmrc.model.runtime.session import Exported
from cmrc.model.stored.heads import StoredChoices, StoredClaims, StoredSpans, features
from cmrc.model.stored.second_passes import read_choice, read_claim, read_span
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays

_HEADS: Mapping[Task, type[StoredSpans | StoredClaims]] = {
    Task.SPANS: StoredSpans,
    Task.CHOICES: StoredChoices,
    Task.CLAIMS: StoredClaims,
}
# Of the graphs' inputs and outputs: today's name, and theirs.
_NAMES = {
    "token_embeddings": "words",
    "token_biases": "biases",
    "attention_mask": "visible",
    "word_tokens": "pieces",
    "similarity": "likeness",
    "last_states": "final_states",
}


class _WithSecondPasses(BaseReader):
    def __init__(self, model: PretrainedModel, reader: BaseReader) -> None:
        self._model, self._reader = model, reader

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        return list(map(self._read, examples))

    def _read(self, example: Example) -> Prediction:
        if self._model.tasks[example.task].graphs:
            return self._reader.read([example])[0]
        if example.task is Task.CHOICES:
            return read_choice(self._once, example, Task.SPANS in self._model.tasks)
        return (read_span if example.task is Task.SPANS else read_claim)(self._once, example)

    def _once(self, example: Example) -> Prediction:
        (found,) = self._reader.read([example])
        return found.calibrated(self._model.temperature_of(example))

    def why_unreadable(self, example: Example) -> str | None:
        return self._reader.why_unreadable(example)


class StoredHeadsModel(PretrainedModel):
    def load(self, options: LoadOptions) -> BaseReader:
        return _WithSecondPasses(self, super().load(options))

    def temperature_of(self, example: Example) -> float:
        return super().temperature_of(example) if self.tasks[example.task].graphs else 1.0

    def load_task(
        self, encoder: Encoder, options: LoadOptions, task: Task
    ) -> tuple[TaskReader, Runtime]:
        if self.tasks[task].graphs:
            return super().load_task(encoder, options, task)
        weights = self.weights(task)
        reader = _HEADS[task](
            encoder.featuriser(self.settings), weights, self.tasks[task].temperature
        )
        return reader, encoder.runtime(weights, features, dict)


class TwoStageModel(StoredHeadsModel):
    """Its encoder is two graphs with no batch axis, and the second holds the words' features."""

    def encoder_files(self) -> list[str]:
        return ["lower.onnx", "upper.onnx"]

    def files(self) -> list[str]:
        head = ["head.onnx"] if Task.WORDS in self.tasks else []
        return [*self.encoder_files(), *(one.weights for one in self.tasks.values()), *head]

    def weights(self, task: Task) -> Arrays:
        head = "words." if task is Task.WORDS else "head."
        return {name.replace("head.", head): x for name, x in super().weights(task).items()}

    def load_encoder(self, prepared: Path, options: LoadOptions) -> Encoder:
        if options.in_keras:
            return super().load_encoder(prepared, options)
        lower, upper = (Exported(prepared / name) for name in self.encoder_files())

        def run(batch: Arrays) -> Arrays:
            inputs = _unbatched({"query": np.zeros((1, 1, QUERY_TOKENS), np.int32)} | batch)
            inputs |= {
                "owners": inputs["word_ids"] - 1,
                "masks": inputs["masks"].reshape(-1, MASKS),
            }
            inputs["lengths"] = inputs["word_lengths"].clip(1, 3)
            return _batched(upper(inputs | lower(inputs)))

        return Encoder.exported(prepared, run)

    def load_task(
        self, encoder: Encoder, options: LoadOptions, task: Task
    ) -> tuple[TaskReader, Runtime]:
        weights = self.weights(task)
        if task is not Task.WORDS:
            reader, runtime = super().load_task(encoder, options, task)
            return reader, runtime if options.in_keras else encoder.runtime(weights, dict, dict)
        graph = Exported(self.path / "head.onnx")

        def head(batch: Arrays) -> Arrays:
            outputs = _batched(graph(_unbatched(batch)))
            return outputs | {"word_attention": outputs["attention_on_words"]}

        if not options.in_keras:
            return Words(encoder.featuriser(self.settings)), encoder.runtime(weights, dict, head)
        from cmrc.model.pretrained.heads.word_features import word_features
        from cmrc.model.pretrained.network import on_arrays

        return Words(encoder.featuriser(self.settings)), encoder.runtime(
            weights, on_arrays(word_features), head
        )


def _unbatched(batch: Arrays) -> Arrays:
    return {_NAMES.get(n, n): x if n.endswith(("_down", "_up")) else x[0] for n, x in batch.items()}


def _batched(outputs: Arrays) -> Arrays:
    names = {theirs: ours for ours, theirs in _NAMES.items()}
    return {names.get(name, name): values[None] for name, values in outputs.items()}
