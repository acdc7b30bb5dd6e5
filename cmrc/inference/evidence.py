"""The sentence or two that support a word as the answer, chosen by the reader's own attention."""

from bisect import bisect_left

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.preprocess.example import Span, Text, is_answerable
from cmrc.preprocess.text.punctuation import CLOSERS, STOPS, sentence_ends

# A second sentence is shown if it has over this share of the attention that the first has.
_SECOND_SHARE = 0.25


def sentences(text: Text) -> list[range]:
    """The positions of each sentence's words."""
    cleaned, keys = text.cleaned.text, text.keys
    starts = [word.start for word in text.clean_words]
    closing = {position for position, key in enumerate(keys) if key[0] in CLOSERS}
    closing.update([position for position, key in enumerate(keys) if key == '"'][1::2])
    found, first = [], 0
    for end in [*sentence_ends(cleaned), len(cleaned)]:
        stop = max(first, bisect_left(starts, end))
        # In segmented text, a space parts a stop from its closing marks.
        while stop < len(keys) and (keys[stop][0] in STOPS or stop in closing):
            if stop in text.line_starts:
                break
            stop += 1
        # In the contest's files, the quote that closes one line's sentence opens the next line.
        while first < stop and first in closing:
            first += 1
        if any(map(is_answerable, keys[first:stop])):
            found.append(range(first, stop))
        first = stop
    return found


def offsets(text: Text, words: range) -> Span:
    return Span(text.words[words[0]].start, text.words[words[-1]].end)


def supporting(prediction: Prediction) -> list[range]:
    """The sentences in which the reader attended to its answer most, the best first."""
    on_answer = np.zeros(len(prediction.attention))
    for place in prediction.places(prediction.best):
        on_answer[place.position] += place.attention
    parts = sentences(prediction.example.passage)
    shares = np.array([on_answer[words.start : words.stop].sum() for words in parts])
    first, *others = np.argsort(-shares, kind="stable")[:2]
    return [parts[first], *(parts[i] for i in others if shares[i] > _SECOND_SHARE * shares[first])]


def word_evidence(prediction: Prediction) -> list[Span]:
    """Offsets into the passage's source, in reading order."""
    return sorted(offsets(prediction.example.passage, words) for words in supporting(prediction))
