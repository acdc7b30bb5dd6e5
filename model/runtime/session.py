"""Run an exported network with ONNX Runtime. Nothing here imports Keras."""

from collections.abc import Callable
from pathlib import Path

from cmrc.support.arrays import Arrays

Network = Callable[[Arrays], Arrays]  # an export, or the same network in Keras


class Exported:
    def __init__(self, model: Path | bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1
        # In the graph's own order, each layer's attention is freed before the next is made.
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        # The arena reuses buffers anyway, and planning it takes a minute for a bundle's encoder.
        options.enable_mem_reuse = False
        if isinstance(model, Path) and not str(model).isascii():
            model = model.read_bytes()  # in some locales, it cannot open such a path itself
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._outputs = [one.name for one in self._session.get_outputs()]

    def __call__(self, batch: Arrays) -> Arrays:
        results = self._session.run(None, {name: batch[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


def input_name(weight: str) -> str:
    """The input that stands for a weight, in a graph that was exported without it."""
    return weight.lower().replace(".", "_")
