"""Match features: what counting and comparing say about each word as the answer.

A reader can learn most of this from 300,000 questions. From a few thousand stories it cannot.
Every value lies in [0, 1]. Stored models depend on these columns and their order, so a change
needs a new feature set beside this one.

Axes: Q query words, D passage words. D comes last, because NumPy is fastest along a long last
axis, and these run for every question.
"""

from dataclasses import dataclass
from functools import lru_cache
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
_SHORT_BLANK = {BLANK_KEY: "_"}
_CONTEXT_CHARACTERS = 6
_FAR = 10**6


@dataclass(frozen=True)
class Words:
    """A passage or a query, with what the lexicon knows of its words."""

    keys: list[str]
    directions: Array  # (words, width), of unit length or zero
    rarity: Array  # (words,)


@lru_cache(2**17)
def _facts(key: str) -> bytes:
    """A word's length; and whether it has content, ends a sentence or a clause, or is speech."""
    length = len(_SHORT_BLANK.get(key, key))
    ends = (key in _SENTENCE_ENDS, key in _CLAUSE_ENDS)
    return np.array(
        [length, is_answerable(key), *ends, key[0] in "说问想喊叫道答笑"], "i"
    ).tobytes()


class _Layout:
    """Where words lie in their joined text, and which are the same word."""

    def __init__(self, keys: list[str], numbers: dict[str, int]) -> None:
        self.text = "".join(map(_SHORT_BLANK.get, keys, keys))
        self.codes = np.frombuffer(self.text.encode("utf-32-le"), np.int32)
        facts = np.frombuffer(b"".join(map(_facts, keys)), "i").reshape(len(keys), -1).T
        self.lengths = facts[0].astype(np.intp)
        self.ends = self.lengths.cumsum()
        self.starts = self.ends - self.lengths
        self.content, self.speech = facts[1] > 0, facts[4] > 0
        self.sentence, self.clause = facts[2:4].cumsum(axis=1) - facts[2:4]
        self.types = np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys))


class _Comparison:
    """One passage set against one query."""

    def __init__(self, passage: Words, query_words: Words, query: Query) -> None:
        self.passage, self.query_words, self.query = passage, query_words, query
        distinct = dict.fromkeys(passage.keys + query.keys)
        numbers = dict(zip(distinct, range(len(distinct)), strict=True))
        self.d, self.q = d, q = _Layout(passage.keys, numbers), _Layout(query.keys, numbers)
        self.counts = np.bincount(d.types)
        self.distinct = list(distinct)[: len(self.counts)]
        self.positions = np.arange(len(passage.keys))
        self.offsets = np.arange(len(query.keys)) - query.blank
        self.opens_clause = _opens(d.clause)
        self._by_word = d.types.argsort(kind="stable")
        self._word_starts = self.counts.cumsum() - self.counts
        self.first = self._by_word[self._word_starts][d.types]

        # A cloze query matches its own line of the passage, which says nothing.
        self.elsewhere = np.ones(len(passage.keys), bool)
        if query.passage_blank is not None:
            start = query.passage_blank - query.blank
            self.elsewhere[max(start, 0) : start + len(query.keys)] = False

        content = q.content[:, None]
        self.same = (q.types[:, None] == d.types) & content  # (Q, D)
        self.cosine = query_words.directions @ passage.directions.T  # (Q, D)
        # Characters, unlike words, still match where the two are segmented differently.
        self.same_character = q.codes[:, None] == d.codes  # (query chars, passage chars)
        self.word_of_character = self.positions.repeat(d.lengths)
        rows, columns = _where(self.same_character)
        holds = np.zeros((len(q.codes), len(d.types)), np.float32)
        holds[rows, self.word_of_character[columns]] = 1
        spells = np.arange(len(q.types))[:, None] == np.arange(len(q.types)).repeat(q.lengths)
        self.shared = (spells & content).astype(np.float32) @ holds / q.lengths[:, None]  # (Q, D)
        alike = np.minimum(2 * self.cosine - 0.9, 0.8) * content
        self.similar = np.maximum(self.shared, alike) * self.elsewhere  # (Q, D)

        # A query word locates the answer if it is rare in the language and in this passage.
        repeats = ((self.shared == 1) & self.elsewhere).sum(axis=1)
        weights = (query_words.rarity + 0.05) * q.content / np.sqrt(np.maximum(repeats, 1))
        self.weights = weights / max(weights.sum(), 1e-6)  # (Q,)

    def word_maximum(self, rows: list[Array] | Array) -> Array:
        """In each row, give each position the maximum over all positions of its word."""
        grouped = np.asarray(rows, float).take(self._by_word, axis=1)
        return np.maximum.reduceat(grouped, self._word_starts, axis=1).take(self.d.types, axis=1)

    def word_count(self, marked: Array) -> Array:
        """Give each position the number of its word's positions that are marked."""
        return np.bincount(self.d.types, marked).take(self.d.types)


