"""The layers that only the BiGRU reader has.

Axes: B batch, D passage (document), Q query, H hidden, C candidates. Masks are true on real words.
"""

from typing import Any

import keras
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, masked_softmax, sum_by_word

_TINY = 1e-12


@keras.saving.register_keras_serializable(package="cmrc")
class BiGRU(keras.layers.Bidirectional):
    """Keras's own, which is cuDNN's on a GPU, with a faster way to train on TensorFlow's CPU."""

    def call(
        self,
        sequences: Tensor,
        initial_state: Tensor | None = None,
        mask: Tensor | None = None,
        training: bool | None = None,
    ) -> Tensor:
        plain = initial_state is None and mask is not None
        if training and plain and keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            from cmrc.model.recurrent.cpu_gru import bigru

            if not tf.config.get_visible_devices("GPU"):
                return bigru(self, sequences, mask)
        return super().call(sequences, initial_state, mask=mask, training=training)


@keras.saving.register_keras_serializable(package="cmrc")
class Attention(keras.layers.Layer):
    """Weigh each passage word against one query vector (Kadlec et al., ACL 2016)."""

    def call(
        self,
        passage: Tensor,  # (B, D, H)
        query: Tensor,  # (B, H)
        real_passage: Tensor,  # (B, D)
        prior: Tensor | None = None,  # (B, D)
    ) -> Tensor:
        match = ops.sum(passage * query[:, None, :], axis=2)
        return masked_softmax(match if prior is None else match + prior, real_passage)


@keras.saving.register_keras_serializable(package="cmrc")
class Rerank(keras.layers.Layer):
    """Re-rank the reader's `best` candidates with a language model's scores (Cui et al., 2017).

    The paper tunes a linear mix on validation data. Here a small network learns the correction
    along with the reader. The best keep their total probability, and the rest keep their own.
    """

    def __init__(self, best: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.best, self.width = best, width
        self._hidden = keras.layers.Dense(width, activation="relu", name="hidden")
        self._correction = keras.layers.Dense(
            1, use_bias=False, kernel_initializer="zeros", name="correction"
        )

    def build(self, scores_shape: tuple[int, ...]) -> None:
        self._hidden.build((None, None, scores_shape[2] + 1))
        self._correction.build((None, None, self.width))

    def call(
        self,
        scores: Tensor,  # (B, D, F)
        probabilities: Tensor,  # (B, C)
        attention: Tensor,  # (B, D)
        candidates: Tensor,  # (B, D)
        numbers: Tensor,  # (B, C)
    ) -> Tensor:
        # A candidate's scores are those of its positions, weighed by their attention.
        summed = sum_by_word(scores * ops.stop_gradient(attention)[:, :, None], candidates, numbers)
        known = ops.stop_gradient(probabilities)[:, :, None] + _TINY
        features = ops.concatenate([summed / known, ops.log(known) / 4 + 1], axis=2)
        correction = self._correction(self._hidden(features))[:, :, 0]
        ahead = ops.greater(probabilities[:, None, :], probabilities[:, :, None])
        rank = ops.sum(ops.cast(ahead, "int32"), axis=2)
        chosen = ops.logical_and(rank < self.best, probabilities > 0)
        shares = masked_softmax(ops.log(probabilities + _TINY) + correction, chosen)
        total = ops.sum(ops.where(chosen, probabilities, 0.0), axis=1, keepdims=True)
        return ops.where(chosen, shares * total, probabilities)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "best": self.best, "width": self.width}


@keras.saving.register_keras_serializable(package="cmrc")
class PickBlank(keras.layers.Layer):
    """Take the state at the blank, or zeros if there is none."""

    def call(self, states: Tensor, blank: Tensor) -> Tensor:  # (B, N, H), (B, N)
        return ops.matmul(blank[:, None, :], states)  # (B, 1, H)


@keras.saving.register_keras_serializable(package="cmrc")
class WordFit(keras.layers.Layer):
    """Score how well each passage word would fit between the blank's two neighbours.

    A question teaches this once. So while training, the layer also treats `probes` other nouns
    of the passage as blanks, which costs little: their neighbours' states are already there.
    """

    def __init__(self, width: int, probes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.probes = width, probes
        self._hidden = keras.layers.Dense(2 * width, activation="relu", name="hidden")
        self._expected = keras.layers.Dense(width, name="expected")
        self._usage = keras.layers.Dense(width, use_bias=False, name="usage")
        self._seed = keras.random.SeedGenerator()

    def build(self, gap_shape: tuple[int | None, ...]) -> None:
        self._hidden.build(gap_shape)
        self._usage.build(gap_shape)
        self._expected.build((None, None, 2 * self.width))

    def call(
        self,
        gap: Tensor,  # (B, 1, H), what surrounds the blank
        gaps: Tensor,  # (B, D, H), what surrounds each word
        meanings: Tensor,  # (B, D, H), each word without its context
        candidates: Tensor,  # (B, D)
        nouns: Tensor,  # (B, D), 1 on nouns that occur again and 0 elsewhere
        training: bool = False,
    ) -> Tensor:
        # A word fits by what it means, and by how the passage uses it elsewhere.
        words = meanings + self._usage(gaps)
        if training:
            self.add_loss(self._probe(gaps, words, candidates, nouns))
        return self._fit(gap, words)[:, 0]  # (B, D)

    def _fit(self, gaps: Tensor, words: Tensor) -> Tensor:
        expected = self._expected(self._hidden(gaps)) * self.width**-0.5
        return ops.matmul(expected, ops.swapaxes(words, 1, 2))

    def _probe(self, gaps: Tensor, words: Tensor, candidates: Tensor, nouns: Tensor) -> Tensor:
        logits = ops.where(nouns > 0, 0.0, EXCLUDED)
        places = keras.random.categorical(logits, self.probes, seed=self._seed)  # (B, K)
        chosen = ops.equal(places[:, :, None], ops.arange(ops.shape(nouns)[1], dtype="int32"))
        picks = ops.cast(chosen, gaps.dtype)  # (B, K, D)
        others = ops.logical_and(candidates[:, None, :] > 0, ops.logical_not(chosen))
        scores = self._fit(ops.matmul(picks, gaps), words)
        attention = ops.softmax(ops.where(others, scores, EXCLUDED), axis=2)
        answers = ops.take_along_axis(candidates, places, axis=1)
        right = ops.sum(
            ops.where(ops.equal(candidates[:, None, :], answers[:, :, None]), attention, 0.0),
            axis=2,
        )
        return ops.mean(-ops.log(right + 1e-9) * ops.max(nouns, axis=1, keepdims=True))

    def compute_output_shape(self, gap_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (gap_shape[0], None)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width, "probes": self.probes}
