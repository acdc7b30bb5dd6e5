"""Quantise a graph's weight products to int8, after rotating away their outliers.

A few of BERT's channels are far larger than the rest. A product's input has one int8 scale, which
those few set, so the others keep only a handful of steps. For an orthogonal H, x W = (x H)(H' W),
and a Hadamard matrix spreads each large channel evenly over its block. This needs no data, and is
the rotation of QuaRot (Ashkboos et al., 2024) applied block by block.
"""

import logging
import math
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from onnxruntime.quantization import quantize_dynamic

# A wider block spreads outliers further, and costs more float32 work on each call.
_BLOCK = 64


def quantise(source: Path, out: Path) -> None:
    """Write the model at `source` to `out` in int8, leaving `source` rotated."""
    model = onnx.load(source)
    rotations = rotate(model.graph)
    onnx.save(model, source)
    del model  # the quantiser loads a copy of its own
    logging.disable(logging.WARNING)  # it advises, on the root logger, steps that we do not need
    try:
        # Without `reduce_range`, sums overflow on processors that lack VNNI.
        quantize_dynamic(
            source, out, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=rotations
        )
    finally:
        logging.disable(logging.NOTSET)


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
