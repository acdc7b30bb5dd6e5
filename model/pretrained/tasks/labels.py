"""Whether the passage bears out a claim, and which of a question's options it bears out."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.featuriser import Pair, Window
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.preprocess.example import LABELS, Example, Task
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
        sequences = (self.featuriser.encode(pair, one) for one in pair.passage.windows(pair.room))
        row = max((runtime.probabilities(one)[0] for one in sequences), key=self.certainty)
        return Prediction(example, row, candidates=self.labels(example))

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        return [
            self.featuriser.encode(pair := self.pair(one), _most_similar_window(pair))
            | {"answers": np.array([self.labels(one).index(one.answer) + 1], np.int32)}
            for one in examples
        ]


class Choices(Claims):
    """Its labels are the options, in sorted order, since int8 rounds a token by its place."""

    STARTS_FROM = Task.CLAIMS

    def labels(self, example: Example) -> Sequence[str]:
        return sorted(set(example.options))

    def certainty(self, probabilities: np.typing.NDArray[np.floating]) -> float:
        return float(probabilities.max())

    def pair(self, example: Example) -> Pair:
        return self.featuriser.pair(example, self.labels(example))


def _most_similar_window(pair: Pair) -> Window:
    asked, pieces = set(chain(pair.asked, *pair.options)), pair.passage.pieces
    windows = pair.passage.windows(pair.room)
    return max(windows, key=lambda one: len(asked.intersection(chain(*pieces[slice(*one)]))))
