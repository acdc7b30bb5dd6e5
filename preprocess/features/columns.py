"""Match features: what counting and comparing say about each word as the answer.

A reader can learn most of this from 300,000 questions. From a few thousand stories it cannot.
Every value lies in [0, 1]. Stored models depend on these columns and their order, so a change
needs a new feature set beside this one.

The axes are those of `packed`. A passage feature is over D or over W.
"""

import math
from itertools import chain, compress, pairwise

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.features.matches import NEIGHBOURS, Beside, Matches, Spelling, find_matches
from cmrc.preprocess.features.packed import MARGIN, NONE, Array, Packed, most
from cmrc.preprocess.query import KINDS

PASSAGE_FEATURES = 90
QUERY_FEATURES = 5 + len(KINDS)

_CONTEXT_CHARACTERS = MARGIN


def _log_count(counts: Array) -> Array:
    scaled: Array = np.log1p(counts, dtype=np.float32) / math.log(32)
    return scaled


def _type_keys(packed: Packed) -> list[list[str]]:
    keys = np.array(packed.keys, object)[packed.d.words[packed.first]].tolist()
    return [keys[start:end] for start, end in pairwise(packed.type_bounds.tolist())]


def _asked(packed: Packed, marked: Array | bool = True) -> Array:
    """Which types are among these words of their query."""
    found = np.zeros(len(packed.first) + 1, bool)  # the last is for NONE
    found[packed.query_types[packed.q.content & marked]] = True
    return found[:-1]


def _word_features(packed: Packed, keys: list[list[str]]) -> list[Array]:
    """The word by itself: how often and where it occurs, and how it is written."""
    d, first, counts = packed.d, packed.first, packed.count()
    place, lengths = d.places / d.sizes[d.owner], d.lengths[first]
    found = (map(text.count, words) for text, words in zip(d.texts, keys, strict=True))
    return [
        np.array([query.kind == "cloze" for query in packed.queries])[d.owner[first]],
        d.content[first],
        _log_count(counts),
        counts == 1,
        _log_count(np.fromiter(chain.from_iterable(found), np.intp)),
        packed.is_first,
        place[first],
        place,
        lengths == 1,
        lengths == 2,
        lengths > 2,
        packed.rarity[d.words[first]],
        _log_count(packed.count(d.shift(d.speech, 1))),
        packed.count(d.opens_clause) / counts,
    ]


def _in_query_features(
    packed: Packed, keys: list[list[str]], spelling: Spelling, matches: Matches
) -> list[Array]:
    """Whether the query already has the word, or one like it."""
    d, q, content = packed.d, packed.q, packed.d.content[packed.first]
    found = (map(text.__contains__, words) for text, words in zip(q.texts, keys, strict=True))
    *_, like_left_neighbour, like_right_neighbour = matches.neighbours
    heaviest = most(q.owner, spelling.weights, len(q.sizes))

    def shared_with(marked: Array) -> Array:
        return most(spelling.types, spelling.shares * marked[spelling.asking], len(content))

    return [
        _asked(packed),
        _asked(packed, packed.offsets < 0),
        _asked(packed, packed.offsets > 0),
        _asked(packed, q.clause == q.clause[packed.query_blank][q.owner]),
        np.fromiter(chain.from_iterable(found), bool) & content,
        spelling.in_query * content,
        shared_with(q.lengths > 1),
        matches.weightiest / np.maximum(heaviest, 1e-6)[d.owner],
        matches.most_alike,
        (matches.mean_alike + 0.2) * 1.5,
        shared_with(packed.offsets == -1),
        (like_left_neighbour + 1) / 2,
        shared_with(packed.offsets == 1),
        (like_right_neighbour + 1) / 2,
    ]


def _distance_features(packed: Packed) -> list[Array]:
    """Where the word is from the passage's blank. A user question has none, and gets zeros."""
    d, offset = packed.d, packed.from_blank
    known, distance = packed.has_blank[d.owner], np.abs(offset)
    before, after = (offset < 0) & known, (offset > 0) & known
    closeness = 1 - np.log1p(distance, dtype=np.float32) / math.log(500)
    sentences = d.sentence - d.sentence[packed.passage_blank][d.owner]
    previous, same, following = ((sentences == step) & known for step in (-1, 0, 1))
    close_before, close_after = closeness * before, closeness * after
    closest_before, closest_after = packed.maximum(close_before), packed.maximum(close_after)
    return [
        packed.is_blank,
        close_before,
        close_after,
        same,
        previous,
        following,
        closest_before,
        closest_after,
        packed.maximum(previous),
        packed.maximum(following),
        *(_log_count(packed.count(marked)) for marked in (before, after, (distance < 60) & known)),
        # A word that is absent near the blank but returns soon after was often introduced by it.
        np.where(closest_before == 0, closest_after, 0),
    ]


