"""BERT's states and attention, condensed to a few bytes for each word.

Axes: D passage words, Q query words, L layers, A heads, H hidden, N tokens, R query tokens.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.features.columns import as_bytes
from cmrc.preprocess.features.inputs import STATE_STEP
from cmrc.preprocess.query import Query
from cmrc.support.arrays import Arrays

Floats = NDArray[np.float32]

_TOP_LAYERS = 4


def stack(outputs: Arrays, name: str, layers: int) -> Floats:
    return np.stack([outputs[f"{name}_{layer}"] for layer in range(layers)])


class WordStates:
    """The states of a window's words, which begin at `starts`. The last start is their end."""

    def __init__(self, states: Floats, starts: NDArray[np.intp]) -> None:  # (L, N, H)
        pooled = _pool(states, starts)
        self.starts = starts
        self._packed = _pack_states(pooled)
        self._directions = _unit(pooled)

    def seen_by(
        self,
        query: Query,
        word_ids: Sequence[int],  # the query word of each of the R tokens
        states: Floats,  # (L, R, H)
        attention: Floats,  # (L, A, R, N)
    ) -> Arrays:
        is_blank = np.array(word_ids) == query.blank
        return {
            "passage_states": self._packed,
            "query_states": _query_states(states, word_ids, len(query.keys)),
            "passage_clues": self._features(is_blank, states, attention),
        }

    def _features(
        self, is_blank: NDArray[np.bool_], states: Floats, attention: Floats
    ) -> NDArray[np.uint8]:
        """In 255ths: each head's attention to each word, from the blank and from the rest of the
        query, and at each layer the word's cosine with the blank and with the nearest query token.
        """
        columns = []
        for rows in (is_blank, ~is_blank):
            weights = (rows / max(rows.sum(), 1)).astype(np.float32)
            spread = (weights @ attention).reshape(-1, attention.shape[3])  # (L * A, N)
            by_word = np.add.reduceat(spread, self.starts, axis=1)[:, :-1]
            columns.append(np.log1p(by_word * 2000) / np.log(2001))
        cosines = self._directions @ _unit(states).swapaxes(1, 2)  # (L, D, R)
        columns.append(cosines[:, :, is_blank].mean(axis=2))
        columns.append(cosines[:, :, ~is_blank].max(axis=2, initial=0))
        return as_bytes(np.concatenate(columns))


def _pool(states: Floats, starts: NDArray[np.intp]) -> Floats:
    """Average (L, N, H) over the tokens of each word."""
    lengths = np.diff(starts)
    pooled = states[:, starts[:-1]]
    for step in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > step)
        pooled[:, longer] += states[:, starts[longer] + step]
    pooled /= lengths[:, None].astype(np.float32)
    return pooled


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...h,...h->...", vectors, vectors))
    unit: Floats = vectors / np.maximum(lengths, np.float32(1e-6))[..., None]
    return unit


def _pack_states(states: Floats) -> NDArray[np.int8]:
    top = states[-_TOP_LAYERS:].mean(axis=0)
    packed: NDArray[np.int8] = np.rint(top / STATE_STEP).clip(-127, 127).astype(np.int8)
    return packed


def _query_states(states: Floats, word_ids: Sequence[int], size: int) -> NDArray[np.int8]:
    """(Q, H). Words beyond the query's reach get zeros."""
    words, starts = np.unique(word_ids, return_index=True)
    packed = np.zeros((size + 1, states.shape[2]), np.int8)  # the last row takes [SEP]
    packed[words] = _pack_states(_pool(states, np.append(starts, len(word_ids))))
    return packed[:size]
