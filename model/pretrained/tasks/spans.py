"""A question that any stretch of the passage may answer, or none.

The passage is followed by the question, and by three masks where its answer would stand. So the
pretrained attention from those masks points at the answer from the start, as it does for words.

Axes: N tokens, D words of a window, L lengths of a span.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Candidate
from cmrc.model.pretrained.sequence import QUERY_TOKENS, Window, simplified, word_arrays
from cmrc.model.pretrained.tasks.base import Logits, TaskSequencer, likeliest_first, softmax
from cmrc.preprocess.example import BLANK, Example, Span, Text, is_answerable
from cmrc.preprocess.segmentation.unsegmented import cut_finely
from cmrc.preprocess.text.dictionary import HAN
from cmrc.support.arrays import Arrays
from cmrc.vocab.subwords import Subwords

LONGEST_SPAN = 64  # words
WORD_FEATURES = 8
_BLANK_MASKS = 3
_MOST_QUESTION_TOKENS = 96
_OVERLAP = 96  # tokens that two windows share, so that nearly every answer is whole in one
_KEPT = 20  # candidates
_WHOLE_SHARE = 0.1  # of training windows, which are full whatever the setting, as in prediction
_HAN = re.compile(HAN)


def _word_features(keys: list[str], asked: list[str]) -> NDArray[np.float32]:
    """(D, WORD_FEATURES). Stored models depend on these columns and their order."""
    question, characters = "".join(asked), set("".join(filter(is_answerable, asked)))
    return np.array(
        [
            [
                1,
                not is_answerable(key),
                key in "。！？!?.;；",
                key in "，,：:",
                key in "、和与及",
                is_answerable(key) and key in asked,
                is_answerable(key) and len(key) > 1 and key in question,
                len(characters.intersection(key)) / len(key) if not key.isascii() else 0,
            ]
            for key in keys
        ],
        np.float32,
    )


def _pieces(subwords: Subwords, text: Text) -> list[list[int]]:
    """Each word's tokens, after a space where that means something: in 5 1990, or after a title."""
    source, pieces = text.cleaned.text, []
    for position, word in enumerate(simplified(text)):
        start = text.clean_words[position].start
        before = source[text.clean_words[position - 1].end - 1] if position else ""
        if position in text.line_starts:
            is_apart = before.isalnum()
        else:
            is_apart = source[start - 1 : start].isspace() and not _HAN.search(before + word[0])
        pieces.append(subwords.after_space(word) if is_apart else subwords.cut(word))
    return pieces


