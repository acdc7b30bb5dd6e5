"""Whether each sentence of the passage decides the answer: one linear layer on its mean state.

Axes: B sequences, N tokens, L layers that are read, S sentences, H hidden.
"""

from typing import ClassVar

from keras import ops

from cmrc.model.attention import Tensor, Tensors, sum_by_id
from cmrc.model.pretrained.heads import Head, dense
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings


class EvidenceHead(Head):
    """The base of every head that gives evidence beside its answer."""

    LOSSES: ClassVar = {**Head.LOSSES, "evidence": ("is_evidence", 0.3)}

    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        self.evidence = dense("evidence", table.config.width, 1)

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        states, ids = ops.mean(inputs["states"], axis=2), inputs["sentence_ids"]  # (B, N, H)
        lengths = sum_by_id(ops.ones_like(states[:, :, :1]), ids)  # (B, S, 1)
        return {"sentence_states": sum_by_id(states, ids) / ops.maximum(lengths, 1.0)}

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        logits = self.evidence(inputs["sentence_states"])  # (B, S, 1)
        return {"evidence": ops.softmax(ops.concatenate([-logits, logits], axis=2) / 2)}
