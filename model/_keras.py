"""Load Keras without its start-up chatter. Call `load_keras` before importing a Keras module."""

import importlib
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cmrc.preprocess._errors import InputError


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


def load_keras() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    try:
        with quietly():
            keras = importlib.import_module("keras")
            keras.ops.zeros(1)  # the search for devices logs as well
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}, which is not installed. "
            'In the checkout, run: pip install ".[train]"'
        ) from None
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    # The GRU honours its mask; it only does not pass it on, and we hand masks over ourselves.
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