def _opens(parts: Array) -> Array:
    opens = np.ones(len(parts), bool)
    opens[1:] = parts[1:] != parts[:-1]
    return opens


def _where(table: Array) -> tuple[Array, Array]:
    return np.divmod(table.ravel().nonzero()[0], max(table.shape[1], 1))


def _shift(values: Array, offset: int, outside: int) -> Array:
    """At each place on the last axis, the value that stands `offset` places later."""
    shifted = np.empty_like(values)
    shifted.fill(outside)
    if offset > 0:
        shifted[..., :-offset] = values[..., offset:]
    else:
        shifted[..., -offset:] = values[..., :offset]
    return shifted


def _log_count(counts: Array) -> Array:
    scaled: Array = np.log1p(counts) / np.log(32)
    return scaled


def _word_features(c: _Comparison) -> list[Array]:
    """The word by itself: how often and where it occurs, and how it is written."""
    d, size = c.d, len(c.positions)
    count = c.counts[d.types]
    as_substring = np.fromiter(map(d.text.count, c.distinct), float)
    return [
        np.full(size, c.query.kind == "cloze"),
        d.content,
        _log_count(count),
        count == 1,
        _log_count(as_substring)[d.types],
        c.first == c.positions,
        c.first / size,
        c.positions / size,
        d.lengths == 1,
        d.lengths == 2,
        d.lengths > 2,
        c.passage.rarity,
        _log_count(c.word_count(_shift(d.speech, 1, False))),
        c.word_count(c.opens_clause) / count,
    ]


def _in_query_features(c: _Comparison) -> list[Array]:
    """Whether the query already has the word, or one like it."""
    d, q, blank = c.d, c.q, c.query.blank
    characters = np.bincount(c.word_of_character, c.same_character.any(axis=0)) / d.lengths
    others = c.cosine * ~c.same
    features = [
        c.same.any(axis=0),
        c.same[:blank].any(axis=0),
        c.same[blank + 1 :].any(axis=0),
        c.same[q.clause == q.clause[blank]].any(axis=0),
        np.fromiter(map(q.text.__contains__, c.distinct), bool)[d.types] & d.content,
        characters * d.content,
        c.shared[q.lengths > 1].max(axis=0, initial=0),
        (c.similar * c.weights[:, None]).max(axis=0) / max(c.weights.max(), 1e-6),
        others[q.content].max(axis=0, initial=0),
        (c.weights @ others + 0.2) * 1.5,
    ]
    for offset in (-1, 1):
        beside = c.offsets == offset
        features += [beside @ c.shared, (beside @ c.cosine + 1) / 2]
    return features


def _distance_features(c: _Comparison) -> list[Array]:
    """Where the word is from the passage's blank. A user question has none."""
    blank = c.query.passage_blank
    if blank is None:
        return [np.zeros(len(c.positions))] * 14
    offset = c.positions - blank
    closeness = 1 - np.log1p(np.abs(offset)) / np.log(500)
    sentences = c.d.sentence - c.d.sentence[blank]
    places = [closeness * (offset < 0), closeness * (offset > 0), sentences == -1, sentences == 1]
    of_word = np.maximum(c.word_maximum(places), 0)
    return [
        offset == 0,
        *places[:2],
        sentences == 0,
        *places[2:],
        *of_word,
        _log_count(c.word_count(offset < 0)),
        _log_count(c.word_count(offset > 0)),
        _log_count(c.word_count(np.abs(offset) < 60)),
        # A word that is absent near the blank but returns soon after was often introduced by it.
        of_word[1] * (of_word[0] == 0),
    ]


def _context_features(c: _Comparison) -> list[Array]:
    """Whether the word has the same neighbours here as the blank has."""
    d = c.d
    words, layout, blank = c.query_words, c.q, c.query.blank
    if c.query.passage_blank is not None:
        words, layout, blank = c.passage, d, c.query.passage_blank
    ours, theirs = _with_margins(d.codes, -2), _with_margins(layout.codes, -1)
    features, runs = [], []
    for side in (-1, 1):
        steps = _CONTEXT_CHARACTERS + side * np.arange(1, _CONTEXT_CHARACTERS + 1)[:, None]
        edges = d.starts if side < 0 else d.ends - 1
        differs = np.ones((_CONTEXT_CHARACTERS + 1, len(edges)), bool)
        differs[:-1] = ours.take(edges + steps) != theirs.take(layout.starts[blank] + steps)
        run = differs.argmax(axis=0)
        if c.query.passage_blank is not None:
            run[blank] = 0
        runs.append(np.sqrt(run / _CONTEXT_CHARACTERS))
        for offset in (side, 2 * side):
            same, cosine, rarity = np.zeros(len(edges), bool), np.zeros(len(edges)), 0.0
            if 0 <= blank + offset < len(words.keys):
                same = _shift(d.types == layout.types[blank + offset], offset, False)
                cosine = _shift(c.passage.directions @ words.directions[blank + offset], offset, 0)
                rarity = words.rarity[blank + offset]
            features += [same * (0.4 + 0.6 * rarity), cosine]
            if offset == side:
                count = c.word_count(same)
                features += [(count > 0) * rarity, _log_count(count)]
    runs.append(np.minimum(*runs))
    return [*features, *runs, *c.word_maximum(runs)]


