"""A question and its passage, as words that remember their place in the user's text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from cmrc.vocab.fold import fold

BLANK = "XXXXX"
BLANK_KEY = fold(BLANK)

_HAN = re.compile("[\u4e00-\u9fa5]")
_BLANK = re.compile("((?<![a-z])x{5,}(?![a-z])|x{5})")
# Marks inside a word stay, as in 3.5, 50% and 哈利·波特. Those stuck to its ends come off.
_PIECE = re.compile(
    r"[^\W_]+(?:(?:[·•]|(?<=[0-9a-z])[-.,:/'](?=[0-9a-z]))[^\W_]+)*[%℃]?|(\S)\1*",
)


class Word(NamedTuple):
    key: str  # the folded spelling, by which words are compared
    start: int
    end: int


def _words(text: str) -> Iterator[Word]:
    start = 0
    new = tuple.__new__  # twice as fast as calling Word
    for token in fold(text).replace("\n", " ").split(" "):
        end = start + len(token)
        if (token.isalnum() and BLANK_KEY not in token) or (len(token) == 1 and token.strip()):
            yield new(Word, (token, start, end))
        elif token:
            yield from _pieces(token, start)
        start = end + 1


def _words_around(text: str, key: str) -> Iterator[Word]:
    """Of `_words`, only those from the runs between spaces that hold this key."""
    folded, end = fold(text).replace("\n", " ") + " ", 0
    while (found := folded.find(key, end)) >= 0:
        start, end = folded.rfind(" ", 0, found) + 1, folded.find(" ", found)
        token = folded[start:end]
        yield from [Word(key, start, end)] if token == key else _pieces(token, start)


def _keys(text: str) -> list[str]:
    """The keys of `_words`. A training set has 100 million, and few meet a regular expression."""
    keys = []
    for token in fold(text).split():
        if len(token) == 1 or (token.isalnum() and BLANK_KEY not in token):
            keys.append(token)
        else:
            keys += [word.key for word in _pieces(token, 0)]
    return keys


def _pieces(token: str, start: int) -> Iterator[Word]:
    for index, part in enumerate(_BLANK.split(token)):
        if index % 2:
            yield Word(BLANK_KEY, start, start + len(part))
        else:
            for piece in _PIECE.finditer(part):
                yield Word(piece[0], start + piece.start(), start + piece.end())
        start += len(part)


@lru_cache(2**18)  # a look-up takes less time than a call
def is_answerable(key: str) -> bool:
    """Anything but punctuation and the blank can be an answer: numbers and verbs too."""
    return key[0].isalnum() and key != BLANK_KEY


@dataclass(frozen=True)
class Text:
    """The user's text, one sentence a line. Its words are found when they are first needed."""

    source: str
    cut: tuple[Word, ...] | None = None  # its words, if they are not those that its spaces give

    @classmethod
    def from_segmented(cls, source: str) -> "Text":
        return cls(source)

    @classmethod
    def from_lines(cls, lines: Iterable[Iterable[str]]) -> "Text":
        return cls.from_segmented("\n".join(" ".join(line) for line in lines))

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return tuple(_words(self.source)) if self.cut is None else self.cut

    @cached_property
    def keys(self) -> list[str]:
        return _keys(self.source) if self.cut is None else [word.key for word in self.cut]

    @cached_property
    def spellings(self) -> list[str]:
        """Each word as it is written, cleaned but not folded. The blank is XXXXX."""
        return [BLANK if key == BLANK_KEY else self.source[a:b] for key, a, b in self.words]

    def occurrences(self, key: str) -> list[Word]:
        """The words that have this key, without the cost of finding all words."""
        words = _words_around(self.source, key) if self.cut is None else self.cut
        return [word for word in words if word.key == key]

    def has_more_words_than(self, most: int) -> bool:
        return len(self.source) > most and len(self.keys) > most

    def has_candidate(self) -> bool:
        return bool(_HAN.search(self.source)) or any(map(is_answerable, self.keys))

    def spelling(self, position: int) -> str:
        word = self.words[position]
        return self.source[word.start : word.end]

    def lines(self) -> list[list[str]]:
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
