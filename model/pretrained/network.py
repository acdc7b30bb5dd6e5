"""The reader `large`, from tokens to a probability for each word of the passage.

    lower layers (frozen) → upper layers (with adapters) → clues about each word → a prior
        → attention over attention → sum by word → re-ranking of the best

It runs in three stages, so that each can be exported, quantised or cached apart, and so that a long
passage can meet the first two in windows. Weights are stored by name: never rename one.

Axes: N tokens, K questions, D passage words, Q query tokens, C candidates, H hidden, A heads.
"""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from cmrc.model.attention import (
    EXCLUDED,
    AttentionOverAttention,
    Tensor,
    masked_softmax,
    sum_by_candidate,
)
from cmrc.model.pretrained.lexical import LEXICAL_FEATURES
from cmrc.model.pretrained.sequence import MASKS, QUERY_TOKENS
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.encoder import Transformer

Tensors = Mapping[str, Tensor]
Port = tuple[str, tuple[int | None, ...]]  # a type and a shape

# The three forms of the blank whose attention we read: one mask, two, and the question as asked.
_FORMS = (
    np.array([[2, 0, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 2]], "float32") / 2
)
# For a word of one, two, and more tokens: the mask that stands for its first, second and last.
_OWN_MASKS = np.array([[0, 0, 0], [1, 2, 2], [3, 4, 5]], "int32")
LANGUAGE_FEATURES = 10
_BEST = 5  # candidates that are ranked again
_TINY = 1e-12


class Network(keras.Model):
    """The head is the one below, or that of a later task, from tasks/heads.py."""

    def __init__(self, transformer: Transformer, upper_layers: int, head: keras.Layer) -> None:
        super().__init__(name="reader")
        self.transformer, self.head = transformer, head
        self._split = transformer.config.layers - upper_layers
        self.built = True

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        """A stage is passed over if the inputs hold its result already."""
        if "attention" not in inputs:
            if "states" not in inputs:
                inputs = {**inputs, **self.lower(inputs)}
            inputs = {**inputs, **self.upper(inputs)}
        return dict(self.head(dict(inputs), training=training))

    def lower(self, inputs: Tensors) -> dict[str, Tensor]:
        """The lower layers. `words` (N, H) are the tokens' rows of the encoder's table."""
        positions, hidden = inputs["positions"], ops.where(inputs["visible"], 0.0, EXCLUDED)
        states = self.transformer.embed(inputs["words"], positions, ops.zeros_like(positions))
        for index in range(self._split):
            states = self.transformer.block(index, states, hidden).states
        return {"states": states}

    def upper(self, inputs: Tensors) -> dict[str, Tensor]:
        """The upper layers, and what they say about each word as the answer."""
        states, hidden = inputs["states"], ops.where(inputs["visible"], 0.0, EXCLUDED)
        masks, lengths = inputs["masks"], inputs["lengths"]
        numbers = ops.arange(ops.shape(lengths)[0], dtype="int32")
        belongs = ops.cast(ops.equal(numbers[:, None], inputs["owners"]), "float32")  # (D, N)
        average = belongs / ops.sum(belongs, axis=1, keepdims=True)

        attended, alike, meanings = [], [], []
        for index in range(self._split, self.transformer.config.layers):
            states, attention, *_ = self.transformer.block(index, states, hidden)
            # How much each head of the blank attends to each word.
            rows = ops.matmul(_FORMS, ops.take(attention, masks, axis=1))  # (A, K, 3, N)
            attended.append(_project(belongs, ops.transpose(rows, (3, 1, 0, 2))))  # (D, K, 3A)
            # How like the blank each word is. A few huge channels would decide that alone.
            words = ops.matmul(average, states)  # (D, H)
            mean = ops.mean(words, axis=0)
            spread = ops.sqrt(ops.mean(ops.square(words - mean), axis=0) + 1e-4)
            words, tokens = (words - mean) / spread, (states - mean) / spread
            blanks = _unit(ops.matmul(_FORMS, ops.take(tokens, masks, axis=0)))  # (K, 3, H)
            alike.append(_project(_unit(words), ops.transpose(blanks, (2, 0, 1))[..., None]))
            meanings.append(tokens)
        meaning = sum(meanings) / len(meanings)
        return {
            "final_states": states,  # (N, H), for the later tasks
            "attention": ops.concatenate(attended, axis=2),  # (D, K, 3A for each layer)
            "likeness": ops.concatenate(alike, axis=2),  # (D, K, 3 for each layer)
            "language": self._language(states, inputs),  # (D, K, LANGUAGE_FEATURES)
            "passage_states": ops.matmul(average, meaning),  # (D, H)
            "query_states": ops.take(meaning, inputs["query"], axis=0),  # (K, Q, H)
        }

    def _language(self, states: Tensor, inputs: Tensors) -> Tensor:
        """The masked language model's log probabilities of each word."""
        expected = self.transformer.expect(ops.take(states, ops.reshape(inputs["masks"], (-1,)), 0))
        logits = ops.matmul(inputs["words"], ops.transpose(expected)) + inputs["biases"][:, None]
        # The decoder holds only the Chinese tokens, so another may seem to be more than certain.
        total = ops.logsumexp(self.transformer.decode(expected), axis=1)
        scores = ops.reshape(ops.minimum(logits - total, 0.0), (ops.shape(logits)[0], -1, MASKS))
        scores = ops.take(scores, inputs["pieces"], axis=0)  # (D, 3, K, MASKS)

        lengths = inputs["lengths"]
        own_masks = ops.take(np.eye(MASKS, dtype="float32")[_OWN_MASKS], lengths - 1, axis=0)
        own = ops.sum(scores * own_masks[:, :, None, :], axis=3)  # (D, 3, K)
        counted = ops.take(np.tri(3, dtype="float32"), lengths - 1, axis=0)[:, :, None]
        whole = ops.sum(own * counted, axis=1)
        at_true_length = [whole, whole / ops.sum(counted, axis=1), ops.max(own, 1), ops.min(own, 1)]
        first, last = scores[:, 0], scores[:, 2]
        ends = [
            first[..., 0],
            last[..., 0],
            first[..., 1],
            last[..., 2],
            first[..., 6],
            last[..., 6],
        ]
        return ops.stack([*at_true_length, *ends], axis=2)


