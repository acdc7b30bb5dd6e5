"""Match features: what counting and comparing say about each word as the answer.

A reader can learn most of this from 300,000 questions. From a few thousand stories it cannot.
Every value lies in [0, 1]. Stored models depend on these columns and their order, so a change
needs a new feature set beside this one.

Axes: Q query words, D passage words, W distinct words. These run for every question, so D comes
last, where NumPy is fastest, and what depends on the word alone is worked out over W.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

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
_LOG_32 = math.log(32)


class Words(NamedTuple):
    """A question's distinct words, the passage's first, with what the lexicon knows of them."""

    keys: list[str]
    directions: Array  # (W, width), of unit length or zero
    rarity: Array  # (W,)
    passage: Array  # (D,), each word's index in `keys`
    query: Array  # (Q,)


@lru_cache(2**17)
def _facts(key: str) -> bytes:
    """A word's length; and whether it ends a sentence or a clause, has content, or is speech."""
    length = len(_SHORT_BLANK.get(key, key))
    ends = (key in _SENTENCE_ENDS, key in _CLAUSE_ENDS)
    facts = [length, *ends, is_answerable(key), key[0] in "说问想喊叫道答笑"]
    return np.array(facts, np.intp).tobytes()


class _Layout:
    """Where the words of a passage or a query lie in their joined text."""

    def __init__(self, keys: list[str], types: Array, facts: Array) -> None:
        self.text = "".join(map(_SHORT_BLANK.get, keys, keys))
        self.codes = np.frombuffer(self.text.encode("utf-32-le"), np.int32)
        self.types, facts = types, facts.take(types, axis=1)
        self.lengths, self.content, self.speech = facts[0], facts[3] > 0, facts[4] > 0
        totals = facts[:3].cumsum(axis=1)
        self.ends = totals[0]
        self.starts, self.sentence, self.clause = totals - facts[:3]


class _Comparison:
    """One passage set against one query."""

    def __init__(self, passage: list[str], query: Query, words: Words) -> None:
        self.query, self.words = query, words
        facts = np.frombuffer(b"".join(map(_facts, words.keys)), np.intp).reshape(-1, 5).T
        self.d = d = _Layout(passage, words.passage, facts)
        self.q = q = _Layout(query.keys, words.query, facts)
        self.counts = np.bincount(d.types)
        self.distinct = words.keys[: len(self.counts)]
        self.positions = np.arange(len(passage))
        self.offsets = np.arange(len(query.keys)) - query.blank
        self.opens_clause = _opens(d.clause)
        self._by_word = d.types.argsort(kind="stable")
        self._word_starts = self.counts.cumsum() - self.counts
        self.first = self._by_word[self._word_starts]  # (W,)

        # A cloze query matches its own line of the passage, which says nothing.
        self.elsewhere = np.ones(len(passage), bool)
        if query.passage_blank is not None:
            start = query.passage_blank - query.blank
            self.elsewhere[max(start, 0) : start + len(query.keys)] = False

        content, size = q.content[:, None], len(self.counts)
        self.same = (q.types[:, None] == self.positions[:size]) & content  # (Q, W)
        self.asked = self.same.any(axis=0)
        self.cosine = words.directions[q.types] @ words.directions[:size].T  # (Q, W)
        # Characters, unlike words, still match where the two are segmented differently.
        self.same_character = q.codes[:, None] == d.codes  # (query chars, passage chars)
        self.word_of_character = self.positions.repeat(d.lengths)
        rows, columns = _where(self.same_character)
        holds = np.zeros((len(q.codes), size), np.float32)
        holds[rows, d.types[self.word_of_character[columns]]] = 1
        spells = np.arange(len(q.types))[:, None] == np.arange(len(q.types)).repeat(q.lengths)
        self.shared = (spells & content) @ holds / q.lengths[:, None].astype(np.float32)  # (Q, W)
        alike = np.minimum(2 * self.cosine - 0.9, 0.8) * content
        self.similar = np.maximum(self.shared, alike).take(d.types, axis=1)  # (Q, D)
        self.similar[:, ~self.elsewhere] = 0

        # A query word locates the answer if it is rare in the language and in this passage.
        repeats = (self.similar == 1).sum(axis=1)
        weights = (words.rarity[q.types] + 0.05) * q.content / np.sqrt(np.maximum(repeats, 1))
        self.weights = (weights / max(weights.sum(), 1e-6)).astype(np.float32)  # (Q,)

    def at_positions(self, rows: list[Array]) -> Array:
        """Turn rows over W into rows over D."""
        return np.array(rows, np.float32).take(self.d.types, axis=1)

    def word_maximum(self, rows: list[Array] | Array) -> Array:
        """In each row, give each position the maximum over all positions of its word."""
        grouped = np.asarray(rows, np.float32).take(self._by_word, axis=1)
        return np.maximum.reduceat(grouped, self._word_starts, axis=1).take(self.d.types, axis=1)

    def word_count(self, marked: Array) -> Array:
        """For each distinct word, how many of its positions are marked."""
        return np.bincount(self.d.types, marked)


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
    scaled: Array = np.log1p(counts) / _LOG_32
    return scaled


def _word_features(c: _Comparison) -> list[Array]:
    """The word by itself: how often and where it occurs, and how it is written."""
    d, size = c.d, len(c.positions)
    as_substring = np.fromiter(map(d.text.count, c.distinct), float)
    return [
        np.full(size, c.query.kind == "cloze"),
        d.content,
        *c.at_positions([_log_count(c.counts), c.counts == 1, _log_count(as_substring)]),
        c.first[d.types] == c.positions,
        (c.first / size)[d.types],
        c.positions / size,
        d.lengths == 1,
        d.lengths == 2,
        d.lengths > 2,
        c.words.rarity[d.types],
        _log_count(c.word_count(_shift(d.speech, 1, False)))[d.types],
        (c.word_count(c.opens_clause) / c.counts)[d.types],
    ]


