"""The sentence or two that support a word as the answer, chosen by the reader's own attention."""

import numpy as np

from cmrc.answer import Alternative, Answer, Evidence
from cmrc.model.prediction import Prediction
from cmrc.preprocess.text.sentences import offsets, sentences

RUNNERS_UP = 4
# A second sentence is shown if it has over this share of the attention that the first has.
_SECOND_SHARE = 0.25


def supporting(prediction: Prediction) -> list[range]:
    """The sentences in which the reader attended to its answer most, the best first."""
    on_answer = np.zeros(len(prediction.attention))
    for place in prediction.places(prediction.best):
        on_answer[place.position] += place.attention
    parts = sentences(prediction.example.passage)
    shares = np.array([on_answer[words.start : words.stop].sum() for words in parts])
    first, *others = np.argsort(-shares, kind="stable")[:2]
    return [parts[first], *(parts[i] for i in others if shares[i] > _SECOND_SHARE * shares[first])]


def evidence(prediction: Prediction) -> list[tuple[int, int]]:
    """Offsets into the passage's source, in reading order."""
    return sorted(offsets(prediction.example.passage, words) for words in supporting(prediction))


def explain(prediction: Prediction, top_k: int = RUNNERS_UP) -> Answer:
    """A prediction as the user gets it."""
    ranks = np.argsort(-prediction.probabilities, kind="stable")[: 1 + top_k].tolist()
    best, *others = (
        Alternative(prediction.spelling(rank), round(float(prediction.probabilities[rank]), 4))
        for rank in ranks
    )
    source = prediction.example.passage.source
    found = (Evidence(source[start:end], start, end) for start, end in evidence(prediction))
    place = max(prediction.places(ranks[0]), key=lambda place: place.attention)
    span = int(place.start), int(place.end)
    return Answer(best.answer, best.probability, tuple(others), tuple(found), *span)
