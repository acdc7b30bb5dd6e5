"""Quantise a graph's weight products to int8, after rotating away their outliers.

A few of BERT's channels are far larger than the rest. A product's input has one int8 scale, which
those few set, so the others keep only a handful of steps. For an orthogonal H, x W = (x H)(H' W),
and a Hadamard matrix spreads each large channel evenly over its block. This needs no data, and is
the rotation of QuaRot (Ashkboos et al., 2024) applied block by block.
"""

import math
from collections.abc import Iterable

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from cmrc.model.runtime.session import port_name

# A wider block spreads outliers further, and costs more float32 work on each call.
_BLOCK = 64
# On each side of zero. With a full 127, sums overflow on processors that lack VNNI.
_LEVELS = 64


def fill(graph: bytes, weights: Iterable[tuple[str, NDArray[np.float32]]]) -> onnx.ModelProto:
    """Put weights in place of the inputs that are named for them."""
    model = onnx.load_from_string(graph)
    ports = {port.name.lower(): port for port in model.graph.input}
    for name, weight in weights:
        port = ports[port_name(name)]
        model.graph.initializer.append(from_array(weight, port.name))
        model.graph.input.remove(port)
    return model


def quantise(model: onnx.ModelProto) -> bytes:
    """Change a model in place, and return its file.

    This is ONNX Runtime's dynamic quantisation, with a scale for each column of a weight. Its own
    tool gives the same products, but holds several copies of the model.
    """
    rotate(model.graph)
    weights = {weight.name: weight for weight in model.graph.initializer if len(weight.dims) == 2}
    nodes: list[onnx.NodeProto] = []
    quantised: set[str] = set()
    for node in model.graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (x, w), y = node.input, node.output[0]
        values = to_array(weights[w])
        scales = np.maximum(np.abs(values).max(axis=0), np.float32(1e-30)) / _LEVELS
        weights[w].CopyFrom(from_array(np.rint(values / scales).astype(np.int8), w))
        zeros = np.zeros(len(scales), np.int8)
        model.graph.initializer.extend(
            [from_array(scales, f"{w}/scale"), from_array(zeros, f"{w}/zero")]
        )
        if x not in quantised:
            parts = [f"{x}/{part}" for part in ("int8", "scale", "zero")]
            nodes.append(make_node("DynamicQuantizeLinear", [x], parts))
            quantised.add(x)
        nodes += [
            make_node("MatMulInteger", [f"{x}/int8", w, f"{x}/zero", f"{w}/zero"], [f"{y}/sums"]),
            make_node("Cast", [f"{y}/sums"], [f"{y}/floats"], to=onnx.TensorProto.FLOAT),
            make_node("Mul", [f"{x}/scale", f"{w}/scale"], [f"{y}/scale"]),
            make_node("Mul", [f"{y}/floats", f"{y}/scale"], [y]),
        ]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    data: bytes = model.SerializeToString()
    return data


def rotate(graph: onnx.GraphProto) -> list[str]:
    """Rotate both sides of each weight product, and return the names of the added products.

    Each such weight must have that one use.
    """
    weights = {weight.name: weight for weight in graph.initializer if len(weight.dims) == 2}
    nodes: list[onnx.NodeProto] = []
    rotated: set[str] = set()
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            name, weight = node.input[0], weights[node.input[1]]
            signs = _hadamard(math.gcd(weight.dims[0], _BLOCK))
            # Sums of signed float32 values in float64 give the same int8 on every machine.
            blocks = signs @ to_array(weight).reshape(-1, len(signs), weight.dims[1])
            weight.CopyFrom(from_array(blocks.astype(np.float32).reshape(weight.dims), weight.name))
            if name not in rotated:  # queries, keys and values share their input
                nodes += _rotation(name, signs / len(signs))
                rotated.add(name)
            node.input[0] = f"{name}/rotated"
        nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    return [f"{name}/rotation" for name in rotated]


def _hadamard(size: int) -> NDArray[np.float64]:
    """Sylvester's symmetric matrix of signs, whose square is `size` times the identity."""
    signs = np.ones((1, 1))
    while len(signs) < size:
        signs = np.block([[signs, signs], [signs, -signs]])
    return signs


def _rotation(name: str, matrix: NDArray[np.float64]) -> list[onnx.NodeProto]:
    """Nodes that multiply each block of the tensor `name` by `matrix`."""
    shape, rows, blocks, factor, product = (
        f"{name}/{part}" for part in ("shape", "rows", "blocks", "factor", "product")
    )
    return [
        make_node("Constant", [], [rows], value=from_array(np.array([-1, len(matrix)], np.int64))),
        make_node("Constant", [], [factor], value=from_array(matrix.astype(np.float32))),
        make_node("Shape", [name], [shape]),
        make_node("Reshape", [name, rows], [blocks]),
        make_node("MatMul", [blocks, factor], [product], f"{name}/rotation"),
        make_node("Reshape", [product, shape], [f"{name}/rotated"], allowzero=1),
    ]
