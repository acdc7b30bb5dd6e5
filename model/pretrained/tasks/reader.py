"""Answer a later task, in either runtime."""

from collections.abc import Iterator

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.reader import Encoder, Parts
from cmrc.model.pretrained.tasks.base import TaskSequencer
from cmrc.model.pretrained.tasks.choices import ChoiceSequencer
from cmrc.model.pretrained.tasks.entailment import ClaimSequencer
from cmrc.model.pretrained.tasks.spans import SpanSequencer
from cmrc.preprocess.example import Example, Task
from cmrc.support.arrays import Arrays

SEQUENCERS: dict[Task, type[TaskSequencer]] = {
    Task.SPANS: SpanSequencer,
    Task.CHOICES: ChoiceSequencer,
    Task.CLAIMS: ClaimSequencer,
}


def sequencer_of(task: Task, encoder: Encoder) -> TaskSequencer:
    return SEQUENCERS[task](encoder.table.subwords, encoder.table.config.positions)


def head_inputs(parts: Parts, example: Example) -> Iterator[Arrays]:
    """For each window."""
    for sequence in sequencer_of(example.task, parts.encoder).for_prediction(example):
        yield sequence | parts.encoder.run(sequence, parts.adapters)


def rank(parts: Parts, temperature: float, example: Example) -> list[Candidate]:
    read = []
    for inputs in head_inputs(parts, example):
        # A window's states take megabytes, and a long passage has many windows.
        kept = {name: inputs[name] for name in inputs.keys() & {"offsets"}}
        read.append((kept, parts.head(inputs)["logits"]))
    return sequencer_of(example.task, parts.encoder).candidates(example, read, temperature)
