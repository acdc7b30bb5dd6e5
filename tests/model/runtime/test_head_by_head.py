import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from cmrc.model.folder import shipped_folder
from cmrc.model.runtime.head_by_head import head_by_head
from cmrc.model.runtime.session import Exported

SHAPES = {"queries": (3, 5, 4), "keys": (3, 4, 5), "values": (3, 5, 4), "bias": (5, 5)}


def attention(outputs):
    nodes = [
        helper.make_node("MatMul", ["queries", "keys"], ["scores"]),
        helper.make_node("Add", ["scores", "bias"], ["masked"]),
        helper.make_node("Softmax", ["masked"], ["attention"]),
        *([helper.make_node("Neg", ["attention"], ["read"])] if "read" in outputs else []),
        helper.make_node("MatMul", ["attention", "values"], ["mixed"]),
    ]
    graph = helper.make_graph(
        nodes,
        "attention",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in SHAPES.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def softmaxes(graph):
    return sum(node.op_type == "Softmax" for node in onnx.load_from_string(graph).graph.node)


@pytest.mark.parametrize("outputs", [["mixed"], ["mixed", "read"]])
def test_results_are_those_of_all_heads_at_once(outputs):
    generator = np.random.default_rng(0)
    inputs = {n: generator.normal(size=shape).astype("float32") for n, shape in SHAPES.items()}
    whole = attention(outputs)
    split = head_by_head(whole, 3)
    assert softmaxes(split) == 3
    expected, actual = Exported(whole)(inputs), Exported(split)(inputs)
    for name in outputs:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-6)


def test_every_layer_of_the_shipped_graph_is_split():
    graph = (shipped_folder("large") / "encoder.onnx").read_bytes()
    assert softmaxes(head_by_head(graph, 16)) == softmaxes(graph) + 15 * 24
