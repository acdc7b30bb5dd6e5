import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cmrc.support.arrays import EncodedFile, archive, read_archive, write_encoded


@pytest.mark.parametrize(
    "read", [lambda folder: read_archive(folder / "one.npz"), lambda folder: EncodedFile(folder)[0]]
)
def test_threads_read_arrays_at_once(tmp_path, read):
    """On Python 3.11, a collection inside `ast.parse` lets in a thread at another depth."""
    arrays = {"numbers": np.arange(3)}
    (tmp_path / "one.npz").write_bytes(archive(arrays))
    write_encoded(tmp_path, [arrays])

    def at_depth(depth):
        return at_depth(depth - 1) if depth else read(tmp_path)["numbers"].tolist()

    def pause(*_):
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(0.002)

    thresholds = gc.get_threshold()
    gc.callbacks.append(pause)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(at_depth, range(20))) == [[0, 1, 2]] * 20
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
