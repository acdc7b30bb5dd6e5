"""Let a program fork while its other threads use a reader.

A child gets every lock as it was, and only the thread that forked, so a lock that another thread
held is never released. Many are not ours to reset: those of imports, of `cached_property` in
Python 3.11, and of ONNX Runtime's allocator. So a fork waits until no other thread is at work.
"""

import importlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_working: set[int] = set()  # threads
_entrance = threading.RLock()  # a fork holds it, so that new work cannot keep it waiting


@contextmanager
def delaying_forks() -> Iterator[None]:
    """Work in here must not wait for another thread to enter."""
    _register()
    thread = threading.get_ident()
    if thread in _working:
        yield
        return
    try:
        with _entrance:
            _working.add(thread)
        yield
    finally:
        _working.discard(thread)


def _wait_for_other_threads() -> None:
    _entrance.acquire()
    while _working - {threading.get_ident()}:
        time.sleep(0.001)


@cache
def _register() -> None:
    # These take locks of their own before a fork, which the threads that we wait for may need.
    # Hooks run in reverse order, so ours must be registered after theirs.
    for name in ("logging", "concurrent.futures.thread", "filelock"):
        importlib.import_module(name)
    os.register_at_fork(
        before=_wait_for_other_threads,
        after_in_parent=_entrance.release,
        after_in_child=_entrance.release,
    )
