"""Match features: what counting and comparing say about each word as the answer.

A reader can learn most of this from 300,000 questions. From a few thousand stories it cannot.
Every value lies in [0, 1]. Stored models depend on these columns and their order, so a change
needs a new feature set beside this one.

Axes: D passage words, Q query words.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess._example import BLANK_KEY, is_answerable
from cmrc.preprocess._query import KINDS, Query

PASSAGE_FEATURES = 90
QUERY_FEATURES = 5 + len(KINDS)

Array = NDArray[Any]  # of numbers or truth values, which count as 0 and 1

_SENTENCE_ENDS = frozenset("。!?.")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:")
_CONTEXT_CHARACTERS = 6
_FAR = 10**6


@dataclass(frozen=True)
class Words:
    """A passage or a query, with what the lexicon knows of its words."""

    keys: list[str]
    directions: Array  # (words, width), of unit length or zero
    rarity: Array  # (words,)


class _Layout:
    """Where words lie in their joined text, and which are the same word."""

    def __init__(self, keys: list[str], numbers: dict[str, int]) -> None:
        self.text = "".join("_" if key == BLANK_KEY else key for key in keys)
        self.codes = np.frombuffer(self.text.encode("utf-32-le"), np.int32)
        self.lengths = np.array([1 if key == BLANK_KEY else len(key) for key in keys])
        self.ends = np.cumsum(self.lengths)
        self.starts = self.ends - self.lengths
        self.types = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        self.content = np.array([is_answerable(key) for key in keys])


class _Comparison:
    """One passage set against one query."""

    def __init__(self, passage: Words, query_words: Words, query: Query) -> None:
        self.passage, self.query_words, self.query = passage, query_words, query
        numbers: dict[str, int] = {}
        self.d = d = _Layout(passage.keys, numbers)
        self.distinct = list(numbers)
        self.q = q = _Layout(query.keys, numbers)
        self.positions = np.arange(len(passage.keys))
        self.sentence = _number_parts(passage.keys, _SENTENCE_ENDS)
        self.clause = _number_parts(passage.keys, _CLAUSE_ENDS)

        # A cloze query matches its own line of the passage, which says nothing.
        self.elsewhere = np.ones(len(passage.keys), bool)
        if query.passage_blank is not None:
            start = query.passage_blank - query.blank
            self.elsewhere[max(start, 0) : start + len(query.keys)] = False

        self.same = (d.types[:, None] == q.types) & q.content  # (D, Q)
        self.cosine = passage.directions @ query_words.directions.T  # (D, Q)
        # Characters, unlike words, still match where the two are segmented differently.
        self.same_character = d.codes[:, None] == q.codes  # (passage chars, query chars)
        self.holds = np.maximum.reduceat(self.same_character, d.starts)  # (D, query chars)
        self.shared = np.add.reduceat(self.holds, q.starts, axis=1) / q.lengths * q.content
        similar = np.maximum(self.shared, np.clip(2 * self.cosine - 0.9, 0, 0.8) * q.content)
        self.similar = similar * self.elsewhere[:, None]  # (D, Q)

        # A query word locates the answer if it is rare in the language and in this passage.
        repeats = (self.shared[self.elsewhere] == 1).sum(axis=0)
        weights = (query_words.rarity + 0.05) * q.content / np.sqrt(np.maximum(repeats, 1))
        self.weights = weights / max(weights.sum(), 1e-6)  # (Q,)

    def per_word(self, values: Array, combine: np.ufunc = np.maximum) -> Array:
        """Give each position the maximum, or the sum, over all positions of its word."""
        combined = np.zeros(len(self.distinct))
        combine.at(combined, self.d.types, values.astype(float))
        return combined.take(self.d.types)


def _number_parts(keys: list[str], ends: frozenset[str]) -> Array:
    closes = np.array([key in ends for key in keys])
    numbers: Array = np.cumsum(closes) - closes
    return numbers


def _log_count(counts: Array) -> Array:
    scaled: Array = np.log1p(counts) / np.log(32)
    return scaled


def _word_features(c: _Comparison) -> list[Array]:
    """The word by itself: how often and where it occurs, and how it is written."""
    d, size = c.d, len(c.positions)
    count = np.bincount(d.types)[d.types]
    first = np.unique(d.types, return_index=True)[1][d.types]
    as_substring = np.array([d.text.count(key) for key in c.distinct])[d.types]
    before_speech = np.array([key[0] in "说问想喊叫道答笑" for key in [*c.passage.keys[1:], " "]])
    opens_clause = np.diff(c.clause, prepend=-1) > 0
    return [
        np.full(size, c.query.kind == "cloze"),
        d.content,
        _log_count(count),
        count == 1,
        _log_count(as_substring),
        first == c.positions,
        first / size,
        c.positions / size,
        d.lengths == 1,
        d.lengths == 2,
        d.lengths > 2,
        c.passage.rarity,
        _log_count(c.per_word(before_speech, np.add)),
        c.per_word(opens_clause, np.add) / count,
    ]


def _in_query_features(c: _Comparison) -> list[Array]:
    """Whether the query already has the word, or one like it."""
    d, q, blank = c.d, c.q, c.query.blank
    offsets = np.arange(len(q.types)) - blank
    clause = _number_parts(c.query.keys, _CLAUSE_ENDS)
    characters = np.add.reduceat(c.same_character.any(axis=1), d.starts) / d.lengths
    features = [
        c.same.any(axis=1),
        c.same[:, offsets < 0].any(axis=1),
        c.same[:, offsets > 0].any(axis=1),
        c.same[:, clause == clause[blank]].any(axis=1),
        np.array([key in q.text for key in c.distinct])[d.types] * d.content,
        characters * d.content,
        (c.shared * (q.lengths > 1)).max(axis=1),
        (c.similar * c.weights).max(axis=1) / max(c.weights.max(), 1e-6),
        (c.cosine * ~c.same * q.content).max(axis=1),
        ((c.cosine * ~c.same) @ c.weights + 0.2) * 1.5,
    ]
    for offset in (-1, 1):
        beside = offsets == offset
        features += [c.shared @ beside, (c.cosine @ beside + 1) / 2]
    return features


def _distance_features(c: _Comparison) -> list[Array]:
    """Where the word is from the passage's blank. A user question has none."""
    blank = c.query.passage_blank
    if blank is None:
        return [np.zeros(len(c.positions))] * 14
    offset = c.positions - blank
    closeness = 1 - np.log1p(np.abs(offset)) / np.log(500)
    before, after = closeness * (offset < 0), closeness * (offset > 0)
    sentences = c.sentence - c.sentence[blank]
    return [
        offset == 0,
        before,
        after,
        sentences == 0,
        sentences == -1,
        sentences == 1,
        c.per_word(before),
        c.per_word(after),
        c.per_word(sentences == -1),
        c.per_word(sentences == 1),
        _log_count(c.per_word(offset < 0, np.add)),
        _log_count(c.per_word(offset > 0, np.add)),
        _log_count(c.per_word(np.abs(offset) < 60, np.add)),
        # A word that is absent near the blank but returns soon after was often introduced by it.
        c.per_word(after) * (c.per_word(before) == 0),
    ]


