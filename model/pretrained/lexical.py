"""What counting and comparing say about each word of the passage as the answer.

Stored models depend on these columns and their order. Every value lies near 0 to 1.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.example import BLANK_KEY, is_answerable
from cmrc.preprocess.query import Query

LEXICAL_FEATURES = 22
_NEAR = 20  # words from the blank
_AROUND = np.hanning(15)  # the weights of the words around one, itself included


def _log_count(counts: Sequence[int]) -> NDArray[np.floating]:
    scaled: NDArray[np.floating] = np.log1p(counts) / math.log(16)
    return scaled


def _by_itself(keys: list[str]) -> list[NDArray[np.generic]]:
    counts, lengths = Counter(keys), np.array(list(map(len, keys)))
    # A segmenter cuts 小猴 one way here and another there, so count its characters too.
    text = "".join(keys)
    strings = Counter(
        text[i : i + size] for size in (1, 2, 3, 4) for i in range(len(text) - size + 1)
    )
    firsts = {key: position for position, key in reversed(list(enumerate(keys)))}
    first = np.array([firsts[key] for key in keys])
    return [
        _log_count([counts[key] for key in keys]),
        np.array([counts[key] == 1 for key in keys]),
        _log_count([strings.get(key, counts[key]) for key in keys]),
        lengths == 1,
        lengths == 2,
        lengths == 3,
        first == np.arange(len(keys)),
        first / len(keys),
    ]


def _in_query(keys: list[str], query: Query) -> list[NDArray[np.generic]]:
    asked = set(filter(is_answerable, query.keys))
    text = "".join(key for key in query.keys if key != BLANK_KEY)
    characters = set("".join(asked))
    shared = np.array([len(characters.intersection(key)) for key in keys])
    elsewhere = np.ones(len(keys))
    if query.passage_blank is not None:  # a cloze query matches its own line, which says nothing
        start = query.passage_blank - query.blank
        elsewhere[max(start, 0) : max(start + len(query.keys), 0)] = 0
    around = np.convolve(shared * elsewhere, _AROUND)[7:-7]
    beside = query.keys[max(query.blank - 1, 0) : query.blank + 2]
    return [
        np.array([key in asked for key in keys]),
        np.array([key in text for key in keys]),
        shared / np.array(list(map(len, keys))),
        np.array([key in beside for key in keys]),
        around / max(around.max(), 1e-6),
    ]


def _beside_blank(keys: list[str], query: Query) -> list[NDArray[np.generic]]:
    """Where the word is from the passage's blank, and whether it has the blank's neighbours."""
    blank, places = query.passage_blank, np.arange(len(keys))
    offsets = np.zeros(len(keys)) if blank is None else places - blank
    closeness = (1 - np.log1p(np.abs(offsets)) / math.log(500)).clip(0)
    context, centre = (query.keys, query.blank) if blank is None else (keys, blank)
    padded = np.array(["", "", *keys, "", ""], object)

    def same(step: int) -> NDArray[np.bool_]:
        wanted = context[centre + step] if 0 <= centre + step < len(context) else None
        return np.asarray(padded[places + 2 + step] == wanted, bool)

    left, right = same(-1), same(1)
    return [
        closeness * (offsets < 0),
        closeness * (offsets > 0),
        (offsets != 0) & (np.abs(offsets) < _NEAR),
        left,
        right,
        left & right,
        left & same(-2),
        right & same(2),
        np.isin(padded[places + 1], ["小", "老", "大"]),
    ]


def lexical_features(keys: list[str], queries: Sequence[Query]) -> NDArray[np.float32]:
    """(passage words, queries, LEXICAL_FEATURES)."""
    alone = _by_itself(keys)
    columns = [[*alone, *_in_query(keys, query), *_beside_blank(keys, query)] for query in queries]
    return np.ascontiguousarray(np.array(columns, np.float32).transpose(2, 0, 1))
