"""Several questions packed end to end, so that one NumPy call serves them all.

A call costs more than its sums over one passage do. Nothing here lets one question affect another.

Axes: N questions, D passage words, Q query words, W types: the distinct words of each passage.
"""

from collections.abc import Sequence
from itertools import chain, count, pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.example import BLANK_KEY, is_answerable
from cmrc.preprocess.query import Instance
from cmrc.support.memo import by_word
from cmrc.vocab.lexicon import Lexicon

Array = NDArray[Any]  # of numbers or truth values, which count as 0 and 1

MARGIN = 6  # spaces around each text, which no word holds
NONE = -1  # as a word, a type or a position

# Stored models were trained on these, so they cannot follow `sentence_ends`.
_SENTENCE_ENDS = frozenset("。!?.")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:")
_SHORT_BLANK = {BLANK_KEY: "_"}


@by_word
def _facts(key: str) -> bytes:
    """A word's length; and whether it ends a sentence or a clause, has content, or is speech."""
    length = len(_SHORT_BLANK.get(key, key))
    ends = (key in _SENTENCE_ENDS, key in _CLAUSE_ENDS)
    facts = [length, *ends, is_answerable(key), key[0] in "说问想喊叫道答笑"]
    return np.array(facts, np.intp).tobytes()


def bounds_of(sizes: Array) -> Array:
    """Where each of these runs starts, and where the last one ends."""
    return np.concatenate([[0], sizes.cumsum()])


class Side:
    """The passages, or the queries. Clauses and sentences are numbered on from text to text."""

    def __init__(self, texts: list[list[str]], numbers: dict[str, int], facts: Array) -> None:
        self.sizes = np.array(list(map(len, texts)))
        self.bounds = bounds_of(self.sizes)
        self.spans = list(starmap(slice, pairwise(self.bounds.tolist())))
        self.owner = np.arange(len(texts)).repeat(self.sizes)  # each word's question
        self.positions = np.arange(len(self.owner))
        self.places = self.positions - self.bounds[self.owner]  # within its own text
        self._left = self.sizes[self.owner] - self.places
        words = map(numbers.__getitem__, chain.from_iterable(texts))
        self.words = np.fromiter(words, np.intp, len(self.owner))

        self.lengths, ends_sentence, ends_clause, content, speech = facts.take(self.words, axis=1)
        self.content, self.speech = content > 0, speech > 0
        self.opens_sentence = self.shift(ends_sentence > 0, -1) | (self.places == 0)
        self.opens_clause = self.shift(ends_clause > 0, -1) | (self.places == 0)
        self.sentence = self.opens_sentence.cumsum() - 1
        self.clause = self.opens_clause.cumsum() - 1

        self.texts = ["".join(map(_SHORT_BLANK.get, keys, keys)) for keys in texts]
        joined = (" " * MARGIN).join(["", *self.texts, ""])
        self.codes = np.frombuffer(joined.encode("utf-32-le"), np.int32)
        self.ends = self.lengths.cumsum() + MARGIN * (self.owner + 1)  # in `codes`
        self.starts = self.ends - self.lengths
        # For each character, without the margins: its word, and its index in `codes`.
        self.word_of = self.positions.repeat(self.lengths)
        self.characters = np.arange(len(self.word_of)) + MARGIN * (self.owner[self.word_of] + 1)

    def shift(self, values: Array, offset: int) -> Array:
        """At each word, the value that stands `offset` words later in its text, or 0."""
        shifted = np.zeros_like(values)
        if offset > 0:
            shifted[..., :-offset] = values[..., offset:]
        else:
            shifted[..., -offset:] = values[..., :offset]
        shifted *= self._left > offset if offset > 0 else self.places >= -offset
        return shifted

    def beside(self, positions: Array, offsets: Array) -> Array:
        """The words so far from these positions, with a row for each offset."""
        steps = offsets[:, None]
        inside = (self.places[positions] + steps >= 0) & (self._left[positions] > steps)
        return np.where(inside, self.words.take(positions + steps, mode="clip"), NONE)


class Packed:
    def __init__(self, questions: Sequence[Instance], lexicon: Lexicon) -> None:
        self.queries = queries = [question.query for question in questions]
        texts = [question.keys for question in questions], [query.keys for query in queries]
        numbers = dict(zip(dict.fromkeys(chain(*texts[0], *texts[1])), count(), strict=False))
        self.keys = list(numbers)
        facts = np.frombuffer(b"".join(map(_facts, self.keys)), np.intp).reshape(-1, 5).T.copy()
        self.d, self.q = d, q = Side(texts[0], numbers, facts), Side(texts[1], numbers, facts)

        # By word. The last row is for NONE, and is zero.
        self.entries = lexicon.look_up(self.keys)
        vector_rows, *_, rarity = self.entries.T  # the columns are the fields of `Entry`
        vectors = lexicon.word_vectors.take(np.append(vector_rows, 0), axis=0)
        self.directions = vectors / np.float32(np.sqrt(vectors.shape[1]))
        self.rarity = np.append(rarity / 255, 0)

        # Types are numbered in order of appearance.
        pairs = d.owner * len(numbers) + d.words
        earliest = np.full(len(queries) * len(numbers), len(pairs))
        np.minimum.at(earliest, pairs, d.positions)
        self.is_first = earliest[pairs] == d.positions
        self.first = self.is_first.nonzero()[0]  # (W,), each type's first position
        type_at = np.append(self.is_first.cumsum() - 1, NONE)
        self.types = type_at[earliest[pairs]]  # (D,)
        self.query_types = type_at[earliest[q.owner * len(numbers) + q.words]]  # (Q,)
        self.type_bounds = self.first.searchsorted(d.bounds)

        self.query_blank = q.bounds[:-1] + [query.blank for query in queries]  # (N,)
        self.offsets = q.positions - self.query_blank[q.owner]  # (Q,), from the blank
        blanks = [NONE if query.passage_blank is None else query.passage_blank for query in queries]
        self.has_blank = np.array(blanks) != NONE  # (N,), in the passage
        self.passage_blank = d.bounds[:-1] + np.maximum(blanks, 0)  # (N,)
        self.from_blank = d.positions - self.passage_blank[d.owner]  # (D,)
        self.is_blank = (self.from_blank == 0) & self.has_blank[d.owner]

        # A cloze query matches its own line of the passage, which says nothing.
        in_line = self.from_blank + q.places[self.query_blank][d.owner]
        self.elsewhere = (in_line < 0) | (in_line >= (q.sizes * self.has_blank)[d.owner])

    def candidates(self) -> NDArray[np.int32]:
        """What `number_candidates` gives for each passage."""
        content = self.d.content[self.first]
        totals = bounds_of(content)
        numbers = (totals[1:] - totals[self.type_bounds][self.d.owner[self.first]]) * content
        by_position: NDArray[np.int32] = numbers.astype(np.int32)[self.types]
        return by_position

    def count(self, marked: Array | None = None) -> Array:
        """For each type, how many of its positions are marked."""
        return np.bincount(self.types, marked)

    def maximum(self, values: Array) -> Array:
        """For each type, the most that one of its positions has, and at least 0."""
        return most(self.types, values, len(self.first))


def most(groups: Array, values: Array, size: int) -> Array:
    """The greatest value in each of `size` groups, and at least 0."""
    found = np.zeros(size, np.float32)
    np.maximum.at(found, groups, values.astype(np.float32, copy=False))
    return found
