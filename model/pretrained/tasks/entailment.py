"""Whether evidence bears a statement out. It ends in a mask, whose last state the head reads.

Axes: N tokens, K statements.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.sequence import MASKS, QUERY_TOKENS, word_arrays
from cmrc.model.pretrained.tasks.base import Logits, TaskSequencer, likeliest_first, softmax
from cmrc.preprocess.example import LABELS, Example, Text
from cmrc.preprocess.text.dictionary import HAN
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified

_CLAIM_SHARE = 0.6  # the most of the encoder's positions that it may take. It keeps its end
_OVERLAP = 96  # tokens that two windows share
_WORD_SPACE = re.compile(rf"(?<={HAN}) ++|(?<! ) ++(?={HAN})")


def end_to_end(pairs: Sequence[list[int]]) -> Arrays:
    """One pass of the encoder, in which no pair sees another."""
    starts = list(accumulate(map(len, pairs), initial=0))
    visible = np.zeros((starts[-1], starts[-1]), bool)
    for start, end in pairwise(starts):
        visible[start:end, start:end] = True
    numbers = {
        "tokens": [token for pair in pairs for token in pair],
        "positions": [position for pair in pairs for position in range(len(pair))],
        "verdicts": [end - 2 for end in starts[1:]],
        # The upper stage needs a word and a blank. What it says of these is not used.
        "masks": [[0] * MASKS],
        "query": [[0] * QUERY_TOKENS],
    }
    arrays = {name: np.array(values, np.int32) for name, values in numbers.items()}
    return arrays | word_arrays([[0]], starts[-1]) | {"visible": visible}


class EntailmentSequencer(TaskSequencer):
    def tokens(self, text: Text) -> list[int]:
        return self.subwords.encode(to_simplified(_WORD_SPACE.sub("", text.cleaned.text)))

    def pair(self, evidence: list[int], statement: list[int]) -> list[int]:
        """Its mask is the last token but one."""
        marks = self.subwords
        verdict = [*marks.encode("?")[-1:], marks.mask, marks.end]
        return [marks.start, *evidence, marks.end, marks.end, *statement, *verdict]


class ClaimSequencer(EntailmentSequencer):
    """The head's logits are (K, labels)."""

    MOST_IN_A_PASS = 16

    def _claim(self, example: Example) -> list[int]:
        return self.tokens(example.question)[-int(_CLAIM_SHARE * self.positions) :]

    def _windows(self, passage: Text, claim: list[int]) -> Iterator[list[int]]:
        tokens, size = self.tokens(passage), self.positions - len(self.pair([], claim))
        overlap = min(_OVERLAP, size // 4)
        for start in range(0, max(len(tokens) - overlap, 1), size - overlap):
            start = max(min(start, len(tokens) - size), 0)
            yield tokens[start : start + size]

    def _likest(self, example: Example) -> list[int]:
        """Of a long passage's windows, the one that shares most with the claim."""
        wanted = set(claim := self._claim(example))
        windows = self._windows(example.passage, claim)
        return self.pair(max(windows, key=lambda one: len(wanted.intersection(one))), claim)

    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        claim = self._claim(example)
        return (end_to_end([self.pair(w, claim)]) for w in self._windows(example.passage, claim))

    def candidates(
        self, example: Example, read: Sequence[tuple[Arrays, Logits]], temperature: float
    ) -> list[Candidate]:
        # Of a long passage's windows, the one that says most about the claim.
        windows = (softmax(logits[0], temperature) for _, logits in read)
        probabilities = min(windows, key=lambda window: float(window[-1])).tolist()
        return likeliest_first(list(map(Candidate, LABELS, probabilities)))

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        answers = np.array([LABELS.index(example.answer or "") for example in examples], np.int32)
        return end_to_end(list(map(self._likest, examples))) | {"answers": answers}
