"""Remember what a function gives for each word, in bounded memory."""

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

MOST_WORDS = 1 << 17
_LONGEST_WORD = 32


class _Memo(dict[str, Value]):
    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Value:
        value = self._function(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= MOST_WORDS:
                self.clear()
            self[word] = value
        return value


def by_word(function: Callable[[str], Value]) -> Callable[[str], Value]:
    """`lru_cache` is twice as slow, and keeps a word however long it is. Threads may share it."""
    return _Memo(function).__getitem__
