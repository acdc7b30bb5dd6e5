"""The layers of BERT (Devlin et al., 2019) and XLM-RoBERTa (Conneau et al., 2020).

The two differ only in their weights and in the number of their first position. Everything here
works on one unpadded sequence.

Axes: N tokens, M tokens of an earlier call, H hidden, A heads, V vocabulary.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import keras
from keras import ops

from cmrc.model.transformer.checkpoints import BertConfig

Tensor: TypeAlias = Any


class Block(NamedTuple):
    """What one layer gives."""

    states: Tensor  # (N, H)
    attention: Tensor  # (A, N, M + N)
    keys: Tensor  # (A, N, H / A)
    values: Tensor


class Transformer(keras.layers.Layer):
    """Holds the frozen weights in `shapes`: all of `BertConfig.shapes`, or those that are needed.

    With `products="bfloat16"` the kernels are kept and multiplied in that type, and all else stays
    in float32.
    """

    def __init__(
        self,
        config: BertConfig,
        shapes: Mapping[str, tuple[int, ...]] | None = None,
        products: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config, self._products = config, products
        self.exporting = False
        self.named = {}
        for name, shape in (config.shapes() if shapes is None else shapes).items():
            dtype = products if name.endswith(".kernel") else "float32"
            self.named[name] = self.add_weight(
                shape, "zeros", dtype, trainable=False, autocast=False, name=name
            )
        self.built = True

    def load(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for name, value in weights:
            self.named[name].assign(ops.cast(value, self.named[name].dtype))

    def add_adapters(
        self, layers: Iterable[int], rank: int, kernels: tuple[str, ...] = (".kernel",)
    ) -> None:
        """Add a trainable low-rank term to these kernels of these layers (Hu et al., ICLR 2022)."""
        tuned = tuple(f"encoder.layer.{index}." for index in layers)
        for name, shape in self.config.shapes().items():
            if name.startswith(tuned) and name.endswith(kernels):
                spread = keras.initializers.RandomNormal(stddev=shape[0] ** -0.5)
                self.learn(f"{name}.down", (shape[0], rank), spread)
                self.learn(f"{name}.up", (rank, shape[1]), "zeros")

    def learn(self, name: str, shape: tuple[int, int], initializer: Any) -> None:
        self.named[name] = self.add_weight(shape, initializer, name=name)

    def embed(self, words: Tensor, positions: Tensor, segments: Tensor) -> Tensor:
        """`words` (N, H) are rows of the token table. `positions` count from 0."""
        states = words
        for table, rows in (
            ("position", positions + self.config.first_position),
            ("token_type", segments),
        ):
            states += ops.take(self.named[f"embeddings.{table}_embeddings.weight"], rows, axis=0)
        return self._normalise(states, "embeddings.LayerNorm")

    def block(
        self,
        index: int,
        states: Tensor,  # (N, H)
        hidden: Tensor | None = None,  # (N, M + N), far below 0 where a token must not look
        past: tuple[Tensor, Tensor] | None = None,  # keys and values, (A, M, H / A)
    ) -> Block:
        layer = f"encoder.layer.{index}"
        queries, own_keys, own_values = (
            self._split_heads(self._dense(states, f"{layer}.attention.self.{part}"))
            for part in ("query", "key", "value")
        )
        keys, values = own_keys, own_values
        if past is not None:
            keys = ops.concatenate([past[0], keys], axis=1)
            values = ops.concatenate([past[1], values], axis=1)
        scale = (self.config.width // self.config.heads) ** -0.5
        scores = ops.matmul(queries * scale, ops.swapaxes(keys, 1, 2))  # (A, N, M + N)
        attention = ops.softmax(scores if hidden is None else scores + hidden, axis=-1)
        mixed = ops.swapaxes(ops.matmul(attention, values), 0, 1)
        mixed = ops.reshape(mixed, (-1, self.config.width))
        states = self._add(states, mixed, f"{layer}.attention.output")
        inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
        return Block(self._add(states, inner, f"{layer}.output"), attention, own_keys, own_values)

    def expect(self, states: Tensor) -> Tensor:
        """The masked-LM head's guess at each token, in the space of the token table."""
        states = _gelu(self._dense(states, "predictions.transform.dense"))
        return self._normalise(states, "predictions.transform.LayerNorm")

    def decode(self, expected: Tensor) -> Tensor:
        """The logits of those guesses, (N, V)."""
        return self._dense(expected, "predictions.decoder")

    def _dense(self, x: Tensor, name: str) -> Tensor:
        product = ops.matmul(ops.cast(x, self._products), self.named[f"{name}.kernel"])
        result = ops.cast(product, "float32") + self.named[f"{name}.bias"]
        if f"{name}.kernel.down" in self.named:
            narrow = ops.matmul(x, self.named[f"{name}.kernel.down"])
            result += ops.matmul(narrow, self.named[f"{name}.kernel.up"])
        return result

    def _normalise(self, x: Tensor, name: str) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        variance = ops.mean(self._square(centred), axis=-1, keepdims=True)
        scaled = centred / ops.sqrt(variance + self.config.epsilon)
        return scaled * self.named[f"{name}.weight"] + self.named[f"{name}.bias"]

    def _square(self, x: Tensor) -> Tensor:
        # As a power, ONNX Runtime fuses the normalisation into one node. TensorFlow's is slow.
        return ops.power(x, 2.0) if self.exporting else ops.square(x)

    def _add(self, states: Tensor, update: Tensor, name: str) -> Tensor:
        return self._normalise(states + self._dense(update, f"{name}.dense"), f"{name}.LayerNorm")

    def _split_heads(self, x: Tensor) -> Tensor:
        heads = self.config.heads
        return ops.swapaxes(ops.reshape(x, (-1, heads, self.config.width // heads)), 0, 1)


def _gelu(x: Tensor) -> Tensor:
    # Keras's own exact GELU exports as Erfc, which ONNX lacks.
    return x * (ops.erf(x / math.sqrt(2)) + 1.0) * 0.5
