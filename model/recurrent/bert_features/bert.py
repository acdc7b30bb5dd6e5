"""BERT (Devlin et al., 2019) with its masked-LM head, for one unpadded sequence.

The sequence may also attend to the keys and values of an earlier call. So a passage is encoded
once, and each question about it costs only its own few tokens.

Axes: N tokens, M tokens of the earlier call, R chosen rows, H hidden, A heads, V vocabulary.
"""

from collections.abc import Mapping

import keras
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor
from cmrc.model.transformer.encoder import Transformer


class Bert(Transformer):
    def signature(self) -> list[keras.InputSpec]:
        """The inputs of `call`."""
        heads = self.config.heads
        past = (heads, None, self.config.width // heads)
        return [
            *id_lists("tokens", "positions", "segments", "rows"),
            keras.InputSpec("bool", (None, None), name="visible"),
            *(
                keras.InputSpec("float32", past, name=f"past_{part}_{index}")
                for index in range(self.config.layers)
                for part in ("keys", "values")
            ),
        ]

    def call(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Inputs: `tokens`, `positions`, `segments` (N,); `visible` (N, M + N); `rows` (R,);
        and for each layer i, `past_keys_i` and `past_values_i` (A, M, H / A).

        Outputs: `log_probabilities` (R, V); and for each layer, `states_i` (N, H),
        `attention_i` (A, R, M + N), `keys_i` and `values_i` (A, N, H / A).
        """
        states, outputs = self._encode(inputs)
        chosen = ops.take(states, inputs["rows"], axis=0)
        return {**outputs, "log_probabilities": self._predict(chosen)}

    def _encode(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        words = ops.take(self.named["embeddings.word_embeddings.weight"], inputs["tokens"], axis=0)
        states = self.embed(words, inputs["positions"], inputs["segments"])
        bias = ops.where(inputs["visible"], 0.0, EXCLUDED)[None] if "visible" in inputs else None
        outputs = {}
        for index in range(self.config.layers):
            past = None
            if f"past_keys_{index}" in inputs:
                past = inputs[f"past_keys_{index}"][None], inputs[f"past_values_{index}"][None]
            states, attention, _, keys, values = self.block(index, states, bias, past)
            outputs[f"keys_{index}"], outputs[f"values_{index}"] = keys[0], values[0]
            outputs[f"states_{index}"] = states
            if "rows" in inputs:
                outputs[f"attention_{index}"] = ops.take(attention[0], inputs["rows"], axis=1)
        return states, outputs

    def _predict(self, chosen: Tensor) -> Tensor:
        return ops.log_softmax(self.decode(self.predict_embeddings(chosen)), axis=-1)


def id_lists(*names: str) -> list[keras.InputSpec]:
    return [keras.InputSpec("int32", (None,), name=name) for name in names]
