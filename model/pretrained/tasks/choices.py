"""Each option is checked as a claim, against the sentences that are most like it.

Options are sequences of their own, which do not see each other, so their order cannot matter.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.tasks.base import Logits, likeliest_first, softmax
from cmrc.model.pretrained.tasks.entailment import EntailmentSequencer, end_to_end
from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.text.matching import best_that_fit, coverage, shares, short_sentences, terms
from cmrc.preprocess.text.stems import Stem
from cmrc.support.arrays import Arrays

# In tokens. With eight options, they bound the memory of a pass.
_MOST_EVIDENCE, _MOST_STATEMENT = 80, 96
_MOST_SENTENCES = 3


def _sorted(example: Example) -> list[str]:
    return sorted(set(example.options))


class ChoiceSequencer(EntailmentSequencer):
    """The head's logits are (1, K), for the options in sorted order: int8 rounds by position."""

    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        stem = Stem.of(example.question, example.options)
        sentences = list(short_sentences(example.passage))
        held = [terms(sentence.folded) for sentence in sentences]
        asked, pairs = shares(Text(stem.statement("")).folded, held), []
        for option in _sorted(example):
            offered = shares(Text(option).folded, held)
            scores = [coverage(has, asked, offered) for has in held]
            most = min(_MOST_STATEMENT, self.positions // 3)
            statement = self.tokens(Text(stem.statement(option)))[-most:]
            pairs.append(self.pair(self._evidence(sentences, scores), statement))
        sign = np.array([-1 if stem.wants_exception else 1], np.float32)
        yield end_to_end(pairs) | {"sign": sign}

    def _evidence(self, sentences: Sequence[Text], scores: Sequence[float]) -> list[int]:
        """The best sentences that there is room for, in the passage's order."""
        room = min(_MOST_EVIDENCE, self.positions // 2)
        kept = best_that_fit(scores, lambda i: self.tokens(sentences[i]), _MOST_SENTENCES, room)
        return [token for tokens in kept for token in tokens][:room]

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
