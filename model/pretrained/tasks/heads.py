"""The heads of the later tasks. Each gives `logits` and `probabilities`, a row for each question.

Weights are stored by name: never rename one.

Axes: N tokens, D words, L lengths of a span, K statements, H hidden.
"""

import keras
import numpy as np
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor
from cmrc.model.pretrained.network import Port, Tensors, dense, ports
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks.spans import LONGEST_SPAN, WORD_FEATURES
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.preprocess.example import LABELS

_LENGTHS = np.arange(LONGEST_SPAN, dtype="int32")
_BY_LENGTH = np.stack(
    [np.log1p(_LENGTHS), _LENGTHS == 0, _LENGTHS == 1, _LENGTHS == 2], axis=1, dtype="float32"
)


def _bounded(states: Tensor) -> Tensor:
    """A few huge channels would otherwise learn far faster than the rest."""
    return ops.tanh(states)


def _outputs(logits: Tensor) -> dict[str, Tensor]:
    return {"logits": logits, "probabilities": ops.softmax(logits, axis=1)}


class SpanHead(keras.layers.Layer):
    """One softmax over no answer and every span, whose score is mostly that of its two ends."""

    def __init__(self, config: BertConfig, settings: PretrainedSettings) -> None:
        super().__init__(name="head")
        clues = ports(config, settings)["head"]
        self.ports: dict[str, Port] = {
            "final_states": ("float32", (None, config.width)),
            **{name: clues[name] for name in ("attention", "likeness", "passage_states")},
            "masks": ports(config, settings)["upper"]["masks"],
            "features": ("float32", (None, WORD_FEATURES)),
        }
        own = sum(clues[name][1][-1] or 0 for name in ("attention", "likeness")) + config.width
        self.ends = dense("ends", own + WORD_FEATURES, 4, "zeros")
        self.inside = dense("inside", WORD_FEATURES + _BY_LENGTH.shape[1], 1, "zeros")
        self.none = dense("none", 3 * config.width + (clues["attention"][1][-1] or 0), 1, "zeros")
        self.built = True

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        # The factors suit each clue to Adam's steps, which are of one size for all weights.
        attention, features = inputs["attention"][:, 0], inputs["features"]
        logged = ops.log(attention + 1e-4)
        clues = [
            (logged - ops.mean(logged, axis=0)) * 0.5,
            inputs["likeness"][:, 0] * 6,
            inputs["passage_states"] * 0.7,
            features * 8,
        ]
        # Each word's score as a span's first and last, and as the word before and after it.
        first, last, before, after = ops.unstack(self.ends(ops.concatenate(clues, 1)), 4, axis=1)
        first += ops.pad(before, [[1, 0]])[:-1]
        last += ops.pad(after, [[0, 1]])[1:]

        words = ops.shape(features)[0]
        ends = ops.arange(words, dtype="int32")[:, None] + _LENGTHS  # (D, L)
        possible, ends = ends < words, ops.minimum(ends, words - 1)
        # What a span holds: stops, commas, words of the question, and so on.
        sums = ops.cumsum(features, axis=0)
        held = ops.log(1 + ops.relu(ops.take(sums, ends, axis=0) - (sums - features)[:, None]))
        lengths = ops.ones_like(held[:, :, :1]) * _BY_LENGTH
        inside = self.inside(ops.concatenate([held, lengths], axis=2) * 8)[:, :, 0]
        scores = first[:, None] + ops.take(last, ends, axis=0) + inside - 2 * _BY_LENGTH[:, 0]
        scores = ops.reshape(ops.where(possible, scores, EXCLUDED), (1, -1))

        blank = ops.take(inputs["final_states"], inputs["masks"][0, 3:6], axis=0)
        focus = ops.max(attention, axis=0, keepdims=True) * 4
        none = self.none(ops.concatenate([ops.reshape(_bounded(blank), (1, -1)), focus], axis=1))
        return _outputs(ops.concatenate([none + 5, scores], axis=1))


class ClaimHead(keras.layers.Layer):
    def __init__(self, config: BertConfig, settings: PretrainedSettings) -> None:
        super().__init__(name="head")
        self.ports: dict[str, Port] = {
            "final_states": ("float32", (None, config.width)),
            "verdicts": ("int32", (None,)),
        }
        self.labels = dense("labels", config.width, len(LABELS), "zeros")
        self.built = True

    def _labels(self, inputs: Tensors) -> Tensor:
        states = ops.take(inputs["final_states"], inputs["verdicts"], axis=0)
        return self.labels(_bounded(states) * 3)  # (K, labels)

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        return _outputs(self._labels(inputs))


class ChoiceHead(ClaimHead):
    """An option's score is the log odds that it is supported, so it can start from claims."""

    def __init__(self, config: BertConfig, settings: PretrainedSettings) -> None:
        super().__init__(config, settings)
        self.ports["sign"] = ("float32", (1,))  # -1 where the question asks for the exception

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        labels = self._labels(inputs)
        odds = labels[:, 0] - ops.logsumexp(labels[:, 1:], axis=1)
        return _outputs((inputs["sign"] * odds)[None])