class Head(keras.layers.Layer):
    """From the clues about each word to `probabilities` (K, C) and `attention_on_words` (K, D).

    Untrained, it ranks the words as the language model does.
    """

    def __init__(self, config: BertConfig, settings: PretrainedSettings) -> None:
        super().__init__(name="head")
        self._settings, width = settings, settings.attention_width
        self.ports = ports(config, settings)["head"]
        heads, alike = (len(_FORMS) * settings.upper_layers * n for n in (config.heads, 1))
        word_clues = heads + 2 * alike + LANGUAGE_FEATURES + 2 * LEXICAL_FEATURES
        self.word_score = dense("word_score", word_clues, 2, "zeros")
        self.place_score = dense("place_score", heads + alike + LEXICAL_FEATURES, 2, "zeros")
        if settings.over_attention:
            self.dropout = layers.Dropout(settings.dropout)
            self.passage = dense("passage", config.width, width)
            self.query = dense("query", config.width, width, "zeros")
            self.attend = AttentionOverAttention()
        if settings.rerank:
            self.hidden = dense("hidden", 2 + LANGUAGE_FEATURES + LEXICAL_FEATURES, width)
            self.correction = dense("correction", width, 2, "zeros")
        self.built = True

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        candidates, is_cloze = inputs["candidates"], inputs["is_cloze"]
        count = sum_by_candidate(ops.ones_like(inputs["language"][:, :, :1]), candidates)
        language, lexical = (
            sum_by_candidate(inputs[name], candidates) / count for name in ("language", "lexical")
        )  # (C, K, F)

        # The prior: a score for the word, wherever it stands, and one for this place. The factors
        # suit each clue to Adam's steps, which are of one size for all weights.
        attention, likeness = inputs["attention"], inputs["likeness"]
        word_clues = [
            ops.log(sum_by_candidate(attention, candidates) + 1e-4) * 0.25,
            sum_by_candidate(likeness, candidates) / count * 6,
            ops.log(sum_by_candidate(ops.exp(20 * likeness), candidates) + _TINY) * 0.3,
            language * 0.5,
            lexical * 8,
            ops.tanh(sum_by_candidate(inputs["lexical"], candidates)) * 8,
        ]
        words = _for_track(self.word_score(ops.concatenate(word_clues, axis=2)), is_cloze)
        words += 0.3 * language[:, :, 0] - ops.log(count[:, :, 0])
        place_clues = [ops.log(attention + 1e-4) * 0.1, likeness * 3, inputs["lexical"] * 4]
        places = _for_track(self.place_score(ops.concatenate(place_clues, axis=2)), is_cloze)
        prior = ops.transpose(places + ops.take(words, ops.maximum(candidates - 1, 0), axis=0))

        # Attention over attention, between the states of the passage and of the query.
        possible = ops.greater(candidates, 0)[None]  # not punctuation, and not a blank
        if self._settings.over_attention:
            passage = self.passage(self.dropout(inputs["passage_states"], training=training))
            query = self.query(self.dropout(inputs["query_states"], training=training))
            query /= self._settings.attention_width
            weights = self.attend(passage[None], query, possible, inputs["real_query"], prior)
        else:
            weights = masked_softmax(prior, possible)  # (K, D)

        probabilities = sum_by_candidate(ops.transpose(weights)[:, :, None], candidates)
        if self._settings.rerank:
            probabilities = self._rerank(probabilities, language, lexical, is_cloze)
        return {
            "probabilities": ops.transpose(probabilities[:, :, 0]),
            "attention_on_words": weights,
        }

    def _rerank(
        self, before: Tensor, language: Tensor, lexical: Tensor, is_cloze: Tensor
    ) -> Tensor:
        """Share the probability of the best few among them again, by the language model's scores.

        Cui et al. (2017) tune a linear mix for this. Here a small network learns it.
        """
        known = ops.stop_gradient(before)  # (C, K, 1)
        behind = language - ops.max(language, axis=0)
        clues = [known, ops.log(known + 1e-6) / 4, ops.maximum(behind, -16.0) / 4, lexical]
        hidden = ops.relu(self.hidden(ops.concatenate(clues, axis=2)))
        correction = _for_track(self.correction(hidden), is_cloze)[:, :, None]
        padded = ops.pad(ops.transpose(known[:, :, 0]), [[0, 0], [0, _BEST]])
        least = ops.top_k(padded, _BEST)[0][:, -1:]  # (K, 1)
        best = ops.cast(known >= least, "float32") * before
        moved = best * ops.exp(correction)
        return before - best + moved * ops.sum(best, axis=0) / ops.sum(moved, axis=0)


