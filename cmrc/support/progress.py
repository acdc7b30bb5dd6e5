"""Progress and notes, on stderr."""

import sys
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # no thread of its own, so that the process can be forked


def say(message: str) -> None:
    _Bar.write(f"cmrc: {message}", file=sys.stderr)


class _Lines:
    """Turns a bar's redrawn line into one line after another, for a log file."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def progress(what: str, total: int | None, unit: str = "questions", done: int = 0) -> Any:
    """A bar with the time left. Call `update` on it, inside a `with`."""
    terminal = sys.stderr.isatty()
    layout = "{n:,} {unit}, {elapsed} spent"
    if total:
        layout = "{n:,}/{total:,} {unit}, {remaining} left"
    return _Bar(
        desc=what,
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
