"""The 2017 job: one word of the passage fills a blank, or answers a person's question.

The blank is one mask. It stands in its place in the passage, or else in the query, which then
follows the passage as a statement. Two branches repeat its surroundings with two and three masks,
so that one sequence scores every word at its true length. A third has a person's question as it
was put.

Axes: D words, K questions that share a sequence, Q query tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.featuriser import (
    Featuriser,
    Passage,
    Window,
    collate,
    simplified,
    split_like,
)
from cmrc.model.pretrained.lexical import lexical_features
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.example import BLANK, BLANK_KEY, Example
from cmrc.preprocess.query import Query, to_query
from cmrc.preprocess.segmentation.unsegmented import cut
from cmrc.support.arrays import Arrays
from cmrc.vocab.fold import fold

MASKS = 7  # for each question: one, two, three, and that of the question as asked
QUERY_TOKENS = 21  # around the blank, for the attention over attention
_BRANCH_REACH = 4  # tokens on each side of a longer blank
_STATEMENT_REACH = 28  # and on each side of the blank of a query that follows the passage
_RESERVED = 4  # positions, for the two ends and a longer blank's two masks
_OVERLAP = 32  # tokens of the blank's window that a short further one repeats
_BY_WORD = ("attention", "similarity", "language", "passage_states")  # of the head's features


@dataclass(frozen=True)
class Question:
    """`keys` and `query` are folded, for comparing. The other words are for the encoder."""

    keys: list[str]
    words: list[str]
    query: Query
    before: list[str]  # the query's blank
    after: list[str]
    asked: list[str]  # a person's question as it was put; empty for a cloze question
    answer: str  # folded; for training only

    @classmethod
    def of(cls, example: Example, featuriser: Featuriser) -> Self:
        query = to_query(example)
        texts = simplified(example.passage), simplified(example.question)
        every = "".join(chain(*texts))
        stand_ins = featuriser.subwords.stand_ins(every) if featuriser.stand_ins else {}
        words, asked = ([word.translate(stand_ins) for word in text] for text in texts)
        # The query is cut from the question's folded text, which has the same length.
        text = "".join(asked)
        before, after = query.keys[: query.blank], query.keys[query.blank + 1 :]
        after = split_like(text[len(text) - sum(map(len, after)) :], after)
        if not example.is_cloze:
            after = ["。" if word in "?？" else word for word in after]
        around = split_like(text, before), after, [] if example.is_cloze else asked
        return cls(example.passage.keys, words, query, *around, fold(example.answer or ""))

    def has_blank_in(self, window: Window) -> bool:
        return self.query.passage_blank in range(*window)


def _with_all_blanks(questions: Sequence[Question]) -> tuple[list[str], list[str]]:
    """The keys and words of the passage that these questions share, with the blank of each."""
    keys, words = list(questions[0].keys), list(questions[0].words)
    for question in questions:
        if (blank := question.query.passage_blank) is not None:
            keys[blank], words[blank] = BLANK_KEY, BLANK
    return keys, words


def _head_inputs(keys: list[str], questions: Sequence[Question], window: Window) -> Arrays:
    """What the head needs besides the encoder's features."""
    return {
        "lexical": lexical_features(keys, [one.query for one in questions])[slice(*window)],
        "candidates": number_candidates(keys[slice(*window)]),  # (D,)
        "is_cloze": np.array([one.query.kind == "cloze" for one in questions]),  # (K,)
    }


