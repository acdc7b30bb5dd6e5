"""How much of each of some terms a text holds."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cmrc.verification.index import Passage
from cmrc.verification.search_terms import is_chinese, normalised, other_terms
from cmrc.verification.sections import Context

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
        self.is_topic = np.array([len(t) > 1 and not t[0].isdigit() for t in self.terms], bool)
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

    def headings(self, context: Context) -> Shares:
        return self.whole("\n".join(heading.text for heading in context.headings))

    def labels(self, context: Context) -> Shares:
        """The headings, and a table's header."""
        return self.whole("\n".join(label.text for label in context.labels))


def misplaced(passages: Sequence[Passage], match: Matcher) -> list[Passage]:
    """Those that say of one thing what is asked of another, which has a section of its own.

    That section's headings match all that theirs do, and a term that they nowhere have. It also
    speaks of the same topic, so a section of general terms is kept if no other says as much.
    """
    headed = [passage for passage in passages if passage.context.headings]
    named = [match.headings(passage.context) > 0 for passage in headed]
    said = [match.whole("\n".join(one.text for one in passage.body)) > 0 for passage in headed]

    def gives_way(one: int, other: int) -> bool:
        return bool(
            headed[one].document == headed[other].document
            and headed[one].context.headings[-1] not in headed[other].context.headings
            and (named[other] >= named[one]).all()
            and (named[other] & ~named[one] & ~said[one]).any()
            and (said[one] & said[other] & ~named[other] & match.is_topic).any()
        )

    numbers = range(len(headed))
    return [headed[one] for one in numbers if any(gives_way(one, other) for other in numbers)]
