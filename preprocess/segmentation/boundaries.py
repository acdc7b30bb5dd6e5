"""Where an answer begins and ends, when the words of its passage are only our guess.

The reader picks a word. Its probability is then shared among the word itself, its joins with its
neighbours (小 + 白兔) and its parts (草丛 of 草丛里), so the reader runs only once.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from cmrc.preprocess.example import Example, Span
from cmrc.preprocess.query import to_query
from cmrc.preprocess.segmentation.gaps import Counts
from cmrc.vocab.fold import fold, fold_in_context

_MOST_JOINED_WORDS = 3
_LONGEST = 8  # characters in a join, or in a word that has parts


class Boundaries:
    """Weighs the spans of one passage as answers to one question."""

    def __init__(self, example: Example, odds: Mapping[int, float]) -> None:
        self._words, self._odds = example.passage.clean_words, odds
        self._cleaned = example.passage.cleaned
        self._text = fold_in_context(self._cleaned.text)
        self._counts = Counts(example.passage)
        query = to_query(example)
        self._before = "".join(query.keys[: query.blank])
        self._after = "".join(query.keys[query.blank + 1 :])

    def spans(self, position: int) -> list[Span]:
        """A word, then the joins that hold it, then its beginnings and endings, in the source."""
        return [Span(*self._cleaned.to_source(*span)) for span in self._clean_spans(position)]

    def _clean_spans(self, position: int) -> Iterator[tuple[int, int]]:
        word = self._words[position]
        yield word.start, word.end
        for size in range(2, _MOST_JOINED_WORDS + 1):
            last = min(position, len(self._words) - size)
            for first in range(max(position - size + 1, 0), last + 1):
                run = self._words[first : first + size]
                touching = all(other.start in self._odds for other in run[1:])
                if touching and run[-1].end - run[0].start <= _LONGEST:
                    yield run[0].start, run[-1].end
        if len(word.key) <= _LONGEST:
            for offset in range(word.start + 1, word.end):
                if offset in self._odds:
                    yield word.start, offset
                    yield offset, word.end

    def shares(self, position: int) -> dict[Span, float]:
        """How likely each span is to be meant, if the reader picks this word."""
        scores = np.array([self._score(*span) for span in self._clean_spans(position)])
        weights = np.exp(scores - scores.max())
        return dict(zip(self.spans(position), (weights / weights.sum()).tolist(), strict=True))

    def _score(self, start: int, end: int) -> float:
        """The weights are those under which the answers of `tune` are likeliest."""
        answer = self._text[start:end]
        before, after = self._text[start - 1 : start] or " ", self._text[end : end + 1] or " "
        count = self._counts[answer]
        # The log probability that words end at both edges of the span, and nowhere inside it.
        as_word = -sum(
            float(np.logaddexp(0, self._odds[offset] * (-1 if offset in (start, end) else 1)))
            for offset in range(start, end + 1)
            if offset in self._odds
        )
        is_ending = count > 1 and before.isalnum() and self._counts[before + answer] == count
        answer, before, after = map(fold, (answer, before, after))  # as the query is spelt
        # Given 小XXXXX and 小白兔, 白兔 meets the question and 小白兔 repeats part of it.
        sides_met = sum([self._before.endswith(before), self._after.startswith(after)])
        repeats = self._before.endswith(answer[0]) or self._after.startswith(answer[-1])
        score = 2.3 * as_word + {1: -1.7, 3: 1.6}.get(len(answer), 0)
        if count > 1:
            score += 1.6
        if is_ending:
            score -= 1.0
        score += 2.3 * sides_met
        if repeats:
            score -= 1.1
        if answer in self._before or answer in self._after:
            score -= 0.9
        return score
