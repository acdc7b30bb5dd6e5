"""Quantise a graph's weight products to int8, after rotating away their outliers.

A few of BERT's channels are far larger than the rest. A product's input has one int8 scale, which
those few set, so the others keep only a handful of steps. For an orthogonal H, x W = (x H)(H' W),
and a Hadamard matrix spreads each large channel evenly over its block. This needs no data, and is
the rotation of QuaRot (Ashkboos et al., 2024) applied block by block.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node
from onnx.numpy_helper import from_array

from cmrc.model.runtime.session import input_name

# A wider block spreads outliers further, and costs more float32 work on each call.
_BLOCK = 64
# On each side of zero. With a full 127, sums overflow on processors that lack VNNI.
_LEVELS = 64


def inputs_among(graph: bytes, weights: Iterable[str]) -> list[str]:
    """Those of these weights that a graph has an input for."""
    inputs = {one.name.lower() for one in onnx.load_from_string(graph).graph.input}
    return [name for name in weights if input_name(name) in inputs]


def quantise(graph: bytes, weights: Iterable[tuple[str, NDArray[np.float32]]]) -> bytes:
    """Put weights in place of the inputs that are named for them, each kernel in int8.

    This is ONNX Runtime's dynamic quantisation, with a scale for each column of a kernel. Its own
    tool gives the same products, but holds several copies of the model in float32.
    """
    model = onnx.load_from_string(graph)
    inputs = {one.name.lower(): one for one in model.graph.input}
    factors = {node.input[1] for node in model.graph.node if node.op_type == "MatMul"}
    blocks: dict[str, int] = {}  # the size of each kernel's rotation
    for name, weight in weights:
        model.graph.input.remove(stand_in := inputs[input_name(name)])
        parts: dict[str, NDArray[Any]] = {"": weight}
        if stand_in.name in factors:
            blocks[stand_in.name] = size = math.gcd(len(weight), _BLOCK)
            parts = _in_int8(weight, size)
        model.graph.initializer.extend(from_array(x, stand_in.name + n) for n, x in parts.items())

    nodes: list[onnx.NodeProto] = []
    quantised: set[str] = set()
    for node in model.graph.node:
        if node.op_type != "MatMul" or node.input[1] not in blocks:
            nodes.append(node)
            continue
        (x, w), y = node.input, node.output[0]
        if x not in quantised:  # queries, keys and values share their input
            nodes += _rotation(x, _hadamard(blocks[w]) / blocks[w])
            outputs = [f"{x}/{part}" for part in ("int8", "scale", "zero")]
            nodes.append(make_node("DynamicQuantizeLinear", [f"{x}/rotated"], outputs))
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


def _in_int8(kernel: NDArray[np.float32], block: int) -> dict[str, NDArray[Any]]:
    """The rotated kernel, its scales and its zero points, by the endings of their names."""
    # Sums of signed float32 values in float64 give the same int8 on every machine.
    rotated = _hadamard(block) @ kernel.reshape(-1, block, kernel.shape[1])
    values = rotated.astype(np.float32).reshape(kernel.shape)
    scales = np.maximum(np.abs(values).max(axis=0), np.float32(1e-30)) / _LEVELS
    steps = np.rint(values / scales).astype(np.int8)
    return {"": steps, "/scale": scales, "/zero": np.zeros(len(scales), np.int8)}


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
        make_node("MatMul", [blocks, factor], [product]),
        make_node("Reshape", [product, shape], [f"{name}/rotated"], allowzero=1),
    ]
