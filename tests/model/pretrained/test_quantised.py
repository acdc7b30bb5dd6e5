"""Adapters in eight bits."""

import numpy as np

from cmrc.model.pretrained.quantised import packed, rounded, unpacked
from cmrc.support.arrays import archive


def adapters():
    """Their terms differ greatly in size, and one is zero."""
    terms = np.random.default_rng(0).normal(size=(500, 4)) * [1, 0.01, 1e-6, 0]
    return {"a.down": np.float16(terms), "a.up": np.float16(terms.T)}


def test_rounded_adapters_are_stored_exactly_in_int8_and_stay_so():
    weights = {name: rounded(x) for name, x in adapters().items()} | {"head": np.float32([0.1])}
    stored = packed(weights)
    assert stored["a.down"].dtype == stored["a.up"].dtype == np.int8
    assert archive(unpacked(stored)) == archive(weights)


def test_each_term_is_rounded_on_its_own_scale():
    for adapter in adapters().values():
        errors = np.abs(np.float32(rounded(adapter)) - adapter)
        axis = np.argmax(adapter.shape)
        assert (errors.max(axis) <= np.abs(adapter).max(axis) / 127 + 2**-24).all()


def test_other_adapters_are_stored_as_they_are():
    assert archive(packed(adapters())) == archive(adapters())
