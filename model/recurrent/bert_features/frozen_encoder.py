"""BERT as it was pretrained, which knows nothing of questions.

The passage is encoded once, in windows if it is long. The query then runs as a short branch
that attends to a window: in the blank's own place for a cloze question, and as a second
segment otherwise. It runs with a blank of one, two and three masks at once, so that the
masked-LM head can score each candidate at its true length.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from cmrc.model.recurrent.bert_features.encoder import Encoder, as_ids
from cmrc.model.recurrent.bert_features.sequence import around_blank
from cmrc.model.recurrent.bert_features.tokens import BLANK_MASKS
from cmrc.model.recurrent.bert_features.windows import QUERY_REACH, Window, cover
from cmrc.model.recurrent.bert_features.word_states import Floats, WordStates, stack
from cmrc.preprocess.query import Instance, Query
from cmrc.support.arrays import Arrays

_LENGTHS = (BLANK_MASKS, 1, 3)
_SHORT_REACH = 6  # tokens on each side of a cloze blank of the other two lengths
_RESERVED_POSITIONS = 56  # for [CLS], [SEP], a branch, and other questions' blanks


@dataclass(frozen=True)
class _Memory:
    """An encoded window."""

    window: Window
    size: int  # in tokens
    past: Arrays  # keys and values
    words: WordStates


@dataclass(frozen=True)
class _Branch:
    tokens: list[int]
    word_ids: list[int]  # the query word of each token
    blank: int  # index of the first mask
    position: int  # of the first token
    replaced: range  # the window's tokens that it stands for, and so must not see


class FrozenEncoder(Encoder):
    _SHARES_USER_QUESTIONS = True

    def _windows(self, question: Instance) -> list[Window]:
        room = self.config.positions - _RESERVED_POSITIONS
        return cover(self._tokens, question.keys, question.query, room)

    def _read(self, keys: list[str], window: Window, questions: Sequence[Instance]) -> list[Arrays]:
        memory = self._remember(keys, window)
        return [self._ask(memory, question.keys, question.query) for question in questions]

    def _run(self, past: Arrays, visible: NDArray[np.bool_], **ids: Sequence[int]) -> Arrays:
        return self._bert({**past, "visible": visible, **as_ids(**ids)})

    def _remember(self, keys: list[str], window: Window) -> _Memory:
        words = [self._tokens[key] for key in keys[slice(*window)]]
        tokens = [self._tokens.start, *chain.from_iterable(words), self._tokens.end]
        names = [f"{part}_{i}" for i in range(self.config.layers) for part in ("keys", "values")]
        heads = self.config.heads
        nothing = np.zeros((heads, 0, self.config.width // heads), np.float32)
        outputs = self._run(
            {f"past_{name}": nothing for name in names},
            np.ones((len(tokens), len(tokens)), bool),
            tokens=tokens,
            positions=range(len(tokens)),
            segments=[0] * len(tokens),
            rows=[0],
        )
        states = stack(outputs, "states", self.config.layers)
        past = {f"past_{name}": outputs[name] for name in names}
        starts = np.cumsum([1, *map(len, words)])
        return _Memory(window, len(tokens), past, WordStates(states, starts))

    def _branch(self, memory: _Memory, query: Query, masks: int) -> _Branch:
        first, last = memory.window
        in_place = query.passage_blank is not None and first <= query.passage_blank < last
        is_cloze = query.kind == "cloze"
        reach = _SHORT_REACH if is_cloze and masks != BLANK_MASKS else QUERY_REACH
        before, after = around_blank(self._tokens, query, reach)
        if in_place:
            blank = int(memory.words.starts[(query.passage_blank or 0) - first])
            before = before[max(len(before) - (blank - 1), 0) :]
            after = after[: memory.size - 1 - blank - BLANK_MASKS]
            replaced = range(blank - len(before), blank + BLANK_MASKS + len(after))
        else:
            after.append((self._tokens.end, len(query.keys)))
            replaced = range(memory.size, memory.size)
        tokens, word_ids = zip(
            *before, *[(self._tokens.mask, query.blank)] * masks, *after, strict=True
        )
        return _Branch(list(tokens), list(word_ids), len(before), replaced.start, replaced)

    def _ask(self, memory: _Memory, keys: list[str], query: Query) -> Arrays:
        branches = [self._branch(memory, query, masks) for masks in _LENGTHS]
        main, size = branches[0], memory.size
        offsets = np.cumsum([0, *(len(branch.tokens) for branch in branches)])
        visible = np.zeros((offsets[-1], size + offsets[-1]), bool)
        for branch, (start, end) in zip(branches, pairwise(offsets), strict=True):
            visible[start:end, :size] = visible[start:end, size + start : size + end] = True
            visible[start:end, branch.replaced.start : branch.replaced.stop] = False
        # Rows: the whole main branch, and then the masks of the others.
        rows = list(range(offsets[1]))
        for branch, offset, masks in list(zip(branches, offsets, _LENGTHS, strict=False))[1:]:
            rows += range(offset + branch.blank, offset + branch.blank + masks)
        outputs = self._run(
            memory.past,
            visible,
            tokens=[token for branch in branches for token in branch.tokens],
            positions=[b.position + index for b in branches for index in range(len(b.tokens))],
            segments=[0 if main.replaced else 1] * offsets[-1],
            rows=rows,
        )

        blank = slice(main.blank, main.blank + BLANK_MASKS)
        states = stack(outputs, "states", self.config.layers)[:, : offsets[1]]
        attention = stack(outputs, "attention", self.config.layers)[:, :, : offsets[1]]
        # Attention within a cloze query belongs to the passage words that it stands for.
        attention[..., main.replaced] = attention[..., size : size + len(main.replaced)]
        predictions = outputs["log_probabilities"]
        others = predictions[offsets[1] :]
        words = [self._tokens[key] for key in keys[slice(*memory.window)]]
        return {
            **memory.words.seen_by(query, main.word_ids, states, attention),
            "passage_language": _language_scores(words, others[:1], predictions[blank], others[1:]),
        }


def _language_scores(
    words: list[list[int]], one: Floats, two: Floats, three: Floats
) -> NDArray[np.float16]:
    """(words, 6): log probabilities from blanks of one, two and three masks."""
    lengths = np.array([len(word) for word in words])
    first, second, last = (
        np.array([word[min(index, len(word) - 1)] for word in words]) for index in (0, 1, 1 << 30)
    )
    by_length = (
        one[0, last],
        two[0, first] + two[1, last],
        three[0, first] + three[1, second] + three[2, last],
    )
    own = np.choose(np.minimum(lengths, 3) - 1, by_length)
    # The passage may cut 小 松鼠 in two where the blank has room for both, or the reverse.
    before_last = np.array([word[max(len(word) - 2, 0)] for word in words])
    as_ending = np.where(lengths > 1, three[1, before_last] + three[2, last], two[1, last])
    scores = [
        own,
        own / np.minimum(lengths, 3),
        two[0, first],
        two[1, last],
        one[0, last],
        as_ending,
    ]
    return np.stack(scores, axis=1).astype(np.float16)
