"""Where the words of each query are found in its passage, by their spelling and their meaning.

The axes are those of `packed`. Only the query words with content can match.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cmrc.preprocess.features.packed import Array, Packed, Side, bounds_of

NEIGHBOURS = np.array([-1, -2, 1, 2])  # of the blank, in the passage if it has one

_CODE_POINTS = 0x110000


def _same_characters(d: Side, q: Side) -> tuple[Array, Array]:
    """Each query character with each equal character of its passage, as two lists."""
    ours, theirs = (s.owner[s.word_of] * _CODE_POINTS + s.codes[s.characters] for s in (d, q))
    order = theirs.argsort()
    starts = theirs[order].searchsorted(ours)
    columns = (theirs[order].take(starts, mode="clip") == ours).nonzero()[0]
    starts = starts[columns]
    counts = theirs[order].searchsorted(ours[columns], "right") - starts
    rows = (starts - bounds_of(counts)[:-1]).repeat(counts) + np.arange(counts.sum())
    return order[rows], columns.repeat(counts)


def _distinct(left: Array, right: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs of two lists, in order, and how often each occurs."""
    base = right.max(initial=0) + 1
    pairs, counts = np.unique(left * base + right, return_counts=True)
    return *np.divmod(pairs, base), counts


class Spelling:
    """Characters, unlike words, still match where the two are segmented differently."""

    def __init__(self, packed: Packed) -> None:
        d, q = packed.d, packed.q
        rows, columns = _same_characters(d, q)
        asking, words = q.word_of[rows], d.word_of[columns]

        matched = np.zeros(len(d.word_of))
        matched[columns] = 1
        self.in_query = (np.bincount(d.word_of, matched) / d.lengths)[packed.first]  # (W,)

        # What share of a query word's characters a type holds, for the few that hold any.
        kept = q.content[asking] & packed.is_first[words]
        characters, types, _ = _distinct(rows[kept], packed.types[words[kept]])
        self.asking, self.types, counts = _distinct(q.word_of[characters], types)
        self.shares = counts / q.lengths[self.asking]

        # What share of the query's pairs of characters each clause holds.
        following = q.codes[q.characters[rows] + 1]
        kept = (following == d.codes[d.characters[columns] + 1]) & (following != ord(" "))
        kept &= packed.elsewhere[d.word_of.take(columns + 1, mode="clip")]
        _, clauses, _ = _distinct(rows[kept], d.clause[words[kept]])
        pairs = np.maximum([len(text) - 1 for text in q.texts], 1)[d.owner[d.opens_clause]]
        self.pairs = np.bincount(clauses, minlength=len(pairs)) / pairs  # (clauses,)

        # A query word locates the answer if it is rare in the language and in this passage.
        whole = (self.shares == 1) * packed.count(packed.elsewhere)[self.types]
        repeats = np.maximum(np.bincount(self.asking, whole, len(q.words)), 1)
        weights = (packed.rarity[q.words] + 0.05) * q.content / np.sqrt(repeats)
        self.weights = _summing_to_one(weights, q)  # (Q,)


def _summing_to_one(weights: Array, q: Side) -> Array:
    shares: Array = weights / np.maximum(np.bincount(q.owner, weights), 1e-6)[q.owner]
    return shares


class Beside(NamedTuple):
    """Matches on one side of each position, (D,), of the query words left or right of the blank."""

    left_by_weight: Array
    right_by_weight: Array
    left_neighbour: Array
    right_neighbour: Array
    left_by_nearness: Array
    right_by_nearness: Array


class Matches(NamedTuple):
    """Sums over the query's words. Some go by their weights, and some by nearness to the blank."""

    neighbours: Array  # (6, W): cosines with NEIGHBOURS, and with the query's own two
    most_alike: Array  # (W,): cosines with query words other than itself
    mean_alike: Array
    best: Array  # (Q with content,): each one's best match
    weightiest: Array  # (D,): the best match here, by weight
    in_clause: Array  # (2, clauses): by weight, by nearness
    in_sentence: Array  # (3, sentences): by weight; with the previous one; with the next
    around: Array  # (D,): on either side
    beside: Array  # (2, 6, D): the rows of `Beside`, for matches before this position and after
    aligned: Array  # (2, D): as far from here as from the blank; by weight, by nearness


def find_matches(packed: Packed, spelling: Spelling, neighbours: Array) -> Matches:
    """`neighbours` (6, N) are words. Each question's products are its own, to the last bit."""
    each = zip(*_each_question(packed, spelling, neighbours), strict=True)
    return Matches(*(np.concatenate(parts, axis=-1) for parts in each))


