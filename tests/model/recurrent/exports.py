"""An encoder's exported graph in float32, which the product itself only runs in int8."""

import onnx
from onnx.numpy_helper import from_array

from cmrc.model.runtime.session import input_name


def fill(graph, weights):
    """Put weights in place of the inputs that are named for them."""
    model = onnx.load_from_string(graph)
    inputs = {one.name.lower(): one for one in model.graph.input}
    for name, weight in weights:
        stand_in = inputs[input_name(name)]
        model.graph.initializer.append(from_array(weight, stand_in.name))
        model.graph.input.remove(stand_in)
    return model
