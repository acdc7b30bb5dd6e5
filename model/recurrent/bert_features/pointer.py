"""BERT that points at the answer, and the small weights that fine-tuning adds to it.

Axes: N tokens, K blanks, W words, H hidden, V vocabulary.
"""

from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor
from cmrc.model.recurrent.bert_features.bert import Bert, id_lists
from cmrc.model.transformer.checkpoints import BertConfig


class PointingBert(Bert):
    """The blank's two masks point at the answer's first token and at its last, by their states
    and by what the masked-LM head expects. So the untrained pointer is already a fair guess.
    """

    def __init__(self, config: BertConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        for name, width in (("gain", config.width), ("bias", config.width), ("language", 1)):
            self.learn(f"pointer.{name}", (2, width), "zeros")

    def signature(self) -> list[keras.InputSpec]:
        return id_lists("tokens", "positions", "segments", "rows", "blanks")

    def call(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Inputs as for `Bert`, with no past, `visible` optional, and `blanks` (K,), the first
        mask of each.

        Outputs: `pointer` and `language` (K, 2, N); for each layer, `states_i` and `attention_i`.
        """
        states, outputs = self._encode(inputs)
        masks = ops.reshape(ops.stack([inputs["blanks"], inputs["blanks"] + 1], axis=1), (-1,))
        chosen = ops.take(states, masks, axis=0)  # (2K, H)
        language = ops.take(self._predict(chosen), inputs["tokens"], axis=1)
        language = ops.reshape(language, (-1, 2, ops.shape(states)[0]))
        # The factors suit each weight to Adam's steps, which are of one size for all.
        sought = ops.reshape(chosen, (-1, 2, self.config.width))
        sought *= 0.02 + 0.1 * self.named["pointer.gain"]
        sought += 0.1 * self.named["pointer.bias"]
        pointer = ops.matmul(sought, ops.transpose(states))
        pointer += language * (0.4 + 3 * self.named["pointer.language"])
        wanted = {n: x for n, x in outputs.items() if n.startswith(("states", "attention"))}
        return {**wanted, "pointer": pointer, "language": language}


class PointerModel(keras.Model):
    """Takes one of `TuningPasses`, and gives each right answer's log probability, (1, K)."""

    def __init__(self, bert: PointingBert) -> None:
        super().__init__()
        self.bert = bert
        self.built = True

    def call(self, batch: Mapping[str, Tensor]) -> Tensor:
        inputs = {name: values[0] for name, values in batch.items()}
        pointer = self.bert(inputs)["pointer"]
        scores = ops.take(pointer[:, 0], inputs["firsts"], axis=1)
        scores += ops.take(pointer[:, 1], inputs["lasts"], axis=1)  # (K, W)
        right, possible = (
            ops.logsumexp(ops.where(inputs[name], scores, EXCLUDED), axis=1)
            for name in ("right", "possible")
        )
        return (right - possible)[None]
