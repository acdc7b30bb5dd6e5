"""Export in this process if it runs TensorFlow on the CPU, and otherwise in one that does.

The converter knows only TensorFlow, and a GPU's products are too coarse to check an export by.
"""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from cmrc.model.runtime.backend import load_keras
from cmrc.model.settings import Settings
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.preprocess.features.inputs import Arrays, Inputs


def _reader(
    settings: Settings,
    inputs: Inputs,
    bert: BertConfig | None,
    weights: Arrays,
    batches: Sequence[Arrays],
) -> bytes:
    from cmrc.model.recurrent.in_keras import KerasReader
    from cmrc.model.runtime.export import export

    return export(KerasReader(settings, inputs, bert, weights).network, batches)


def _encoder(config: BertConfig, tuned: bool) -> bytes:
    from cmrc.model.runtime.export import export_encoder

    return export_encoder(config, tuned)


def _start_on_cpu() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    load_keras()


def _on_cpu(work: Callable[..., bytes], *arguments: Any) -> bytes:
    on_gpu = load_keras().card is not None
    import keras

    if keras.backend.backend() == "tensorflow" and not on_gpu:
        return work(*arguments)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_on_cpu) as pool:
        return pool.submit(work, *arguments).result()


def reader_graph(
    settings: Settings,
    inputs: Inputs,
    bert: BertConfig | None,
    weights: Arrays,
    batches: Sequence[Arrays],
) -> bytes:
    return _on_cpu(_reader, settings, inputs, bert, weights, batches)


def encoder_graph(config: BertConfig, tuned: bool) -> bytes:
    return _on_cpu(_encoder, config, tuned)
