import gc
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

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-5))
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(at_depth, range(60))) == [[0, 1, 2]] * 60
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
