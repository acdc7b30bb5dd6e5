"""Progress and notes, on stderr."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

from cmrc.support.errors import printable, tell

Item = TypeVar("Item")


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # no thread of its own, so that the process can be forked


def say(message: str) -> None:
    if _at_terminal():
        _Bar.write(printable(f"cmrc: {message}"), file=sys.stderr)  # above any bar
    else:
        tell(f"cmrc: {message}")


def _at_terminal() -> bool:
    return sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty()


class _Lines:
    """Turns a bar's redrawn line into one line after another, for a log file."""

    def write(self, text: str) -> None:
        if text.strip():
            tell(text.strip())

    def flush(self) -> None:
        pass


def progress(what: str, total: int | None, unit: str = "questions", done: int = 0) -> Any:
    """A bar with the time left. Call `update` on it, inside a `with`."""
    terminal = _at_terminal()
    layout = "{n:,} {unit}, {elapsed} spent"
    if total:
        layout = "{n:,}/{total:,} {unit}, {remaining} left"
    return _Bar(
        desc=printable(what),
        total=total,
        initial=done,
        unit=unit,
        file=sys.stderr if terminal else _Lines(),
        bar_format="cmrc: {desc}: "
        + ("{bar:20} " if terminal and total else "")
        + layout
        + "{postfix}",
        mininterval=0.2 if terminal else 15,
        miniters=1,
        delay=0.2,
        smoothing=0.05 if terminal else 0.5,
    )


def tracked(
    items: Iterable[Item], what: str, total: int | None = None, unit: str = "questions"
) -> Iterator[Item]:
    """The items, under a bar that counts each once the caller has dealt with it."""
    with progress(what, total, unit) as bar:
        for item in items:
            yield item
            bar.update()
