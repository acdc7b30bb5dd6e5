"""Answer many questions in small batches, with the very answers that each would get alone.

A batch is faster, and changes a probability only by rounding. Where that could change the answer,
the question is read again by itself. This is for readers that gain by batches.
"""

from collections.abc import Sequence

import numpy as np

from cmrc.inference.system import System
from cmrc.model.prediction import Prediction
from cmrc.preprocess.candidates import candidate_keys
from cmrc.preprocess.example import Example
from cmrc.preprocess.segmentation.unsegmented import cut

_MOST_WORDS = 1_000  # in a passage that shares a batch
# A runner-up with this share of the best probability is a close call. Rounding is near 1e-6.
_CLOSE = 0.999


def answers_in_batches(system: System, examples: Sequence[Example]) -> list[str]:
    questions = [cut(example) for example in examples]
    # Plain text has further thresholds, in its joins and parts.
    batched = {
        index: example
        for index, (example, odds) in enumerate(questions)
        if odds is None and not example.passage.has_more_words_than(_MOST_WORDS)
    }
    found = system.read(list(batched.values()))
    answers = dict(zip(batched, map(_clear_answer, found), strict=True))
    return [answers.get(i) or system.answer_cut(one).answer for i, one in enumerate(questions)]


def _clear_answer(found: Prediction) -> str | None:
    """The answer, unless it has a close rival or the passage spells it in several ways."""
    best, passage = found.best, found.example.passage
    if found.candidates is not None:
        return None
    if np.count_nonzero(found.probabilities >= _CLOSE * found.probabilities[best]) > 1:
        return None
    key = candidate_keys(passage.keys)[best]
    spelling, *others = {passage.excerpt(w.start, w.end) for w in passage.occurrences(key)}
    return None if others else spelling
