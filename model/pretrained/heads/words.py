"""Attention over attention (Cui et al., 2017), on what the encoder says of each word.

    features of each word → a prior → attention over attention → sum by word → re-ranking

Axes: B sequences, K questions in each, D passage words, Q query tokens, C candidates,
L layers that are read, A attention heads, H hidden.
"""

from keras import layers, ops

from cmrc.model.attention import (
    EXCLUDED,
    AttentionOverAttention,
    Tensor,
    Tensors,
    masked_softmax,
    sum_by_id,
    take_rows,
)
from cmrc.model.pretrained.heads import Head, dense
from cmrc.model.pretrained.heads.word_features import FORMS, LANGUAGE_FEATURES, word_features
from cmrc.model.pretrained.lexical import LEXICAL_FEATURES
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings

_BEST = 5  # candidates that are ranked again


class WordHead(Head):
    """Gives `word_attention` (B, K, D) too. Untrained, it ranks as the language model does."""

    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        self._settings, width = settings, settings.attention_width
        similarity = len(FORMS) * settings.feature_layers
        of_place = similarity * table.config.heads + similarity + LEXICAL_FEATURES
        of_word = of_place + similarity + LANGUAGE_FEATURES + LEXICAL_FEATURES
        # Each score has two columns: one for a cloze question, and one for a person's.
        self.word_score = dense("word_score", of_word, 2)
        self.place_score = dense("place_score", of_place, 2)
        if settings.over_attention:
            self.dropout = layers.Dropout(settings.dropout)
            self.passage = dense("passage", table.config.width, width, "glorot_uniform")
            self.query = dense("query", table.config.width, width)
            self.attend = AttentionOverAttention()
        if settings.rerank:
            inputs = 2 + LANGUAGE_FEATURES + LEXICAL_FEATURES
            self.hidden = dense("hidden", inputs, width, "glorot_uniform")
            self.correction = dense("correction", width, 2)

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        return word_features(inputs)

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        candidates, is_cloze = inputs["candidates"], inputs["is_cloze"]  # (B, D), (B, K)
        attention, similarity = inputs["attention"], inputs["similarity"]  # (B, D, K, ...)

        def by_word(values: Tensor) -> Tensor:
            return sum_by_id(values, candidates)  # (B, C, ...)

        found = by_word(ops.ones_like(attention[..., :1]))  # 0 for padding
        count = ops.maximum(found, 1.0)
        language, lexical = by_word(inputs["language"]) / count, by_word(inputs["lexical"]) / count

        # The prior: a score for the word, wherever it stands, and one for this place. The factors
        # suit each feature to Adam's steps, which are of one size for all weights.
        of_word = [
            ops.log(by_word(attention) + 1e-4) * 0.25,
            by_word(similarity) / count * 6,
            ops.log(by_word(ops.exp(20 * similarity)) + 1e-12) * 0.3,
            language * 0.5,
            lexical * 8,
            ops.tanh(lexical * count) * 8,
        ]
        words = _for_track(self.word_score(ops.concatenate(of_word, axis=3)), is_cloze)
        words += 0.3 * language[..., 0] - ops.log(count[..., 0])  # (B, C, K)
        of_place = [ops.log(attention + 1e-4) * 0.1, similarity * 3, inputs["lexical"] * 4]
        places = _for_track(self.place_score(ops.concatenate(of_place, axis=3)), is_cloze)
        prior = places + take_rows(words, ops.maximum(candidates - 1, 0))  # (B, D, K)

        # Attention over attention, between the states of the passage and of each query.
        prior, possible = ops.swapaxes(prior, 1, 2), candidates[:, None] > 0  # no punctuation
        if self._settings.over_attention:
            passage = self.passage(self.dropout(inputs["passage_states"], training=training))
            query = self.query(self.dropout(inputs["query_states"], training=training))
            query /= self._settings.attention_width
            weights = self.attend(passage[:, None], query, possible, inputs["real_query"], prior)
        else:
            weights = masked_softmax(prior, possible)  # (B, K, D)

        probabilities = by_word(ops.swapaxes(weights, 1, 2))  # (B, C, K)
        if self._settings.rerank:
            best = ops.max(ops.where(found > 0, language, EXCLUDED), axis=1, keepdims=True)
            probabilities = self._rerank(probabilities, language - best, lexical, is_cloze)
        return {"probabilities": ops.swapaxes(probabilities, 1, 2), "word_attention": weights}

    def _rerank(self, before: Tensor, behind: Tensor, lexical: Tensor, is_cloze: Tensor) -> Tensor:
        """Share the probability of the best few among them again, by the language model's scores.

        Cui et al. tune a linear mix for this. Here a small network learns it.
        """
        known = ops.stop_gradient(before)  # (B, C, K)
        odds = ops.stack([known, ops.log(known + 1e-6) / 4], axis=3)
        features = ops.concatenate([odds, ops.clip(behind, -16.0, 0.0) / 4, lexical], axis=3)
        correction = _for_track(self.correction(ops.relu(self.hidden(features))), is_cloze)
        padded = ops.pad(ops.swapaxes(known, 1, 2), [[0, 0], [0, 0], [0, _BEST]])
        least = ops.top_k(padded, _BEST)[0][:, None, :, -1]  # (B, 1, K)
        best = ops.cast(known >= least, "float32") * before
        moved = best * ops.exp(correction)
        kept = ops.sum(best, axis=1, keepdims=True) / ops.sum(moved, axis=1, keepdims=True)
        return before - best + moved * kept


def _for_track(scores: Tensor, is_cloze: Tensor) -> Tensor:
    return ops.where(is_cloze[:, None], scores[..., 0], scores[..., 1])
