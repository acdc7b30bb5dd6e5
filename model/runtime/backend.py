"""Load Keras without its start-up chatter. Call `load_keras` before importing a Keras module."""

import importlib
import importlib.util
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from cmrc.model.runtime.devices import CPU, Card, Device
from cmrc.model.runtime.probe import probe
from cmrc.support.errors import InputError
from cmrc.support.installation import processor_has, tensorflow_problem
from cmrc.support.processes import keep_freed_memory

_INSTALL_GPU = 'In the checkout, run: pip install ".[gpu]".'
_AMPERE = 8  # its compute capability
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
    device = _proven(device)
    os.environ["CUDA_VISIBLE_DEVICES"] = device.card.number if device.card else "-1"
    keep_freed_memory()
    try:
        with quietly():
            found = device.card is not None and start_on_card(device.memory)
            keras = importlib.import_module("keras")
            keras.ops.zeros(1)  # the search for devices logs as well
    except ModuleNotFoundError as error:
        remedy = tensorflow_problem() or 'In the checkout, run: pip install ".[train]"'
        raise InputError(f"this needs {error.name}, which is not installed. {remedy}") from None
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    # The GRU honours its mask; it only does not pass it on, and we hand masks over ourselves.
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
    if device.card and not found:
        device = device.give_up(f"the {device.card.name} is no longer there. Check nvidia-smi.")
    _loaded = device
    return device


def device_for_prediction(device: Device) -> Device:
    """Load Keras only for a card that works. On the CPU, prediction does without it."""
    if device.card:
        # Newer cards would round float32 products to TF32, and so answer unlike older ones.
        os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    device = _proven(device)
    return load_keras(device) if device.card else device


def _proven(device: Device) -> Device:
    if device.card and (problem := _card_problem(device.card)):
        return device.give_up(problem)
    return device


@cache
def _card_problem(card: Card) -> str:
    # run.sh and train.py leave the CUDA libraries out of .venv until a run has come this far.
    if installer := os.environ.get("CMRC_GPU_INSTALLER"):
        subprocess.run([sys.executable, installer, "gpu"], stdin=subprocess.DEVNULL, check=False)
        importlib.invalidate_caches()
    if importlib.util.find_spec("keras") is None:
        return f"the {card.name} needs Keras. {tensorflow_problem() or _INSTALL_GPU}"
    if problem := probe(card):
        return f"Keras cannot use the {card.name} ({problem}). Check nvidia-smi. {_INSTALL_GPU}"
    return ""


def has_bfloat16(device: Device) -> bool:
    """Tell whether the device that Keras was loaded for multiplies in bfloat16 natively."""
    if device.card is None:
        return processor_has("avx512_bf16")
    if importlib.import_module("keras").backend.backend() == "torch":
        return bool(importlib.import_module("torch").cuda.get_device_capability()[0] >= _AMPERE)
    config = importlib.import_module("tensorflow").config
    cards = map(config.experimental.get_device_details, config.list_physical_devices("GPU"))
    return any(card.get("compute_capability", (0,))[0] >= _AMPERE for card in cards)


def start_on_card(gibibytes: float) -> bool:
    """Tell whether the back end sees the card, and if so limit what it may take."""
    # Without this, TensorFlow takes the whole of a limit at once.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    return _cap_memory(importlib.import_module("keras").backend.backend(), gibibytes)


def _cap_memory(backend: str, gibibytes: float) -> bool:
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
