"""A question that any stretch of the passage may answer, or several, or none."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cmrc.model.prediction import Candidate, Place, Prediction, Probabilities
from cmrc.model.pretrained.featuriser import Pair
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.evidence import cited_with, evidence_labels, scored_sentences
from cmrc.preprocess.example import Example, Span, Text, is_answerable
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.support.arrays import Arrays

_LONGEST = 64  # words
_KEPT = 50  # spans of each window
_ITEM_SHARE = 0.2  # of the likeliest start's or end's probability, which any item's has
_PUNCTUATION = re.compile(r"(?!(?<=\d)\.\d)[\W_]")

Words = tuple[int, int]  # the first and the last


def list_items(starts: Probabilities, ends: Probabilities) -> list[Words]:
    """Each likely end with the likeliest start since the end before it."""
    lasts = np.flatnonzero(ends >= _ITEM_SHARE * ends.max()).tolist()
    items = [
        (before + 1 + int(starts[before + 1 : last + 1].argmax()), last)
        for before, last in pairwise([-1, *lasts])
    ]
    return [item for item in items if starts[item[0]] >= _ITEM_SHARE * starts.max()]


def _odds(outputs: Arrays) -> dict[tuple[Words, ...], float]:
    """Of a window's answers against no answer, since each window has a softmax of its own."""
    rows = outputs["probabilities"].astype(float) + 1e-30
    starts, ends = rows[:, 1:] / rows[:, :1]
    table = np.tril(np.triu(np.outer(starts, ends)), _LONGEST - 1)
    best = np.unravel_index(np.argsort(-table, axis=None, kind="stable")[:_KEPT], table.shape)
    odds: dict[tuple[Words, ...], float] = {
        ((int(first), int(last)),): table[first, last] for first, last in zip(*best, strict=True)
    }
    if len(items := list_items(starts, ends)) < 2:
        return odds
    (one, several), (firsts, lasts) = outputs["several"][0].tolist(), np.transpose(items)
    odds = {answer: one * value for answer, value in odds.items()}
    return odds | {tuple(items): several * starts[firsts].sum() * ends[lasts].sum()}


class Spans(TaskReader):
    """The head gives two rows, for the start and the end: no answer, and then each word."""

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        pair = self.pair(example)
        passage, sentences = pair.example.passage, list[dict[Span, float]]()
        found: dict[tuple[Span, ...], float] = {}
        for window in pair.passage.windows(pair.room):
            outputs = runtime.outputs(self.featuriser.encode(pair, window))
            sentences.append(scored_sentences(pair, window, outputs))
            words, keys = passage.words[slice(*window)], passage.keys[slice(*window)]
            for items, odds in _odds(outputs).items():
                if all(any(map(is_answerable, keys[first : last + 1])) for first, last in items):
                    spans = tuple(
                        Span(words[first].start, words[last].end) for first, last in items
                    )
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
            items = [item for item in items if item[0] < window.end]
            answers = np.minimum(items, window.end - 1).T - window.start + 2  # (2, items)
        else:
            window = passage.window(int(generator.integers(len(passage.pieces))) // 2, size)
            answers = np.ones((2, 1))
        labels = {"answers": answers, "is_list": np.array([min(len(items), 2)])}
        labels = {name: values.astype(np.int32) for name, values in labels.items()}
        return self.featuriser.encode(pair, window) | labels | evidence_labels(pair, window)

    @staticmethod
    def is_right(example: Example, answer: str) -> bool:
        """An exact match with any reference, but for punctuation and the order of a list."""
        if example.answer_parts:
            items = (example.passage.excerpt(*span) for span in example.answer_parts)
            return answer == BETWEEN_ANSWERS.join(items)
        right = example.answer or "", *(example.references if example.answer_span else ())
        given, *wanted = (_PUNCTUATION.sub("", Text(one).folded) for one in (answer, *right))
        return given in wanted


def _words_of(pair: Pair, span: Span) -> Words | None:
    words = pair.example.passage.words
    inside = [i for i, word in enumerate(words) if word.end > span.start and word.start < span.end]
    # The scorers ignore punctuation, and people differ over the last stop.
    while len(inside) > 1 and words[inside[-1]].key in "。，；,.;":
        inside.pop()
    return (inside[0], inside[:_LONGEST][-1]) if inside else None
