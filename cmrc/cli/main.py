"""The command line: the one place that turns errors into exit codes."""

import argparse
import atexit
import errno
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from cmrc import __version__
from cmrc.cli import (
    answering,
    cache,
    data,
    extracting,
    scoring,
    serving,
    submission,
    training,
    verifying,
)
from cmrc.support.errors import InputError, explaining_lack_of_memory, tell


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cmrc", description="Chinese reading comprehension for CMRC 2017.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cmrc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    reading = answering, verifying, extracting, serving
    for group in (*reading, training, scoring, data, submission, cache):
        group.add_commands(commands)
    return parser


class _Terminated(KeyboardInterrupt):
    """`kill` unwinds as Ctrl-C does, so that it leaves no temporary file behind."""


@contextmanager
def _tidy_exit() -> Iterator[None]:
    from cmrc.support.files import discard_copies

    def terminate(*_: object) -> None:
        raise _Terminated

    with ExitStack() as stack:
        stack.callback(discard_copies)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        yield


def _discard(descriptor: int) -> None:
    if (opened := os.open(os.devnull, os.O_WRONLY)) != descriptor:
        os.dup2(opened, descriptor)
        os.close(opened)
    os.set_inheritable(descriptor, True)


def _drop_unwritten_output() -> None:
    """Python would try both streams again as it exits, and fail."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            _discard(stream.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stderr is None:
        # Otherwise the next file to be opened would take its number, and libraries' messages.
        _discard(2)
        sys.stderr = os.fdopen(2, "w", encoding="utf-8", errors="replace", closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python's last search for garbage would take a tenth of a short command's time.
    atexit.register(gc.freeze)
    args = _parser().parse_args(argv)
    try:
        with explaining_lack_of_memory(), _tidy_exit():
            args.run(args)
            print(end="", flush=True)
    except InputError as error:
        tell(f"cmrc: {error}")
        return 2
    except KeyboardInterrupt as stop:
        tell("cmrc: interrupted.")
        return 143 if isinstance(stop, _Terminated) else 130
    except BrokenPipeError:
        return 141  # quietly, as other tools end when `head` has had enough
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
            raise
        tell(
            f"cmrc: {error.filename or 'the output'}: cannot be written ({error.strerror}). "
            "Check free space and permissions."
        )
        return 2
    finally:
        _drop_unwritten_output()
    return 0
