"""BERT (Devlin et al., 2019) and XLM-RoBERTa (Conneau et al., 2020), with LoRA on any layer.

The two differ only in their weights and in the number of their first position. The encoder knows
no task. Between layers a batch's tokens lie end to end, so that each kernel is one matrix product.

Axes: B sequences, N tokens, M mask tokens, L layers that are read, H hidden, A heads, V vocabulary.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import keras
from keras import ops

from cmrc.model.attention import EXCLUDED, Tensor, Tensors, take_rows
from cmrc.model.transformer.checkpoints import BertConfig


class Block(NamedTuple):
    """What one layer gives."""

    states: Tensor  # (BN, H)
    attention: Tensor  # (B, A, N, N)
    queries: Tensor  # (BN, H)
    keys: Tensor  # (B, A, N, H / A)
    values: Tensor


class Transformer(keras.layers.Layer):
    """Holds the frozen weights in `shapes`: all of `BertConfig.shapes`, or those that are needed.

    With `precision="bfloat16"` the layers multiply in that type. The adapters, the sums along the
    residual path and the outputs stay in float32.
    """

    def __init__(
        self,
        config: BertConfig,
        shapes: Mapping[str, tuple[int, ...]] | None = None,
        feature_layers: int = 1,  # how many, from the top, `call` gives the results of
        precision: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.feature_layers, self.precision = config, feature_layers, precision
        self.exporting = False
        self.named = {}
        for name, shape in (config.shapes() if shapes is None else shapes).items():
            dtype = precision if name.endswith(".kernel") else "float32"
            self.named[name] = self.add_weight(
                shape, "zeros", dtype, trainable=False, autocast=False, name=name
            )
        self.built = True

    def call(self, inputs: Tensors) -> dict[str, Tensor]:
        """Inputs: `token_embeddings` (B, N, H), `positions` (B, N), `attention_mask` (B, N, N),
        which is true where a token may look, and the places of some `masks` (B, M).
        """
        masks, (batch, size) = inputs["masks"], ops.shape(inputs["positions"])
        bias = ops.where(inputs["attention_mask"], 0.0, EXCLUDED)  # (B, N, N)

        def by_sequence(tokens: Tensor) -> Tensor:
            return ops.reshape(tokens, (batch, size, self.config.width))

        positions = ops.reshape(inputs["positions"], (-1,))
        embeddings = ops.reshape(inputs["token_embeddings"], (-1, self.config.width))
        states = self.embed(embeddings, positions, ops.zeros_like(positions))
        read_states, read_attention = [], []
        for index in range(self.config.layers):
            states, _, queries, keys, _ = self.block(index, states, bias)
            if index >= self.config.layers - self.feature_layers:
                read_states.append(by_sequence(states))
                queries = take_rows(by_sequence(queries), masks)
                read_attention.append(self._attention(queries, keys, take_rows(bias, masks)))

        at_masks = ops.reshape(take_rows(by_sequence(states), masks), (-1, self.config.width))
        predicted = self.predict_embeddings(at_masks)
        attention = ops.transpose(ops.concatenate(read_attention, axis=1), (0, 3, 2, 1))
        return {
            "states": ops.stack(read_states, axis=2),  # (B, N, L, H)
            "mask_attention": ops.cast(attention, "float32"),  # (B, N, M, LA)
            # At each mask, the language model's guess and the log of its softmax's denominator.
            "predicted": ops.reshape(predicted, (batch, -1, self.config.width)),  # (B, M, H)
            "log_total": ops.reshape(ops.logsumexp(self.decode(predicted), axis=1), (batch, -1)),
        }

    def embed(self, embeddings: Tensor, positions: Tensor, segments: Tensor) -> Tensor:
        """`embeddings` (BN, H) are rows of the token table. `positions` count from 0."""
        states = embeddings
        for table, rows in (
            ("position", positions + self.config.first_position),
            ("token_type", segments),
        ):
            states += ops.take(self.named[f"embeddings.{table}_embeddings.weight"], rows, axis=0)
        return self._normalise(states, "embeddings.LayerNorm")

    def block(
        self,
        index: int,
        states: Tensor,  # (BN, H)
        bias: Tensor | None = None,  # (B, N, N), added to the scores. With none, B is 1
        past: tuple[Tensor, Tensor] | None = None,  # further keys and values, before their own
    ) -> Block:
        layer, batch = f"encoder.layer.{index}", 1 if bias is None else ops.shape(bias)[0]
        x = ops.cast(states, self.precision)
        queries, keys, values = (
            self._dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")
        )
        own = keys, values = self._split_heads(keys, batch), self._split_heads(values, batch)
        if past is not None:
            keys, values = (ops.concatenate(pair, axis=2) for pair in zip(past, own, strict=True))
        attention = self._attention(queries, keys, bias)
        mixed = ops.swapaxes(ops.matmul(attention, values), 1, 2)  # (B, N, A, H / A)
        mixed = ops.reshape(mixed, (-1, self.config.width))
        states = self._add(states, mixed, f"{layer}.attention.output")
        inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
        return Block(self._add(states, inner, f"{layer}.output"), attention, queries, *own)

    def predict_embeddings(self, states: Tensor) -> Tensor:
        """The masked-LM head's guess at each token, in the space of the token table."""
        states = _gelu(ops.cast(self._dense(states, "predictions.transform.dense"), "float32"))
        return self._normalise(states, "predictions.transform.LayerNorm")

    def decode(self, predicted: Tensor) -> Tensor:
        """The logits of those guesses, (..., V)."""
        return ops.cast(self._dense(predicted, "predictions.decoder"), "float32")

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

    def freeze(self, layers: int) -> None:
        """Keep the adapters of so many layers, from the bottom. No gradient then goes there."""
        frozen = tuple(f"encoder.layer.{index}." for index in range(layers))
        for name, variable in self.named.items():
            if name.startswith(frozen):
                variable.trainable = False

    def learn(self, name: str, shape: tuple[int, int], initializer: Any) -> None:
        self.named[name] = self.add_weight(shape, initializer, name=name)

    def _attention(self, queries: Tensor, keys: Tensor, bias: Tensor | None) -> Tensor:
        scale = (self.config.width // self.config.heads) ** -0.5
        queries = self._split_heads(queries, ops.shape(keys)[0]) * scale
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3))
        if bias is not None:
            scores += ops.expand_dims(ops.cast(bias, self.precision), 1)
        return ops.softmax(scores, axis=-1)

    def _dense(self, x: Tensor, name: str) -> Tensor:
        def weight(part: str) -> Tensor:
            return ops.cast(self.named[f"{name}.{part}"], self.precision)

        x = ops.cast(x, self.precision)
        result = ops.matmul(x, weight("kernel")) + weight("bias")
        if f"{name}.kernel.down" in self.named:
            result += ops.matmul(ops.matmul(x, weight("kernel.down")), weight("kernel.up"))
        return result

    def _add(self, states: Tensor, update: Tensor, name: str) -> Tensor:
        update = ops.cast(self._dense(update, f"{name}.dense"), "float32")
        return self._normalise(states + update, f"{name}.LayerNorm")

    def _normalise(self, x: Tensor, name: str) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        # As a power, ONNX Runtime fuses the normalisation into one node. TensorFlow's is slow.
        squares = ops.power(centred, 2.0) if self.exporting else ops.square(centred)
        scaled = centred / ops.sqrt(ops.mean(squares, axis=-1, keepdims=True) + self.config.epsilon)
        return scaled * self.named[f"{name}.weight"] + self.named[f"{name}.bias"]

    def _split_heads(self, x: Tensor, batch: Tensor) -> Tensor:
        heads = self.config.heads
        return ops.swapaxes(ops.reshape(x, (batch, -1, heads, self.config.width // heads)), 1, 2)


def _gelu(x: Tensor) -> Tensor:
    # Keras's own exact GELU exports as Erfc, which ONNX lacks.
    return x * (ops.erf(x / math.sqrt(2)) + 1.0) * 0.5
