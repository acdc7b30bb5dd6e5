"""The language model's guess at a mask, read as yes, no or unknown (Schick and Schütze, 2021).

Axes: B sequences, M masks, of which a claim has one and a choice one for each option, H hidden.
"""

from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, Tensors
from cmrc.model.pretrained.heads import dense
from cmrc.model.pretrained.heads.evidence import EvidenceHead
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings

_VERBALISER = ("是", "不是", "不知道")  # in the order of LABELS
_START_SCALE = 0.3  # the language model alone is far too sure


class ClaimHead(EvidenceHead):
    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__(table, settings)
        tokens = [table.subwords.cut(word)[0] for word in _VERBALISER]
        rows = table.look_up(tokens)["token_embeddings"]
        self.labels = dense("labels", table.config.width, len(rows))
        self.labels.kernel.assign(_START_SCALE * (rows - rows.mean(axis=0)).T)

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        return super().features(inputs) | {"guesses": ops.copy(inputs["predicted"])}  # (B, M, H)

    def call(self, inputs: Tensors, training: bool = False) -> dict[str, Tensor]:
        logits = self.labels(inputs["guesses"])  # (B, M, 3)
        return super().call(inputs) | {"probabilities": self.probabilities(logits, inputs["masks"])}

    def probabilities(self, logits: Tensor, masks: Tensor) -> Tensor:
        return ops.softmax(logits)


class ChoiceHead(ClaimHead):
    """An option's score is the log odds of its yes, so this can start from the claims' head."""

    def probabilities(self, logits: Tensor, masks: Tensor) -> Tensor:
        odds = logits[:, :, 0] - ops.logsumexp(logits[:, :, 1:], axis=2)
        return ops.softmax(ops.where(masks > 0, odds, EXCLUDED))[:, None]
