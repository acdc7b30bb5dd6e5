"""Make a bundle's int8 encoder give on the contest's server the very bits that it gives here.

Rounding to int8 turns a difference in the last bit into a whole step, and by the last layer that
changes about one answer in fifty. Two kernels of ONNX Runtime differ so: the layer norm of the
bundle's older release, and the softmax without AVX-512. files/kernels.onnxtxt has them as they
run here. Those steps are slower, so only a bundle takes them.
"""

from pathlib import Path

import numpy as np
import onnx.parser
from onnx.helper import make_node, make_opsetid
from onnx.inliner import inline_local_functions
from onnx.numpy_helper import from_array

from cmrc.support.arrays import Arrays
from cmrc.support.cache import write_checksums
from cmrc.support.installation import PACKAGE, processor_has

_KERNELS = PACKAGE / "submission" / "files" / "kernels.onnxtxt"
_DOMAIN = "cmrc"
_MOST_TOKENS = 4096  # of a sequence with all its branches
_CONSTANTS: Arrays = {
    "zero": np.zeros(1, np.int64),
    "lanes_16": np.tile(np.eye(16, dtype=np.float32), (_MOST_TOKENS // 16, 1)),
    **{f"halves_{2 * n}": np.tile(np.eye(n, dtype=np.float32), (2, 1)) for n in (8, 4, 2, 1)},
    **{f"pairs_{2 * n}": np.eye(n, dtype=np.float32).repeat(2, axis=0) for n in (4, 2)},
}


def make_portable(encoder: Path) -> None:
    """Rewrite a bundle's copy of a prepared encoder."""
    for graph in encoder.glob("*.onnx"):
        graph.write_bytes(with_our_kernels(graph.read_bytes()))
    write_checksums(encoder)


def with_our_kernels(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    model.functions.extend(onnx.parser.parse_model(_KERNELS.read_text(encoding="utf-8")).functions)
    model.opset_import.append(make_opsetid(_DOMAIN, 1))
    model.graph.initializer.extend(from_array(x, name) for name, x in _CONSTANTS.items())
    constants = {one.name: [n for n in one.input if n in _CONSTANTS] for one in model.functions}
    _replace_layer_norms(model.graph, constants["LayerNorm"])
    if processor_has("avx512f"):  # or else the server's softmax is this machine's already
        for node in model.graph.node:
            if node.op_type == "Softmax":
                inputs = [*node.input, *constants["Softmax"]]
                node.CopyFrom(make_node("Softmax", inputs, node.output, domain=_DOMAIN))
    model = inline_local_functions(model)  # which takes ONNX Runtime minutes
    data: bytes = model.SerializeToString()
    return data


def _replace_layer_norms(graph: onnx.GraphProto, constants: list[str]) -> None:
    """Each is exported as nine steps, of which the third is a graph's only kind of power."""
    maker = {name: node for node in graph.node for name in node.output}
    user = {name: node for node in graph.node for name in node.input}
    sizes = {one.name: one.dims for one in graph.initializer}
    for power in [node for node in graph.node if node.op_type == "Pow"]:
        centre = maker[power.input[0]]
        steps = [maker[centre.input[1]], centre, power]
        for _ in range(6):
            steps.append(user[steps[-1].output[0]])
        *_, add_epsilon, _, _, scale, shift = steps
        if sizes.get(scale.input[1], [0])[0] % 8:  # no published encoder has such a width
            continue
        inputs = [centre.input[0], scale.input[1], shift.input[1], add_epsilon.input[1]]
        shift.CopyFrom(make_node("LayerNorm", inputs + constants, shift.output, domain=_DOMAIN))
        for step in steps[:-1]:
            graph.node.remove(step)
