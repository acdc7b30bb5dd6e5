"""The words of a passage that can be its answer."""

from collections.abc import Sequence
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.example import Example, is_answerable
from cmrc.vocab.fold import fold


def candidate_keys(keys: Sequence[str]) -> list[str]:
    """The distinct words that can be an answer, in order of appearance."""
    return list(filter(is_answerable, dict.fromkeys(keys)))


def number_candidates(keys: Sequence[str]) -> NDArray[np.int32]:
    """Number the possible answers from 1 in order of appearance; other positions get 0.

    Words are told apart by their text, so unknown words never pool into one candidate.
    """
    numbers = dict(zip(candidate_keys(keys), count(1), strict=False))
    return np.fromiter(map(numbers.get, keys, repeat(0)), np.int32, len(keys))


def answer_position(example: Example) -> int | None:
    """The first position of the right answer, if the passage has it as a word."""
    key = fold(example.answer or "")
    keys = example.passage.keys
    return keys.index(key) if key in keys and is_answerable(key) else None
