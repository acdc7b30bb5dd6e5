"""Load Keras without its start-up chatter. Call `load_keras` before importing a Keras module."""

import importlib
import importlib.util
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cmrc.model.runtime.devices import CPU, Device
from cmrc.support.errors import InputError
from cmrc.support.processes import keep_freed_memory

_INSTALL_GPU = 'In the checkout, run: pip install ".[gpu]".'
# The first call decides, because a back end cannot change its devices once it has started.
_loaded: Device | None = None


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back what native code writes to stderr, and show it only after a failure."""
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except Exception:
            held.seek(0)
            os.write(saved, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)


def load_keras(device: Device = CPU) -> Device:
    """Return the device that Keras then runs on: the CPU, if the card turns out unusable."""
    global _loaded
    if _loaded is not None:
        return _loaded
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns this on only for Intel's servers. Matrix products are far faster with it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ["CUDA_VISIBLE_DEVICES"] = device.card.number if device.card else "-1"
    keep_freed_memory()
    try:
        with quietly():
            keras = importlib.import_module("keras")
            found = device.card is not None and _cap_memory(keras.backend.backend(), device.memory)
            keras.ops.zeros(1)  # the search for devices logs as well
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}, which is not installed. "
            'In the checkout, run: pip install ".[train]"'
        ) from None
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    # The GRU honours its mask; it only does not pass it on, and we hand masks over ourselves.
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
    if device.card and not found:
        device = device.give_up(f"Keras cannot use the {device.card.name}. {_INSTALL_GPU}")
    _loaded = device
    return device


def device_for_prediction(device: Device) -> Device:
    """Load Keras only for a card. On the CPU, prediction does without it."""
    if device.card is None:
        return device
    if importlib.util.find_spec("keras") is None:
        return device.give_up(f"the {device.card.name} needs Keras. {_INSTALL_GPU}")
    return load_keras(device)


def _cap_memory(backend: str, gibibytes: float) -> bool:
    """Tell whether the back end sees the card, and if so limit what it may take."""
    if backend == "tensorflow":
        import tensorflow as tf

        cards = tf.config.list_physical_devices("GPU")
        for card in cards:
            limit = tf.config.LogicalDeviceConfiguration(memory_limit=gibibytes * 1024)
            tf.config.set_logical_device_configuration(card, [limit])
        return bool(cards)
    if backend == "torch":
        import torch

        if torch.cuda.is_available():
            total = torch.cuda.get_device_properties(0).total_memory
            torch.cuda.set_per_process_memory_fraction(min(gibibytes * 2**30 / total, 1.0))
        return bool(torch.cuda.is_available())
    raise InputError(
        f"KERAS_BACKEND: {backend} is not supported on a GPU. Use tensorflow or torch, "
        "or pass --device cpu."
    )


@contextmanager
def explaining_memory(device: Device, remedy: str) -> Iterator[None]:
    """Turn the back end's report of a full card into advice."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ not in ("ResourceExhaustedError", "OutOfMemoryError"):
            raise
        cap = f", capped at {device.memory:g} GiB," if device.card else ""
        raise InputError(f"{device}{cap} ran out of memory. {remedy}") from None
