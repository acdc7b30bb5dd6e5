"""A question and its passage, as words that remember their place in the user's text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cmrc.vocab._fold import fold

BLANK = "XXXXX"
BLANK_KEY = fold(BLANK)

_BLANK = re.compile("((?<![a-z])x{5,}(?![a-z])|x{5})")
# Marks inside a word stay, as in 3.5, 50% and 哈利·波特. Those stuck to its ends come off.
_PIECE = re.compile(
    r"[^\W_]+(?:(?:[·•]|(?<=[0-9a-z])[-.,:/'](?=[0-9a-z]))[^\W_]+)*[%℃]?|(\S)\1*",
)


class Word(NamedTuple):
    key: str  # the folded spelling, by which words are compared
    start: int
    end: int


def _words(text: str) -> list[Word]:
    """A training set has 100 million words, so the usual ones meet no regular expression."""
    words: list[Word] = []
    start = 0
    new = tuple.__new__  # twice as fast as calling Word
    for token in fold(text).replace("\n", " ").split(" "):
        end = start + len(token)
        if (token.isalnum() and BLANK_KEY not in token) or (len(token) == 1 and token.strip()):
            words.append(new(Word, (token, start, end)))
        elif token:
            words += _pieces(token, start)
        start = end + 1
    return words


def _pieces(token: str, start: int) -> Iterator[Word]:
    for index, part in enumerate(_BLANK.split(token)):
        if index % 2:
            yield Word(BLANK_KEY, start, start + len(part))
        else:
            for piece in _PIECE.finditer(part):
                yield Word(piece[0], start + piece.start(), start + piece.end())
        start += len(part)


def is_answerable(key: str) -> bool:
    """Anything but punctuation and the blank can be an answer: numbers and verbs too."""
    return key[0].isalnum() and key != BLANK_KEY


@dataclass(frozen=True)
class Text:
    """The user's text, one sentence a line, and its words."""

    source: str
    words: tuple[Word, ...]

    @classmethod
    def from_segmented(cls, source: str) -> "Text":
        return cls(source, tuple(_words(source)))

    @classmethod
    def from_sentences(cls, sentences: Iterable[Iterable[str]]) -> "Text":
        return cls.from_segmented("\n".join(" ".join(sentence) for sentence in sentences))

    @cached_property
    def keys(self) -> list[str]:
        return [word.key for word in self.words]

    def spelling(self, position: int) -> str:
        word = self.words[position]
        return self.source[word.start : word.end]

    def sentences(self) -> list[list[str]]:
        """The words of each line, in the user's spelling."""
        lines: list[list[str]] = []
        end = 0
        for position, word in enumerate(self.words):
            if not lines or "\n" in self.source[end : word.start]:
                lines.append([])
            lines[-1].append(self.spelling(position))
            end = word.end
        return lines


@dataclass(frozen=True)
class Example:
    qid: str  # as written in the file, angle brackets included
    passage: Text
    question: Text
    place: str = ""  # file:line, for messages
    answer: str | None = None  # for training only
    readable: bool = True  # false if a fault leaves the model nothing to work on

    @property
    def is_cloze(self) -> bool:
        return BLANK_KEY in self.question.keys
