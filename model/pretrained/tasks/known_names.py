"""The names of types and roles that extraction has a vector for. Its weights list their codes."""

import zlib
from collections.abc import Iterable

import numpy as np

from cmrc.support.arrays import Arrays
from cmrc.support.errors import InputError
from cmrc.vocab.fold import fold

MOST_KNOWN = 512
_CODES, _GATE = "extraction.known_names", "extraction.closed_familiar"


def name_code(name: str) -> int:
    """Exact in float32, and never 0, which marks a free place."""
    return zlib.crc32(fold(name).encode()) % 2**24 + 1


def with_names(weights: Arrays, names: Iterable[str]) -> Arrays:
    """The weights that start a closed set of these names alone.

    A name that they know keeps its place, and so its vector. The gate starts anew, since it has
    learnt which texts the earlier names came from.
    """
    wanted = set(map(name_code, names))
    if len(wanted) > MOST_KNOWN:
        raise InputError(
            f"--set closed_set: the files have {len(wanted)} names of types and roles, and a model "
            f"has room for {MOST_KNOWN}. Leave it out, or label fewer types."
        )
    before = np.ravel(weights.get(_CODES, np.zeros(MOST_KNOWN)))
    codes = np.where(np.isin(before, [*wanted]), before, 0).astype(np.float32)
    new = sorted(wanted.difference(codes.tolist()))
    codes[np.flatnonzero(codes == 0)[: len(new)]] = new
    return {name: one for name, one in weights.items() if name != _GATE} | {_CODES: codes[None]}
