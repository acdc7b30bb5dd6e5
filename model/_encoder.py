"""What the frozen BERT sees in a passage, given a question.

The passage is encoded once, in windows if it is long. The query then runs as a short branch
that attends to a window: in the blank's own place for a cloze question, and as a second
segment otherwise. It runs with a blank of one, two and three masks at once, so that the
masked-LM head can score each candidate at its true length.

Axes: D passage words, Q query words, L layers, A heads, H hidden, N tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmrc.model._compile import COMPILED, GRAPH
from cmrc.model._pretrained import CONFIG, TOKENS, BertConfig
from cmrc.model._runtime import Exported
from cmrc.model._tokens import Tokens
from cmrc.preprocess._example import BLANK_KEY, Example, is_answerable
from cmrc.preprocess._features import pack
from cmrc.preprocess._inputs import STATE_STEP, Arrays
from cmrc.preprocess._query import Query, to_query
from cmrc.vocab._fold import fold

Floats = NDArray[np.float32]
Window = tuple[int, int]  # a range of passage words

_BLANK_MASKS = 2  # the commonest length of an answer
_LENGTHS = (_BLANK_MASKS, 1, 3)
_QUERY_REACH = 16  # tokens kept on each side of the blank
_SHORT_REACH = 6  # the same, for a cloze query's other two lengths
_RESERVED_POSITIONS = 56  # for [CLS], [SEP], a branch, and other questions' blanks
_TOP_LAYERS = 4


@dataclass(frozen=True)
class _Memory:
    """An encoded window."""

    window: Window
    starts: NDArray[np.intp]  # each word's first token, and then that of the closing [SEP]
    past: Arrays  # keys and values
    states: Floats  # (L, words, H), the mean over each word's tokens
    directions: Floats  # the same, of unit length

    @property
    def size(self) -> int:
        return int(self.starts[-1]) + 1


@dataclass(frozen=True)
class _Branch:
    tokens: list[int]
    owners: list[int]  # the query word of each token
    blank: int  # index of the first mask
    position: int  # of the first token
    replaced: range  # the window's tokens that it stands for, and so must not see


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = BertConfig.read(folder / CONFIG)
        self._tokens = Tokens(folder / TOKENS)
        self._bert = Exported(folder / COMPILED)
        self._room = self.config.positions - _RESERVED_POSITIONS

    def graph(self) -> bytes:
        return (self.folder / GRAPH).read_bytes()

    def encode(self, examples: Sequence[Example]) -> list[Arrays]:
        """Encode one question, or several that `share_passes` has put together."""
        keys = list(examples[0].passage.keys)
        queries = [to_query(example) for example in examples]
        for query in queries:
            if query.passage_blank is not None:
                keys[query.passage_blank] = BLANK_KEY
        windows = self._windows(examples[0].passage.keys, queries[0])
        parts: list[list[Arrays]] = [[] for _ in examples]
        for window in windows:
            memory = self._remember(keys, window)
            for example, query, found in zip(examples, queries, parts, strict=True):
                found.append(self._ask(memory, example.passage.keys, query))
        # The first window is the main one: the query's own arrays come from it alone.
        order = np.argsort([start for start, _ in windows])
        return [
            {
                name: np.concatenate([found[index][name] for index in order])
                if name.startswith("passage")
                else found[0][name]
                for name in found[0]
            }
            for found in parts
        ]

    def share_passes(self, examples: Sequence[Example], most_blanks: int) -> Iterator[list[int]]:
        """Group the indices of labelled questions that can share an encoding of their passage.

        Any number of user questions can, at no loss. Cloze questions then see each other's blanks.
        """
        groups: dict[tuple[bool, tuple[Window, ...], tuple[str, ...]], list[int]] = {}
        for index, example in enumerate(examples):
            query, keys = to_query(example), example.passage.keys
            windows = tuple(self._windows(keys, query))
            blanked = query.passage_blank is not None
            if blanked:
                keys = [fold(example.answer or "") if key == BLANK_KEY else key for key in keys]
            groups.setdefault((blanked, windows, tuple(keys)), []).append(index)
        for (blanked, *_), indices in groups.items():
            # Dealt out by answer, so that a pass seldom hides one word twice.
            indices.sort(key=lambda index: examples[index].answer or "")
            passes = -(-len(indices) // most_blanks) if blanked else 1
            yield from (indices[first::passes] for first in range(passes))

    def _word_tokens(self, key: str) -> list[int]:
        return [self._tokens.mask] * _BLANK_MASKS if key == BLANK_KEY else self._tokens[key]

    def _windows(self, keys: list[str], query: Query) -> list[Window]:
        """Cover the passage: first a full window around the likeliest place, then the rest."""
        ends = np.cumsum([0, *(len(self._word_tokens(key)) for key in keys)])
        spare = int(ends[-1]) - self._room
        if spare <= 0:
            return [(0, len(keys))]
        centre = query.passage_blank
        if centre is None:
            asked = {character for key in query.keys if is_answerable(key) for character in key}
            shared = [len(asked.intersection(key)) for key in keys]
            centre = int(np.convolve(shared, np.hanning(15), "same").argmax())
        # Only a few starts are possible, so that questions about one passage share windows.
        starts = np.linspace(0, spare, 2 + 2 * spare // self._room).round()
        offset = starts[np.abs(starts + self._room / 2 - ends[centre]).argmin()]
        first = int(np.searchsorted(ends, offset))
        last = int(np.searchsorted(ends, ends[first] + self._room, "right")) - 1
        windows = [(first, last)]
        for start, end in ((0, first), (last, len(keys))):
            count = -(-int(ends[end] - ends[start]) // (self._room - _QUERY_REACH))
            cuts = np.searchsorted(ends, np.linspace(ends[start], ends[end], count + 1).round())
            windows += pairwise(cuts.tolist())
        return windows

    def _run(self, past: Arrays, visible: NDArray[np.bool_], **ids: Sequence[int]) -> Arrays:
        arrays = {name: np.array(values, np.int32) for name, values in ids.items()}
        return self._bert({**past, "visible": visible, **arrays})

    def _stack(self, outputs: Arrays, name: str) -> Floats:
        return np.stack([outputs[f"{name}_{layer}"] for layer in range(self.config.layers)])

    def _remember(self, keys: list[str], window: Window) -> _Memory:
        words = [self._word_tokens(key) for key in keys[slice(*window)]]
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
        starts = np.cumsum([1, *map(len, words)])
        states = _pool(self._stack(outputs, "states"), starts)
        past = {f"past_{name}": outputs[name] for name in names}
        return _Memory(window, starts, past, states, _unit(states))

    def _branch(self, memory: _Memory, query: Query, masks: int) -> _Branch:
        first, last = memory.window
        in_place = query.passage_blank is not None and first <= query.passage_blank < last
        is_cloze = query.kind == "cloze"
        reach = _SHORT_REACH if is_cloze and masks != _BLANK_MASKS else _QUERY_REACH
        # With its question word masked, a question should read as a statement.
        keys = [key if is_cloze or key != "?" else "。" for key in query.keys]
        pairs = [(t, word) for word, key in enumerate(keys) for t in self._word_tokens(key)]
        before = [pair for pair in pairs if pair[1] < query.blank][-reach:]
        after = [pair for pair in pairs if pair[1] > query.blank][:reach]
        if in_place:
            blank = int(memory.starts[(query.passage_blank or 0) - first])
            before = before[max(len(before) - (blank - 1), 0) :]
            after = after[: memory.size - 1 - blank - _BLANK_MASKS]
            replaced = range(blank - len(before), blank + _BLANK_MASKS + len(after))
        else:
            after.append((self._tokens.end, len(keys)))
            replaced = range(memory.size, memory.size)
        tokens, owners = zip(
            *before, *[(self._tokens.mask, query.blank)] * masks, *after, strict=True
        )
        return _Branch(list(tokens), list(owners), len(before), replaced.start, replaced)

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

        blank = slice(main.blank, main.blank + _BLANK_MASKS)
        states = self._stack(outputs, "states")[:, : offsets[1]]
        attention = self._stack(outputs, "attention")[:, :, : offsets[1]]  # (L, A, N, tokens)
        predictions = outputs["log_probabilities"]
        others = predictions[offsets[1] :]
        words = [self._tokens[key] for key in keys[slice(*memory.window)]]
        return {
            "passage_states": _pack_states(memory.states),
            "query_states": _query_states(states, main, len(query.keys)),
            "passage_clues": _clues(memory, main, states, attention),
            "passage_language": _language_scores(words, others[:1], predictions[blank], others[1:]),
        }


def _pool(states: Floats, starts: NDArray[np.intp]) -> Floats:
    """Average (L, tokens, H) over the words that begin at `starts`, the last being their end."""
    lengths = np.diff(starts)
    pooled = states[:, starts[:-1]]
    for step in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > step)
        pooled[:, longer] += states[:, starts[longer] + step]
    pooled /= lengths[:, None].astype(np.float32)
    return pooled


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...h,...h->...", vectors, vectors))
    unit: Floats = vectors / np.maximum(lengths, np.float32(1e-6))[..., None]
    return unit


def _pack_states(states: Floats) -> NDArray[np.int8]:
    top = states[-_TOP_LAYERS:].mean(axis=0)
    packed: NDArray[np.int8] = np.rint(top / STATE_STEP).clip(-127, 127).astype(np.int8)
    return packed


def _query_states(states: Floats, branch: _Branch, size: int) -> NDArray[np.int8]:
    """(Q, H). Words beyond the branch's reach get zeros."""
    words, starts = np.unique(branch.owners, return_index=True)
    packed = np.zeros((size + 1, states.shape[2]), np.int8)  # the last row takes [SEP]
    packed[words] = _pack_states(_pool(states, np.append(starts, len(branch.owners))))
    return packed[:size]


def _clues(
    memory: _Memory, branch: _Branch, states: Floats, attention: Floats
) -> NDArray[np.uint8]:
    """For each passage word, in 255ths: each head's attention to it, from the blank and from the
    rest of the query, and at each layer its likeness to the blank and to the nearest query token.
    """
    is_blank = np.array(branch.owners) == branch.owners[branch.blank]
    columns = []
    for rows in (is_blank, ~is_blank):
        weights = (rows / max(rows.sum(), 1)).astype(np.float32)
        spread = (weights @ attention).reshape(-1, attention.shape[3])  # (L * A, tokens)
        # Attention within a cloze query belongs to the passage words that it stands for.
        spread[:, branch.replaced] = spread[:, memory.size : memory.size + len(branch.replaced)]
        by_word = np.add.reduceat(spread, memory.starts, axis=1)[:, :-1]
        columns.append(np.log1p(by_word * 2000) / np.log(2001))
    likeness = memory.directions @ _unit(states).swapaxes(1, 2)  # (L, words, N)
    columns.append(likeness[:, :, is_blank].mean(axis=2))
    columns.append(likeness[:, :, ~is_blank].max(axis=2, initial=0))
    return pack(np.concatenate(columns))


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
