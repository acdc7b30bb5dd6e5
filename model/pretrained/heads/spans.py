"""One linear layer scores each word as a span's start and as its end (Devlin et al., 2019).

It reads a token's state, and how much each attention head looks at it from the question's mask:
those point at the answer before any training on spans. The items of a list share the
probabilities. Another layer tells a list from a doubt.

Axes: B sequences, N tokens, D words, H hidden, A attention heads of the layers that are read.
"""

from typing import ClassVar

from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, Tensors, take_rows
from cmrc.model.pretrained.heads import dense, log_attention
from cmrc.model.pretrained.heads.evidence import EvidenceHead
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings


class SpanHead(EvidenceHead):
    LOSSES: ClassVar = {**EvidenceHead.LOSSES, "several": ("is_list", 0.5)}

    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        heads = settings.feature_layers * table.config.heads
        self.boundaries = dense("boundaries", table.config.width + heads, 2)
        self.several = dense("several", table.config.width, 2)

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        return super().features(inputs) | {
            "last_states": inputs["states"][:, :, -1],  # (B, N, H)
            "attention": log_attention(inputs)[:, :, 0],  # (B, N, A)
        }

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        tokens = ops.concatenate([inputs["last_states"], inputs["attention"]], axis=2)
        logits = self.boundaries(tokens)  # (B, N, 2)
        starts = take_rows(logits[:, :, 0], inputs["word_tokens"][:, :, 0])  # (B, D)
        ends = take_rows(logits[:, :, 1], inputs["word_tokens"][:, :, 2])
        words = ops.where(
            inputs["word_lengths"][:, None] > 0, ops.stack([starts, ends], 1), EXCLUDED
        )
        none = ops.swapaxes(logits[:, :1], 1, 2)  # the first token stands for no answer
        return super().call(inputs) | {
            "probabilities": ops.softmax(ops.concatenate([none, words], axis=2)),
            "several": ops.softmax(self.several(take_rows(inputs["last_states"], inputs["masks"]))),
        }