def _context_features(packed: Packed, neighbours: Array, matches: Matches) -> list[Array]:
    """Whether the word has the same neighbours here as the blank has."""
    d, features = packed.d, []
    for offset, words, cosine in zip(NEIGHBOURS, neighbours, matches.neighbours, strict=False):
        same, rarity = d.shift(d.words == words[d.owner], offset), packed.rarity[words]
        features += [same * (0.4 + 0.6 * rarity)[d.owner], d.shift(cosine[packed.types], offset)]
        if abs(offset) == 1:
            count = packed.count(same)
            features += [(count > 0) * rarity[d.owner[packed.first]], _log_count(count)]
    runs = [_same_run(packed, side) for side in (-1, 1)]
    runs.append(np.minimum(*runs))
    return [*features, *runs, *map(packed.maximum, runs)]


def _same_run(packed: Packed, side: int) -> Array:
    """For how many characters on this side the word's context is the blank's."""
    d, q = packed.d, packed.q
    steps = side * np.arange(1, _CONTEXT_CHARACTERS + 1)[:, None]
    in_passage = d.codes[d.starts[packed.passage_blank] + steps]
    theirs = np.where(packed.has_blank, in_passage, q.codes[q.starts[packed.query_blank] + steps])
    theirs[theirs == ord(" ")] = NONE
    edges = d.starts if side < 0 else d.ends - 1
    run, going = np.zeros(len(edges), np.float32), (~packed.is_blank).nonzero()[0]
    for length, (step, wanted) in enumerate(zip(steps, theirs, strict=True), 1):
        going = going[d.codes[edges[going] + step] == wanted[d.owner[going]]]
        run[going] = math.sqrt(length / _CONTEXT_CHARACTERS)
    return run


def _overlap_features(packed: Packed, spelling: Spelling, matches: Matches) -> list[Array]:
    """How much of the query stands around this position, and how well it lines up."""
    d = packed.d
    before, after = (Beside(*side) for side in matches.beside)
    clause_by_weight, clause_by_nearness = matches.in_clause.take(d.clause, axis=1)
    sentence, with_previous, with_next = matches.in_sentence.take(d.sentence, axis=1)
    aligned_by_weight, aligned_by_nearness = matches.aligned
    scores = np.array(
        [
            clause_by_weight,
            sentence,
            spelling.pairs[d.clause],
            matches.around,
            before.left_by_nearness + after.right_by_nearness,
            aligned_by_weight,
        ],
        np.float32,
    )
    unasked = d.content & ~_asked(packed)[packed.types]
    best = np.maximum.reduceat(scores * unasked, d.bounds[:-1], axis=1)
    relative = scores / np.maximum(best, 1e-6).repeat(d.sizes, axis=1)
    return [
        *scores,
        *relative,
        *map(packed.maximum, relative),
        clause_by_nearness,
        with_previous,
        with_next,
        before.left_by_weight,
        before.right_by_weight,
        after.left_by_weight,
        after.right_by_weight,
        before.left_neighbour,
        before.right_neighbour,
        after.left_neighbour,
        after.right_neighbour,
        aligned_by_nearness,
    ]


def _query_features(packed: Packed, spelling: Spelling, matches: Matches) -> list[Array]:
    q, best = packed.q, np.zeros(len(packed.offsets))
    best[q.content] = matches.best
    kinds = np.array([KINDS.index(query.kind) for query in packed.queries])[q.owner]
    return [
        packed.offsets < 0,
        1 / (1 + np.abs(packed.offsets)),
        best,
        packed.rarity[q.words],
        np.sqrt(spelling.weights),
        *(np.arange(len(KINDS))[:, None] == kinds),
    ]


def match_features(packed: Packed) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return (D, PASSAGE_FEATURES) and (Q, QUERY_FEATURES), in 255ths."""
    in_query = packed.q.beside(packed.query_blank, NEIGHBOURS)
    neighbours = np.where(
        packed.has_blank, packed.d.beside(packed.passage_blank, NEIGHBOURS), in_query
    )
    spelling, keys = Spelling(packed), _type_keys(packed)
    matches = find_matches(packed, spelling, np.concatenate([neighbours, in_query[::2]]))
    columns = [
        *_word_features(packed, keys),
        *_in_query_features(packed, keys, spelling, matches),
        *_distance_features(packed),
        *_context_features(packed, neighbours, matches),
        *_overlap_features(packed, spelling, matches),
    ]
    # If no word repeats, the two axes are one and the same.
    by_type = np.array([len(column) < len(packed.types) for column in columns])
    features = np.empty((PASSAGE_FEATURES, len(packed.types)), np.uint8)
    features[~by_type] = as_bytes(list(compress(columns, ~by_type))).T
    if by_type.any():
        features[by_type] = as_bytes(list(compress(columns, by_type))).T.take(packed.types, axis=1)
    return features.T, as_bytes(_query_features(packed, spelling, matches))


def as_bytes(columns: list[Array] | Array) -> NDArray[np.uint8]:
    """Store values from 0 to 1 as bytes, with one row for each word."""
    steps: Array = np.array(columns, np.float32)
    steps *= 255
    return np.rint(steps.clip(0, 255, out=steps), out=steps).astype(np.uint8).T
