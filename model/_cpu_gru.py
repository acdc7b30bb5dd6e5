"""The arithmetic of Keras's BiGRU, arranged for training on a CPU. A test holds the two equal.

Keras runs some eighty small operations for each word and direction, which cost more than their
sums do. Here all that does not depend on the step before is done for the whole batch at once,
and the two loops that remain, forward and back, serve both directions.

Axes: G gates (update, reset, candidate), S directions, T words, B batch, H hidden.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from cmrc.model._layers import Tensor

Floats = NDArray[np.float32]

_SHUT = 60.0  # an update gate this far up keeps the state as it is


def _in_reading_order(values: Floats) -> Floats:
    """Reverse time, in place, for the second direction of (..., S, T, B, H)."""
    values[..., 1, :, :, :] = values[..., 1, ::-1, :, :].copy()
    return values


def _forward(inputs: Floats, real: NDArray[np.bool_], kernel: Floats, bias: Floats) -> list[Floats]:
    """`inputs` (B, T, S, G, H) are already projected. `kernel` is (G, S, H, H)."""
    gates = _in_reading_order(inputs.transpose(3, 2, 1, 0, 4).copy())  # (G, S, T, B, H)
    gates[0][~np.stack([real.T, real.T[::-1]])] = _SHUT
    steps = gates.shape[2]
    states = np.zeros((2, steps + 1, *gates.shape[3:]), np.float32)
    recalled = np.empty_like(gates[2])
    for step in range(steps):
        state, now = states[:, step], gates[:, :, step]
        recurrent = state @ kernel
        # The sigmoid, as a tanh, which cannot overflow.
        both = now[:2]
        np.tanh((both + recurrent[:2]) * 0.5, out=both)
        both += 1
        both *= 0.5
        np.add(recurrent[2], bias, out=recalled[:, step])
        np.tanh(now[2] + now[1] * recalled[:, step], out=now[2])
        np.add(now[2], now[0] * (state - now[2]), out=states[:, step + 1])
    outputs = _in_reading_order(states[:, 1:].copy()).transpose(2, 1, 0, 3)  # (B, T, S, H)
    return [np.ascontiguousarray(outputs), gates, states, recalled]


def _backward(
    upstream: Floats, gates: Floats, states: Floats, recalled: Floats, kernel: Floats
) -> list[Floats]:
    """The gradients of `inputs`, `kernel` and `bias`."""
    upstream = _in_reading_order(upstream.transpose(2, 1, 0, 3).copy())
    transposed = np.ascontiguousarray(kernel.swapaxes(2, 3))
    of_recurrent, of_candidate = np.empty_like(gates), np.empty_like(recalled)
    carried = np.zeros_like(upstream[:, 0])
    for step in reversed(range(gates.shape[2])):
        (update, reset, candidate), now = gates[:, :, step], of_recurrent[:, :, step]
        carried += upstream[:, step]
        kept = carried * update
        carried -= kept
        np.multiply(carried, 1 - candidate * candidate, out=of_candidate[:, step])
        np.multiply(carried * update, states[:, step] - candidate, out=now[0])
        np.multiply(of_candidate[:, step], reset, out=now[2])
        np.multiply(now[2] * recalled[:, step], 1 - reset, out=now[1])
        carried = kept + (now @ transposed).sum(axis=0)
    width = kernel.shape[2]
    rows = of_recurrent.reshape(3, 2, -1, width)
    of_kernel = states[:, :-1].reshape(2, -1, width).swapaxes(1, 2) @ rows
    of_bias = np.ones((1, rows.shape[2]), np.float32) @ rows[2]
    of_recurrent[2] = of_candidate
    of_inputs = _in_reading_order(of_recurrent).transpose(3, 2, 1, 0, 4)
    return [np.ascontiguousarray(of_inputs), of_kernel, of_bias]


def bigru(layer: keras.layers.Bidirectional, words: Tensor, real: Tensor) -> Tensor:
    """What `layer(words, mask=real)` gives."""
    cells = (layer.forward_layer.cell, layer.backward_layer.cell)
    width, size = layer.forward_layer.units, tf.shape(words)
    kernel = tf.reshape(
        tf.stack([cell.recurrent_kernel.value for cell in cells]), (2, width, 3, width)
    )
    biases = tf.reshape(tf.stack([cell.bias.value for cell in cells], axis=1), (2, 2, 3, width))
    # Only the candidate's recurrent bias passes through a gate. The others join the input's.
    bias = tf.reshape(biases[0] + biases[1] * [[1.0], [1.0], [0.0]], (-1,))
    rows = tf.reshape(words, (-1, words.shape[2]))
    inputs = tf.nn.bias_add(rows @ tf.concat([cell.kernel.value for cell in cells], axis=1), bias)

    @tf.custom_gradient
    def recur(*arguments: Tensor) -> tuple[Tensor, Any]:
        inputs, kernel, bias = arguments
        outputs, *kept = tf.numpy_function(_forward, [inputs, real, kernel, bias], [tf.float32] * 4)

        def gradients(upstream: Tensor) -> list[Tensor]:
            found = tf.numpy_function(_backward, [upstream, *kept, kernel], [tf.float32] * 3)
            return [
                tf.ensure_shape(x, like.shape) for x, like in zip(found, arguments, strict=True)
            ]

        return outputs, gradients

    outputs = recur(
        tf.reshape(inputs, (size[0], size[1], 2, 3, width)),
        tf.transpose(kernel, (2, 0, 1, 3)),
        biases[1, :, 2:],
    )
    return tf.reshape(outputs, (size[0], size[1], 2 * width)) * tf.cast(real, tf.float32)[..., None]