def _in_query_features(c: _Comparison) -> list[Array]:
    """Whether the query already has the word, or one like it."""
    d, q, blank = c.d, c.q, c.query.blank
    content = d.content[c.first]
    characters = np.bincount(c.word_of_character, c.same_character.any(axis=0)) / d.lengths
    others = c.cosine * ~c.same
    spelling = [
        c.asked,
        c.same[:blank].any(axis=0),
        c.same[blank + 1 :].any(axis=0),
        c.same[q.clause == q.clause[blank]].any(axis=0),
        np.fromiter(map(q.text.__contains__, c.distinct), bool) & content,
        characters[c.first] * content,
        c.shared[q.lengths > 1].max(axis=0, initial=0),
    ]
    meaning = [others[q.content].max(axis=0, initial=0), (c.weights @ others + 0.2) * 1.5]
    for offset in (-1, 1):
        beside = c.offsets == offset
        meaning += [beside @ c.shared, (beside @ c.cosine + 1) / 2]
    weightiest = (c.similar * c.weights[:, None]).max(axis=0) / max(c.weights.max(), 1e-6)
    return [*c.at_positions(spelling), weightiest, *c.at_positions(meaning)]


def _distance_features(c: _Comparison) -> list[Array]:
    """Where the word is from the passage's blank. A user question has none."""
    blank = c.query.passage_blank
    if blank is None:
        return [np.zeros(len(c.positions))] * 14
    offset = c.positions - blank
    before, after, distance = offset < 0, offset > 0, np.abs(offset)
    closeness = 1 - np.log1p(distance) / math.log(500)
    sentences = c.d.sentence - c.d.sentence[blank]
    places = [closeness * before, closeness * after, sentences == -1, sentences == 1]
    of_word = np.maximum(c.word_maximum(places), 0)
    counts = c.at_positions([c.word_count(marked) for marked in (before, after, distance < 60)])
    return [
        offset == 0,
        *places[:2],
        sentences == 0,
        *places[2:],
        *of_word,
        *_log_count(counts),
        # A word that is absent near the blank but returns soon after was often introduced by it.
        of_word[1] * (of_word[0] == 0),
    ]


def _context_features(c: _Comparison) -> list[Array]:
    """Whether the word has the same neighbours here as the blank has."""
    d, directions = c.d, c.words.directions
    layout, blank = c.q, c.query.blank
    if c.query.passage_blank is not None:
        layout, blank = d, c.query.passage_blank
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
            if 0 <= blank + offset < len(layout.types):
                word = layout.types[blank + offset]
                same, rarity = _shift(d.types == word, offset, False), c.words.rarity.item(word)
                cosine = _shift((directions @ directions[word])[d.types], offset, 0)
            else:
                same, cosine, rarity = np.zeros(len(edges), bool), np.zeros(len(edges)), 0.0
            features += [same * (0.4 + 0.6 * rarity), cosine]
            if offset == side:
                count = c.word_count(same)
                features += [((count > 0) * rarity)[d.types], _log_count(count)[d.types]]
    runs.append(np.minimum(*runs))
    return [*features, *runs, *c.word_maximum(runs)]


def _with_margins(codes: Array, outside: int) -> Array:
    margin = [outside] * _CONTEXT_CHARACTERS
    return np.concatenate([margin, codes, margin])


def _overlap_features(c: _Comparison) -> list[Array]:
    """How much of the query stands around this position, and how well it lines up."""
    offsets, blank, sentence, clause = c.offsets, c.query.blank, c.d.sentence, c.d.clause
    away = np.abs(offsets, dtype=np.float32)
    near = c.weights / np.maximum(away, 1)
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

    misplaced = np.abs(by_side(distance) - away[:, None])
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
    unasked = c.d.content & ~c.asked[c.d.types]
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
    # What precedes each position, read forwards and then backwards. Matches are few, and each
    # is the nearest for a run of positions. A row's first run has none.
    preceding = np.zeros((2, *similar.shape), np.float32)
    preceding[0, :, 1:], preceding[1, :, 1:] = similar[:, :-1], similar[:, :0:-1]
    opens = preceding >= 0.5
    opens[..., 0] = True
    bounds = np.append(opens.ravel().nonzero()[0], opens.size)
    starts, lengths = bounds[:-1], bounds[1:] - bounds[:-1]
    strength = preceding.take(starts).repeat(lengths).reshape(opens.shape)
    places = (starts % size).astype(np.float32).repeat(lengths).reshape(opens.shape)
    distance = np.arange(1, size + 1, dtype=np.float32) - places
    distance[1], strength[1] = distance[1, :, ::-1], strength[1, :, ::-1]
    return distance, strength


def _query_features(c: _Comparison) -> list[Array]:
    offsets = c.offsets
    return [
        offsets < 0,
        1 / (1 + np.abs(offsets)),
        c.similar.max(axis=1),
        c.words.rarity[c.q.types],
        np.sqrt(c.weights),
        *np.array([[kind == c.query.kind] for kind in KINDS]).repeat(len(offsets), axis=1),
    ]


def match_features(
    passage: list[str], query: Query, words: Words
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return (D, PASSAGE_FEATURES) and (Q, QUERY_FEATURES), in 255ths."""
    c = _Comparison(passage, query, words)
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
    steps: Array = np.array(columns, np.float32)
    steps *= 255
    return np.rint(steps.clip(0, 255, out=steps), out=steps).astype(np.uint8).T