def _with_margins(codes: Array, outside: int) -> Array:
    margin = [outside] * _CONTEXT_CHARACTERS
    return np.concatenate([margin, codes, margin])


def _overlap_features(c: _Comparison) -> list[Array]:
    """How much of the query stands around this position, and how well it lines up."""
    offsets, blank, sentence, clause = c.offsets, c.query.blank, c.d.sentence, c.d.clause
    near = c.weights / np.maximum(np.abs(offsets), 1)
    near /= max(near.sum(), 1e-6)

    clause_starts = c.opens_clause.nonzero()[0]
    in_clause = np.maximum.reduceat(c.similar, clause_starts, axis=1)  # (Q, clauses)
    in_sentence = np.maximum.reduceat(in_clause, _opens(sentence[clause_starts]).nonzero()[0], 1)
    with_previous, with_next = (np.maximum(_shift(in_sentence, s, 0), in_sentence) for s in (-1, 1))

    pairs = c.same_character[:-1, :-1] & c.same_character[1:, 1:]
    rows, columns = _where(pairs & c.elsewhere[c.word_of_character[1:]])
    clause_pairs = np.zeros((len(pairs), len(clause_starts)), bool)
    clause_pairs[rows, clause[c.word_of_character[columns]]] = True

    # Axis 0 is the side: the nearest match before each position, and the nearest after it.
    distance, strength = _nearest(c.similar)  # (2, Q, D)
    before, after = strength * 3 / (distance + 2)

    def by_side(values: Array | list[Array]) -> Array:
        """For each query word, the side of the passage word that it has of the blank."""
        return np.concatenate([values[0][:blank], values[1][blank:]])

    misplaced = np.abs(by_side(distance) - np.abs(offsets, dtype=np.float32)[:, None])
    aligned = by_side(strength) * 2 / (misplaced + 2)
    scores = np.array(
        [
            (c.weights @ in_clause)[clause],
            (c.weights @ in_sentence)[sentence],
            (clause_pairs.sum(axis=0) / max(len(pairs), 1))[clause],
            c.weights @ (strength * 10 / (distance + 9)).max(axis=0),
            near @ by_side([before, after]),
            c.weights @ aligned,
        ]
    )
    unasked = c.d.content & ~c.same.any(axis=0)
    relative = scores / np.maximum((scores * unasked).max(axis=1, keepdims=True), 1e-6)
    halves = [c.weights * (offsets < 0), c.weights * (offsets > 0)]
    mixes = np.array([*halves, offsets == -1, offsets == 1], np.float32)
    from_before, from_after = mixes @ before, mixes @ after
    return [
        *scores,
        *relative,
        *c.word_maximum(relative),
        (near @ in_clause)[clause],
        (c.weights @ with_previous)[sentence],
        (c.weights @ with_next)[sentence],
        *from_before[:2],
        *from_after[:2],
        *from_before[2:],
        *from_after[2:],
        near @ aligned,
    ]


def _nearest(similar: Array) -> tuple[Array, Array]:
    """For each side, query word and position: the distance to its nearest match, and how good."""
    size = similar.shape[1]
    positions = np.arange(size, dtype=np.int32)
    matched = similar >= 0.5
    places = np.empty((2, *similar.shape), np.int32)
    places[0, :, 0], places[1, :, -1] = -_FAR, _FAR
    np.maximum.accumulate(np.where(matched, positions, -_FAR)[:, :-1], 1, out=places[0, :, 1:])
    np.minimum.accumulate(np.where(matched, positions, _FAR)[:, :0:-1], 1, out=places[1, :, -2::-1])
    flat = places + np.arange(0, similar.size, size)[:, None]
    distance = np.abs(places - positions).astype(np.float32)
    return distance, similar.astype(np.float32).take(flat, mode="clip") * (distance < size)


def _query_features(c: _Comparison) -> list[Array]:
    offsets = c.offsets
    return [
        offsets < 0,
        1 / (1 + np.abs(offsets)),
        c.similar.max(axis=1),
        c.query_words.rarity,
        np.sqrt(c.weights),
        *np.array([[kind == c.query.kind] for kind in KINDS]).repeat(len(offsets), axis=1),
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
