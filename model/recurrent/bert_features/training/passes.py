"""What the encoder is fine-tuned on: passes of about 512 tokens, each with several blanks.

Axes: N tokens, K blanks, W words.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.model.recurrent.bert_features.sequence import (
    RESERVED_POSITIONS,
    Layout,
    lay_out,
    windows_for,
)
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.windows import overlap, token_ends, window_from
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.preprocess.example import is_answerable
from cmrc.preprocess.features.labelled import LabelledFile
from cmrc.preprocess.query import Instance, keys_with_all_blanks
from cmrc.support.arrays import Arrays

Pass = list[tuple[int, int]]  # the file and the index of each question


class _Part(NamedTuple):
    """One sequence of a pass. It sees none of the others."""

    layout: Layout
    keys: list[str]  # of its window
    blanks: list[tuple[int, str | None]]  # the first mask and the answer


class TuningPasses:
    def __init__(
        self,
        files: Sequence[LabelledFile],
        tokens: Tokens,
        positions: int,
        settings: RecurrentSettings,
    ) -> None:
        self._files, self._tokens, self._positions = files, tokens, positions
        self._crop = min(settings.tuning_window, positions - RESERVED_POSITIONS)
        self._per_pass = max(positions // (self._crop + RESERVED_POSITIONS), 1)
        self._asked: Pass = []
        stories: dict[int, Pass] = {}
        for number, file in enumerate(files):
            for index in file.kept:
                question = file.instance(index)
                if question.query.passage_blank is None:
                    self._asked.append((number, index))
                else:
                    stories.setdefault(hash(question.story), []).append((number, index))
        self._blanked: list[Pass] = []
        for group in stories.values():
            count = -(-len(group) // settings.blanks_per_pass)
            self._blanked += [group[first::count] for first in range(count)]

    def __len__(self) -> int:
        return len(self._blanked) + -(-len(self._asked) // self._per_pass)

    def shuffled(self, seed: int, epoch: int) -> list[Pass]:
        """One epoch's passes. They follow from the arguments alone, so a run can resume."""
        generator = np.random.default_rng([seed, epoch])
        asked = [self._asked[index] for index in generator.permutation(len(self._asked))]
        size = self._per_pass
        passes = self._blanked + [asked[i : i + size] for i in range(0, len(asked), size)]
        return [passes[index] for index in generator.permutation(len(passes))]

    def load(self, members: Pass, generator: np.random.Generator) -> Arrays | None:
        """The arrays of a pass, unless no blank in it can be answered from its window."""
        questions = [self._files[file].instance(index) for file, index in members]
        if questions[0].query.passage_blank is None:
            return _pack([self._cropped(question, generator) for question in questions])
        return _pack([self._shared(questions)])

    def _shared(self, questions: list[Instance]) -> _Part:
        """Cloze questions on one passage, in the main window of the middle one."""
        middle = questions[len(questions) // 2]
        first, last = windows_for(self._tokens, middle.keys, middle.query, self._positions)[0]
        keys = keys_with_all_blanks([middle, *questions])
        layout = lay_out(self._tokens, keys, (first, last), middle.query)
        blanks = [
            (int(layout.starts[place - first]), question.answer)
            for question in questions
            if first <= (place := question.query.passage_blank or 0) < last
        ]
        return _Part(layout, keys[first:last], blanks)

    def _cropped(self, question: Instance, generator: np.random.Generator) -> _Part:
        """A user question, with a stretch of its passage around the answer's likeliest place."""
        keys, query, answer = question
        places = np.array([key == answer for key in keys])
        centre = int(np.where(places, overlap(keys, query), -1).argmax())
        ends = token_ends(self._tokens, keys)
        offset = ends[centre] - round(self._crop * generator.uniform(0.2, 0.8))
        window = window_from(ends, max(min(offset, ends[-1] - self._crop), 0), self._crop)
        layout = lay_out(self._tokens, keys, window, replace(query, passage_blank=None))
        return _Part(layout, keys[slice(*window)], [(layout.blank, answer)])


def _pack(parts: list[_Part]) -> Arrays | None:
    sizes = [len(part.layout.tokens) for part in parts]
    offsets = np.cumsum([0, *sizes])
    keys = np.array([key for part in parts for key in part.keys], object)
    of_token = np.repeat(np.arange(len(parts)), sizes)
    of_word = np.repeat(np.arange(len(parts)), [len(part.keys) for part in parts])
    answerable = np.array([is_answerable(key) for key in keys], bool)
    blanks, possible, right = [], [], []
    for number, part in enumerate(parts):
        for blank, answer in part.blanks:
            if (found := (of_word == number) & (keys == answer)).any():
                blanks.append(offsets[number] + blank)
                possible.append((of_word == number) & answerable)
                right.append(found)
    if not blanks:
        return None

    def joined(rows: Sequence[Sequence[int] | NDArray[np.intp]]) -> NDArray[np.int32]:
        return np.concatenate(rows).astype(np.int32)

    starts = [part.layout.starts + offset for part, offset in zip(parts, offsets, strict=False)]
    return {
        "tokens": joined([part.layout.tokens for part in parts]),
        "segments": joined([part.layout.segments for part in parts]),
        "positions": joined([range(size) for size in sizes]),
        "visible": of_token[:, None] == of_token,  # (N, N)
        "blanks": joined([blanks]),
        "firsts": joined([row[:-1] for row in starts]),  # (W,)
        "lasts": joined([row[1:] - 1 for row in starts]),
        "possible": np.array(possible),  # (K, W)
        "right": np.array(right),
    }
