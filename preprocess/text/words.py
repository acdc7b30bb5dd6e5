"""The words that a cleaned text's spaces and punctuation give."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cmrc.preprocess.text.terms import CURRENCY, SIGN, SYMBOL, find_terms, shape
from cmrc.vocab.fold import fold

BLANK = "XXXXX"
BLANK_KEY = fold(BLANK)

_BLANK = re.compile("(?<![a-z])x{5,}(?![a-z])|x{5}")
_TOKEN = re.compile(r"\S+")
# Marks inside a word stay, as in 3.5 and 哈利·波特. Those stuck to its ends come off, unless they
# are part of a number or a name, as in -6.5% and C++.
_PIECE = re.compile(
    rf"(?:(?:^{SIGN}{CURRENCY}?|{CURRENCY})(?=\d))?"
    r"[^\W_]+(?:(?:·|(?<=[0-9a-z])[-.,:/'](?=[0-9a-z])|(?<=[a-z])[&’](?=[a-z]))[^\W_]+)*"
    rf"(?:[%℃]|(?<=\d){SYMBOL}|(?<=[a-z])(?:\+\+?|#)$)?|(\S)\1*"
)
# Numbers and Latin names have been taken out by then.
_RUN = re.compile(r"[^\W_]+(?:(?:·|(?<=[A-Za-z])[-.'](?=[A-Za-z]))[^\W_]+)*|(\S)\1*")


class Word(NamedTuple):
    key: str  # the folded spelling, by which words are compared
    start: int
    end: int


def words(text: str) -> Iterator[Word]:
    new = tuple.__new__  # twice as fast as calling Word
    for match in _TOKEN.finditer(fold(text)):
        token, (start, end) = match[0], match.span()
        if _is_one_word(token):
            yield new(Word, (token, start, end))
        else:
            yield from _pieces(text[start:end], start)


def words_around(text: str, key: str) -> Iterator[Word]:
    """Of `words`, only those from the runs between spaces that hold this key."""
    folded, end = fold(text).replace("\n", " ") + " ", 0
    while (found := folded.find(key, end)) >= 0:
        start, end = folded.rfind(" ", 0, found) + 1, folded.find(" ", found)
        if end - start == len(key) and _is_one_word(key):
            yield Word(key, start, end)
        else:
            yield from (Word(k, start + a, start + b) for k, a, b in words(text[start:end]))


def keys(text: str) -> list[str]:
    """The keys of `words`. A training set has 100 million, and few meet a regular expression."""
    found = []
    for token, written in zip(fold(text).split(), text.split(), strict=True):
        if len(token) == 1 or (token.isalnum() and BLANK_KEY not in token):  # `_is_one_word`
            found.append(token)
        else:
            found += [word.key for word in _pieces(written, 0)]
    return found


def _is_one_word(token: str) -> bool:
    return len(token) == 1 or (token.isalnum() and BLANK_KEY not in token)


def _pieces(written: str, offset: int) -> Iterator[Word]:
    folded = fold(written)
    if folded in (BLANK_KEY, "……", "——"):  # nearly all that come here
        yield Word(folded, offset, offset + len(folded))
        return
    shaped = shape(written, is_segmented=True)
    start = 0
    for blank in [*_BLANK.finditer(folded), None]:
        end = blank.start() if blank else len(folded)
        for piece in _PIECE.finditer(shaped[start:end]):
            first, last = start + piece.start(), start + piece.end()
            yield Word(folded[first:last], offset + first, offset + last)
        if blank:
            yield Word(BLANK_KEY, offset + blank.start(), offset + blank.end())
            start = blank.end()


class Run(NamedTuple):
    """Part of an unsegmented text that no word runs out of."""

    word: Word
    is_whole: bool  # a term or a blank, which a segmenter must not cut


def runs(text: str, blanks: list[Word]) -> Iterator[Run]:
    folded, shaped = fold(text), shape(text, is_segmented=False)
    wholes, start = [], 0
    for blank in [*blanks, Word("", len(text), len(text))]:
        terms = find_terms(shaped, start, blank.start)
        wholes += [*(Word(folded[first:last], first, last) for first, last in terms), blank]
        start = blank.end
    start = 0
    for whole in wholes:
        for piece in _RUN.finditer(shaped, start, whole.start):
            yield Run(Word(folded[piece.start() : piece.end()], *piece.span()), False)
        if whole.key:
            yield Run(whole, True)
        start = whole.end