def _each_question(packed: Packed, spelling: Spelling, neighbours: Array) -> Iterator[Matches]:
    d, q, weights, offsets = packed.d, packed.q, spelling.weights, packed.offsets
    near = _summing_to_one(weights / np.maximum(np.abs(offsets), 1), q)
    sides = np.array([offsets < 0, offsets > 0])
    mixes = [weights, near, *weights * sides, offsets == -1, offsets == 1, *near * sides]
    content = q.content.nonzero()[0]
    mixed = np.array(mixes, np.float32).T[content]
    asking, offsets = q.words[content], offsets[content].astype(np.float32)
    share_rows = content.searchsorted(spelling.asking)
    type_words = d.words[packed.first]
    clause_starts = d.opens_clause.nonzero()[0]
    sentence_starts = d.clause[d.opens_sentence]

    clause_bounds = clause_starts.searchsorted(d.bounds)
    bounds = [
        d.bounds,
        content.searchsorted(q.bounds),
        packed.type_bounds,
        spelling.asking.searchsorted(q.bounds),
        clause_bounds,
        sentence_starts.searchsorted(clause_bounds),
    ]
    for owner, (starts, ends) in enumerate(pairwise(np.transpose(bounds).tolist())):
        passage, query, types, shares, clauses, sentences = map(slice, starts, ends)
        rows = packed.directions.take(np.concatenate([neighbours[:, owner], asking[query]]), axis=0)
        cosines = rows @ packed.directions.take(type_words[types], axis=0).T
        cosine = cosines[len(neighbours) :]  # (Q, W)
        others = cosine * (asking[query, None] != type_words[types])

        similar = (2 * cosine - 0.9).clip(0, 0.8)
        spelt = share_rows[shares] - query.start, spelling.types[shares] - types.start
        similar[spelt] = np.maximum(similar[spelt], spelling.shares[shares])
        similar = similar.take(packed.types[passage] - types.start, axis=1)  # (Q, D)
        similar *= packed.elsewhere[passage]

        mix = mixed[query].T
        in_clause = np.maximum.reduceat(similar, clause_starts[clauses] - passage.start, axis=1)
        yield Matches(
            cosines[: len(neighbours)],
            others.max(axis=0, initial=0),
            mix[0] @ others,
            in_clause.max(axis=1),
            (similar * mix[0, :, None]).max(axis=0, initial=0),
            mix[:2] @ in_clause,
            mix[0] @ _in_sentences(in_clause, sentence_starts[sentences] - clauses.start),
            *_nearby(similar, mix, offsets[query]),
        )


def _in_sentences(in_clause: Array, starts: Array) -> Array:
    """(3, Q, sentences): the best match in each; or in the one before too; or the one after."""
    best = np.maximum.reduceat(in_clause, starts, axis=1)
    found = best[None].repeat(3, axis=0)
    found[1, :, 1:] = found[2, :, :-1] = np.maximum(best[:, 1:], best[:, :-1])
    return found


def _nearby(similar: Array, mix: Array, offsets: Array) -> tuple[Array, Array, Array]:
    distance, strength = _nearest(similar)
    # For each query word, the side of the passage word that it has of the blank.
    own = (offsets > 0).astype(np.intp), np.arange(len(offsets))
    misplaced = np.abs(distance[own] - np.abs(offsets)[:, None])
    before, after = strength / (distance + 9)
    # Each factor makes a perfect match at the least distance count 1.
    return (
        10 * mix[0] @ np.maximum(before, after),
        3 * mix[2:] @ (strength / (distance + 2)),
        2 * mix[:2] @ (strength[own] / (misplaced + 2)),
    )


def _nearest(similar: Array) -> tuple[Array, Array]:
    """(2, Q, D): the distance to the nearest match before and after each position, and how good."""
    size = similar.shape[1]
    # What precedes each position, read forwards and then backwards. Matches are few, and each
    # is the nearest for a run of positions. A row's first run has none.
    preceding = np.zeros((2, *similar.shape), np.float32)
    preceding[0, :, 1:], preceding[1, :, 1:] = similar[:, :-1], similar[:, :0:-1]
    opens = preceding >= 0.5
    opens[..., 0] = True
    bounds = np.concatenate([opens.ravel().nonzero()[0], [opens.size]])
    starts, lengths = bounds[:-1], bounds[1:] - bounds[:-1]
    strength = preceding.take(starts).repeat(lengths).reshape(opens.shape)
    places = (starts % size).astype(np.float32).repeat(lengths).reshape(opens.shape)
    distance = np.arange(1, size + 1, dtype=np.float32) - places
    distance[1], strength[1] = distance[1, :, ::-1], strength[1, :, ::-1]
    return distance, strength
