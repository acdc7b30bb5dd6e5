"""Make a bundle's int8 encoder give the same bits on the organiser's processor as on the entrant's.

Rounding to int8 turns a difference in the last bit into a whole step, and by the last layer that
changes about one answer in fifty. ONNX Runtime's Softmax differs so between AVX2 and AVX-512, and
its elementary steps do not. They are slower, so only a bundle takes them.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array

from cmrc.support.cache import write_checksums


def make_portable(encoder: Path) -> None:
    """Rewrite a bundle's copy of a prepared encoder."""
    for graph in encoder.glob("*.onnx"):
        graph.write_bytes(softmax_in_steps(graph.read_bytes()))
    write_checksums(encoder)


def softmax_in_steps(exported: bytes) -> bytes:
    model = onnx.load_from_string(exported)
    nodes: list[onnx.NodeProto] = []
    for node in model.graph.node:
        if node.op_type != "Softmax":
            nodes.append(node)
            continue
        (x,), (y,) = node.input, node.output
        axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), -1)
        axes, most, shifted, powers, total = (
            f"{y}/{part}" for part in ("axes", "most", "shifted", "powers", "total")
        )
        nodes += [
            make_node("Constant", [], [axes], value=from_array(np.array([axis], np.int64))),
            make_node("ReduceMax", [x], [most], axes=[axis]),
            make_node("Sub", [x, most], [shifted]),
            make_node("Exp", [shifted], [powers]),
            make_node("ReduceSum", [powers, axes], [total]),
            make_node("Div", [powers, total], [y]),
        ]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    data: bytes = model.SerializeToString()
    return data