class Words(TaskReader):
    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        """The head sees all words at once, each with the features of the first window it is in."""
        question = Question.of(example, self.featuriser)
        size = len(question.keys)
        whole = collate([_head_inputs(question.keys, [question], Window(0, size))])
        for window in reversed(self.windows(question)):
            batch = collate([self.encode([question], window)])
            features = runtime.features(batch)
            for name in _BY_WORD:
                rows = features.pop(name)
                whole.setdefault(name, np.empty((1, size, *rows.shape[2:]), rows.dtype))
                whole[name][:, slice(*window)] = rows
            whole |= features | {"real_query": batch["real_query"]}
        outputs = runtime.head(whole)
        return Prediction(example, outputs["probabilities"][0, 0], outputs["word_attention"][0, 0])

    def for_training(
        self, examples: Sequence[Example], most_tokens: int, generator: np.random.Generator
    ) -> list[Arrays]:
        """One window, with those of the questions that have their blank and their answer in it."""
        questions = [Question.of(one, self.featuriser) for one in examples]
        middle = questions[len(questions) // 2]
        window = self.windows(middle, middle.keys.index(middle.answer))[0]
        if middle.query.passage_blank is not None:
            questions = [one for one in questions if one.has_blank_in(window)]
        seen = _with_all_blanks(questions)[0][slice(*window)]
        if not (questions := [one for one in questions if one.answer in seen]):
            return []
        keys = _with_all_blanks(questions)[0]
        arrays = self.encode(questions, window) | _head_inputs(keys, questions, window)
        places = [keys[slice(*window)].index(one.answer) for one in questions]
        return [arrays | {"answers": arrays["candidates"][places]}]

    @staticmethod
    def is_right(example: Example, answer: str) -> bool:
        return fold(answer) == fold(example.answer or "")

    def excess(self, example: Example) -> int:
        """A cloze question is read around its blank, so it may be of any length."""
        asked = [] if example.is_cloze else simplified(cut(example).example.question)
        return len(self.featuriser.tokens(asked)) - self.featuriser.positions // 2

    def windows(self, question: Question, centre: int = 0) -> list[Window]:
        """Windows that cover the passage. The first is around the blank, or else this word.

        All are full, unless the passage has the blank: what lies far from that matters less.
        Without it, a passage that is only a little too long is crowded into one.
        """
        passage = Passage(self.featuriser.pieces(question.words))
        room, beside_query = self.featuriser.positions - _RESERVED, self._beside_query(question)
        blank, ends = question.query.passage_blank, passage.ends
        if blank is None and ends[-1] <= beside_query * (1 + self.featuriser.crowding):
            return [Window(0, len(question.words))]
        size = beside_query if blank is None else room
        middle = ends[centre if blank is None else blank]
        windows = [passage.window(passage.word_at(middle - size // 2), size)]
        for word, end in ((0, windows[0].start), (windows[0].end, len(question.words))):
            while word < end:
                left = beside_query if blank is None else ends[end] - ends[word] + _OVERLAP
                windows.append(passage.window(word, min(beside_query, left)))
                word = windows[-1].end
        return windows

    def encode(self, questions: Sequence[Question], window: Window) -> Arrays:
        """One sequence for one question, or for several whose blanks are all in the window."""
        pieces = self.featuriser.pieces(_with_all_blanks(questions)[1][slice(*window)])
        if questions[0].has_blank_in(window):
            sequence = self.featuriser.sequence(pieces, [])
            places = [(one.query.passage_blank or 0) - window.start for one in questions]
            query, blanks = range(1, sequence.size - 1), sequence.starts[places].tolist()
        else:
            statement, blank = self._statement(questions[0])
            sequence = self.featuriser.sequence(pieces, statement)
            sequence.crowd(self._beside_query(questions[0]) + len(statement) + 2)
            query = range(sequence.starts[-1], sequence.size - 1)
            blanks = [query[blank]]

        tokens, mask, masks = sequence.tokens, self.featuriser.subwords.mask, []
        for question, blank in zip(questions, blanks, strict=True):
            near = range(max(blank - _BRANCH_REACH, 1), min(blank + _BRANCH_REACH + 1, query.stop))
            before, after = tokens[near.start : blank], tokens[blank + 1 : near.stop]
            masks.append(blank)
            for count in (2, 3):
                branch = sequence.branch([*before, *[mask] * count, *after], near)
                masks += branch[len(before) : len(before) + count]
            asked = question.asked and sequence.branch(self._as_asked(question), query)
            masks.append(asked[-2] if asked else masks[-1])

        around = np.array(blanks, np.int32)[:, None] + np.arange(QUERY_TOKENS, dtype=np.int32)
        around -= QUERY_TOKENS // 2
        inside = around.clip(query.start, query.stop - 1)  # (K, Q)
        return sequence.arrays(masks) | {"query": inside, "real_query": inside == around}

    def _beside_query(self, question: Question) -> int:
        """The positions that are left for the passage."""
        asked = self._as_asked(question) if question.asked else []
        longest = max(len(self._statement(question)[0]), len(asked))
        return self.featuriser.positions - _RESERVED - longest

    def _statement(self, question: Question) -> tuple[list[int], int]:
        """The query's tokens, and which of them is the blank."""
        before = self.featuriser.tokens(question.before)[-_STATEMENT_REACH:]
        after = self.featuriser.tokens(question.after)[:_STATEMENT_REACH]
        return [*before, self.featuriser.subwords.mask, *after], len(before)

    def _as_asked(self, question: Question) -> list[int]:
        """Its mask is the last token but one."""
        tokens = self.featuriser.tokens
        asked = tokens(question.asked)[-self.featuriser.positions // 2 :]
        return [*tokens(["问", "："]), *asked, *tokens(["答", "：", BLANK]), tokens(["。"])[0]]
