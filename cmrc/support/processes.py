"""One piece of work on each core, with the results in order.

Work is never far ahead of its results, so memory stays small and Ctrl-C takes effect at once.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from cmrc.support.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each may hold an encoder's memory of a passage, about 200 MB.
_MOST_WORKERS = 8
_CHUNK = 56  # items sent to a process at once

_work: Callable[[list[Any]], list[Any]]  # in a worker process, what it does to each chunk


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """The machine's, in bytes, or a container's limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_bytes()))
    return min(limits)


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and then pays for each page again.

    Freeing one block of nearly its limit, 32 MiB, makes it keep those up to that size.
    """
    bytes(31 << 20)


def _in_order(
    pool: Executor, workers: int, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """In threads, for work that releases the interpreter's lock, as ONNX Runtime does."""
    workers = min(cores(), _MOST_WORKERS)
    return _in_order(ThreadPoolExecutor(workers), workers, work, items)


def _chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _CHUNK)), [])


def map_in_chunks(
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item]
) -> Iterator[Result]:
    """What `map_in_processes` gives, in this process."""
    return chain.from_iterable(map(work, _chunks(items)))


def map_in_processes(
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item]
) -> Iterator[Result]:
    """For work that is mostly Python. It takes several items at once, and may be pickled."""
    workers, pool = min(cores(), _MOST_WORKERS), None
    if workers > 1:
        with suppress(OSError, NotImplementedError):  # some containers have no semaphores
            context = multiprocessing.get_context("fork" if _has_one_thread() else "spawn")
            pool = ProcessPoolExecutor(workers, context, _start, (work,))
    if pool is None:
        yield from map_in_chunks(work, items)
        return
    # NumPy's own threads would only compete with the other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        yield from chain.from_iterable(_in_order(pool, workers, _do_chunk, _chunks(items)))
    except BrokenProcessPool:
        raise InputError(
            "a worker process was killed, most likely for want of memory. Free some, and run "
            "the command again."
        ) from None


def _has_one_thread() -> bool:
    """A fork has nothing to import or load, but is safe only then. Only Linux tells us."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _start(work: Callable[[list[Any]], list[Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork has its parent's handler
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # a collection would make a fork copy its parent's pages
    keep_freed_memory()
    _work = work


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do_chunk(chunk: list[Any]) -> list[Any]:
    return _work(chunk)
