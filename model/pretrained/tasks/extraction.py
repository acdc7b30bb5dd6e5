"""Every span of a text that answers each of many prompts.

The prompts are branches of one sequence. The text does not see them, nor they each other, so it is
read once for all. A unit is a Chinese character, a mark, a number or a Latin word.

Axes: N tokens, M prompts, U units of a window, T the tags: a span starts, ends, or runs on.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Prediction, Probabilities
from cmrc.model.pretrained.featuriser import Featuriser, Passage, Window, simplified
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.pretrained.tasks.known_names import name_code
from cmrc.model.training import Scored
from cmrc.preprocess.example import Example, Prompt, Span, Task, Text, Word
from cmrc.preprocess.segmentation.unsegmented import cut_finely
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified
from cmrc.vocab.subwords import Subwords

TAGS = 3
PLACES = 5  # at a word's edge, at a token's edge, or one, two or more characters inside a token
NEARNESS = 5  # to the anchor: inside it, and close or far on each side
TAUGHT_TOKENS = 200  # of prompts in a training sequence
_TAUGHT_PROMPTS = 128  # in one of a closed set, where they cost no tokens
_READ_TOKENS = 512  # of prompts in one call, since attention grows with the square
_REACHES = (4, 30)  # tokens, for close and far
# A span needs all its tags, so each is given these odds in its favour. Chosen on `tune`.
_FAVOUR = np.array([3, 7])
_UNIT = re.compile(r"[A-Za-zÀ-ɏ]+|\d+|\S")


def tagged_spans(tags: Probabilities, threshold: float) -> dict[tuple[int, int], float]:
    """The first and last units of the spans in (U, T). Each is as likely as its weakest tag.

    A stretch that runs on is one span. Any further start or end in it pairs with the nearest.
    """
    found, stops = {}, np.flatnonzero(tags[:-1, 2] <= threshold) + 1
    every_start, every_end = (np.flatnonzero(tags[:, tag] > threshold) for tag in (0, 1))
    stretches = (np.split(one, one.searchsorted(stops)) for one in (every_start, every_end))
    for starts, ends in zip(*stretches, strict=True):
        if len(starts) and len(ends) and starts[0] <= ends[-1]:
            pairs = [(starts[0], ends[-1])]
            pairs += [(one, ends[ends >= one][0]) for one in starts[1:] if one <= ends[-1]]
            pairs += [(starts[starts <= one][-1], one) for one in ends[:-1] if one >= starts[0]]
            for first, last in np.array(pairs).tolist():
                found[first, last] = float(min(tags[first, 0], tags[last, 1], *tags[first:last, 2]))
    return found


def _read_whole(text: Text, subwords: Subwords) -> Text:
    """A word that has too many tokens, such as an address, is parted into its units."""
    words = []
    for word, spelling in zip(text.clean_words, text.spellings, strict=True):
        units = _UNIT.finditer(text.folded, word.start, word.end)
        words += (
            [Word(u[0], *u.span()) for u in units] if subwords.is_cut_short(spelling) else [word]
        )
    return text.with_words(words)


class _Encoded:
    """A text in tokens and in units, and its prompts in tokens."""

    def __init__(self, featuriser: Featuriser, example: Example) -> None:
        self._featuriser, subwords = featuriser, featuriser.subwords
        text = _read_whole(cut_finely(example).passage, subwords)
        words, self._asked = simplified(text), example.prompts
        said = to_simplified("".join(one.text for one in example.prompts))
        self._stand_ins = stand_ins = subwords.stand_ins("".join([*words, said]))
        self.passage = Passage(featuriser.spaced_pieces(text, stand_ins))
        self._most = featuriser.positions // 8  # tokens of a prompt
        self.windows = list(self.passage.windows(featuriser.positions - self._most - 8))
        units = np.array([*self._units(text, [word.translate(stand_ins) for word in words])])
        self._words, self.spans = units[:, 0], units[:, 1:3]
        self._tokens, self._places = units[:, 3:5], units[:, 5:]

    @cached_property
    def prompts(self) -> dict[Prompt, list[int]]:
        subwords = self._featuriser.subwords
        ending = subwords.cut("?")[-1], subwords.mask  # as a question ends
        said = {one: to_simplified(one.text).translate(self._stand_ins) for one in self._asked}
        return {one: [*subwords.encode(said[one])[-self._most :], *ending] for one in said}

    def _units(self, text: Text, words: list[str]) -> Iterator[tuple[int, ...]]:
        """Each one's word, offsets in the source, first and last token, and places in those."""
        for index, (word, (_, start, end)) in enumerate(zip(words, text.clean_words, strict=True)):
            edges = np.cumsum([0, *self._featuriser.subwords.lengths(word)])
            # Its own tokens are its last, since one for a space may come first.
            tokens = np.arange(*self.passage.ends[index : index + 2])[1 - len(edges) :]
            for unit in _UNIT.finditer(text.cleaned.text, start, end):
                left, right = unit.start() - start, unit.end() - start
                first, last = edges[1 : len(tokens)].searchsorted([left, right - 1], "right")
                inside = np.clip([left - edges[first], edges[last + 1] - right], 0, PLACES - 2)
                places = (inside + 1) * [left > 0, unit.end() < end]
                yield index, *text.cleaned.to_source(*unit.span()), *tokens[[first, last]], *places

    def units_in(self, window: Window) -> range:
        return range(*self._words.searchsorted(window))

    def units_of(self, span: Span) -> range:
        starts, ends = self.spans.T
        return range(ends.searchsorted(span.start, "right"), starts.searchsorted(span.end))

    def prompts_in(self, window: Window) -> list[Prompt]:
        """Those with no anchor, and those whose anchor starts in it."""
        units = self.units_in(window)
        asked = dict.fromkeys(self._asked)
        return [p for p in asked if not p.anchor or self.units_of(p.anchor).start in units]

    def arrays(self, window: Window, prompts: Sequence[Prompt], read: bool = True) -> Arrays:
        """Unless the prompts are `read`, the sequence is the text alone."""
        featuriser, units = self._featuriser, self.units_in(window)
        sequence = featuriser.sequence(self.passage.pieces[slice(*window)], [])
        end, tokens = range(sequence.size, sequence.size), self._tokens + 1
        tokens -= self.passage.ends[window.start]
        # The head reads a prompt's last word. Untrained, that attends to things of its own kind,
        # and the mask after it does not.
        masks = [sequence.branch(self.prompts[one], end)[:-2][-1] for one in prompts if read]
        nearness = np.zeros((len(sequence.tokens), len(prompts), NEARNESS), np.float32)
        anchors = np.zeros((len(prompts), 2), np.int32)
        for anchor in {one.anchor for one in prompts if one.anchor}:
            if own := self.units_of(anchor):
                first, last = tokens[own[0], 0], tokens[own[-1], 1]
                columns = [one.anchor == anchor for one in prompts]
                nearness[:, columns] = _nearness(first, last, len(nearness))[:, None]
                anchors[columns] = first, min(last, sequence.size - 2)
        codes = [list(map(name_code, one.names)) for one in prompts]
        return sequence.arrays(masks or [0]) | {
            "name_codes": np.array(codes, np.float32),  # (M, 2)
            "anchor_tokens": anchors,  # (M, 2), the first and last, or else 0
            "nearness": nearness,  # (N, M, NEARNESS)
            "unit_tokens": tokens[units].astype(np.int32),  # (U, 2)
            "unit_places": np.eye(PLACES, dtype=np.float32)[self._places[units]],  # (U, 2, PLACES)
        }

    def calls(self, prompts: Iterable[Prompt], most_tokens: int) -> Iterator[list[Prompt]]:
        prompts = list(prompts)
        calls = np.cumsum([len(self.prompts[one]) for one in prompts]) // most_tokens
        for start, end in pairwise([*np.unique(calls, return_index=True)[1], len(prompts)]):
            yield prompts[start:end]


