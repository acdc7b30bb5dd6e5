"""The terms by which claims and documents are matched: jieba's words, numbers and English stems."""

import math
import re
import sqlite3
import threading
from collections.abc import Iterator
from functools import cache

from cmrc.preprocess.formats.fever import unescaped
from cmrc.preprocess.text.cleaning import clean
from cmrc.preprocess.text.dictionary import HAN, tokenizer
from cmrc.support.memo import by_word
from cmrc.verification.numerals import in_digits
from cmrc.vocab.fold import fold

_RUN = re.compile(rf"({HAN}+)|(\d+(?:,\d{{3}}\b)*(?:\.\d+)?)|((?:(?!{HAN})[^\W\d_])+)")
_HAN = re.compile(HAN)
_FUNCTION_WORDS = """a about after also an and any are as at be been before being but by can could
did do does for from had has have he her him his i if in into is it its more no not of on one only
or s she so some t than that the their them then there these they this those to was we were what
when where which while who whom whose will with would you"""
_PASSAGE_WORDS = 200
# The share of passages that are expected to hold a term of which nothing is known.
_RARE_CHINESE, _RARE_OTHER = 0.0005, 0.01
_STEMMING = threading.Lock()


@cache
def _stemmer() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript(
        """CREATE VIRTUAL TABLE word USING fts5(text, tokenize='porter unicode61');
        CREATE VIRTUAL TABLE stem USING fts5vocab(word, instance);"""
    )
    return connection


@by_word
def _stem(word: str) -> str:
    """Porter's stem, without accents. SQLite has the stemmer, but only as a tokenizer."""
    with _STEMMING:
        connection = _stemmer()
        connection.execute("INSERT INTO word VALUES (?)", [word])
        stems = connection.execute("SELECT term FROM stem ORDER BY offset").fetchall()
        connection.rollback()
    return "".join(stem for (stem,) in stems) or word


def is_chinese(term: str) -> bool:
    return bool(_HAN.match(term))


def normalised(text: str) -> str:
    """In simplified characters, lower case and digits, without what a reader would not see."""
    return in_digits(fold(clean(unescaped(text)).text))


def _other_term(number: str, letters: str) -> str:
    return number.replace(",", "") or _stem(letters)


def other_terms(text: str) -> set[str]:
    """The numbers and stems of a normalised text."""
    return {_other_term(n, letters) for chinese, n, letters in _RUN.findall(text) if not chinese}


def _chinese_terms(run: str, with_parts: bool) -> Iterator[str]:
    jieba, last = tokenizer(), ""
    for word in jieba.cut(run, HMM=False):
        yield word
        # A name that the dictionary lacks falls into single characters, whatever stands around it.
        if len(last) == len(word) == 1:
            yield last + word
        elif with_parts and len(word) > 2:
            pairs = (word[start : start + 2] for start in range(len(word) - 1))
            yield from filter(jieba.FREQ.get, pairs)
        last = word


def terms(text: str, with_parts: bool = False) -> list[str]:
    """Those of a normalised text. `with_parts` adds the short words inside long ones."""
    found: list[str] = []
    for chinese, number, letters in _RUN.findall(text):
        found += _chinese_terms(chinese, with_parts) if chinese else [_other_term(number, letters)]
    return found


@cache
def _function_words() -> frozenset[str]:
    return frozenset(map(_stem, _FUNCTION_WORDS.split()))


def expected_share(term: str) -> float:
    """The share of passages that hold a term, in the language at large."""
    if not is_chinese(term):
        return 1.0 if term in _function_words() else _RARE_OTHER
    jieba = tokenizer()
    share = 1 - math.exp(-_PASSAGE_WORDS * jieba.FREQ.get(term, 0) / jieba.total)
    if len(term) == 2 and not jieba.FREQ.get(term):  # two words that happen to meet, or a name
        share = expected_share(term[0]) * expected_share(term[1]) / 10
    return max(share, _RARE_CHINESE)