def _context_features(c: _Comparison) -> list[Array]:
    """Whether the word has the same neighbours here as the blank has."""
    d = c.d
    words, layout, blank = c.query_words, c.q, c.query.blank
    if c.query.passage_blank is not None:
        words, layout, blank = c.passage, d, c.query.passage_blank
    features, runs = [], []
    for side in (-1, 1):
        steps = side * np.arange(1, _CONTEXT_CHARACTERS + 1)
        edges = d.starts if side < 0 else d.ends - 1
        theirs = _take(layout.codes, layout.starts[blank] + steps, -1)
        run = np.cumprod(_take(d.codes, edges[:, None] + steps, -2) == theirs, axis=1).sum(axis=1)
        runs.append(np.sqrt(run / _CONTEXT_CHARACTERS) * (c.positions != c.query.passage_blank))
        for offset in (side, 2 * side):
            same, cosine, rarity = np.zeros(len(edges), bool), np.zeros(len(edges)), 0.0
            if 0 <= blank + offset < len(words.keys):
                same = _take(d.types, c.positions + offset, -1) == layout.types[blank + offset]
                cosines = c.passage.directions @ words.directions[blank + offset]
                cosine = _take(cosines, c.positions + offset, 0)
                rarity = words.rarity[blank + offset]
            features += [same * (0.4 + 0.6 * rarity), cosine]
            if offset == side:
                features += [c.per_word(same * rarity), _log_count(c.per_word(same, np.add))]
    both = np.minimum(*runs)
    return [*features, *runs, both, *(c.per_word(run) for run in (*runs, both))]


