"""BERT (Devlin et al., 2019) with its masked-LM head, for one unpadded sequence.

The sequence may also attend to the keys and values of an earlier call. So a passage is encoded
once, and each question about it costs only its own few tokens.

Axes: N tokens, M tokens of the earlier call, R chosen rows, H hidden, A heads, V vocabulary.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import keras
from keras import ops

from cmrc.model.recurrent.layers import EXCLUDED, Tensor
from cmrc.model.transformer.checkpoints import BertConfig


class Bert(keras.layers.Layer):
    """Weights have the names and shapes that `BertConfig.shapes` gives them."""

    def __init__(self, config: BertConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._config = config
        self._named = {
            name: self.add_weight(shape, "zeros", trainable=False, name=name)
            for name, shape in config.shapes().items()
        }
        self.built = True

    def load(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for name, value in weights:
            self._named[name].assign(ops.cast(value, "float32"))

    def signature(self) -> list[keras.InputSpec]:
        """The inputs of `call`."""
        heads = self._config.heads
        past = (heads, None, self._config.width // heads)
        return [
            *id_lists("tokens", "positions", "segments", "rows"),
            keras.InputSpec("bool", (None, None), name="visible"),
            *(
                keras.InputSpec("float32", past, name=f"past_{part}_{index}")
                for index in range(self._config.layers)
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
        states = sum(
            ops.take(self._named[f"embeddings.{table}_embeddings.weight"], inputs[name], axis=0)
            for table, name in (
                ("word", "tokens"),
                ("position", "positions"),
                ("token_type", "segments"),
            )
        )
        states = self._normalise(states, "embeddings.LayerNorm")
        hidden = ops.where(inputs["visible"], 0.0, EXCLUDED) if "visible" in inputs else None
        outputs = {}
        for index in range(self._config.layers):
            layer = f"encoder.layer.{index}"
            queries, keys, values = (
                self._split_heads(self._dense(states, f"{layer}.attention.self.{part}"))
                for part in ("query", "key", "value")
            )
            outputs[f"keys_{index}"], outputs[f"values_{index}"] = keys, values
            if f"past_keys_{index}" in inputs:
                keys = ops.concatenate([inputs[f"past_keys_{index}"], keys], axis=1)
                values = ops.concatenate([inputs[f"past_values_{index}"], values], axis=1)
            scale = (self._config.width // self._config.heads) ** -0.5
            scores = ops.matmul(queries * scale, ops.swapaxes(keys, 1, 2))  # (A, N, M + N)
            attention = ops.softmax(scores if hidden is None else scores + hidden, axis=-1)
            mixed = ops.swapaxes(ops.matmul(attention, values), 0, 1)
            mixed = ops.reshape(mixed, (-1, self._config.width))
            states = self._add(states, mixed, f"{layer}.attention.output")
            inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
            states = self._add(states, inner, f"{layer}.output")
            outputs[f"states_{index}"] = states
            if "rows" in inputs:
                outputs[f"attention_{index}"] = ops.take(attention, inputs["rows"], axis=1)
        return states, outputs

    def _predict(self, chosen: Tensor) -> Tensor:
        chosen = _gelu(self._dense(chosen, "predictions.transform.dense"))
        chosen = self._normalise(chosen, "predictions.transform.LayerNorm")
        return ops.log_softmax(self._dense(chosen, "predictions.decoder"), axis=-1)

    def _dense(self, x: Tensor, name: str) -> Tensor:
        return ops.matmul(x, self._named[f"{name}.kernel"]) + self._named[f"{name}.bias"]

    def _normalise(self, x: Tensor, name: str) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        variance = ops.mean(self._square(centred), axis=-1, keepdims=True)
        scaled = centred / ops.sqrt(variance + self._config.epsilon)
        return scaled * self._named[f"{name}.weight"] + self._named[f"{name}.bias"]

    def _square(self, x: Tensor) -> Tensor:
        # In this form, ONNX Runtime fuses the normalisation into one node.
        return ops.power(x, 2.0)

    def _add(self, states: Tensor, update: Tensor, name: str) -> Tensor:
        return self._normalise(states + self._dense(update, f"{name}.dense"), f"{name}.LayerNorm")

    def _split_heads(self, x: Tensor) -> Tensor:
        heads = self._config.heads
        return ops.swapaxes(ops.reshape(x, (-1, heads, self._config.width // heads)), 0, 1)


def id_lists(*names: str) -> list[keras.InputSpec]:
    return [keras.InputSpec("int32", (None,), name=name) for name in names]


def _gelu(x: Tensor) -> Tensor:
    # Keras's own exact GELU exports as Erfc, which ONNX lacks.
    return x * (ops.erf(x / math.sqrt(2)) + 1.0) * 0.5
