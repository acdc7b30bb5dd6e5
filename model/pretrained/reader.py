"""`large` at work: each example goes to its task, which runs the encoder and its own head."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.featuriser import Featuriser
from cmrc.model.pretrained.prepare import ENCODER, TokenTable, adapter_shapes
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.extraction import Extractor
from cmrc.model.pretrained.tasks.labels import Choices, Claims
from cmrc.model.pretrained.tasks.spans import Spans
from cmrc.model.pretrained.tasks.words import Words
from cmrc.model.reader import BaseReader
from cmrc.model.runtime.session import Exported, Network, input_name
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays

TASKS: dict[Task, type[TaskReader]] = {
    Task.WORDS: Words,
    Task.SPANS: Spans,
    Task.CHOICES: Choices,
    Task.CLAIMS: Claims,
    Task.EXTRACTION: Extractor,
}
_Weight = TypeVar("_Weight")


def adapters_of(weights: Mapping[str, _Weight]) -> dict[str, _Weight]:
    return {name: values for name, values in weights.items() if name.endswith((".down", ".up"))}


class Encoder(NamedTuple):
    """In either runtime."""

    table: TokenTable
    adapted: Callable[[Arrays], Network]  # gives the encoder with these adapters

    @classmethod
    def exported(cls, prepared: Path, graph: Network | None = None) -> Self:
        """Its graph takes the adapters as inputs. A kernel that has none gets one of rank 0."""
        table, run = TokenTable(prepared), graph or Exported(prepared / ENCODER)
        none = {name: np.zeros(shape) for name, shape in adapter_shapes(table.config, 0).items()}

        def adapted(adapters: Arrays) -> Network:
            given = {input_name(n): x.astype(np.float32) for n, x in (none | adapters).items()}
            return lambda inputs: run(inputs | given)

        return cls(table, adapted)

    def featuriser(self, settings: PretrainedSettings) -> Featuriser:
        reading = settings.stand_ins, settings.crowding, settings.closed_set
        return Featuriser(self.table.subwords, self.table.config.positions, *reading)

    def runtime(self, weights: Arrays, features: Network, head: Network) -> Runtime:
        encode = self.adapted(adapters_of(weights))

        def read(batch: Arrays) -> Arrays:
            inputs = batch | self.table.look_up(batch["tokens"])
            return features(inputs | encode(inputs))

        return Runtime(read, head)


class PretrainedReader(BaseReader):
    def __init__(self, load: Callable[[Example], tuple[TaskReader, Runtime]]) -> None:
        self._load = load

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        loaded = map(self._load, examples)
        return [task.predict(one, run) for one, (task, run) in zip(examples, loaded, strict=True)]

    def why_unreadable(self, example: Example) -> str | None:
        if (excess := self._load(example)[0].excess(example)) <= 0:
            return None
        what = {Task.CHOICES: "question with its options", Task.CLAIMS: "claim or question"}
        return (
            f"the {what.get(example.task, 'question')} is too long for this model to read whole, "
            f"by about {2 * excess:,} characters. Shorten it, and leave out any instructions."
        )
