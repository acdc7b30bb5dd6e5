"""Export in this process if it runs TensorFlow on the CPU, and otherwise in one that does.

The converter knows only TensorFlow, and a GPU's products are too coarse to check an export by.
"""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from cmrc.model.runtime.backend import load_keras

_Result = TypeVar("_Result")


def _start_on_cpu() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    load_keras()


def export_on_cpu(work: Callable[..., _Result], *arguments: Any) -> _Result:
    """`work` and its arguments may be pickled. It imports TensorFlow only when it is called."""
    on_gpu = load_keras().card is not None
    import keras

    if keras.backend.backend() == "tensorflow" and not on_gpu:
        return work(*arguments)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_on_cpu) as pool:
        return pool.submit(work, *arguments).result()
