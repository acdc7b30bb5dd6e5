"""Run `cmrc serve` in a process of its own, for a benchmark, a picture or a test."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Running(NamedTuple):
    url: str
    process: subprocess.Popen[str]
    log: Path

    def connect(self) -> HTTPConnection:
        return HTTPConnection(self.url.removeprefix("http://"), timeout=600)

    def is_ready(self) -> bool:
        try:
            with closing(self.connect()) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except ConnectionError:
            return False


@contextmanager
def serving(*arguments: str) -> Iterator[Running]:
    """On a free port of loopback, and ready."""
    command = [sys.executable, "-m", "cmrc", "serve", "--port=0", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "CMRC_TOKEN": ""}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            assert process.stdout
            running = Running(process.stdout.readline().strip(), process, Path(log.name))
            while not (running.url and running.is_ready()):
                if process.poll() is not None:
                    raise SystemExit(f"{running.log.read_text('utf-8')}cmrc serve failed.")
                time.sleep(0.1)
            yield running
        finally:
            process.terminate()
