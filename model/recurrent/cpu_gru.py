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

from cmrc.model.attention import Tensor

Floats = NDArray[np.float32]

_SHUT = 60.0  # an update gate this far up keeps the state as it is
_HALF, _ONE = np.float32(0.5), np.float32(1)


def _by_step(values: Floats) -> Floats:
    """(B, T, S, ..., H) to (T, ..., S, B, H), each direction in the order in which it reads."""
    values = np.moveaxis(values, (2, 0), (-3, -2))
    steps = np.empty(values.shape, np.float32)
    steps[..., 0, :, :], steps[..., 1, :, :] = values[..., 0, :, :], values[::-1, ..., 1, :, :]
    return steps


def _by_question(steps: Floats) -> Floats:
    """The inverse of `_by_step`."""
    steps = np.moveaxis(steps, (-3, -2), (2, 0))
    values = np.empty(steps.shape, np.float32)
    values[:, :, 0], values[:, :, 1] = steps[:, :, 0], steps[:, ::-1, 1]
    return values


def _forward(inputs: Floats, real: NDArray[np.bool_], kernel: Floats, bias: Floats) -> list[Floats]:
    """`inputs` (B, T, S, G, H) are already projected. `kernel` is (G, S, H, H)."""
    gates = _by_step(inputs)  # (T, G, S, B, H)
    gates[:, 0][~np.stack([real.T, real.T[::-1]], axis=1)] = _SHUT
    states = np.zeros((len(gates) + 1, *gates.shape[2:]), np.float32)
    recalled, recurrent = np.empty_like(states[1:]), np.empty_like(gates[0])
    bias = bias + states[0]  # of the full shape, since broadcasting would slow every step
    for now, recall, state, after in zip(gates, recalled, states, states[1:], strict=False):
        both, (update, reset, candidate) = now[:2], now
        np.matmul(state, kernel, out=recurrent)
        # The sigmoid, as a tanh, which cannot overflow.
        both += recurrent[:2]
        both *= _HALF
        np.tanh(both, out=both)
        both *= _HALF
        both += _HALF
        np.add(recurrent[2], bias, out=recall)
        candidate += reset * recall
        np.tanh(candidate, out=candidate)
        np.add(candidate, update * (state - candidate), out=after)
    return [_by_question(states[1:]), gates, states, recalled]


def _backward(
    upstream: Floats, gates: Floats, states: Floats, recalled: Floats, kernel: Floats
) -> list[Floats]:
    """The gradients of `inputs`, `kernel` and `bias`."""
    upstream = _by_step(upstream)
    transposed = np.ascontiguousarray(kernel.swapaxes(2, 3))
    of_inputs, of_kernel = np.empty_like(gates), np.zeros_like(kernel)
    carried, of_bias = np.zeros_like(states[0]), np.zeros_like(states[0])
    for step in reversed(range(len(gates))):
        (update, reset, candidate), state, now = gates[step], states[step], of_inputs[step]
        carried += upstream[step]
        kept = carried * update
        carried -= kept
        of_candidate = carried * (_ONE - candidate * candidate)
        np.multiply(carried * update, state - candidate, out=now[0])
        np.multiply(of_candidate, reset, out=now[2])
        np.multiply(now[2] * recalled[step], _ONE - reset, out=now[1])
        # One product over all steps would wake NumPy's threads, which then spin on every core.
        of_kernel += state.swapaxes(1, 2) @ now
        of_bias += now[2]
        carried = sum(now @ transposed, kept)
        now[2] = of_candidate  # the input's share does not pass through the reset gate
    return [_by_question(of_inputs), of_kernel, of_bias.sum(axis=1, keepdims=True)]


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
