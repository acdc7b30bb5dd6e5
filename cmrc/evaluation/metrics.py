"""How CMRC 2018 (Cui et al., 2019) and ExpMRC (Cui et al., 2022) compare two texts."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from cmrc.preprocess.example import Text
from cmrc.preprocess.text.blanks import split_answer

_MARKS = "-:_*^/\\~`+=，。：？！“”；’《》·、「」（）－～『』"
_DROPPED = str.maketrans("", "", _MARKS)
_ALONE = re.compile(f"([\u4e00-\u9fa5{re.escape(_MARKS)}])")
# The official scorers cut the rest with NLTK. These are its rules for marks and for clitics.
_SEPARATE = re.compile(
    r"""[;@#$%&?!()\[\]{}<>"«»‘„\u2012-\u2015]|,(?!\d)|\.{2,}|\.(?=[\])}>"'»\s]*$)"""
    r"""|(?<=\w)(?:n't|'(?:[smd]|ll|re|ve)?)(?![\w'])""",
    re.IGNORECASE,
)
_OPENING_QUOTE = re.compile(r'(?<![^ (\[{<])"')
_IGNORED = frozenset(["a", "an", "the", *string.punctuation, *_MARKS])


def _bare(text: str) -> str:
    return text.lower().strip().translate(_DROPPED)


def _split(text: str) -> list[str]:
    """Chinese characters and the scorers' marks stand alone, and the rest is cut into words."""
    found = []
    for run in _ALONE.split(text):
        spaced = _SEPARATE.sub(r" \g<0> ", _OPENING_QUOTE.sub(" `` ", run))
        found += spaced.replace('"', "''").split()
    return found


def tokens(text: str) -> list[str]:
    """CMRC 2018 drops the marks first, so 1914-1918 is one token."""
    return _split(_bare(text))


def expmrc_tokens(text: str) -> list[str]:
    """ExpMRC cuts at the marks. It drops articles before lower-casing, so "The" stays."""
    return [token.lower() for token in _split(text.strip()) if token not in _IGNORED]


def _f1(shared: int, first: Sequence[str], second: Sequence[str]) -> float:
    return 2 * shared / (len(first) + len(second)) if first or second else 1.0


def by_blank(question: Text, answer: str, reference: str) -> list[tuple[str, str]]:
    """What to compare. Without its marks, a whole answer would not show which blank is empty."""
    given, right = split_answer(question, answer), split_answer(question, reference)
    if len(right) > 1 and not all(right if len(given) == 1 else given + right):
        return [pair for pair in zip_longest(given, right, fillvalue="") if any(pair)]
    return [(answer, reference)]


def exact_match(answer: str, reference: str) -> float:
    return float(_bare(answer) == _bare(reference))


def contiguous_f1(answer: str, reference: str) -> float:
    """CMRC 2018's F1, of the longest run of tokens that the two share."""
    given, right = tokens(answer), tokens(reference)
    longest = SequenceMatcher(None, given, right, autojunk=False).find_longest_match()
    return _f1(longest.size, given, right)


def bag_f1(answer: str, reference: str) -> float:
    """ExpMRC's F1, of the tokens in any order, without articles or ASCII punctuation."""
    given, right = expmrc_tokens(answer), expmrc_tokens(reference)
    return _f1((Counter(given) & Counter(right)).total(), given, right)
