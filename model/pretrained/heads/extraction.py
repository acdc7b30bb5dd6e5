"""For each prompt and character: whether a span starts there, ends there, or runs on from there.

A prompt meets the text through its last word's attention, and a low-rank product of their states.
Where its names are known, a closed-set tagger answers too, and takes a share that it learns.
A token may hold several characters, so its state is read anew for each place in it.

Axes: B sequences, N tokens, M prompts, U characters, H hidden, A attention heads, T the three tags.
"""

from keras import ops

from cmrc.model.attention import Tensor, Tensors, take_rows
from cmrc.model.pretrained.heads import Head, dense, log_attention
from cmrc.model.pretrained.heads.closed_set import ClosedSetTagger, Gate
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.pretrained.tasks.extraction import NEARNESS, PLACES, TAGS

_RANK = 32
_PRIOR = -3.0  # log odds of a tag before training: few characters have one


class ExtractionHead(Head):
    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        width, heads = table.config.width, settings.feature_layers * table.config.heads
        self.text_keys = dense("text_keys", width, _RANK, "glorot_uniform")
        self.prompt_queries = dense("prompt_queries", width, _RANK, "glorot_uniform")
        self.matches = dense("matches", heads + _RANK + NEARNESS, TAGS)
        self.presence = dense("presence", width, TAGS)
        self.edges = dense("edges", width, TAGS * PLACES)
        self.tagger, self.gate = ClosedSetTagger(width, settings.dropout), Gate(width)
        # A run trains either the tagger or the rest. A few texts would undo what many taught it.
        self._trains_tagger = settings.closed_set
        if not settings.closed_set:
            self.tagger.trainable = False

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        return {
            "mean_states": ops.mean(inputs["states"], axis=2),  # (B, N, H)
            "attention": log_attention(inputs),  # (B, N, M, A)
        }

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        alone = training and self._trains_tagger
        by_token, by_place, is_known = self.tagger(inputs, training=alone)
        logits = _by_unit(inputs, by_token, by_place)
        if not alone:
            share = (is_known * self.gate(inputs))[:, None, :, None]
            logits = share * logits + (1 - share) * self._prompted(inputs)
        odds = ops.reshape(logits + _PRIOR, (ops.shape(logits)[0], -1, 1))
        return {"probabilities": ops.softmax(ops.concatenate([-odds, odds], axis=2) / 2)}

    def _prompted(self, inputs: Tensors) -> Tensor:
        states = inputs["mean_states"]
        asking = take_rows(states, inputs["masks"])  # (B, M, H)
        products = self.text_keys(states)[:, :, None] * self.prompt_queries(asking)[:, None]
        matches = ops.concatenate([inputs["attention"], products, inputs["nearness"]], axis=3)
        by_token = self.matches(matches) + self.presence(asking)[:, None]
        return _by_unit(inputs, by_token, self.edges(states))


def _by_unit(inputs: Tensors, by_token: Tensor, by_place: Tensor) -> Tensor:
    """(B, U, M, T), from (B, N, M, T) and each token's logits for each tag and place in it."""
    by_place, logits = ops.split(by_place, TAGS, axis=2), []
    for tag, side in enumerate((0, 1, 1)):  # a start reads the first token, the others the last
        tokens, places = inputs["unit_tokens"][:, :, side], inputs["unit_places"][:, :, side]
        edge = ops.sum(take_rows(by_place[tag], tokens) * places, axis=2, keepdims=True)
        logits.append(take_rows(by_token[:, :, :, tag], tokens) + edge)
    return ops.stack(logits, axis=3)
