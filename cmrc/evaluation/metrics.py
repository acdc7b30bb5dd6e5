"""How CMRC 2018 (Cui et al., 2019) and ExpMRC (Cui et al., 2022) compare two texts."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_DROPPED = str.maketrans("", "", "-:_*^/\\~`+=，。：？！“”；’《》·、「」（）－～『』")
_HAN = re.compile("([\u4e00-\u9fa5])")
# The official scorers cut the rest with NLTK. These are its rules for marks and for clitics.
_SEPARATE = re.compile(
    r"""[;@#$%&?!()\[\]{}<>"«»‘„\u2012-\u2015]|,(?!\d)|\.{2,}|\.(?=[\])}>"'»\s]*$)"""
    r"""|(?<=\w)(?:n't|'(?:[smd]|ll|re|ve)?)(?![\w'])"""
)
_OPENING_QUOTE = re.compile(r'(?<![^ (\[{<])"')
_IGNORED = frozenset(["a", "an", "the", *string.punctuation])


def _bare(text: str) -> str:
    return text.lower().strip().translate(_DROPPED)


def tokens(text: str) -> list[str]:
    """Chinese characters, and words otherwise."""
    found = []
    for run in _HAN.split(_bare(text)):
        spaced = _SEPARATE.sub(r" \g<0> ", _OPENING_QUOTE.sub(" `` ", run))
        found += spaced.replace('"', "''").split()
    return found


def _f1(shared: int, first: Sequence[str], second: Sequence[str]) -> float:
    return 2 * shared / (len(first) + len(second)) if first or second else 1.0


def exact_match(answer: str, reference: str) -> float:
    return float(_bare(answer) == _bare(reference))


def contiguous_f1(answer: str, reference: str) -> float:
    """CMRC 2018's F1, of the longest run of tokens that the two share."""
    given, right = tokens(answer), tokens(reference)
    longest = SequenceMatcher(None, given, right, autojunk=False).find_longest_match()
    return _f1(longest.size, given, right)


def bag_f1(answer: str, reference: str) -> float:
    """ExpMRC's F1, of the tokens in any order, without articles or ASCII punctuation."""
    given, right = (
        [token for token in tokens(text) if token not in _IGNORED] for text in (answer, reference)
    )
    return _f1((Counter(given) & Counter(right)).total(), given, right)
