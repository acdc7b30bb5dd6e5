import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cmrc.model.runtime import quantise
from cmrc.model.runtime.session import Exported


def two_products(width):
    """A graph whose products share their input, as BERT's queries and keys do."""
    weights = dict(zip("ab", np.random.default_rng(0).normal(size=(2, width, 32)), strict=True))
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", name], [f"x{name}"], name) for name in weights],
        "products",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, [None, 32]) for n in weights],
        [numpy_helper.from_array(w.astype("float32"), name) for name, w in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8), weights


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("width", [7, 24, 192])
def test_rotation_alone_changes_no_product(width, rows):
    model, weights = two_products(width)
    assert len(quantise.rotate(model.graph)) == 1
    x = np.random.default_rng(1).normal(size=(rows, width)).astype("float32")
    outputs = Exported(model.SerializeToString())({"x": x})
    for name, weight in weights.items():
        np.testing.assert_allclose(outputs[f"x{name}"], x @ weight, atol=1e-4)


def test_rotation_keeps_small_channels_beside_an_outlier(tmp_path, monkeypatch):
    x = np.random.default_rng(1).normal(size=(50, 768)).astype("float32")
    x[0, 3] = 200

    def error():
        model, weights = two_products(768)
        (tmp_path / "int8").write_bytes(quantise.quantise(model))
        operators = [node.op_type for node in onnx.load(tmp_path / "int8").graph.node]
        assert (operators.count("MatMulInteger"), operators.count("MatMul")) == (2, 1)
        return np.abs(Exported(tmp_path / "int8")({"x": x})["xa"] - x @ weights["a"]).mean()

    rotated = error()
    monkeypatch.setattr(quantise, "_BLOCK", 1)
    assert rotated < error() / 3


def test_products_are_those_of_onnx_runtimes_own_quantiser(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    model = two_products(192)[0]
    options = {"per_channel": True, "reduce_range": True}
    rotations = quantise.rotate(model.graph)
    quantize_dynamic(model, tmp_path / "theirs", ["MatMul"], nodes_to_exclude=rotations, **options)
    x = {"x": np.random.default_rng(1).normal(size=(5, 192)).astype("float32")}
    ours = Exported(quantise.quantise(two_products(192)[0]))(x)
    np.testing.assert_array_equal(ours["xa"], Exported(tmp_path / "theirs")(x)["xa"])
