"""The time and the peak memory of a command, its worker processes included."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
# A sample takes 3 ms of a core, which the command then lacks.
_SAMPLE_SECONDS = 0.2
_USAGE_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


class Measured(NamedTuple):
    seconds: float
    # The processes' summed resident sizes are sampled. The largest one's own peak is exact.
    gigabytes: float
    output: str


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    return 0


def measure(*arguments: object, watch: Callable[[float], None] | None = None) -> Measured:
    """Run this Python with these arguments. `watch` is told the time now and then."""
    command = [sys.executable, *map(str, arguments)]
    # Otherwise each run would also time the compiling of every module that it imports.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=errors)
        with ThreadPoolExecutor(1) as pool:
            ended = pool.submit(os.wait4, process.pid, 0)
            while not ended.done():
                peak = max(peak, _resident(process))
                if watch:
                    watch(time.perf_counter() - start)
                wait([ended], _SAMPLE_SECONDS)
        seconds, (_, status, usage) = time.perf_counter() - start, ended.result()
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{errors.read()[-2000:]}\n{' '.join(command)} failed.")
        return Measured(seconds, max(peak, usage.ru_maxrss * _USAGE_UNIT) / 1e9, output.read())


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
