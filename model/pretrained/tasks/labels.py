"""Whether the passage bears out a claim, and which of a question's options it bears out."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from cmrc.model.prediction import Candidate, Prediction
from cmrc.model.pretrained.featuriser import Pair, Window
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.evidence import cited, evidence_labels, scored_sentences
from cmrc.preprocess.example import LABELS, Example, Span, Task
from cmrc.preprocess.text.options import spelt_out
from cmrc.support.arrays import Arrays


class Claims(TaskReader):
    """The head gives one row, with a probability for each label."""

    def labels(self, example: Example) -> Sequence[str]:
        return LABELS

    def certainty(self, probabilities: np.typing.NDArray[np.floating]) -> float:
        """How much a window says. Of a long passage's, the one that says most decides."""
        return 1 - float(probabilities[-1])

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        pair = self.pair(example)
        windows = pair.passage.windows(pair.room)
        read = {one: runtime.outputs(self.featuriser.encode(pair, one)) for one in windows}
        window = max(read, key=lambda one: self.certainty(read[one]["probabilities"][0]))
        sentences = cited(scored_sentences(pair, window, read[window]))

        def evidence(answer: Candidate) -> list[Span]:
            return [] if answer.text == LABELS[2] else sentences

        row, labels = read[window]["probabilities"][0], self.labels(example)
        return Prediction(example, row, candidates=labels, evidence=evidence)

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        return list(map(self._labelled, examples))

    def _labelled(self, example: Example) -> Arrays:
        pair, answer = self.pair(example), self.labels(example).index(example.answer) + 1
        window = _most_similar_window(pair)
        labels = evidence_labels(pair, window) | {"answers": np.array([answer], np.int32)}
        return self.featuriser.encode(pair, window) | labels


class Choices(Claims):
    """Its labels are the options, in sorted order, since int8 rounds a token by its place."""

    STARTS_FROM = Task.CLAIMS

    def labels(self, example: Example) -> Sequence[str]:
        return sorted(set(example.options))

    def certainty(self, probabilities: np.typing.NDArray[np.floating]) -> float:
        return float(probabilities.max())

    def pair(self, example: Example) -> Pair:
        spelt = dict(zip(example.options, spelt_out(example.options), strict=True))
        return self.featuriser.pair(example, [spelt[option] for option in self.labels(example)])


def _most_similar_window(pair: Pair) -> Window:
    asked, pieces = set(chain(pair.asked, *pair.options)), pair.passage.pieces
    windows = pair.passage.windows(pair.room)
    return max(windows, key=lambda one: len(asked.intersection(chain(*pieces[slice(*one)]))))
