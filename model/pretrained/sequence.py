"""A question as the encoder reads it: a window of the passage, a blank, and short branches.

The blank is one mask. It stands in its place in the passage, or else in the query, which then
follows the passage as a statement. A branch repeats the blank's surroundings in another form, at
the same positions, and nothing else sees it. Two branches have two and three masks, so that each
word is scored at its true length in the same pass. A third has a person's question as it was put.

Axes: N tokens, K questions, D words, Q query tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from cmrc.preprocess.example import BLANK, BLANK_KEY, Example, Text
from cmrc.preprocess.query import Query, to_query
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified
from cmrc.vocab.subwords import Subwords

MASKS = 7  # for each question: one, two, three, and that of the question as asked
QUERY_TOKENS = 21  # around the blank, for the attention over attention
_BRANCH_REACH = 4  # tokens on each side of a longer blank
_STATEMENT_REACH = 28  # and on each side of the blank of a query that follows the passage
_OVERLAP = 32  # tokens of the blank's window that a short further one repeats


@dataclass(frozen=True)
class Question:
    """`keys` and `query` are folded, for comparing. The other words are in simplified script."""

    keys: list[str]
    words: list[str]
    query: Query
    before: list[str]  # the query's blank
    after: list[str]
    asked: list[str]  # a person's question as it was put; empty for a cloze question

    @classmethod
    def of(cls, example: Example) -> Self:
        query, asked = to_query(example), simplified(example.question)
        # The query is cut from the question's folded text, which has the same length.
        text = "".join(asked)
        before, after = query.keys[: query.blank], query.keys[query.blank + 1 :]
        ending = _split(text[len(text) - sum(map(len, after)) :], after)
        if not example.is_cloze:
            ending = ["。" if word in "?？" else word for word in ending]
        words, asked = simplified(example.passage), [] if example.is_cloze else asked
        return cls(example.passage.keys, words, query, _split(text, before), ending, asked)


def _split(text: str, like: Sequence[str]) -> list[str]:
    return [text[start:end] for start, end in pairwise(accumulate(map(len, like), initial=0))]


def simplified(text: Text) -> list[str]:
    return _split(to_simplified("".join(text.spellings)), text.spellings)


def with_all_blanks(questions: Sequence[Question]) -> tuple[list[str], list[str]]:
    """The keys and words of the passage that these questions share, with the blank of each."""
    keys, words = list(questions[0].keys), list(questions[0].words)
    for question in questions:
        if (blank := question.query.passage_blank) is not None:
            keys[blank], words[blank] = BLANK_KEY, BLANK
    return keys, words


class Window(NamedTuple):
    """The words that the encoder sees at once."""

    start: int
    end: int

    def holds_blank(self, question: Question) -> bool:
        blank = question.query.passage_blank
        return blank is not None and self.start <= blank < self.end


class Sequencer:
    """Lays questions out for an encoder with this many positions."""

    def __init__(self, subwords: Subwords, positions: int) -> None:
        self._subwords, self._positions = subwords, positions

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        return [[self._subwords.mask] if w == BLANK else self._subwords.cut(w) for w in words]

    def _tokens(self, words: Sequence[str]) -> list[int]:
        return list(chain.from_iterable(self._pieces(words)))

    def _statement(self, question: Question) -> tuple[list[int], int]:
        """The query's tokens, and which of them is the blank."""
        before = self._tokens(question.before)[-_STATEMENT_REACH:]
        after = self._tokens(question.after)[:_STATEMENT_REACH]
        return [*before, self._subwords.mask, *after], len(before)

    def _as_asked(self, question: Question) -> list[int]:
        """Its mask is the last token but one."""
        asked = self._tokens(question.asked)[-2 * _STATEMENT_REACH :]
        answer = [*self._tokens(["答", "："]), self._subwords.mask, self._tokens(["。"])[0]]
        return [*self._tokens(["问", "："]), *asked, *answer]

    def windows(self, question: Question, centre: int | None = None) -> list[Window]:
        """Windows that cover the passage. The first is around `centre`, or the blank.

        All are full, unless the passage has the blank: what lies far from that matters less.
        """
        ends = np.cumsum([0, *map(len, self._pieces(question.words))])
        room = self._positions - 4  # less the two ends, and the longest blank's further masks
        tail = len(self._statement(question)[0])
        beside_query = room - max(tail, len(self._as_asked(question)) if question.asked else 0)

        def starting(word: int, size: int) -> Window:
            word = min(word, int(np.searchsorted(ends, ends[-1] - size)))
            return Window(word, int(np.searchsorted(ends, ends[word] + size, "right")) - 1)

        blank = question.query.passage_blank
        size = beside_query if blank is None else room
        middle = ends[blank if blank is not None else centre or 0]
        windows = [starting(int(np.searchsorted(ends, middle - size // 2)), size)]
        for word, end in ((0, windows[0].start), (windows[0].end, len(question.words))):
            while word < end:
                left = beside_query if blank is None else ends[end] - ends[word] + _OVERLAP
                windows.append(starting(word, min(beside_query, left)))
                word = windows[-1].end
        return windows

    def lay_out(self, questions: Sequence[Question], window: Window) -> Arrays:
        """One sequence for one question, or for several whose blanks are all in the window."""
        pieces = self._pieces(with_all_blanks(questions)[1][window.start : window.end])
        starts = np.cumsum([1, *map(len, pieces)])
        tokens = [self._subwords.start, *chain.from_iterable(pieces)]
        if window.holds_blank(questions[0]):
            blanks = [int(starts[(q.query.passage_blank or 0) - window.start]) for q in questions]
            query = range(1, len(tokens))
        else:
            statement, blank = self._statement(questions[0])
            blanks, query = [len(tokens) + blank], range(len(tokens), len(tokens) + len(statement))
            tokens += statement
        sequence = Branching([*tokens, self._subwords.end])

        masks = []
        for question, blank in zip(questions, blanks, strict=True):
            near = range(max(blank - _BRANCH_REACH, 1), min(blank + _BRANCH_REACH + 1, len(tokens)))
            before, after = tokens[near.start : blank], tokens[blank + 1 : near.stop]
            rows = [blank]
            for count in (2, 3):
                branch = sequence.add([*before, *[self._subwords.mask] * count, *after], near)
                rows += branch[len(before) : len(before) + count]
            rows.append(
                sequence.add(self._as_asked(question), query)[-2] if question.asked else rows[-1]
            )
            masks.append(rows)

        around = np.array(blanks)[:, None] + np.arange(QUERY_TOKENS) - QUERY_TOKENS // 2
        numbers = {
            "tokens": sequence.tokens,  # (N,)
            "positions": sequence.positions,  # (N,)
            "masks": masks,  # (K, MASKS)
            "query": around.clip(query.start, query.stop - 1),  # (K, Q)
        }
        return {
            **{name: np.array(values, np.int32) for name, values in numbers.items()},
            **word_arrays(pieces, len(sequence.tokens)),
            "real_query": (around >= query.start) & (around < query.stop),  # (K, Q)
            "visible": sequence.visible(),  # (N, N)
        }


def word_arrays(pieces: Sequence[Sequence[int]], tokens: int) -> Arrays:
    """Where these words are in a sequence of so many tokens. They follow its first."""
    starts = np.cumsum([1, *map(len, pieces)])
    lengths, owners = np.diff(starts), np.full(tokens, -1)
    owners[1 : starts[-1]] = np.arange(len(pieces)).repeat(lengths)
    numbers = {
        "owners": owners,  # (N,), each token's word, or -1
        # (D, 3), each word's first, second and last token
        "pieces": np.stack([starts[:-1], starts[:-1] + (lengths > 1), starts[1:] - 1], axis=1),
        "lengths": lengths.clip(max=3),  # (D,)
    }
    return {name: values.astype(np.int32) for name, values in numbers.items()}


class Branching:
    """A main sequence, and branches that each stand for a stretch of it."""

    def __init__(self, main: list[int]) -> None:
        self.tokens, self.positions, self._size = list(main), list(range(len(main))), len(main)
        self._branches: list[tuple[range, range]] = []

    def add(self, tokens: list[int], replaced: range) -> range:
        """Return the rows of the new branch."""
        rows = range(len(self.tokens), len(self.tokens) + len(tokens))
        self.tokens += tokens
        self.positions += range(replaced.start, replaced.start + len(tokens))
        self._branches.append((rows, replaced))
        return rows

    def visible(self) -> np.typing.NDArray[np.bool_]:
        visible = np.zeros((len(self.tokens), len(self.tokens)), bool)
        visible[:, : self._size] = True
        for rows, replaced in self._branches:
            visible[rows.start : rows.stop, replaced.start : replaced.stop] = False
            visible[rows.start : rows.stop, rows.start : rows.stop] = True
        return visible
