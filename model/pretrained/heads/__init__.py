"""The heads, one for each task. Weights are stored by their layer's name: never rename one."""

from typing import Any, ClassVar

import keras
from keras import ops

from cmrc.model.attention import Tensor, Tensors
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import PretrainedSettings

_LEAST_ATTENTION = 1e-4


class Head(keras.layers.Layer):
    """`call` gives `probabilities` (B, K, C): for each sequence, K choices among C candidates.

    It takes the batch and the result of `features`, which has no weights. The two are apart so
    that a long passage's windows can be joined between them, and a frozen encoder's be cached.
    """

    # For each output of that shape: the batch's array of its right answers, and its loss's weight.
    LOSSES: ClassVar[dict[str, tuple[str, float]]] = {"probabilities": ("answers", 1.0)}

    def __init__(self, table: TokenTable, settings: PretrainedSettings) -> None:
        super().__init__()
        self.built = True

    def features(self, inputs: Tensors) -> dict[str, Tensor]:
        """What the head reads, given the batch and the encoder's outputs."""
        raise NotImplementedError


def dense(name: str, inputs: int, outputs: int, initializer: Any = "zeros") -> keras.Layer:
    layer = keras.layers.Dense(outputs, use_bias=False, kernel_initializer=initializer, name=name)
    layer.build((None, inputs))
    return layer


def log_attention(inputs: Tensors) -> Tensor:
    """(B, N, M, heads), centred on the passage and 0 outside it, so that length moves nothing."""
    attention = ops.log(inputs["mask_attention"] + _LEAST_ATTENTION)
    inside = ops.cast(inputs["word_ids"] > 0, "float32")[:, :, None, None]
    total, count = (ops.sum(x, axis=1, keepdims=True) for x in (attention * inside, inside))
    return (attention - total / ops.maximum(count, 1.0)) * inside
