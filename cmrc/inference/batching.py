"""Answer many questions in small batches, with the very answers that each would get alone.

A batch is faster, and changes a probability only by rounding. Where that could change the answer,
the question is read again by itself. This is for models without an encoder.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.inference.system import Prediction, System
from cmrc.preprocess.example import Example
from cmrc.preprocess.text.unsegmented import cut

_BATCH = 7  # more would only add padding
_MOST_WORDS = 1_000  # in a passage that shares a batch
# A runner-up with this share of the best probability is a close call. Rounding is near 1e-6.
_CLOSE = 0.999


def answers_together(system: System, examples: Sequence[Example]) -> list[str]:
    shared = {}
    for index, (example, odds) in enumerate(map(cut, examples)):
        # Plain text has further thresholds, in its joins and parts.
        if odds is None and not example.passage.has_more_words_than(_MOST_WORDS):
            shared[index] = example
    encoded = dict(zip(shared, system.encode(list(shared.values())), strict=True))
    order = sorted(shared, key=lambda index: len(shared[index].passage.keys))
    answers: dict[int, str | None] = {}
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        found = system.read([shared[i] for i in batch], [encoded[i] for i in batch])
        for index, one in zip(batch, found, strict=True):
            answers[index] = _clear_answer(one, encoded[index][0]["candidates"])
    return [answers.get(i) or system.answer(example).answer for i, example in enumerate(examples)]


def _clear_answer(found: Prediction, candidates: NDArray[np.int32]) -> str | None:
    """The answer, unless it has a close rival or the passage spells it in several ways."""
    best, passage = found.best, found.example.passage
    if np.count_nonzero(found.probabilities >= _CLOSE * found.probabilities[best]) > 1:
        return None
    key = passage.keys[(candidates == best + 1).argmax()]
    spelling, *others = {passage.source[w.start : w.end] for w in passage.occurrences(key)}
    return None if others else spelling
