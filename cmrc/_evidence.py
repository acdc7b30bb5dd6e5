"""The sentence or two that support an answer, chosen by the reader's own attention."""

import numpy as np

from cmrc._system import Prediction
from cmrc.preprocess._example import Text, is_answerable

_STOPS = "。!?"
_CLOSERS = "”’)】》"
# A second sentence is shown if it has this share of the attention that the first has.
_SECOND_SHARE = 0.25


def sentences(text: Text) -> list[range]:
    """The words of each sentence. One ends with its stop and closing marks, or with its line."""
    found, first, stopped, quoting = [], 0, False, False
    for position, word in enumerate(text.words):
        is_stop = word.key[0] in _STOPS or word.key == "."
        closes = word.key[0] in _CLOSERS or (word.key == '"' and quoting)
        quoting ^= word.key == '"'
        new_line = position and "\n" in text.source[text.words[position - 1].end : word.start]
        if new_line or (stopped and not (is_stop or closes)):
            found.append(range(first, position))
            first, stopped = position, False
        # In the contest's files, the quote that closes one line's sentence opens the next line.
        first += closes and first == position
        stopped |= is_stop
    found.append(range(first, len(text.words)))
    return [words for words in found if any(is_answerable(text.keys[p]) for p in words)]


def evidence(prediction: Prediction) -> list[tuple[int, int]]:
    """Offsets into the passage's source, in reading order."""
    passage = prediction.example.passage
    keys = np.array(passage.keys)
    best = prediction.position(int(prediction.probabilities.argmax()))
    on_answer = prediction.attention * (keys == keys[best])
    parts = sentences(passage)
    shares = np.array([on_answer[words.start : words.stop].sum() for words in parts])
    order = np.argsort(-shares, kind="stable")[:2]
    chosen = [parts[i] for i in sorted(order) if shares[i] >= _SECOND_SHARE * shares[order[0]]]
    return [(passage.words[words[0]].start, passage.words[words[-1]].end) for words in chosen]
