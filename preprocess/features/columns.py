"""Match features: what counting and comparing say about each word as the answer.

A reader can learn most of this from 300,000 questions. From a few thousand stories it cannot.
Every value lies in [0, 1]. Stored models depend on these columns and their order, so a change
needs a new feature set beside this one.

The axes are those of `end_to_end`. A passage feature is over D or over W.
"""

import math
from itertools import chain, compress, pairwise

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.features.end_to_end import MARGIN, NONE, Array, EndToEnd, most
from cmrc.preprocess.features.matches import NEIGHBOURS, Matches, Spelling, find_matches
from cmrc.preprocess.query import KINDS

PASSAGE_FEATURES = 90
QUERY_FEATURES = 5 + len(KINDS)

_CONTEXT_CHARACTERS = MARGIN


def _log_count(counts: Array) -> Array:
    scaled: Array = np.log1p(counts, dtype=np.float32) / math.log(32)
    return scaled


def _type_keys(laid: EndToEnd) -> list[list[str]]:
    keys = np.array(laid.keys, object)[laid.d.words[laid.first]].tolist()
    return [keys[start:end] for start, end in pairwise(laid.type_bounds.tolist())]


def _asked(laid: EndToEnd, marked: Array | bool = True) -> Array:
    """Which types are among these words of their query."""
    found = np.zeros(len(laid.first) + 1, bool)  # the last is for NONE
    found[laid.query_types[laid.q.content & marked]] = True
    return found[:-1]


def _word_features(laid: EndToEnd, keys: list[list[str]]) -> list[Array]:
    """The word by itself: how often and where it occurs, and how it is written."""
    d, first, counts = laid.d, laid.first, laid.count()
    place, lengths = d.places / d.sizes[d.owner], d.lengths[first]
    found = (map(text.count, words) for text, words in zip(d.texts, keys, strict=True))
    return [
        np.array([query.kind == "cloze" for query in laid.queries])[d.owner[first]],
        d.content[first],
        _log_count(counts),
        counts == 1,
        _log_count(np.fromiter(chain.from_iterable(found), np.intp)),
        laid.is_first,
        place[first],
        place,
        lengths == 1,
        lengths == 2,
        lengths > 2,
        laid.rarity[d.words[first]],
        _log_count(laid.count(d.shift(d.speech, 1))),
        laid.count(d.opens_clause) / counts,
    ]


def _in_query_features(
    laid: EndToEnd, keys: list[list[str]], spelling: Spelling, matches: Matches
) -> list[Array]:
    """Whether the query already has the word, or one like it."""
    d, q, content = laid.d, laid.q, laid.d.content[laid.first]
    found = (map(text.__contains__, words) for text, words in zip(q.texts, keys, strict=True))
    heaviest = most(q.owner, spelling.weights, len(q.sizes))

    def shared_with(marked: Array) -> Array:
        return most(spelling.types, spelling.shares * marked[spelling.asking], len(content))

    return [
        _asked(laid),
        _asked(laid, laid.offsets < 0),
        _asked(laid, laid.offsets > 0),
        _asked(laid, q.clause == q.clause[laid.query_blank][q.owner]),
        np.fromiter(chain.from_iterable(found), bool) & content,
        spelling.in_query * content,
        shared_with(q.lengths > 1),
        matches.weightiest / np.maximum(heaviest, 1e-6)[d.owner],
        matches.most_alike,
        (matches.mean_alike + 0.2) * 1.5,
        shared_with(laid.offsets == -1),
        (matches.neighbours[-2] + 1) / 2,
        shared_with(laid.offsets == 1),
        (matches.neighbours[-1] + 1) / 2,
    ]


def _distance_features(laid: EndToEnd) -> list[Array]:
    """Where the word is from the passage's blank. A user question has none, and gets zeros."""
    d, offset = laid.d, laid.from_blank
    known, distance = laid.has_blank[d.owner], np.abs(offset)
    before, after = (offset < 0) & known, (offset > 0) & known
    closeness = 1 - np.log1p(distance, dtype=np.float32) / math.log(500)
    sentences = d.sentence - d.sentence[laid.passage_blank][d.owner]
    previous, same, following = ((sentences == step) & known for step in (-1, 0, 1))
    places = [closeness * before, closeness * after, previous, following]
    of_word = list(map(laid.maximum, places))
    return [
        laid.is_blank,
        *places[:2],
        same,
        *places[2:],
        *of_word,
        *(_log_count(laid.count(marked)) for marked in (before, after, (distance < 60) & known)),
        # A word that is absent near the blank but returns soon after was often introduced by it.
        of_word[1] * (of_word[0] == 0),
    ]


