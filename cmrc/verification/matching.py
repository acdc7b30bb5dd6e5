"""How much of each of some terms a text holds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cmrc.verification.search_terms import is_chinese, normalised, other_terms

Shares = NDArray[np.float64]  # from 0 to 1, for each term on the last axis

# A paraphrase or a short form often keeps a word's characters.
_SHARED_CHARACTERS = 0.8


def _share(word: str, text: str) -> float:
    """By characters, so that it does not matter how jieba would cut the text."""
    if word in text:
        return 1.0
    return _SHARED_CHARACTERS * (sum(map(text.__contains__, word)) / len(word)) ** 2


class Matcher:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = list(dict.fromkeys(terms))
        self._is_chinese = list(map(is_chinese, self.terms))
        self._is_word = np.array([not term[0].isdigit() for term in self.terms], bool)

    def __call__(self, text: str) -> Shares:
        text = normalised(text)
        others = set() if all(self._is_chinese) else other_terms(text)
        pairs = zip(self.terms, self._is_chinese, strict=True)
        return np.array(
            [_share(t, text) if chinese else t in others for t, chinese in pairs], float
        )

    def whole(self, text: str) -> Shares:
        return np.floor(self(text))

    def title(self, title: str) -> Shares:
        """A title may be a mere id, such as doc_12, so its numbers count only beside a word."""
        found = self.whole(title)
        return found if found[self._is_word].any() else np.zeros_like(found)
