"""The command line: the one place that turns errors into exit codes."""

import argparse
import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from cmrc import __version__
from cmrc.cli import answering, cache, data, scoring, submission, training
from cmrc.support.errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cmrc", description="Chinese reading comprehension for CMRC 2017.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cmrc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (answering, training, scoring, data, submission, cache):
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


def _drop_unwritten_output() -> None:
    """Python would try standard output again as it exits, and print a traceback."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        with _tidy_exit():
            args.run(args)
            print(end="", flush=True)
    except InputError as error:
        print(f"cmrc: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("cmrc: interrupted.", file=sys.stderr)
        return 143 if isinstance(stop, _Terminated) else 130
    except BrokenPipeError:
        return 141  # quietly, as other tools end when `head` has had enough
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
            raise
        print(
            f"cmrc: {error.filename or 'the output'}: cannot be written ({error.strerror}). "
            "Check free space and permissions.",
            file=sys.stderr,
        )
        return 2
    finally:
        _drop_unwritten_output()
    return 0
