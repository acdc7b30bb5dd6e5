"""The names of types and roles that extraction has a vector for. Its weights list their codes."""

import zlib
from collections.abc import Iterable

import numpy as np

from cmrc.support.arrays import Arrays
from cmrc.support.errors import InputError
from cmrc.vocab.fold import fold

MOST_KNOWN = 512
_WEIGHT = "extraction.known_names"


def name_code(name: str) -> int:
    """Exact in float32, and never 0, which marks a free place."""
    return zlib.crc32(fold(name).encode()) % 2**24 + 1


def with_names(weights: Arrays, names: Iterable[str]) -> Arrays:
    """The names that the weights know already keep their places."""
    known = [int(code) for code in np.ravel(weights.get(_WEIGHT, ())) if code]
    codes = list(dict.fromkeys([*known, *map(name_code, sorted(names))]))
    if len(codes) > MOST_KNOWN:
        raise InputError(
            f"--set closed_set: the model would know {len(codes)} names of types and roles, and "
            f"has room for {MOST_KNOWN}. Leave it out, or label fewer types."
        )
    return weights | {_WEIGHT: np.pad(np.float32([codes]), [(0, 0), (0, MOST_KNOWN - len(codes))])}
