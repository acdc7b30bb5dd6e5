"""Each option is checked as a claim, against the sentences that are most like it.

Options are sequences of their own, which do not see each other, so their order cannot matter.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.tasks.base import Logits, likeliest_first, softmax
from cmrc.model.pretrained.tasks.entailment import EntailmentSequencer, end_to_end
from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.text.clauses import clauses
from cmrc.preprocess.text.matching import shares, terms, units
from cmrc.preprocess.text.stems import Stem
from cmrc.support.arrays import Arrays

# In tokens. With eight options, they bound the memory of a pass.
_MOST_EVIDENCE, _MOST_STATEMENT = 80, 96
# In characters or Latin words. A sentence past the first is cut at a pause, and else anywhere.
_LONG, _TOO_LONG = 60, 100
_MOST_SENTENCES = 3


def _sentences(passage: Text) -> Iterator[Text]:
    start, size, parts = None, 0, clauses(passage)
    for clause in parts:
        start = clause.start if start is None else start
        size += len(units(clause.folded))
        if clause.ends_sentence or size > _LONG or clause is parts[-1]:
            cuts = np.linspace(start, clause.end, 2 + size // _TOO_LONG, dtype=int)
            yield from (Text(passage.source[first:last]) for first, last in pairwise(cuts))
            start, size = None, 0


def _sorted(example: Example) -> list[str]:
    return sorted(set(example.options))


class ChoiceSequencer(EntailmentSequencer):
    """The head's logits are (1, K), for the options in sorted order: int8 rounds by position."""

    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        stem = Stem.of(example.question, example.options)
        sentences = list(_sentences(example.passage))
        held = [terms(sentence.folded) for sentence in sentences]
        asked, pairs = shares(Text(stem.statement("")).folded, held), []
        for option in _sorted(example):
            offered = shares(Text(option).folded, held)
            scores = [
                math.fsum(share for one in (asked, offered) for t, share in one.items() if t in has)
                for has in held
            ]
            most = min(_MOST_STATEMENT, self.positions // 3)
            statement = self.tokens(Text(stem.statement(option)))[-most:]
            pairs.append(self.pair(self._evidence(sentences, scores), statement))
        sign = np.array([-1 if stem.wants_exception else 1], np.float32)
        yield end_to_end(pairs) | {"sign": sign}

    def _evidence(self, sentences: Sequence[Text], scores: Sequence[float]) -> list[int]:
        """The best sentences that there is room for, in the passage's order."""
        room = min(_MOST_EVIDENCE, self.positions // 2)
        kept: dict[int, list[int]] = {}
        for index in sorted(range(len(scores)), key=lambda i: -scores[i])[:_MOST_SENTENCES]:
            tokens = self.tokens(sentences[index])
            if not kept or len(tokens) <= room:
                kept[index] = tokens[:room]
                room -= len(kept[index])
        return [token for index in sorted(kept) for token in kept[index]]

    def candidates(
        self, example: Example, read: Sequence[tuple[Arrays, Logits]], temperature: float
    ) -> list[Candidate]:
        ((_, logits),) = read
        probabilities = softmax(logits[0], temperature).tolist()
        return likeliest_first(list(map(Candidate, _sorted(example), probabilities)))

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        (example,) = examples
        answers = np.array([_sorted(example).index(example.answer or "")], np.int32)
        return next(self.for_prediction(example)) | {"answers": answers}