def _context_features(laid: EndToEnd, neighbours: Array, matches: Matches) -> list[Array]:
    """Whether the word has the same neighbours here as the blank has."""
    d, features = laid.d, []
    for offset, words, cosine in zip(NEIGHBOURS, neighbours, matches.neighbours, strict=False):
        same, rarity = d.shift(d.words == words[d.owner], offset), laid.rarity[words]
        features += [same * (0.4 + 0.6 * rarity)[d.owner], d.shift(cosine[laid.types], offset)]
        if abs(offset) == 1:
            count = laid.count(same)
            features += [(count > 0) * rarity[d.owner[laid.first]], _log_count(count)]
    runs = [_same_run(laid, side) for side in (-1, 1)]
    runs.append(np.minimum(*runs))
    return [*features, *runs, *map(laid.maximum, runs)]


def _same_run(laid: EndToEnd, side: int) -> Array:
    """For how many characters on this side the word's context is the blank's."""
    d, q = laid.d, laid.q
    steps = side * np.arange(1, _CONTEXT_CHARACTERS + 1)[:, None]
    in_passage = d.codes[d.starts[laid.passage_blank] + steps]
    theirs = np.where(laid.has_blank, in_passage, q.codes[q.starts[laid.query_blank] + steps])
    theirs[theirs == ord(" ")] = NONE
    edges = d.starts if side < 0 else d.ends - 1
    run, going = np.zeros(len(edges), np.float32), (~laid.is_blank).nonzero()[0]
    for length, (step, wanted) in enumerate(zip(steps, theirs, strict=True), 1):
        going = going[d.codes[edges[going] + step] == wanted[d.owner[going]]]
        run[going] = math.sqrt(length / _CONTEXT_CHARACTERS)
    return run


def _overlap_features(laid: EndToEnd, spelling: Spelling, matches: Matches) -> list[Array]:
    """How much of the query stands around this position, and how well it lines up."""
    d, (before, after) = laid.d, matches.beside
    in_clause = matches.in_clause.take(d.clause, axis=1)
    in_sentence = matches.in_sentence.take(d.sentence, axis=1)
    scores = np.array(
        [
            in_clause[0],
            in_sentence[0],
            spelling.pairs[d.clause],
            matches.around,
            before[4] + after[5],
            matches.aligned[0],
        ],
        np.float32,
    )
    unasked = d.content & ~_asked(laid)[laid.types]
    best = np.maximum.reduceat(scores * unasked, d.bounds[:-1], axis=1)
    relative = scores / np.maximum(best, 1e-6).repeat(d.sizes, axis=1)
    return [
        *scores,
        *relative,
        *map(laid.maximum, relative),
        in_clause[1],
        *in_sentence[1:],
        *before[:2],
        *after[:2],
        *before[2:4],
        *after[2:4],
        matches.aligned[1],
    ]


def _query_features(laid: EndToEnd, spelling: Spelling, matches: Matches) -> list[Array]:
    q, best = laid.q, np.zeros(len(laid.offsets))
    best[q.content] = matches.best
    kinds = np.array([KINDS.index(query.kind) for query in laid.queries])[q.owner]
    return [
        laid.offsets < 0,
        1 / (1 + np.abs(laid.offsets)),
        best,
        laid.rarity[q.words],
        np.sqrt(spelling.weights),
        *(np.arange(len(KINDS))[:, None] == kinds),
    ]


def match_features(laid: EndToEnd) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return (D, PASSAGE_FEATURES) and (Q, QUERY_FEATURES), in 255ths."""
    in_query = laid.q.beside(laid.query_blank, NEIGHBOURS)
    neighbours = np.where(laid.has_blank, laid.d.beside(laid.passage_blank, NEIGHBOURS), in_query)
    spelling, keys = Spelling(laid), _type_keys(laid)
    matches = find_matches(laid, spelling, np.concatenate([neighbours, in_query[::2]]))
    columns = [
        *_word_features(laid, keys),
        *_in_query_features(laid, keys, spelling, matches),
        *_distance_features(laid),
        *_context_features(laid, neighbours, matches),
        *_overlap_features(laid, spelling, matches),
    ]
    # If no word repeats, the two axes are one and the same.
    by_type = np.array([len(column) < len(laid.types) for column in columns])
    features = np.empty((PASSAGE_FEATURES, len(laid.types)), np.uint8)
    features[~by_type] = pack(list(compress(columns, ~by_type))).T
    if by_type.any():
        features[by_type] = pack(list(compress(columns, by_type))).T.take(laid.types, axis=1)
    return features.T, pack(_query_features(laid, spelling, matches))


def pack(columns: list[Array] | Array) -> NDArray[np.uint8]:
    """Store values from 0 to 1 as bytes, with one row for each word."""
    steps: Array = np.array(columns, np.float32)
    steps *= 255
    return np.rint(steps.clip(0, 255, out=steps), out=steps).astype(np.uint8).T