def _take(values: Array, indices: Array, outside: int) -> Array:
    inside = (indices >= 0) & (indices < len(values))
    return np.where(inside, values.take(indices, mode="clip"), outside)


def _overlap_features(c: _Comparison) -> list[Array]:
    """How much of the query stands around this position, and how well it lines up."""
    offsets = np.arange(len(c.weights)) - c.query.blank  # (Q,)
    near = c.weights / np.maximum(np.abs(offsets), 1)
    near /= max(near.sum(), 1e-6)

    def best_in(parts: Array) -> Array:
        return np.maximum.reduceat(c.similar, np.flatnonzero(np.diff(parts, prepend=-1)))

    in_clause, in_sentence = best_in(c.clause), best_in(c.sentence)  # (parts, Q)
    padded = np.pad(in_sentence, ((1, 1), (0, 0)))
    with_previous = np.maximum(padded[:-2], in_sentence)
    with_next = np.maximum(padded[2:], in_sentence)

    pairs = c.same_character[:-1, :-1] & c.same_character[1:, 1:]
    pairs &= np.repeat(c.elsewhere, c.d.lengths)[1:, None]
    clause_pairs = np.zeros((len(in_clause), pairs.shape[1]), bool)
    rows, columns = np.nonzero(pairs)
    clause_pairs[np.repeat(c.clause, c.d.lengths)[rows], columns] = True

    left, left_strength = _nearest_before(c.similar)  # (D, Q) each
    right, right_strength = (values[::-1] for values in _nearest_before(c.similar[::-1]))

    def within(scale: float) -> tuple[Array, Array]:
        return left_strength / (1 + (left - 1) / scale), right_strength / (1 + (right - 1) / scale)

    before, after = within(3)
    expected = np.where(offsets < 0, left, right) - np.abs(offsets)
    aligned = np.where(offsets < 0, left_strength, right_strength) / (1 + np.abs(expected) / 2)
    scores = [
        (in_clause @ c.weights)[c.clause],
        (in_sentence @ c.weights)[c.sentence],
        (clause_pairs.sum(axis=1) / max(pairs.shape[1], 1))[c.clause],
        np.maximum(*within(10)) @ c.weights,
        np.where(offsets < 0, before, after) @ near,
        aligned @ c.weights,
    ]
    unasked = c.d.content & ~c.same.any(axis=1)
    relative = [score / max((score * unasked).max(), 1e-6) for score in scores]
    return [
        *scores,
        *relative,
        *map(c.per_word, relative),
        (in_clause @ near)[c.clause],
        (with_previous @ c.weights)[c.sentence],
        (with_next @ c.weights)[c.sentence],
        *(
            side @ (c.weights * part)
            for side in (before, after)
            for part in (offsets < 0, offsets > 0)
        ),
        *(side @ (offsets == offset) for side in (before, after) for offset in (-1, 1)),
        aligned @ near,
    ]


def _nearest_before(similar: Array) -> tuple[Array, Array]:
    """For each position and query word: the distance back to its last match, and how good."""
    positions = np.arange(len(similar))[:, None]
    last = np.maximum.accumulate(np.where(similar >= 0.5, positions, -_FAR), axis=0)
    last = np.vstack([np.full_like(last[:1], -_FAR), last[:-1]])
    return positions - last, np.take_along_axis(similar, np.maximum(last, 0), 0) * (last >= 0)


def _query_features(c: _Comparison) -> list[Array]:
    offsets = np.arange(len(c.weights)) - c.query.blank
    return [
        offsets < 0,
        1 / (1 + np.abs(offsets)),
        c.similar.max(axis=0),
        c.query_words.rarity,
        np.sqrt(c.weights),
        *(np.full(len(offsets), kind == c.query.kind) for kind in KINDS),
    ]


def match_features(
    passage: Words, query_words: Words, query: Query
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return (D, PASSAGE_FEATURES) and (Q, QUERY_FEATURES), in 255ths."""
    c = _Comparison(passage, query_words, query)
    groups = (
        _word_features,
        _in_query_features,
        _distance_features,
        _context_features,
        _overlap_features,
    )
    return pack([column for group in groups for column in group(c)]), pack(_query_features(c))


def pack(columns: list[Array] | Array) -> NDArray[np.uint8]:
    """Store values from 0 to 1 as bytes, with one row for each word."""
    steps: Array = np.rint(np.array(columns, np.float32).clip(0, 1) * 255)
    return steps.astype(np.uint8).T
