"""Examples to arrays and arrays to batches, alike for training and prediction.

Each array of a question has one row for each word of the passage or of the query.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.example import Example
from cmrc.preprocess.features.columns import match_features
from cmrc.preprocess.features.packed import Packed
from cmrc.preprocess.query import Instance, to_instance
from cmrc.support.arrays import Arrays
from cmrc.vocab.lexicon import WORD_CLASSES, Lexicon
from cmrc.vocab.vocabulary import Vocabulary

SIDES = ("passage", "query")
STATE_STEP = 1 / 24  # an encoder's states are stored as int8 multiples of this
LANGUAGE_FEATURES = 18

_WORDS_AT_ONCE = 24_000  # whose features take about 25 MB to find
_IS_NOUN = np.array([name[0] in "?ns" for name in WORD_CLASSES])


class Inputs:
    """Makes a network's inputs. Without a lexicon they are word ids and nothing more."""

    def __init__(self, vocabulary: Vocabulary, lexicon: Lexicon | None) -> None:
        self.vocabulary = vocabulary
        self.lexicon = lexicon

    def encode(self, example: Example) -> Arrays:
        return self.encode_each([example])[0]

    def encode_each(self, examples: Sequence[Example]) -> list[Arrays]:
        """The same arrays as each would get alone, in less time."""
        questions = list(map(to_instance, examples))
        described = zip(questions, self.describe(questions), strict=True)
        return [self.word_ids(question) | arrays for question, arrays in described]

    def word_ids(self, question: Instance) -> Arrays:
        return {
            f"{side}_words": np.array(self.vocabulary.look_up(keys), np.int32)
            for side, keys in zip(SIDES, (question.keys, question.query.keys), strict=True)
        }

    def describe(self, questions: Sequence[Instance]) -> list[Arrays]:
        """All that does not depend on the vocabulary, which is most of the work."""
        if self.lexicon is None:
            return [{"candidates": number_candidates(question.keys)} for question in questions]
        groups = (Packed(questions[group], self.lexicon) for group in _groups(questions))
        return [arrays for packed in groups for arrays in _described(packed)]

    def batch(self, encoded: Sequence[Arrays]) -> Arrays:
        """Pad on the right with zeros, and unpack what was stored compactly."""
        batch = {name: _pad([arrays[name] for arrays in encoded]) for name in encoded[0]}
        numbers = np.arange(1, batch["candidates"].max() + 1, dtype=np.int32)
        batch["numbers"] = np.tile(numbers, (len(encoded), 1))
        if self.lexicon is not None:
            for side in SIDES:
                entries = batch.pop(f"{side}_entries")  # the last axis has the fields of `Entry`
                vector, first, last, word_class, _ = np.unstack(entries, axis=2)
                characters = self.lexicon.character_vectors.take(
                    np.stack([first, last], axis=2), axis=0
                )
                batch[f"{side}_vectors"] = self.lexicon.word_vectors.take(vector, axis=0)
                batch[f"{side}_characters"] = characters.reshape(*entries.shape[:2], -1)
                batch[f"{side}_classes"] = word_class.astype(np.int32)
                batch[f"{side}_features"] = batch[f"{side}_features"] * np.float32(1 / 255)
                batch[f"{side}_blank"] = batch[f"{side}_blank"].astype(np.float32)
            batch["passage_nouns"] = _recurring_nouns(batch["candidates"], batch["passage_classes"])
        if "passage_clues" in batch:
            for name in ("passage_states", "query_states"):
                batch[name] = batch[name] * np.float32(STATE_STEP)
            batch["passage_clues"] = batch["passage_clues"] * np.float32(1 / 255)
            batch["passage_language"] = _compare(batch["passage_language"], batch["candidates"])
        return batch


def _groups(questions: Sequence[Instance]) -> Iterator[slice]:
    start = words = 0
    for end, question in enumerate(questions, 1):
        words += len(question.keys)
        if words >= _WORDS_AT_ONCE or end == len(questions):
            yield slice(start, end)
            start, words = end, 0


def _described(packed: Packed) -> Iterator[Arrays]:
    d, q, features = packed.d, packed.q, match_features(packed)
    whole = {
        "candidates": (d, packed.candidates()),
        "passage_entries": (d, packed.entries.take(d.words, axis=0)),
        "query_entries": (q, packed.entries.take(q.words, axis=0)),
        "passage_features": (d, features[0]),
        "query_features": (q, features[1]),
        "passage_blank": (d, packed.is_blank),
        "query_blank": (q, packed.offsets == 0),
    }
    for index in range(len(packed.queries)):
        yield {name: rows[side.spans[index]] for name, (side, rows) in whole.items()}


def _compare(scores: NDArray[np.float16], candidates: NDArray[np.int32]) -> NDArray[np.float32]:
    """Give each log probability three ways: by itself, and twice against the passage's best."""
    known = np.where(candidates[:, :, None] > 0, scores.astype(np.float32).clip(-40), -40)
    behind = known - known.max(axis=1, keepdims=True)
    return np.concatenate([known / 10 + 1, behind.clip(-20) / 5 + 1, np.exp(behind / 2)], axis=2)


def _recurring_nouns(
    candidates: NDArray[np.int32], classes: NDArray[np.int32]
) -> NDArray[np.float32]:
    """Mark nouns that occur twice or more. An unlisted word is most often a name."""
    counts = np.array([np.bincount(row)[row] for row in candidates])
    marked: NDArray[np.bool_] = (counts > 1) & (candidates > 0) & _IS_NOUN[classes]
    return marked.astype(np.float32)


def _pad(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    first = arrays[0]
    padded = np.zeros((len(arrays), max(map(len, arrays)), *first.shape[1:]), first.dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded
