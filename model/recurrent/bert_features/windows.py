"""Cut a passage into windows that BERT can hold."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.preprocess.example import is_answerable
from cmrc.preprocess.query import Query

Window = tuple[int, int]  # a range of passage words

QUERY_REACH = 16  # tokens of the query that are kept on each side of its blank


def token_ends(tokens: Tokens, keys: list[str]) -> NDArray[np.intp]:
    """How many tokens come before each word, and then how many there are in all."""
    return np.cumsum([0, *(len(tokens[key]) for key in keys)])


def overlap(keys: list[str], query: Query) -> NDArray[np.floating]:
    """How many of the query's characters stand around each word."""
    asked = {character for key in query.keys if is_answerable(key) for character in key}
    shared = [len(asked.intersection(key)) for key in keys]
    return np.convolve(shared, np.hanning(15))[7:-7]


def cover(tokens: Tokens, keys: list[str], query: Query, room: int) -> list[Window]:
    """Cover the passage: first a full window around the likeliest place, then the rest."""
    ends = token_ends(tokens, keys)
    spare = int(ends[-1]) - room
    if spare <= 0:
        return [(0, len(keys))]
    centre = query.passage_blank
    if centre is None:
        centre = int(overlap(keys, query).argmax())
    # Only a few starts are possible, so that questions about one passage share windows.
    starts = np.linspace(0, spare, 2 + 2 * spare // room).round()
    first, last = window_from(ends, starts[np.abs(starts + room / 2 - ends[centre]).argmin()], room)
    windows = [(first, last)]
    for start, end in ((0, first), (last, len(keys))):
        count = -(-int(ends[end] - ends[start]) // (room - QUERY_REACH))
        cuts = np.searchsorted(ends, np.linspace(ends[start], ends[end], count + 1).round())
        windows += pairwise(cuts.tolist())
    return windows


def window_from(ends: NDArray[np.intp], offset: int, room: int) -> Window:
    """The whole words that fit in `room` tokens, from this token on."""
    first = int(np.searchsorted(ends, offset))
    return first, int(np.searchsorted(ends, ends[first] + room, "right")) - 1
