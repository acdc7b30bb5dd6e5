"""The ONNX graphs of the BiGRU reader and of its BERT."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper

from cmrc.model.attention import Tensor
from cmrc.model.recurrent.bert_features.bert import Bert
from cmrc.model.recurrent.bert_features.pointer import PointingBert
from cmrc.model.recurrent.network import feed
from cmrc.model.runtime.export import STAND_IN, check_export, convert
from cmrc.model.runtime.session import input_name
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.support.arrays import Arrays


@contextmanager
def _standing_in(gru: keras.layers.Bidirectional) -> Iterator[None]:
    """Trace this BiGRU as one opaque node.

    Its own trace is a loop of small steps, or on a GPU a cuDNN call that ONNX lacks.
    """

    def call(sequences: Tensor, mask: Tensor, **_: Any) -> Tensor:
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
        arguments = [tf.transpose(sequences, [1, 0, 2]), lengths]
        states = tf.raw_ops.PyFunc(input=arguments, token=gru.name, Tout=[tf.float32])[0]
        width = gru.forward_layer.units
        states.set_shape([None, 2, None, width])  # (words, directions, batch, width)
        shape = tf.concat([tf.shape(sequences)[:2], [2 * width]], axis=0)
        merged = tf.reshape(tf.transpose(states, [2, 0, 1, 3]), shape)
        merged.set_shape([None, None, 2 * width])
        return merged

    gru.call = call
    try:
        yield
    finally:
        del gru.call


def _fuse(graph: onnx.GraphProto, node: onnx.NodeProto, gru: keras.layers.Bidirectional) -> None:
    """Turn a stand-in into ONNX's GRU, whose gates come in the same order as Keras's."""
    cells = (gru.forward_layer.cell, gru.backward_layer.cell)
    weights = {
        "kernel": [cell.kernel.numpy().T for cell in cells],
        "recurrent_kernel": [cell.recurrent_kernel.numpy().T for cell in cells],
        "bias": [cell.bias.numpy().ravel() for cell in cells],
    }
    names = [f"{gru.name}/{name}" for name in weights]
    if names[0] not in (tensor.name for tensor in graph.initializer):
        graph.initializer.extend(
            map(numpy_helper.from_array, map(np.stack, weights.values()), names)
        )
    fused = helper.make_node(
        "GRU",
        [node.input[0], *names, node.input[1]],
        list(node.output),
        node.name,
        direction="bidirectional",
        hidden_size=gru.forward_layer.units,
        linear_before_reset=1,
    )
    node.CopyFrom(fused)


def export_network(network: keras.Model, batches: Sequence[Arrays]) -> bytes:
    """Return a reader's ONNX file, having compared it with Keras on these batches."""
    grus = {x.name: x for x in network.layers if isinstance(x, keras.layers.Bidirectional)}
    signature = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in network.input.items()]
    with ExitStack() as stack:
        for gru in grus.values():
            stack.enter_context(_standing_in(gru))
        model = convert(lambda inputs: network(inputs, training=False), signature)
    for node in model.graph.node:
        if node.op_type == STAND_IN:
            name = helper.get_node_attr_value(node, "token").decode()
            _fuse(model.graph, node, grus[name])

    data: bytes = model.SerializeToString()
    check_export(data, batches, lambda batch: network.predict_on_batch(feed(network, batch)))
    return data


def export_encoder(config: BertConfig, tuned: bool = False) -> bytes:
    """Return BERT's graph, with an input in the place of each weight."""
    bert = PointingBert(config) if tuned else Bert(config)
    bert.exporting = True
    signature = [
        *bert.signature(),
        *(keras.InputSpec("float32", w.shape, name=input_name(w.name)) for w in bert.weights),
    ]
    signature = [tf.TensorSpec(spec.shape, spec.dtype, spec.name) for spec in signature]

    def forward(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        weights = (
            [inputs.pop(input_name(weight.name)) for weight in part]
            for part in (bert.trainable_variables, bert.non_trainable_variables)
        )
        outputs: dict[str, Tensor] = bert.stateless_call(*weights, inputs)[0]
        return outputs

    data: bytes = convert(forward, signature).SerializeToString()
    return data
