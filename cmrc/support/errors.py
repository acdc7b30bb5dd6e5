"""The two kinds of bad input: one stops a command, the other costs a single question."""

import errno
import re
import resource
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

_MOST_WARNINGS = 50
# Controls, line separators, and the marks that turn the direction of a line.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# ONNX Runtime's errors, and Python's for a thread's stack, tell their cause only in words.
_NO_MEMORY = re.compile("bad_alloc|(Failed to|Cannot) allocate memory|can't start new thread")


class Problem(str):
    """A message, with the `code` and the `values` from which a client can word its own.

    It keeps those of a `message` that has them already. `code` is None if there is none.
    """

    code: str | None
    values: dict[str, object]

    def __new__(cls, message: str = "", /, code: str | None = None, **values: object) -> Self:
        problem = super().__new__(cls, message)
        problem.code, problem.values = code, values
        if isinstance(message, Problem):
            problem.code, problem.values = code or message.code, message.values | values
        return problem


OnFault = Callable[[Problem], object]


def prefixed(prefix: str, message: str, /, **values: object) -> Problem:
    """Put words, such as a place, before a message, and keep its code."""
    problem = Problem(message, None, **values)
    return Problem(prefix + message, problem.code, **problem.values)


class InputError(ValueError):
    """A problem that the user can fix. Its message names the place and the remedy."""

    def __init__(self, message: str = "", /, code: str | None = None, **values: object) -> None:
        super().__init__(str(message))
        self.problem = Problem(message, code, **values)


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, ImportError) and "failed to map segment" in str(error):
        # With no limit, the loader means a disk that is mounted noexec.
        return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or not _is_out_of_memory(error):
            raise
        raise InputError(
            "ran out of memory. Free some, or raise the limit of the container or of ulimit. "
            "Of the systems, lite needs the least.",
            code="out_of_memory",
        ) from None


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey. The escapes are those of JSON."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def tell(line: str) -> None:
    """Write to standard error. Work goes on if that is closed, where `print` would use stdout."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(printable(line), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"cmrc: warning: {message}")


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Sequence[str], most: int = 10) -> str:
    """List the first few of many names."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


@dataclass
class Faults:
    """Warns of faults in single questions and counts them, or refuses the first if strict."""

    strict: bool = False
    silent: bool = False
    count: int = 0
    show: OnFault = warn
    shows_all: bool = False  # a terminal gets only the first few

    def report(self, place: str, problem: str, code: str | None = None, **values: object) -> None:
        fault = prefixed(f"{place}: ", Problem(problem, code, **values))
        if self.strict:
            raise InputError(fault)
        self.count += 1
        if self.silent:
            return
        if self.shows_all or self.count <= _MOST_WARNINGS:
            self.show(fault)
        elif self.count == _MOST_WARNINGS + 1:
            self.show(Problem("further faults are counted but not shown."))

    def summary(self) -> str:
        """A sentence to append to a command's last line."""
        return f" {counted(self.count, 'fault')} in the input: see above." if self.count else ""
