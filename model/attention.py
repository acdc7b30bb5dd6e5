"""Attention over attention and the sum by word, which every reader shares.

Axes: B batch, D passage (document), Q query, H hidden, C candidates. Masks are true on real words.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any
Tensors: TypeAlias = Mapping[str, Tensor]

# Finite, so that a fully padded row cannot produce NaN.
EXCLUDED = -1e9


@keras.saving.register_keras_serializable(package="cmrc")
class AttentionOverAttention(keras.layers.Layer):
    """Weigh each passage word as the answer (Cui et al., ACL 2017).

    Each query word attends to the passage. The passage, attending back, decides how much each
    of those attentions counts. `prior`, our addition, is a score for each passage word that is
    added to every query word's scores.
    """

    def call(
        self,
        passage: Tensor,  # (B, D, H). Further axes after B broadcast
        query: Tensor,  # (B, Q, H)
        real_passage: Tensor,  # (B, D)
        real_query: Tensor,  # (B, Q)
        prior: Tensor | None = None,  # (B, D)
    ) -> Tensor:
        match = ops.matmul(passage, ops.swapaxes(query, -1, -2))  # (B, D, Q)
        scores = match if prior is None else match + prior[..., None]
        alpha = ops.softmax(ops.where(real_passage[..., None], scores, EXCLUDED), axis=-2)
        beta = ops.softmax(ops.where(real_query[..., None, :], match, EXCLUDED), axis=-1)
        keep = ops.cast(real_passage, beta.dtype)[..., None]  # (B, D, 1)
        importance = ops.sum(beta * keep, axis=-2) / ops.maximum(ops.sum(keep, axis=-2), 1.0)
        return ops.sum(alpha * importance[..., None, :], axis=-1)  # (B, D), sums to 1


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    return ops.softmax(ops.where(real, scores, EXCLUDED), axis=-1)


@keras.saving.register_keras_serializable(package="cmrc")
class SumByWord(keras.layers.Layer):
    """Add up the attention on each candidate's positions.

    `candidates` has the number of the word at each position, and `numbers` lists those to sum.
    """

    def call(
        self,
        attention: Tensor,  # (B, D)
        candidates: Tensor,  # (B, D)
        numbers: Tensor,  # (B, C)
    ) -> Tensor:
        return sum_by_word(attention[:, :, None], candidates, numbers)[:, :, 0]  # (B, C)


def sum_by_word(values: Tensor, candidates: Tensor, numbers: Tensor) -> Tensor:
    belongs = ops.equal(numbers[:, :, None], candidates[:, None, :])  # (B, C, D)
    return ops.matmul(ops.cast(belongs, values.dtype), values)


def _flat_rows(size: Tensor, rows: Tensor) -> Tensor:
    """Where each sequence's `rows` (B, ...) are, once sequences of this size lie end to end."""
    starts = ops.arange(ops.shape(rows)[0], dtype="int32") * size
    return rows + ops.reshape(starts, (-1, *[1] * (len(rows.shape) - 1)))


def _end_to_end(values: Tensor) -> Tensor:
    return ops.reshape(values, (-1, *ops.shape(values)[2:]))


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """From `values` (B, N, ...), each sequence's own `rows` (B, ...)."""
    return ops.take(_end_to_end(values), _flat_rows(ops.shape(values)[1], rows), axis=0)


def sum_by_id(values: Tensor, ids: Tensor) -> Tensor:
    """Add up the rows of `values` (B, N, ...) that share one of `ids` (B, N), into (B, C, ...).

    The ids count from 1, and a row of id 0 is left out. Unlike `sum_by_word`, this needs no
    (C, N) matrix, so it suits a passage of any length.
    """
    batch, size, rest = ops.shape(ids)[0], ops.max(ids) + 1, ops.shape(values)[2:]
    rows = ops.reshape(_flat_rows(size, ids), (-1, 1))
    zeros = ops.zeros((batch * size, *rest), values.dtype)
    sums = ops.scatter_update(zeros, rows, _end_to_end(values), reduction="add")
    return ops.reshape(sums, (batch, size, *rest))[:, 1:]
