"""Attention over attention and the sum by word, which every reader shares.

Axes: B batch, D passage (document), Q query, H hidden, C candidates. Masks are true on real words.
"""

from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any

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
        passage: Tensor,  # (B, D, H)
        query: Tensor,  # (B, Q, H)
        real_passage: Tensor,  # (B, D)
        real_query: Tensor,  # (B, Q)
        prior: Tensor | None = None,  # (B, D)
    ) -> Tensor:
        match = ops.matmul(passage, ops.swapaxes(query, 1, 2))  # (B, D, Q)
        scores = match if prior is None else match + prior[:, :, None]
        alpha = ops.softmax(ops.where(real_passage[:, :, None], scores, EXCLUDED), axis=1)
        beta = ops.softmax(ops.where(real_query[:, None, :], match, EXCLUDED), axis=2)
        keep = ops.cast(real_passage, beta.dtype)[:, :, None]  # (B, D, 1)
        importance = ops.sum(beta * keep, axis=1) / ops.maximum(ops.sum(keep, axis=1), 1.0)
        return ops.sum(alpha * importance[:, None, :], axis=2)  # (B, D), sums to 1


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    return ops.softmax(ops.where(real, scores, EXCLUDED), axis=1)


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


def sum_by_candidate(values: Tensor, candidates: Tensor) -> Tensor:
    """The sum by word for one passage: from (D, ...) and the words' numbers (D,) to (C, ...)."""
    zeros = ops.zeros_like(ops.concatenate([values[:1], values]))
    sums = ops.scatter_update(zeros, candidates[:, None], values, reduction="add")
    return sums[1 : ops.max(candidates) + 1]
