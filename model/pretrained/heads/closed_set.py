"""A tagger for the types that extraction has learnt from many examples.

It has a vector for each of their names, and so needs the encoder to read only the text. The vector
and the anchor's states scale and shift each token's, as in CasEE (Sheng et al., 2021).

Axes: B sequences, N tokens, M prompts, W the width of a token, P that of a token with a prompt.
"""

import keras
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, Tensors, take_rows
from cmrc.model.pretrained.heads import dense
from cmrc.model.pretrained.tasks.extraction import NEARNESS, PLACES, TAGS
from cmrc.model.pretrained.tasks.known_names import MOST_KNOWN

_WIDTH, _PAIR_WIDTH = 192, 96
_DILATIONS = (1, 2, 4)
_LARGEST_STATE = 2.5  # a few of the encoder's dimensions are many times the others
_TRUST = 3.0  # log odds of the tagger's share, until the gate is trained


def _layer(name: str, inputs: int, outputs: int) -> keras.Layer:
    return dense(f"closed_{name}", inputs, outputs, "glorot_uniform")


def _with_neighbours(tokens: Tensor, gap: int) -> Tensor:
    padded = ops.pad(tokens, [[0, 0], [gap, gap], [0, 0]])
    return ops.concatenate([padded[:, : -2 * gap], tokens, padded[:, 2 * gap :]], axis=2)


def _normalised(x: Tensor) -> Tensor:
    return x / ops.sqrt(ops.mean(ops.square(x), axis=-1, keepdims=True) + 1e-6)


def _of_text(inputs: Tensors) -> tuple[Tensor, Tensor]:
    """The states, which are 0 outside the text, and (B, N, 1), which is 1 inside it."""
    inside = ops.cast(inputs["word_ids"] > 0, "float32")[:, :, None]
    return ops.clip(inputs["mean_states"], -_LARGEST_STATE, _LARGEST_STATE) * inside, inside


class ClosedSetTagger(keras.layers.Layer):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.codes = dense("known_names", 1, MOST_KNOWN)
        self.codes.trainable = False
        spread = keras.initializers.RandomNormal(stddev=0.5)
        self.names = dense("closed_names", MOST_KNOWN, _PAIR_WIDTH, spread)
        self.dropout = keras.layers.Dropout(dropout)
        self.narrow = _layer("narrow", width, _WIDTH)
        self.convolutions = [_layer(f"context_{gap}", 3 * _WIDTH, _WIDTH) for gap in _DILATIONS]
        self.anchors = _layer("anchors", 2 * _WIDTH, _PAIR_WIDTH)
        self.queries = _layer("queries", 3 * _PAIR_WIDTH, _WIDTH)
        self.keys = _layer("keys", _WIDTH, 3 * _PAIR_WIDTH)
        self.conditions = _layer("conditions", _WIDTH + _PAIR_WIDTH, 2 * _PAIR_WIDTH)
        self.near = _layer("near", NEARNESS, _PAIR_WIDTH)
        self.tags = dense("closed_tags", _PAIR_WIDTH, TAGS)
        self.edges = dense("closed_edges", _WIDTH, TAGS * PLACES)
        self.built = True

    def call(self, inputs: Tensors, training: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Logits for each token and prompt, and for each place in a token. Then (B, M): 1 for the
        prompts whose names it knows."""
        states, inside = _of_text(inputs)
        tokens = self.narrow(self.dropout(states, training=training))
        for gap, convolution in zip(_DILATIONS, self.convolutions, strict=True):
            seen = self.dropout(_normalised(tokens), training=training)
            tokens += ops.relu(convolution(_with_neighbours(seen, gap))) * inside
        tokens = _normalised(tokens)  # (B, N, W)

        same = ops.cast(inputs["name_codes"][:, :, :, None] == self.codes.kernel[0], "float32")
        # Keras's argmax does not export.
        places = ops.max(same * ops.arange(MOST_KNOWN, dtype="float32"), axis=3)
        names = ops.take(self.names.kernel, ops.cast(places, "int32"), axis=0)  # (B, M, 2, P)
        ends = [take_rows(tokens, inputs["anchor_tokens"][:, :, side]) for side in (0, 1)]
        anchors = self.anchors(ops.concatenate(ends, axis=2))
        asked = ops.concatenate([names[:, :, 0], names[:, :, 1], anchors], axis=2)
        queries = ops.relu(self.queries(asked))  # (B, M, W)

        # Each prompt first gathers what the whole text says of it.
        keys, values, tagged = ops.split(self.keys(tokens), 3, axis=2)
        scores = ops.matmul(queries[:, :, :_PAIR_WIDTH], ops.swapaxes(keys, 1, 2))
        scores = scores * _PAIR_WIDTH**-0.5 + ops.swapaxes(1 - inside, 1, 2) * EXCLUDED
        gathered = ops.concatenate([queries, ops.matmul(ops.softmax(scores), values)], axis=2)
        scale, shift = ops.split(self.conditions(gathered)[:, None], 2, axis=3)
        pairs = tagged[:, :, None] * scale + shift + self.near(inputs["nearness"] / 4)

        is_known = ops.min(ops.max(same, axis=3), axis=2)
        return self.tags(ops.relu(pairs)), self.edges(tokens), is_known


class Gate(keras.layers.Layer):
    """The tagger's share (B, 1) of an answer, from the mean of the text's states."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.familiar = dense("closed_familiar", width, 1)
        self.built = True

    def call(self, inputs: Tensors) -> Tensor:
        states, inside = _of_text(inputs)
        mean = ops.sum(states, axis=1) / ops.maximum(ops.sum(inside, axis=1), 1.0)
        return ops.sigmoid(self.familiar(mean) + _TRUST)
