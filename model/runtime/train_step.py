"""One training step, in one graph for batches of every shape.

Keras would trace TensorFlow's graph again as the shapes vary, for seconds each time. Those graphs
also round differently, so a resumed run would not match an unbroken one.
"""

from collections.abc import Callable, Mapping
from typing import Any

import keras
from numpy.typing import NDArray

from cmrc.support.arrays import Arrays

Shape = tuple[int | None, ...]


class TrainStep:
    def __init__(
        self,
        model: keras.Model,
        shapes: Mapping[str, Shape] | None = None,
        batch_size: int | None = 1,
    ) -> None:
        """`model` is compiled. Of an input that `shapes` lacks, any axis but the first may vary."""
        self.model, self._shapes, self._batch_size = model, shapes or {}, batch_size
        self._graph: Callable[..., Any] | None = None

    def __call__(self, inputs: Arrays, targets: NDArray[Any]) -> float:
        """Train on this batch, and return its loss."""
        self.model.reset_metrics()
        if keras.backend.backend() != "tensorflow":
            return float(self.model.train_on_batch(inputs, targets))
        self._graph = self._graph or self._trace(inputs, targets)
        return float(self._graph((inputs, targets))["loss"])

    def _trace(self, inputs: Arrays, targets: NDArray[Any]) -> Callable[..., Any]:
        import tensorflow as tf

        specs = {
            name: tf.TensorSpec(
                self._shapes.get(name, [self._batch_size, *[None] * (x.ndim - 1)]), x.dtype
            )
            for name, x in inputs.items()
        }
        signature = [(specs, tf.TensorSpec((None, 1), targets.dtype))]
        graph: Callable[..., Any] = tf.function(self.model.train_step, input_signature=signature)
        return graph
