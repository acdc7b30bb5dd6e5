"""Markdown in two languages, in which a user's names stay text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cmrc.support.errors import printable

# Picks one of an English and a Chinese text.
Pick = Callable[[str, str], str]
Manifest = dict[str, Any]

_PLAIN_NAME = re.compile(r"(?!.*www\.)[^\W_]+(?:[-._ ][^\W_]+)*", re.IGNORECASE)


def code(text: str) -> str:
    """A code span, inside which Markdown has no links, tags or emphasis."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{printable(text)}{space}{fence}"


def as_text(name: str) -> str:
    """A name that the user chose."""
    return name if _PLAIN_NAME.fullmatch(name) else code(name)


def table(head: str, rows: Iterable[Sequence[object]]) -> str:
    names = head.split("|")
    lines = [names, ["---"] * len(names), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
