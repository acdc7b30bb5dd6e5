"""Whether a passage bears a statement out: a claim, or each option of a question.

The statement ends in a mask, whose last state the head reads. Options are branches at the same
positions, which see the passage and not each other, so their order cannot matter.

Axes: N tokens, K statements.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.sequence import MASKS, QUERY_TOKENS, Branching, word_arrays
from cmrc.model.pretrained.tasks.base import Logits, TaskSequencer, likeliest_first, softmax
from cmrc.preprocess.example import LABELS, Example, Text
from cmrc.preprocess.text.dictionary import HAN
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified

# The most of the encoder's positions that each may take. A longer one keeps its end.
_CLAIM_SHARE, _QUESTION_SHARE, _OPTION_SHARE = 0.6, 0.3, 0.25
_OVERLAP = 96  # tokens that two windows share
_WORD_SPACE = re.compile(rf"(?<={HAN}) ++|(?<! ) ++(?={HAN})")


class _Sequence(NamedTuple):
    passage: list[int]  # its window's tokens
    whole: Branching
    verdicts: list[int]  # the rows of its masks


def _arrays(sequences: Sequence[_Sequence]) -> Arrays:
    """Sequences end to end, none of which sees another."""
    starts = list(accumulate((len(one.whole.tokens) for one in sequences), initial=0))
    visible, masks = np.zeros((starts[-1], starts[-1]), bool), []
    for one, (start, end) in zip(sequences, pairwise(starts), strict=True):
        visible[start:end, start:end] = one.whole.visible()
        masks += [start + row for row in one.verdicts]
    numbers = {
        "tokens": [token for one in sequences for token in one.whole.tokens],
        "positions": [position for one in sequences for position in one.whole.positions],
        "verdicts": masks,
        # The upper stage needs a word and a blank. What it says of these is not used.
        "masks": [[0] * MASKS],
        "query": [[0] * QUERY_TOKENS],
    }
    arrays = {name: np.array(values, np.int32) for name, values in numbers.items()}
    return arrays | word_arrays([[0]], starts[-1]) | {"visible": visible}


class _EntailmentSequencer(TaskSequencer):
    def _tokens(self, text: Text) -> list[int]:
        return self.subwords.encode(to_simplified(_WORD_SPACE.sub("", text.cleaned.text)))

    def _statement(self, text: Text, share: float) -> list[int]:
        return self._tokens(text)[-int(share * self.positions) :]

    @abstractmethod
    def _sequences(self, example: Example) -> Iterator[_Sequence]:
        """One for each window."""

    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        return (_arrays([one]) for one in self._sequences(example))

    def _likest(self, example: Example, text: str) -> _Sequence:
        """Of a long passage's windows, the one that shares most with what it is to bear out."""
        wanted = set(self._tokens(Text(text)))
        return max(self._sequences(example), key=lambda one: len(wanted.intersection(one.passage)))

    def _verdict(self) -> list[int]:
        """Its mask is the last token but one."""
        return [*self.subwords.encode("?")[-1:], self.subwords.mask, self.subwords.end]

    def _windows(self, passage: Text, rest: int) -> Iterator[list[int]]:
        """The passage's tokens between the encoder's marks, leaving room for `rest` more."""
        tokens, size = self._tokens(passage), self.positions - rest - 3
        overlap = min(_OVERLAP, size // 4)
        for start in range(0, max(len(tokens) - overlap, 1), size - overlap):
            start = max(min(start, len(tokens) - size), 0)
            yield [self.subwords.start, *tokens[start : start + size], *[self.subwords.end] * 2]


class ClaimSequencer(_EntailmentSequencer):
    """The head's logits are (K, labels)."""

    MOST_IN_A_PASS = 16

    def _sequences(self, example: Example) -> Iterator[_Sequence]:
        claim = [*self._statement(example.question, _CLAIM_SHARE), *self._verdict()]
        for part in self._windows(example.passage, len(claim)):
            yield _Sequence(part, Branching([*part, *claim]), [len(part) + len(claim) - 2])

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
        sequences = [self._likest(example, example.question.source) for example in examples]
        answers = np.array([LABELS.index(example.answer or "") for example in examples], np.int32)
        return _arrays(sequences) | {"answers": answers}


class ChoiceSequencer(_EntailmentSequencer):
    """The head's logits are (1, K), for the options in sorted order: int8 rounds by position."""

    def _sequences(self, example: Example) -> Iterator[_Sequence]:
        question = self._statement(example.question, _QUESTION_SHARE)
        texts = map(Text, _sorted(example))
        options = [[*self._statement(text, _OPTION_SHARE), *self._verdict()] for text in texts]
        for part in self._windows(example.passage, len(question) + max(map(len, options))):
            whole = Branching([*part, *question])
            after = range(len(whole.tokens), len(whole.tokens))
            yield _Sequence(part, whole, [whole.add(option, after)[-2] for option in options])

    def candidates(
        self, example: Example, read: Sequence[tuple[Arrays, Logits]], temperature: float
    ) -> list[Candidate]:
        best = np.max([logits[0] for _, logits in read], axis=0)
        probabilities = softmax(best, temperature).tolist()
        return likeliest_first(list(map(Candidate, _sorted(example), probabilities)))

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        (example,) = examples
        answers = np.array([_sorted(example).index(example.answer or "")], np.int32)
        return _arrays([self._likest(example, f"{example.question.source} {example.answer}")]) | {
            "answers": answers
        }


def _sorted(example: Example) -> list[str]:
    return sorted(set(example.options))
