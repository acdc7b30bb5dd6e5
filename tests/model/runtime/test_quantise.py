import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cmrc.model.runtime import quantise
from cmrc.model.runtime.session import Exported


def two_products(width):
    """A graph whose products share their input, as BERT's queries and keys do."""
    weights = dict(zip("ab", np.random.default_rng(0).normal(size=(2, width, 32)), strict=True))
    shapes = {"x": [None, width], "a": [width, 32], "b": [width, 32]}
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", name], [f"x{name}"], name) for name in weights],
        "products",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()],
        [helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, [None, 32]) for n in weights],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model, {name: weight.astype("float32") for name, weight in weights.items()}


def in_int8(width):
    model, weights = two_products(width)
    return quantise.quantise(model.SerializeToString(), weights.items()), weights


@pytest.mark.parametrize("width", [7, 24, 192])
def test_products_change_only_by_rounding(width):
    graph, weights = in_int8(width)
    x = np.random.default_rng(1).normal(size=(5, width)).astype("float32")
    for name, weight in weights.items():
        error = Exported(graph)({"x": x})[f"x{name}"] - x @ weight
        assert error.std() < 0.02 * (x @ weight).std()


def test_rotation_keeps_small_channels_beside_an_outlier(tmp_path, monkeypatch):
    x = np.random.default_rng(1).normal(size=(50, 768)).astype("float32")
    x[0, 3] = 200

    def error():
        graph, weights = in_int8(768)
        (tmp_path / "int8").write_bytes(graph)
        operators = [node.op_type for node in onnx.load(tmp_path / "int8").graph.node]
        assert (operators.count("MatMulInteger"), operators.count("MatMul")) == (2, 1)
        return np.abs(Exported(tmp_path / "int8")({"x": x})["xa"] - x @ weights["a"]).mean()

    rotated = error()
    monkeypatch.setattr(quantise, "_BLOCK", 1)
    assert rotated < error() / 3


def test_products_are_those_of_onnx_runtimes_own_quantiser(tmp_path, monkeypatch):
    from onnxruntime.quantization import quantize_dynamic

    model, weights = two_products(192)
    del model.graph.input[1:]
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    quantize_dynamic(model, tmp_path / "theirs", ["MatMul"], per_channel=True, reduce_range=True)
    monkeypatch.setattr(quantise, "_BLOCK", 1)  # which rotates nothing
    x = {"x": np.random.default_rng(1).normal(size=(5, 192)).astype("float32")}
    ours = Exported(in_int8(192)[0])(x)
    np.testing.assert_array_equal(ours["xa"], Exported(tmp_path / "theirs")(x)["xa"])
