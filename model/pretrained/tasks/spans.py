"""A question that any stretch of the passage may answer, or several, or none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Candidate, Place, Prediction, Probabilities
from cmrc.model.pretrained.featuriser import Pair, Window
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.evidence import cited_with, evidence_labels, scored_sentences
from cmrc.preprocess.example import Example, Span, Text, is_answerable
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.support.arrays import Arrays

LONGEST = 64  # words
_MARKS = ("。！？!?.;；", "，,：:", "、和与及")
CLUES = len(_MARKS) + 3
_KEPT = 50  # spans of each window
_MOST_ITEMS = 20
_LEAST_ITEM_ODDS = 0.05  # against stopping, below which no longer list is tried
_PUNCTUATION = re.compile(r"(?!(?<=\d)\.\d)[\W_]")

Words = tuple[int, int]  # the first and the last


def answer_odds(first: Probabilities, further: Probabilities) -> dict[tuple[Words, ...], float]:
    """Of a window's answers against no answer, since each window has a softmax of its own.

    Both tables are (words, lengths): a span's odds against no answer, and against stopping.
    """
    starts, lengths = np.indices(first.shape)

    def left(items: Sequence[Words]) -> Probabilities:
        apart = [(starts > last) | (starts + lengths < start) for start, last in items]
        return np.where(np.all(apart, axis=0), further, 0.0)

    def words(index: np.integer) -> Words:
        start, length = divmod(int(index), first.shape[1])
        return start, start + length

    def odds(items: Sequence[Words]) -> float:
        """One item comes first, each other is a further one, and none is left."""
        places = [(start, last - start) for start, last in items]
        rest = left(items).sum()
        excused = rest if len(items) == _MOST_ITEMS else 0.0  # a list that can hold no more
        total = sum(first[place] for place in places) / (1 + rest - excused)
        for index, place in enumerate(places[1:], 1):
            rivals = left([*items[:index], *items[index + 1 :]]).sum()
            total *= further[place] / (1 + max(rivals - excused, further[place]))
        return float(total)

    best = np.argsort(-first, axis=None, kind="stable")[: min(_KEPT, np.count_nonzero(first))]
    answers = [[words(index)] for index in best]
    items = answers[0] if answers else []
    while 0 < len(items) < _MOST_ITEMS and (rest := left(items)).max() > _LEAST_ITEM_ODDS:
        answers.append(items := [*items, words(rest.argmax())])
    return {tuple(sorted(items)): odds(items) for items in answers}


def _table(row: Probabilities) -> Probabilities:
    return np.asarray(row[1:].astype(float) / (float(row[0]) + 1e-30)).reshape(-1, LONGEST)


def _clues(pair: Pair, window: Window) -> NDArray[np.float32]:
    """Of each word: its kind of mark, whether a line starts, and how much the question has."""
    passage, asked = pair.example.passage, set(pair.example.question.folded)
    rows = [
        [
            *(key in marks for marks in _MARKS),
            not is_answerable(key),
            index in passage.line_starts,
            is_answerable(key) * _share(key, asked, pair.example.question.folded),
        ]
        for index, key in enumerate(passage.keys[slice(*window)], window.start)
    ]
    return np.array(rows, np.float32)


def _share(word: str, characters: set[str], text: str) -> float:
    """Letters and digits mean nothing one by one."""
    if word.isascii():
        return float(word in text)
    return sum(one in characters for one in word) / len(word)


class Spans(TaskReader):
    """A row of the head has no answer, and then each word's spans by their length."""

    def _encode(self, pair: Pair, window: Window) -> Arrays:
        arrays = self.featuriser.encode(pair, window)
        end = len(arrays["tokens"]) - 1
        asked = np.arange(end - len(pair.asked), end, dtype=np.int32)
        return arrays | {
            "masks": np.concatenate([arrays["masks"], asked]),
            "clues": _clues(pair, window),  # (D, CLUES)
            "taken": np.zeros((1, window.end - window.start), np.float32),
        }

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        pair = self.pair(example)
        passage, sentences = pair.example.passage, list[dict[Span, float]]()
        found: dict[tuple[Span, ...], float] = {}
        for window in pair.passage.windows(pair.room):
            outputs = runtime.outputs(self._encode(pair, window))
            sentences.append(scored_sentences(pair, window, outputs))
            words, keys = passage.words[slice(*window)], passage.keys[slice(*window)]
            tables = (_table(outputs[name][0]) for name in ("probabilities", "further"))
            for items, odds in answer_odds(*tables).items():
                if all(any(map(is_answerable, keys[first : last + 1])) for first, last in items):
                    named = (Span(words[first].start, words[last].end) for first, last in items)
                    spans = _distinct(passage, named)
                    found[spans] = max(found.get(spans, 0.0), odds)

        total = 1 + sum(found.values())
        scored, lists = list[tuple[Place | str, float]](), {}
        for spans, odds in found.items():
            if len(spans) == 1:
                scored.append((Place(0, *spans[0], odds), odds / total))
            else:
                text = BETWEEN_ANSWERS.join(passage.excerpt(*span) for span in spans)
                scored.append((text, odds / total))
                lists[text] = spans

        def evidence(answer: Candidate) -> list[Span]:
            spans = answer.parts or tuple(filter(None, [answer.span]))
            return cited_with(spans, sentences) if spans else []

        prediction = Prediction.pooled(pair.example, [*scored, ("", 1 / total)])
        return replace(prediction, lists=lists, evidence=evidence)

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        return [self._window_with_answer(one, most_tokens, generator) for one in examples]

    def _window_with_answer(
        self, example: Example, most_tokens: int, generator: np.random.Generator
    ) -> Arrays:
        """It is placed by chance. What it cannot hold of an answer is cut off."""
        pair = self.pair(example)
        passage, spans = pair.passage, example.answer_parts or filter(None, [example.answer_span])
        size = min(most_tokens, pair.room)
        if items := sorted(filter(None, (_words_of(pair, span) for span in spans))):
            first, last = items[0][0], items[-1][1]
            spare = size - (passage.ends[last + 1] - passage.ends[first])
            lead = passage.ends[first] - spare * generator.uniform(0.2, 0.8)
            window = passage.window(passage.word_at(lead), size)
            if first < window.start or last >= window.end:
                window = passage.window(first, pair.room)
        else:
            window = passage.window(int(generator.integers(len(passage.pieces))) // 2, size)
        start, end = window
        items = [
            (first - start, min(last, end - 1) - start) for first, last in items if first < end
        ]
        return (
            self._encode(pair, window) | _labels(items, end - start) | evidence_labels(pair, window)
        )

    @staticmethod
    def is_right(example: Example, answer: str) -> bool:
        """An exact match with any reference, but for punctuation and the order of a list."""
        if example.answer_parts:
            items = (example.passage.excerpt(*span) for span in example.answer_parts)
            return answer == BETWEEN_ANSWERS.join(items)
        right = example.answer or "", *(example.references if example.answer_span else ())
        given, *wanted = (_PUNCTUATION.sub("", Text(one).folded) for one in (answer, *right))
        return given in wanted


def _distinct(passage: Text, spans: Iterable[Span]) -> tuple[Span, ...]:
    """The first of those that read alike."""
    return tuple(sorted({passage.key(*one): one for one in sorted(spans, reverse=True)}.values()))


def _labels(items: Sequence[Words], size: int) -> Arrays:
    """Any item may come first. Given the others, each is a further one; given all, none is."""
    numbers = [2 + first * LONGEST + last - first for first, last in items]
    each = np.zeros((len(items), size), np.float32)
    for row, (first, last) in zip(each, items, strict=True):
        row[first : last + 1] = 1
    every = each.max(axis=0, keepdims=True, initial=0)
    is_list = len(items) > 1
    return {
        "answers": np.array([numbers or [1]], np.int32),
        "taken": np.vstack([every, every - each]) if is_list else every,
        "further_answers": np.array([1, *numbers] if is_list else [len(items)], np.int32),
    }


def _words_of(pair: Pair, span: Span) -> Words | None:
    words = pair.example.passage.words
    inside = [i for i, word in enumerate(words) if word.end > span.start and word.start < span.end]
    # The scorers ignore punctuation, and people differ over the last stop.
    while len(inside) > 1 and words[inside[-1]].key in "。，；,.;":
        inside.pop()
    return (inside[0], inside[:LONGEST][-1]) if inside else None
