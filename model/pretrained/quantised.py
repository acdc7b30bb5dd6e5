"""Adapters in eight bits, which halves their file.

Each of an adapter's rank-one terms is rounded to multiples of a power of two, so float16 holds the
result exactly, and a file that is read and written again does not change.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.model.pretrained.reader import adapters_of
from cmrc.support.arrays import Arrays

_LEAST_STEP = 2.0**-24  # of float16


def _steps(adapter: NDArray[Any]) -> NDArray[np.float32]:
    largest = np.abs(adapter).max(axis=int(np.argmax(adapter.shape)), keepdims=True)
    steps = np.maximum(largest.astype(np.float32) / 127, _LEAST_STEP)
    return np.asarray(np.exp2(np.ceil(np.log2(steps))), np.float32)


def rounded(adapter: NDArray[Any]) -> NDArray[np.float16]:
    steps = _steps(adapter)
    return np.asarray(np.round(adapter / steps).astype(np.int8) * steps, np.float16)


def packed(weights: Arrays) -> Arrays:
    """If all adapters are `rounded`, each becomes int8 beside its steps."""
    adapters, small = adapters_of(weights), dict(weights)
    if not all(np.array_equal(rounded(one), one) for one in adapters.values()):
        return weights
    for name, adapter in adapters.items():
        steps = small[f"{name}.steps"] = _steps(adapter)
        small[name] = (adapter / steps).astype(np.int8)
    return small


def unpacked(stored: Arrays) -> Arrays:
    weights = dict(stored)
    for name in adapters_of(stored):
        if (steps := weights.pop(f"{name}.steps", None)) is not None:
            weights[name] = (stored[name] * steps).astype(np.float16)
    return weights