def _nearness(first: int, last: int, count: int) -> NDArray[np.floating]:
    """Of so many tokens, to an anchor that has these."""
    before, after = first - np.arange(count), np.arange(count) - last
    sides = [(gap > 0) * np.exp(-abs(gap) / reach) for gap in (before, after) for reach in _REACHES]
    # Adam moves each weight alike, and these few stand beside many of attention.
    return np.asarray(10 * np.stack([(before <= 0) & (after <= 0), *sides], axis=1))


class Extractor(TaskReader):
    """The head gives a row for each unit, prompt and tag: no, and yes."""

    STARTS_FROM = Task.SPANS

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        encoded = _Encoded(self.featuriser, example)
        found: dict[Prompt, dict[Span, float]] = {prompt: {} for prompt in example.prompts}
        for window in encoded.windows:
            units = encoded.units_in(window)
            # A span at a cut may be only a part of one. The window beside it has the whole.
            cuts = {units[0], units[-1]} - {0, len(encoded.spans) - 1}
            # In one order, since int8 rounds a token by its place.
            asked = sorted(encoded.prompts_in(window), key=lambda one: (one.text, one.anchor or ()))
            for prompts in encoded.calls(asked, _READ_TOKENS):
                rows = runtime.outputs(encoded.arrays(window, prompts))["probabilities"]
                favoured = rows[:, 1] * _FAVOUR[1] / (rows @ _FAVOUR)
                tags = favoured.reshape(len(units), len(prompts), TAGS).swapaxes(0, 1)
                for prompt, own in zip(prompts, tags, strict=True):
                    for (first, last), probability in tagged_spans(own, prompt.threshold).items():
                        if cuts.isdisjoint((first := units[first], last := units[last])):
                            span = Span(int(encoded.spans[first, 0]), int(encoded.spans[last, 1]))
                            found[prompt][span] = max(probability, found[prompt].get(span, 0))
        return Prediction(example, np.ones(1), candidates=[""], extracted=found)

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        return [self._labelled(_Encoded(self.featuriser, one), generator) for one in examples]

    def _labelled(self, encoded: _Encoded, generator: np.random.Generator) -> Arrays:
        """A window by chance, with the prompts that fit. One that has spans is likelier to."""
        window = encoded.windows[generator.integers(len(encoded.windows))]
        asked, units = encoded.prompts_in(window), encoded.units_in(window)
        asked.sort(key=lambda one: generator.random() / (4 if one.spans else 1))
        read = not self.featuriser.closed_set
        prompts = next(encoded.calls(asked, TAUGHT_TOKENS)) if read else asked[:_TAUGHT_PROMPTS]
        tags = np.ones((len(encoded.spans), len(prompts), TAGS), np.int32)
        for column, prompt in enumerate(prompts):
            for own in filter(None, map(encoded.units_of, prompt.spans)):
                tags[own[0], column, 0] = tags[own[-1], column, 1] = tags[own[:-1], column, 2] = 2
        return encoded.arrays(window, prompts, read) | {"answers": tags[units]}

    @classmethod
    def scored(cls, example: Example, prediction: Prediction) -> list[Scored]:
        """One for each span that is found or missed. Their accuracy rises and falls with F1."""
        rows = []
        for prompt, found in prediction.extracted.items():
            likely = (span for span, probability in found.items() if probability > 0.5)
            for span in sorted({*likely, *prompt.spans}):
                probability = found.get(span, 0.0)
                row = np.array([1 - probability, probability])
                rows.append(Scored(row, int(span in prompt.spans), example.task))
        return rows or [Scored(np.ones(1), 0, example.task)]

    def excess(self, example: Example) -> int:
        return 0  # a schema limits its names
