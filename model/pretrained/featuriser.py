"""A passage and what is asked of it, as the arrays that the encoder takes.

Every task uses this, in training and in prediction. A sequence is `<s>`, a window of the passage,
what is asked, and `</s>`. Branches may be packed after it: further forms of a blank, the
options of a choice, or the prompts of extraction. The attention mask keeps them apart.

Axes: N tokens, D words of a window, M mask tokens.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.example import BLANK, Example, Span, Task, Text
from cmrc.preprocess.segmentation.unsegmented import cut_finely
from cmrc.preprocess.text.dictionary import HAN
from cmrc.preprocess.text.grids import named_cells
from cmrc.preprocess.text.sentences import split_sentences
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified
from cmrc.vocab.subwords import Subwords

_OVERLAP = 96  # tokens that two windows share, so that nearly every answer is whole in one
_HAN = re.compile(HAN)


def split_like(text: str, words: Sequence[str]) -> list[str]:
    return [text[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]


def simplified(text: Text) -> list[str]:
    """Its words in simplified script. Folding would also merge characters that differ."""
    return split_like(to_simplified("".join(text.spellings)), text.spellings)


class Window(NamedTuple):
    """The words that the encoder sees at once."""

    start: int
    end: int


class Passage:
    """The tokens of each word."""

    def __init__(self, pieces: list[list[int]]) -> None:
        self.pieces = pieces
        self.ends = np.cumsum([0, *map(len, pieces)])  # the number of tokens before each word

    def word_at(self, token: float) -> int:
        return int(np.searchsorted(self.ends, token))

    def window(self, word: int, size: int) -> Window:
        """As many words as fit in `size` tokens: from this one on, or else the last."""
        word = min(word, self.word_at(self.ends[-1] - size))
        return Window(word, int(np.searchsorted(self.ends, self.ends[word] + size, "right")) - 1)

    def windows(self, room: int) -> Iterator[Window]:
        """The fewest that cover the passage, all of one size."""
        total, overlap = int(self.ends[-1]), min(_OVERLAP, room // 4)
        count = max(-(-(total - overlap) // (room - overlap)), 1)
        # A little more than an even share, since a window ends between words.
        size = min((total - overlap) // count + overlap + 16, room)
        yield (window := self.window(0, size))
        while window.end < len(self.pieces):
            start = self.word_at(self.ends[window.end] - overlap)
            yield (window := self.window(max(start, window.start + 1), size))


class PackedSequence:
    """A main sequence, whose words follow its first token, and its branches."""

    def __init__(self, tokens: list[int], pieces: Sequence[list[int]]) -> None:
        self.tokens, self.size = tokens, len(tokens)
        self.starts = np.cumsum([1, *map(len, pieces)])  # of each word, and of what follows them
        self._positions = list(range(self.size))
        self._branches: list[tuple[slice, slice, bool]] = []

    def crowd(self, most: int) -> None:
        """Fit it into so many positions: tokens that are spread evenly over the passage each take
        the position of the one before. Call this before any branch is added."""
        steps = np.ones(self.size, int)
        if (excess := self.size - most) > 0:
            steps[np.linspace(1, self.starts[-1], excess + 2, dtype=int)[1:-1]] = 0
        self._positions = (steps.cumsum() - 1).tolist()

    def branch(self, tokens: list[int], replaced: range, seen: bool = False) -> range:
        """Add tokens that stand for a stretch of the main sequence, and return their places.

        They see themselves and the rest of it. It sees them only if they are to be `seen`.
        """
        first = len(self.tokens)
        self.tokens = self.tokens + tokens
        start = self._positions[replaced.start - 1] + 1 if replaced.start else 0
        self._positions += range(start, start + len(tokens))
        places = slice(first, len(self.tokens))
        self._branches.append((places, slice(replaced.start, replaced.stop), seen))
        return range(first, len(self.tokens))

    def arrays(self, masks: Sequence[int]) -> Arrays:
        """With the places of the masks that the head is to read."""
        attention_mask = np.zeros((len(self.tokens), len(self.tokens)), bool)
        attention_mask[:, : self.size] = True
        for places, replaced, seen in self._branches:
            attention_mask[places, replaced] = False
            attention_mask[places, places] = True
            attention_mask[: self.size, places] = seen
        starts, lengths = self.starts[:-1], np.diff(self.starts)
        word_ids = np.zeros(len(self.tokens))
        word_ids[1 : self.starts[-1]] = np.arange(1, len(lengths) + 1).repeat(lengths)
        numbers = {
            "tokens": self.tokens,  # (N,)
            "positions": self._positions,  # (N,)
            "masks": masks,  # (M,)
            "word_ids": word_ids,  # (N,), each token's word from 1, or else 0
            # (D, 3), each word's first, second and last token
            "word_tokens": np.stack([starts, starts + (lengths > 1), starts + lengths - 1], axis=1),
            "word_lengths": lengths,  # (D,)
        }
        arrays = {name: np.array(values, np.int32) for name, values in numbers.items()}
        return arrays | {"attention_mask": attention_mask}


class Pair(NamedTuple):
    """A question, a claim or a choice with its passage, in tokens."""

    example: Example  # cut into words
    passage: Passage
    leads: NDArray[np.integer]  # how many of each word's tokens only stand before it
    asked: list[int]
    options: list[list[int]]
    room: int  # for the passage's tokens in one sequence
    excess: int  # tokens of what is asked that do not fit. Commands refuse such a question
    sentences: Sequence[Span]
    sentence_ids: NDArray[np.integer]  # of each word. What lies between two goes with the later

    def sentences_in(self, window: Window) -> Sequence[Span]:
        first, last = self.sentence_ids[[window.start, window.end - 1]]
        return self.sentences[first : last + 1]


@dataclass(frozen=True)
class Featuriser:
    """For an encoder with these tokens and this many positions. The rest are settings of words."""

    subwords: Subwords
    positions: int
    stand_ins: bool = True
    crowding: float = 0.0
    closed_set: bool = False

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        return [[self.subwords.mask] if w == BLANK else self.subwords.cut(w) for w in words]

    def tokens(self, words: Sequence[str]) -> list[int]:
        return list(chain.from_iterable(self.pieces(words)))

    def spaced_pieces(self, text: Text, stand_ins: Mapping[int, int]) -> list[list[int]]:
        """Each word's tokens, after a space where that means something, as in 5 1990."""
        source, words = text.cleaned.text, simplified(text)
        pieces = self.pieces([word.translate(stand_ins) for word in words])
        for index, (last, word) in enumerate(pairwise(text.clean_words), 1):
            before = source[last.end - 1]
            is_apart = source[word.start - 1].isspace() and not _HAN.search(
                before + words[index][0]
            )
            if before.isalnum() if index in text.line_starts else is_apart:
                pieces[index] = self.subwords.space_before(words[index]) + pieces[index]
        return pieces

    def with_column_names(self, text: Text, stand_ins: Mapping[int, int]) -> list[list[int]]:
        """As `spaced_pieces`, with its column's name before each cell of a table.

        The encoder cannot count columns, so a table is read as 姓名:甲,年龄:9。姓名:乙,年龄:8.
        """
        pieces, source = self.spaced_pieces(text, stand_ins), text.cleaned.text
        places = {word.start: index for index, word in enumerate(text.clean_words)}
        for cell, name, is_first in named_cells(source):
            if index := places.get(cell.start):
                is_apart = text.keys[index - 1] in "|｜,，"
                mark = "。" if is_first else "" if is_apart else ","
                lead = mark + (name and f"{to_simplified(name)}:").translate(stand_ins)
                pieces[index] = self.subwords.encode(lead) + pieces[index]
        return pieces

    def sequence(self, pieces: Sequence[list[int]], asked: list[int]) -> PackedSequence:
        tokens = [self.subwords.start, *chain.from_iterable(pieces), *asked, self.subwords.end]
        return PackedSequence(tokens, pieces)

    def pair(self, example: Example, options: Sequence[str] = ()) -> Pair:
        """A mask stands for the answer: in the blank, or after the question or each option."""

        def tokens(text: Text) -> list[int]:
            return list(chain.from_iterable(self.spaced_pieces(text, stand_ins)))

        def prompted(said: list[int]) -> list[int]:
            mark = self.subwords.cut("?")
            return [*said, *([] if said[-len(mark) :] == mark else mark), self.subwords.mask]

        example = cut_finely(example)
        options = list(map(to_simplified, options))
        words = *simplified(example.passage), *simplified(example.question), *options
        stand_ins = self.subwords.stand_ins("".join(words))
        asked = tokens(example.question)
        if example.task is Task.CLAIMS:  # of which a blank is only text
            blank = self.subwords.cut("_")[-1]
            asked = [blank if token == self.subwords.mask else token for token in asked]
        if not options and self.subwords.mask not in asked:
            asked = prompted(asked)
        offered = [prompted(self.subwords.encode(one.translate(stand_ins))) for one in options]
        most = self.positions * 3 // 4
        if (excess := len(asked) + sum(map(len, offered)) - most) > 0:
            asked, *offered = (
                self._cut(one, most // (1 + len(offered))) for one in (asked, *offered)
            )
        room = self.positions - len(asked) - sum(map(len, offered)) - 4
        passage = Passage(self.with_column_names(example.passage, stand_ins))
        own = self.pieces([word.translate(stand_ins) for word in simplified(example.passage)])
        leads, source = np.diff(passage.ends) - list(map(len, own)), example.passage.source
        sentences = example.sentences or split_sentences(source) or [Span(0, len(source))]
        starts = [word.start for word in example.passage.words]
        ids = np.searchsorted([one.end for one in sentences[:-1]], starts, "right")
        return Pair(example, passage, leads, asked, offered, room, excess, sentences, ids)

    def _cut(self, tokens: list[int], size: int) -> list[int]:
        """Keep so many, with the mask among them."""
        start = min([*tokens, self.subwords.mask].index(self.subwords.mask), len(tokens) - size)
        return tokens[max(start, 0) :][:size]

    def encode(self, pair: Pair, window: Window) -> Arrays:
        """The options stand at the same positions and do not see each other, so none is first."""
        between = [self.subwords.end] * 2
        sequence = self.sequence(pair.passage.pieces[slice(*window)], between + pair.asked)
        end = range(sequence.size, sequence.size)
        masks = [sequence.branch(option, end, seen=True)[-1] for option in pair.options]
        own = sequence.starts[-1]  # the passage may have a blank too
        arrays = sequence.arrays(masks or [sequence.tokens.index(self.subwords.mask, own)])
        arrays["word_tokens"][:, 0] += pair.leads[slice(*window)]
        ids = pair.sentence_ids[slice(*window)]
        by_word = np.array([0, *(ids - ids[0] + 1)], np.int32)
        return arrays | {"sentence_ids": by_word[arrays["word_ids"]]}  # (N,), from 1, or else 0


def collate(sequences: Sequence[Arrays]) -> Arrays:
    """One batch, in which every array is padded with zeros."""
    batch = {}
    for name, first in sequences[0].items():
        shape = np.max([one[name].shape for one in sequences], axis=0)
        batch[name] = np.zeros((len(sequences), *shape), first.dtype)
        for row, one in zip(batch[name], sequences, strict=True):
            row[tuple(map(slice, one[name].shape))] = one[name]
    return batch
