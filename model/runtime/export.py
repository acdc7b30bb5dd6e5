"""Export Keras networks to ONNX, and prove that the two agree."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from cmrc.model.attention import Tensor
from cmrc.model.runtime.backend import quietly
from cmrc.model.runtime.session import Exported, Network
from cmrc.support.arrays import Arrays

_OPSET = 17
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_TOLERANCE = 1e-3
STAND_IN = "PyFunc"  # a node that the converter leaves for its caller to replace

Forward = Callable[[dict[str, Tensor]], dict[str, Tensor]]


def _function(forward: Forward, signature: list[tf.TensorSpec]) -> Any:
    def flat(*tensors: Tensor) -> dict[str, Tensor]:
        return dict(forward({s.name: t for s, t in zip(signature, tensors, strict=True)}))

    return tf.function(flat, input_signature=signature, autograph=False)


def trace_digest(forward: Forward, signature: list[tf.TensorSpec]) -> str:
    """A checksum of what `convert` would export, in a fraction of its time."""
    graph = _function(forward, signature).get_concrete_function().graph.as_graph_def()
    nodes = (node.SerializeToString(deterministic=True) for node in graph.node)
    return hashlib.sha256(b"".join(nodes)).hexdigest()[:32]


def convert(forward: Forward, signature: list[tf.TensorSpec]) -> onnx.ModelProto:
    with quietly():
        function = _function(forward, signature)
        model: onnx.ModelProto = tf2onnx.convert.from_function(
            function, signature, opset=_OPSET, custom_ops={STAND_IN: "cmrc"}
        )[0]
    for opset in [opset for opset in model.opset_import if opset.domain]:
        model.opset_import.remove(opset)
    used = {name for node in model.graph.node for name in node.input}
    for unused in [one for one in model.graph.input if one.name not in used]:
        model.graph.input.remove(unused)
    return model


def fuse_gelu(model: onnx.ModelProto) -> onnx.ModelProto:
    """Make one node of each GELU's five, which ONNX Runtime does not know in TensorFlow's order."""
    nodes = list(model.graph.node)
    maker = {name: node for node in nodes for name in node.output}
    user = {name: node for node in nodes for name in node.input}
    for erf in [node for node in nodes if node.op_type == "Erf"]:
        scale, add = maker[erf.input[0]], user[erf.output[0]]
        half = user[add.output[0]]
        last = user[half.output[0]]
        last.CopyFrom(onnx.helper.make_node("Gelu", scale.input[:1], last.output, domain=_RUNTIME))
        for node in (scale, erf, add, half):
            model.graph.node.remove(node)
    model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME, 1))
    return model


def fuse_adapters(model: onnx.ModelProto) -> onnx.ModelProto:
    """Add each adapter's term within its own product, which saves a pass over the result."""
    ups = {n.output[0]: n for n in model.graph.node if n.input[1:] and n.input[1].endswith("_up")}
    for node in [node for node in model.graph.node if node.op_type == "Add"]:
        if product := ups.get(node.input[1]):
            node.CopyFrom(
                onnx.helper.make_node("Gemm", [*product.input, node.input[0]], node.output)
            )
            model.graph.node.remove(product)
    return model


def check_export(data: bytes, batches: Iterable[Arrays], in_keras: Network) -> None:
    exported = Exported(data)
    for batch in batches:
        actual = exported(batch)
        for name, expected in in_keras(batch).items():
            difference = float(np.abs(actual[name] - expected).max())
            if not difference <= _TOLERANCE:
                raise RuntimeError(f"The export's {name} differ from Keras's by {difference}.")