def ports(config: BertConfig, settings: PretrainedSettings) -> dict[str, dict[str, Port]]:
    """The inputs of each stage. sequence.py and reader.py make them."""
    floats, ids, flags = "float32", "int32", "bool"
    words, visible = (floats, (None, config.width)), (flags, (None, None))
    forms = len(_FORMS) * settings.upper_layers
    return {
        "lower": {"words": words, "positions": (ids, (None,)), "visible": visible},
        "upper": {
            "states": words,
            "words": words,
            "biases": (floats, (None,)),
            "visible": visible,
            "owners": (ids, (None,)),
            "masks": (ids, (None, MASKS)),
            "query": (ids, (None, QUERY_TOKENS)),
            "pieces": (ids, (None, 3)),
            "lengths": (ids, (None,)),
        },
        "head": {
            "attention": (floats, (None, None, forms * config.heads)),
            "likeness": (floats, (None, None, forms)),
            "language": (floats, (None, None, LANGUAGE_FEATURES)),
            "passage_states": words,
            "query_states": (floats, (None, QUERY_TOKENS, config.width)),
            "real_query": (flags, (None, QUERY_TOKENS)),
            "lexical": (floats, (None, None, LEXICAL_FEATURES)),
            "candidates": (ids, (None,)),
            "is_cloze": (flags, (None,)),
        },
    }


def dense(name: str, inputs: int, outputs: int, initializer: str = "glorot_uniform") -> Any:
    layer = layers.Dense(outputs, use_bias=False, kernel_initializer=initializer, name=name)
    layer.build((None, inputs))
    return layer


def _for_track(scores: Tensor, is_cloze: Tensor) -> Tensor:
    """Of two scores (..., K, 2), the first for a cloze question and the second for a person's."""
    return ops.where(is_cloze, scores[..., 0], scores[..., 1])


def _project(weights: Tensor, values: Tensor) -> Tensor:
    """(D, X) times (X, K, a, b) gives (D, K, ab)."""
    product = ops.matmul(weights, ops.reshape(values, (ops.shape(values)[0], -1)))
    return ops.reshape(product, (ops.shape(weights)[0], -1, values.shape[2] * values.shape[3]))


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-6)
