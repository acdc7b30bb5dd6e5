"""One softmax over every span of the passage and no answer, and another for what else answers.

A span's score has three parts. Its first and last tokens are read as by Devlin et al. (2019). Its
words, and the one on each side, are compared with the rest of the passage. Its length and its
punctuation are weighed by what the question asks. The first two also read how much each attention
head looks at a token from the question: those point at the answer before any training on spans.

A list is chosen item by item: the spans that are left compete with stopping.

Axes: B sequences, N tokens, D words, L lengths, H hidden, A attention heads, C clues, K choices.
"""

from typing import ClassVar

from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, Tensors, sum_by_id, take_rows
from cmrc.model.pretrained.heads import dense, log_attention
from cmrc.model.pretrained.heads.evidence import EvidenceHead
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks.spans import CLUES, LONGEST

# Adam moves every weight alike, so an input's scale sets how fast it is learnt.
_STATE_SCALE, _CLUE_SCALE, _SHAPE_SCALE = 0.5, 8.0, 0.25


def _grid(size: Tensor) -> Tensor:
    """(D, L), the place after each span's last word."""
    return ops.arange(size, dtype="int32")[:, None] + ops.arange(1, LONGEST + 1, dtype="int32")


def _sums(values: Tensor) -> Tensor:
    """Of `values` (B, D, ...) over each span, (B, D, L, ...). One past the end is cut short."""
    size = ops.shape(values)[1]
    totals = ops.concatenate([ops.zeros_like(values[:, :1]), ops.cumsum(values, axis=1)], axis=1)
    return ops.take(totals, ops.minimum(_grid(size), size), axis=1) - totals[:, :-1, None]


def _softmax(none: Tensor, spans: Tensor) -> Tensor:
    """`none` (B, 1, 1) and `spans` (B, K, D, L), into (B, K, 1 + DL)."""
    flat = ops.reshape(spans, (*ops.shape(spans)[:2], -1))
    return ops.softmax(ops.concatenate([none + ops.zeros_like(flat[:, :, :1]), flat], axis=2))


class SpanHead(EvidenceHead):
    LOSSES: ClassVar = {**EvidenceHead.LOSSES, "further": ("further_answers", 0.5)}

    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        width, heads = table.config.width, settings.feature_layers * table.config.heads
        self.boundaries = dense("boundaries", width + heads, 2)
        self.surroundings = dense("surroundings", width + 2 * heads + CLUES, 5)
        self.shapes = dense("shapes", width, CLUES + 2)
        self.nothing = dense("nothing", width, 2)

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        """The first of the `masks` is the question's mask, and the others are its tokens."""
        ids, states = inputs["word_ids"], ops.mean(inputs["states"], axis=2)
        asking = ops.cast(inputs["masks"] > 0, "float32")[:, None, :, None]
        from_all = ops.sum(inputs["mask_attention"] * asking, axis=2) / ops.sum(asking, axis=2)
        both = ops.stack([inputs["mask_attention"][:, :, 0], from_all], axis=2)
        attention = log_attention({"mask_attention": both, "word_ids": ids})  # (B, N, 2, A)

        lengths = sum_by_id(ops.ones_like(states[:, :, :1]), ids)  # (B, D, 1)
        real = ops.minimum(lengths, 1.0)

        def by_word(values: Tensor) -> Tensor:
            return sum_by_id(values, ids) / ops.maximum(lengths, 1.0)

        def mean(values: Tensor) -> Tensor:
            total = ops.sum(values * real, axis=1, keepdims=True)
            return total / ops.sum(real, axis=1, keepdims=True)

        words = by_word(states)
        words = (words - mean(words)) * real
        words = words / ops.sqrt(mean(ops.square(words)) + 1e-4) * _STATE_SCALE
        looks = [by_word(attention[:, :, side]) for side in (0, 1)]
        last = inputs["states"][:, :, -1]
        return (
            super().features(inputs)
            | {
                "token_features": ops.concatenate([last, attention[:, :, 0]], axis=2),
                "word_features": ops.concatenate([words, *looks], axis=2),  # (B, D, H + 2A)
                "question_state": take_rows(last, inputs["masks"][:, :1]),  # (B, 1, H)
            }
        )

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        """`taken` (B, K, D) has the words of the items that each further choice has already."""
        edges = self.boundaries(inputs["token_features"])
        spans = self._scores(inputs, edges)[:, None]  # (B, 1, D, L)
        first_token = ops.sum(edges[:, :1], axis=2, keepdims=True)  # which stands for no answer
        nothing = first_token + self.nothing(inputs["question_state"])
        taken = ops.transpose(_sums(ops.swapaxes(inputs["taken"], 1, 2)), (0, 3, 1, 2))
        return super().call(inputs) | {
            "probabilities": _softmax(nothing[:, :, :1], spans),
            "further": _softmax(nothing[:, :, 1:], ops.where(taken > 0, EXCLUDED, spans)),
        }

    def _scores(self, inputs: Tensors, edges: Tensor) -> Tensor:
        """(B, D, L)."""
        clues, real = inputs["clues"], ops.cast(inputs["word_lengths"] > 0, "float32")
        words = ops.concatenate([inputs["word_features"], clues * _CLUE_SCALE], axis=2)
        first, last, before, after, inside = ops.unstack(self.surroundings(words), 5, axis=2)
        none = ops.zeros_like(first[:, :1])
        first += take_rows(edges[:, :, 0], inputs["word_tokens"][:, :, 0])
        first += ops.concatenate([none, before[:, :-1]], axis=1)
        last += take_rows(edges[:, :, 1], inputs["word_tokens"][:, :, 2])
        last += ops.concatenate([after[:, 1:], none], axis=1)

        size, lengths = ops.shape(real)[1], _sums(real)
        scores = first[:, :, None] + ops.take(last, ops.minimum(_grid(size), size) - 1, axis=1)
        scores += _sums(inside) / ops.sqrt(ops.maximum(lengths, 1.0))
        sizes = ops.stack([lengths, ops.cast(lengths > 1, "float32")], axis=3)
        shapes = ops.log(1 + ops.maximum(ops.concatenate([_sums(clues), sizes], axis=3), 0.0))
        weights = self.shapes(inputs["question_state"])[:, None] * _SHAPE_SCALE
        scores += ops.sum(shapes * weights, axis=3)
        return ops.where(lengths > ops.arange(LONGEST, dtype="float32"), scores, EXCLUDED)
