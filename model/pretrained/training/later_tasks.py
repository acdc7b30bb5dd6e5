"""Labelled spans, choices and claims, as training and validation take them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cmrc.model.pretrained.reader import Parts
from cmrc.model.pretrained.tasks.reader import head_inputs, rank, sequencer_of
from cmrc.model.pretrained.training.dataset import FrozenStages, Validation
from cmrc.model.training import Dataset, FileRecord, Scored
from cmrc.preprocess.example import Example, Task, Text
from cmrc.preprocess.formats.sources import Source, checksums, made_from
from cmrc.preprocess.segmentation.unsegmented import why_too_long
from cmrc.preprocess.text.blanks import with_typed_blanks
from cmrc.support.arrays import Arrays
from cmrc.support.errors import Faults, InputError

_MARKS = 8  # tokens of a sequence that are not its text
_PUNCTUATION = re.compile(r"(?!(?<=\d)\.\d)[\W_]")


def _is_usable(example: Example, task: Task) -> bool:
    if not example.readable or example.task is not task or example.answer is None:
        return False
    if task is Task.SPANS and example.answer and not example.answer_span:
        return False
    return not why_too_long(example)


class ExampleFile:
    def __init__(self, source: Source) -> None:
        faults, files = Faults(source.strict), checksums(source)
        every = list(source.examples(faults))
        usable = [example for example in every if _is_usable(example, source.task)]
        if not usable:
            raise InputError(
                f"{source.questions}:1: has no labelled question for the task {source.task}. Train "
                "on each task's files in a run of their own, or name another with --set task=NAME."
            )
        self.examples = [e for e in usable if source.only is None or e.qid in source.only]
        self.record: FileRecord = {
            "file": source.questions.name,
            **files,
            "left_out": len(every) - len(usable),
            "faults": faults.count,
            **made_from(source.questions, files["sha256"] or ""),
            "questions": len(self.examples),
        }


def _afresh(example: Example) -> Example:
    """A text keeps its words once it is cut, and those of a whole file would fill the memory."""
    return with_typed_blanks(replace(example, passage=Text(example.passage.source)))


class TaskPasses(Dataset):
    """One pass a batch, which may hold several short claims."""

    def __init__(
        self, files: Sequence[ExampleFile], task: Task, window: int, frozen: FrozenStages
    ) -> None:
        self._examples = [example for file in files for example in file.examples]
        self._frozen, self._window = frozen, window
        self._sequencer = sequencer = sequencer_of(task, frozen.encoder)
        texts = (f"{e.passage.source} {e.question.source}" for e in self._examples)
        self.lengths = np.array([len(sequencer.subwords.encode(t)) + _MARKS for t in texts])
        self.questions = np.ones(len(self._examples), int)
        self.batch_size, self.batch_length = sequencer.MOST_IN_A_PASS, sequencer.positions

    def load(
        self, items: NDArray[np.integer], generator: np.random.Generator | None = None
    ) -> Arrays:
        examples = [_afresh(self._examples[item]) for item in items]
        generator = generator or np.random.default_rng(0)
        sequence = self._sequencer.for_training(examples, self._window, generator)
        return sequence and self._frozen.run(sequence)


class TaskValidation(Validation):
    def __init__(self, files: Sequence[ExampleFile]) -> None:
        self._examples = [example for file in files for example in file.examples]
        super().__init__(len(self._examples))

    def head_inputs(self, parts: Parts, item: int) -> Arrays:
        return next(head_inputs(parts, _afresh(self._examples[item])))

    def score(self, parts: Parts, item: int) -> Scored:
        """Any reference is right. If no candidate is, a last one of no probability stands in."""
        example = _afresh(self._examples[item])
        candidates = rank(parts, 1.0, example)
        answers = [example.answer or "", *(example.references if example.answer_span else ())]
        right = {_compared(answer, example.task) for answer in answers}
        marks = [_compared(candidate.text, example.task) in right for candidate in candidates]
        probabilities = np.array([*(candidate.probability for candidate in candidates), 0.0])
        return Scored(probabilities, [*marks, True].index(True))


def _compared(answer: str, task: Task) -> str:
    return _PUNCTUATION.sub("", Text(answer).folded) if task is Task.SPANS else answer
