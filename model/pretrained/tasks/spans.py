"""A question that any stretch of the passage may answer, or none."""

import re
from collections.abc import Sequence

import numpy as np

from cmrc.model.prediction import Place, Prediction
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.preprocess.example import Example, Text, is_answerable
from cmrc.support.arrays import Arrays

_LONGEST = 64  # words
_KEPT = 50  # spans of each window
_WHOLE_SHARE = 0.1  # of training windows, which are full whatever the setting, as in prediction
_PUNCTUATION = re.compile(r"(?!(?<=\d)\.\d)[\W_]")


class Spans(TaskReader):
    """The head gives two rows, for the start and the end: no answer, and then each word."""

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        pair = self.pair(example)
        passage, odds = pair.example.passage, dict[tuple[int, int], float]()
        for window in pair.passage.windows(pair.room):
            rows = runtime.probabilities(self.featuriser.encode(pair, window)).astype(float) + 1e-30
            # Each window has a softmax of its own, so its spans count against no answer.
            starts, ends = rows[:, 1:] / rows[:, :1]
            table = np.tril(np.triu(np.outer(starts, ends)), _LONGEST - 1)
            best = np.argsort(-table, axis=None, kind="stable")[:_KEPT]
            for first, last in zip(*np.unravel_index(best, table.shape), strict=True):
                span = int(window.start + first), int(window.start + last)
                if any(map(is_answerable, passage.keys[span[0] : span[1] + 1])):
                    odds[span] = max(odds.get(span, 0), table[first, last])
        total, words = 1 + sum(odds.values()), passage.words
        scored = [
            (Place(first, words[first].start, words[last].end, value), value / total)
            for (first, last), value in odds.items()
        ]
        return Prediction.pooled(pair.example, [*scored, ("", 1 / total)])

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        return [self._window_with_answer(one, most_tokens, generator) for one in examples]

    def _window_with_answer(
        self, example: Example, most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        """It is placed by chance. Too long an answer is cut short."""
        pair = self.pair(example)
        passage, words, (start, end) = (
            pair.passage,
            pair.example.passage.words,
            example.answer_span or (0, 0),
        )
        size = pair.room if generator.random() < _WHOLE_SHARE else min(most_tokens, pair.room)
        inside = [i for i, word in enumerate(words) if word.end > start and word.start < end]
        # The scorers ignore punctuation, and people differ over the last stop.
        while len(inside) > 1 and words[inside[-1]].key in "。，；,.;":
            inside.pop()
        if inside := inside[:_LONGEST]:
            spare = size - (passage.ends[inside[-1] + 1] - passage.ends[inside[0]])
            lead = passage.ends[inside[0]] - spare * generator.uniform(0.2, 0.8)
            window = passage.window(passage.word_at(lead), size)
            if inside[0] < window.start or inside[-1] >= window.end:
                window = passage.window(inside[0], pair.room)
            answers = np.array([inside[0], min(inside[-1], window.end - 1)]) - window.start + 2
        else:
            window = passage.window(int(generator.integers(len(words))) // 2, size)
            answers = np.ones(2)
        return self.featuriser.encode(pair, window) | {"answers": answers.astype(np.int32)}

    @staticmethod
    def is_right(example: Example, answer: str) -> bool:
        """An exact match with any reference, but for punctuation."""
        right = example.answer or "", *(example.references if example.answer_span else ())
        given, *wanted = (_PUNCTUATION.sub("", Text(one).folded) for one in (answer, *right))
        return given in wanted
