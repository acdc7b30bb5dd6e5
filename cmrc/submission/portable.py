"""Make a bundle's int8 encoder give on the contest's server the very bits that it gives here.

Rounding to int8 turns a difference in the last bit into a whole step, and by the last layer that
changes about one answer in fifty. Two kernels of ONNX Runtime differ so: the layer norm of the
bundle's older release, and the softmax without AVX-512. files/kernels.onnxtxt has them as they
run here. Those steps are slower, so only a bundle takes them.
"""

from pathlib import Path

import onnx.parser
from onnx.helper import make_node, make_opsetid

from cmrc.support.cache import write_checksums
from cmrc.support.installation import PACKAGE, processor_has

_KERNELS = PACKAGE / "submission" / "files" / "kernels.onnxtxt"
_DOMAIN = "cmrc"


def make_portable(encoder: Path) -> None:
    """Rewrite a bundle's copy of a prepared encoder."""
    for graph in encoder.glob("*.onnx"):
        graph.write_bytes(with_our_kernels(graph.read_bytes()))
    write_checksums(encoder)


def with_our_kernels(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    model.functions.extend(onnx.parser.parse_model(_KERNELS.read_text(encoding="utf-8")).functions)
    model.opset_import.append(make_opsetid(_DOMAIN, 1))
    _replace_layer_norms(model.graph)
    if processor_has("avx512f"):  # or else the server's softmax is this machine's already
        for node in model.graph.node:
            if node.op_type == "Softmax":
                node.CopyFrom(make_node("Softmax", node.input, node.output, domain=_DOMAIN))
    data: bytes = model.SerializeToString()
    return data


def _replace_layer_norms(graph: onnx.GraphProto) -> None:
    """Each is exported as nine steps, of which the third is a graph's only kind of power."""
    maker = {name: node for node in graph.node for name in node.output}
    user = {name: node for node in graph.node for name in node.input}
    for power in [node for node in graph.node if node.op_type == "Pow"]:
        centre = maker[power.input[0]]
        steps = [maker[centre.input[1]], centre, power]
        for _ in range(6):
            steps.append(user[steps[-1].output[0]])
        *_, add_epsilon, _, _, scale, shift = steps
        inputs = [centre.input[0], scale.input[1], shift.input[1], add_epsilon.input[1]]
        shift.CopyFrom(make_node("LayerNorm", inputs, shift.output, domain=_DOMAIN))
        for step in steps[:-1]:
            graph.node.remove(step)
