"""A question and its passage, as words that remember their place in the user's text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cmrc.preprocess.text import words as splitting
from cmrc.preprocess.text.cleaning import Cleaned, clean
from cmrc.preprocess.text.words import BLANK as BLANK
from cmrc.preprocess.text.words import BLANK_KEY as BLANK_KEY
from cmrc.preprocess.text.words import Word as Word
from cmrc.support.memo import by_word
from cmrc.vocab.fold import fold

_HAN = re.compile("[\u4e00-\u9fa5]")


@by_word  # a look-up takes less time than a call
def is_answerable(key: str) -> bool:
    """Anything but punctuation and the blank can be an answer: numbers and verbs too."""
    return any(map(str.isalnum, key)) and key != BLANK_KEY


@dataclass(frozen=True)
class Text:
    """The user's text, one sentence a line. Its words are found when they are first needed.

    They are found in the cleaned text, but their offsets are those of the source.
    """

    source: str
    cut: tuple[Word, ...] | None = None  # its words, if they are not those that its spaces give

    @classmethod
    def from_lines(cls, lines: Iterable[Iterable[str]]) -> "Text":
        return cls("\n".join(" ".join(line) for line in lines))

    @cached_property
    def cleaned(self) -> Cleaned:
        return clean(self.source)

    @cached_property
    def folded(self) -> str:
        """The cleaned text, in the spelling of the keys."""
        return fold(self.cleaned.text)

    @cached_property
    def clean_words(self) -> tuple[Word, ...]:
        """The words, with their offsets in the cleaned text."""
        if self.cut is None:
            return tuple(splitting.words(self.cleaned.text))
        if self.cleaned.keeps_offsets:
            return self.cut
        return tuple(Word(key, *self.cleaned.from_source(*span)) for key, *span in self.cut)

    def _in_source(self, words: Iterable[Word]) -> tuple[Word, ...]:
        if self.cleaned.keeps_offsets:
            return tuple(words)
        return tuple(Word(key, *self.cleaned.to_source(*span)) for key, *span in words)

    def with_words(self, clean_words: Iterable[Word]) -> "Text":
        """The same text cut another way, given offsets in the cleaned text."""
        text = Text(self.source, self._in_source(clean_words))
        vars(text)["cleaned"] = self.cleaned  # as the property would cache it
        return text

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return self._in_source(self.clean_words) if self.cut is None else self.cut

    @cached_property
    def keys(self) -> list[str]:
        if self.cut is None:
            return splitting.keys(self.cleaned.text)
        return [word.key for word in self.cut]

    @cached_property
    def spellings(self) -> list[str]:
        """Each word as it is written, cleaned but not folded. The blank is XXXXX."""
        text = self.cleaned.text
        return [BLANK if key == BLANK_KEY else text[a:b] for key, a, b in self.clean_words]

    @cached_property
    def line_starts(self) -> frozenset[int]:
        """The positions of the words that follow a line break, unless that is only a wrap."""
        pairs = enumerate(pairwise(self.clean_words), 1)
        return frozenset(p for p, (a, b) in pairs if "\n" in self.cleaned.text[a.end : b.start])

    def occurrences(self, key: str) -> list[Word]:
        """The words that have this key, without the cost of finding all words."""
        words = self.cut or self._in_source(splitting.words_around(self.cleaned.text, key))
        return [word for word in words if word.key == key]

    def key(self, start: int, end: int) -> str:
        """The spelling by which a span of the source is compared with others."""
        return self.folded[slice(*self.cleaned.from_source(start, end))]

    def excerpt(self, start: int, end: int) -> str:
        """A span of the source as an answer: its own characters, less those that cleaning drops."""
        cleaned = self.cleaned
        if cleaned.text is self.source:
            return self.source[start:end]
        characters = []
        for index in range(*cleaned.from_source(start, end)):
            written = self.source[cleaned.starts[index] : cleaned.ends[index]]
            characters.append(cleaned.text[index] if written[-1].isspace() else written)
        return "".join(characters)

    def has_more_words_than(self, most: int) -> bool:
        return len(self.source) > most and len(self.keys) > most

    def has_candidate(self) -> bool:
        return bool(_HAN.search(self.source)) or any(map(is_answerable, self.keys))

    def spelling(self, position: int) -> str:
        word = self.words[position]
        return self.excerpt(word.start, word.end)

    def lines(self) -> list[list[str]]:
        """The words of each line, in the user's spelling."""
        lines: list[list[str]] = []
        for position in range(len(self.words)):
            if not lines or position in self.line_starts:
                lines.append([])
            lines[-1].append(self.spelling(position))
        return lines


class Task(StrEnum):
    """What kind of answer an example asks for."""

    WORDS = "words"  # one word of the passage, as in 2017
    SPANS = "spans"  # any stretch of the passage, or none. The question has at most one blank
    CHOICES = "choices"  # one of its options
    CLAIMS = "claims"  # one of LABELS. The question is a statement, or asks for yes or no
    EXTRACTION = "extraction"  # every span for each of its prompts. It has no question


LABELS = ("SUPPORTS", "REFUTES", "NOT ENOUGH INFO")


class Span(NamedTuple):
    """Offsets into a text's source."""

    start: int
    end: int


class Prompt(NamedTuple):
    """Asks for every span of one kind."""

    text: str
    anchor: Span | None = None  # the span that it is about, such as an event's trigger
    spans: tuple[Span, ...] = ()  # for training only
    names: tuple[str, str] = ("", "")  # of its type and its role, whatever the anchor
    threshold: float = 0.5  # a span is found if its probability is over this


@dataclass(frozen=True)
class Example:
    qid: str  # as written in the file, any angle brackets included
    passage: Text
    question: Text
    place: str = ""  # file:line, for messages
    answer: str | None = None  # for training only; "" if the passage does not say
    readable: bool = True  # false if a fault leaves the model nothing to work on
    task: Task = Task.WORDS
    options: tuple[str, ...] = ()
    answer_span: Span | None = None  # for training on spans
    answer_parts: tuple[Span, ...] = ()  # likewise, if it is a list. The first is `answer_span`
    references: tuple[str, ...] = ()  # for scoring: every right answer, or the option's text
    evidences: tuple[str, ...] = ()  # every text that people gave as its evidence
    sentences: tuple[Span, ...] = ()  # what may be cited, if the passage was put together from them
    group: str | None = None  # training keeps the questions of one group in one step
    prompts: tuple[Prompt, ...] = ()

    @property
    def is_cloze(self) -> bool:
        return BLANK_KEY in self.question.keys