class _Question:
    """An example in tokens."""

    def __init__(self, sequencer: TaskSequencer, example: Example) -> None:
        example, self._subwords = cut_finely(example), sequencer.subwords
        self.words, keys = example.passage.words, example.passage.keys
        self._pieces = _pieces(self._subwords, example.passage)
        self._features = _word_features(keys, example.question.keys)
        self.ends = np.cumsum([0, *map(len, self._pieces)])

        asked = simplified(example.question)
        if BLANK not in asked:
            asked = ["问", "：", *asked, "答", "：", BLANK, "。"]
        blank = asked.index(BLANK)
        most = min(_MOST_QUESTION_TOKENS, sequencer.positions // 4)
        after = self._subwords.cut_all(asked[blank + 1 :])[: most // 2]
        self._before = self._subwords.cut_all(asked[:blank])[len(after) - most :]
        masks = [self._subwords.mask] * _BLANK_MASKS
        self._query = [*self._before, *masks, *after, self._subwords.end]
        self.room = sequencer.positions - len(self._query) - 2

    def window(self, word: int, size: int) -> Window:
        """As many words as fit in `size` tokens: from this one on, or else the passage's last."""
        word = min(word, int(np.searchsorted(self.ends, self.ends[-1] - size)))
        return Window(word, int(np.searchsorted(self.ends, self.ends[word] + size, "right")) - 1)

    def windows(self) -> Iterator[Window]:
        """The fewest that cover the passage, all of one size."""
        total, overlap = int(self.ends[-1]), min(_OVERLAP, self.room // 4)
        count = max(-(-(total - overlap) // (self.room - overlap)), 1)
        # A little more than an even share, since a window ends between words.
        size = min((total - overlap) // count + overlap + 16, self.room)
        yield (window := self.window(0, size))
        while window.end < len(self.words):
            start = int(np.searchsorted(self.ends, self.ends[window.end] - overlap))
            yield (window := self.window(max(start, window.start + 1), size))

    def lay_out(self, window: Window) -> Arrays:
        pieces, chosen = self._pieces[window.start : window.end], slice(*window)
        passage = [self._subwords.start, *chain.from_iterable(pieces), self._subwords.end]
        tokens, first = [*passage, *self._query], len(passage) + len(self._before)
        last = first + _BLANK_MASKS - 1
        numbers = {
            "tokens": tokens,
            "positions": range(len(tokens)),
            # The upper stage reads three forms of a blank: here its first mask, middle and last.
            "masks": [[first, first + 1, last - 1, first, first + 1, last, last]],
            "query": [[first] * QUERY_TOKENS],
            "offsets": [(word.start, word.end) for word in self.words[chosen]],  # (D, 2)
        }
        return {
            **{name: np.array(values, np.int32) for name, values in numbers.items()},
            **word_arrays(pieces, len(tokens)),
            "visible": np.ones((len(tokens), len(tokens)), bool),
            "features": self._features[chosen],
        }


class SpanSequencer(TaskSequencer):
    """The head's logits are (1, 1 + DL): that of no answer, and then those of each word's spans."""

    def for_prediction(self, example: Example) -> Iterator[Arrays]:
        question = _Question(self, example)
        return map(question.lay_out, question.windows())

    def candidates(
        self, example: Example, read: Sequence[tuple[Arrays, Logits]], temperature: float
    ) -> list[Candidate]:
        # Each window has a softmax of its own, so its scores count from that of no answer.
        scores: dict[Span | None, float] = {None: 0.0}
        for sequence, logits in read:
            offsets, spans = sequence["offsets"].tolist(), logits[0, 1:] - logits[0, 0]
            for index in np.argsort(-spans, kind="stable")[: 10 * _KEPT].tolist():
                first, length = divmod(index, LONGEST_SPAN)
                if first + length < len(offsets):
                    span = Span(offsets[first][0], offsets[first + length][1])
                    scores[span] = max(scores.get(span, -np.inf), float(spans[index]))

        none, *probabilities = softmax(np.array(list(scores.values())), temperature).tolist()
        alike: dict[str, list[Candidate]] = defaultdict(list)
        for span, probability in zip(filter(None, scores), probabilities, strict=True):
            place = Candidate(example.passage.excerpt(*span), probability, span)
            alike[example.passage.key(*span)].append(place)
        pooled = [
            likeliest_first(places)[0]._replace(probability=sum(p.probability for p in places))
            for key, places in alike.items()
            if is_answerable(key)
        ]
        return likeliest_first([*likeliest_first(pooled)[:_KEPT], Candidate("", none)])

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        """A window, placed by chance, that holds the answer. Too long an answer is cut short."""
        (example,) = examples
        question = _Question(self, example)
        size = question.room
        if generator.random() > _WHOLE_SHARE:
            size = min(most_tokens, size)
        if example.answer_span is None:
            window = question.window(int(generator.integers(len(question.words))) // 2, size)
            return question.lay_out(window) | {"answers": np.zeros(1, np.int32)}
        start, end = example.answer_span
        inside = [
            i for i, word in enumerate(question.words) if word.end > start and word.start < end
        ]
        # The scorers ignore punctuation, and people differ over the last stop.
        while len(inside) > 1 and question.words[inside[-1]].key in "。，；,.;":
            inside.pop()
        if not (inside := inside[:LONGEST_SPAN]):
            return {}
        spare = size - (question.ends[inside[-1] + 1] - question.ends[inside[0]])
        lead = question.ends[inside[0]] - spare * generator.uniform(0.2, 0.8)
        window = question.window(int(np.searchsorted(question.ends, lead)), size)
        if inside[0] < window.start or inside[-1] >= window.end:
            window = question.window(inside[0], question.room)
            inside = [word for word in inside if word < window.end]
        answer = 1 + (inside[0] - window.start) * LONGEST_SPAN + len(inside) - 1
        return question.lay_out(window) | {"answers": np.array([answer], np.int32)}
