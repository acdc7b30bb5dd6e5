"""One piece of work on each core that memory allows, with the results in order.

Work is never far ahead of its results, so memory stays small and Ctrl-C takes effect at once.
"""

import math
import multiprocessing
import os
import resource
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

# A thread of `large` takes up to 200 MB, and a process of `lite` up to 300 MB.
_WORKER_BYTES = 400_000_000
_CHUNK = 56  # items sent to a process at once
_PROCESS = Path("/proc/self")
_GROUPS = Path("/sys/fs/cgroup")

_work: Callable[[list[Any]], list[Any]]  # in a worker process, what it does to each chunk


def _numbers(path: Path) -> list[int]:
    """Those in one of Linux's files. There are none where it says "max", or on another system."""
    try:
        return [int(word) for word in path.read_bytes().split()]
    except (OSError, ValueError):
        return []


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders where a container or a batch job may limit us, in cgroup v1 and v2."""
    with suppress(OSError):
        for line in os.fsdecode((_PROCESS / "cgroup").read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (_GROUPS / controllers / one for one in (group, *group.parents))


def cores() -> int:
    """Those that this process may run on, or fewer if a container rations their time."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [count or 1]
    for group in _control_groups("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match [number for name in names for number in _numbers(group / name)]:
            case [quota, period] if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def memory() -> int:
    """The machine's, in bytes, or the limit of a container or of `ulimit`."""
    limits = [os.sysconf("SC_PHYS_PAGES") * resource.getpagesize()]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for group in _control_groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)


def count_workers() -> int:
    """One for each core, as far as they fit beside what this process has loaded."""
    pages = _numbers(_PROCESS / "statm")
    resident = pages[1] * resource.getpagesize() if pages else 0
    return max(1, min(cores(), (memory() - resident) // _WORKER_BYTES))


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
    workers = count_workers()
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
    chunks = _chunks(items)
    first = list(islice(chunks, count_workers()))  # a short run needs fewer processes
    workers, chunks, pool = len(first), chain(first, chunks), None
    if workers > 1:
        with suppress(OSError, NotImplementedError):  # some containers have no semaphores
            context = multiprocessing.get_context("fork" if _has_one_thread() else "spawn")
            pool = ProcessPoolExecutor(workers, context, _start, (work,))
    if pool is None:
        yield from chain.from_iterable(map(work, chunks))
        return
    # NumPy's own threads would only compete with the other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        yield from chain.from_iterable(_in_order(pool, workers, _do_chunk, chunks))
    except BrokenProcessPool:
        raise InputError(
            "a worker process was killed, most likely for want of memory. Free some, and run "
            "the command again."
        ) from None


def _has_one_thread() -> bool:
    """A fork has nothing to import or load, but is safe only then. Only Linux tells us."""
    return len(list(_PROCESS.glob("task/*"))) == 1


def _start(work: Callable[[list[Any]], list[Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork has its parent's handler
    threading.Thread(target=_end_with_parent, daemon=True).start()
    keep_freed_memory()
    _work = work


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do_chunk(chunk: list[Any]) -> list[Any]:
    return _work(chunk)
