"""Whether the contest's segmenter would end a word between two characters.

jieba disagrees with it at one gap in eleven, and most of all in names, which are the likeliest
answers. A logistic model, trained by recipes/build_gaps.py, corrects jieba's cut. It sees jieba's
words on both sides, their tags, and how often they occur apart and together in the passage.
Its stored weights go by the names of `features`, so train it again after any change to those.
"""

import math
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.example import BLANK_KEY, Text
from cmrc.preprocess.segmentation.segment import cut_sentence
from cmrc.preprocess.text.dictionary import HAN, dictionary
from cmrc.preprocess.text.words import Run, runs
from cmrc.support.arrays import read_archive
from cmrc.vocab.fold import fold_in_context

WEIGHT_STEP = 1 / 24  # weights are stored as int8 multiples of this

_HAN = re.compile(HAN)
_LONGEST_COUNTED = 8
# jieba's guessing at new words takes quadratic time in a run with no punctuation.
_LONGEST_RUN = 200
_SURE = 3.0
# Otherwise every thread would load jieba's dictionary at the same moment.
_LOADING = threading.Lock()


class Counts:
    """How often each short string occurs in a passage, whatever spaces it has."""

    def __init__(self, passage: Text) -> None:
        self._text = "".join(fold_in_context(passage.cleaned.text).split())
        self._by_length: dict[int, Counter[str]] = {}

    def __getitem__(self, piece: str) -> int:
        size = len(piece)
        if size > _LONGEST_COUNTED:
            return 1
        if size not in self._by_length:
            starts = range(len(self._text) - size + 1)
            self._by_length[size] = Counter(self._text[start : start + size] for start in starts)
        return self._by_length[size][piece]


class Gap(NamedTuple):
    """The place between two characters."""

    offset: int  # of the second, in the cleaned text
    is_cut: bool  # by jieba
    left: str  # jieba's word before it, or as much of that word as lies before it
    right: str


def shipped_gaps() -> Path:
    return Path(str(files("cmrc.vocab") / "gaps.npz"))


@cache
def _weights() -> dict[str, float]:
    stored = read_archive(shipped_gaps())
    names = stored["names"].tobytes().decode("utf-8").split("\n")
    return dict(zip(names, (stored["weights"] * WEIGHT_STEP).tolist(), strict=True))


def _gaps_in(run: str, offset: int) -> Iterator[Gap]:
    starts = range(0, len(run), _LONGEST_RUN)
    words = [word for start in starts for word in cut_sentence(run[start : start + _LONGEST_RUN])]
    for before, word in zip(["", *words], words, strict=False):
        if before:
            yield Gap(offset, True, before, word)
        for size in range(1, len(word)):
            yield Gap(offset + size, False, word[:size], word[size:])
        offset += len(word)


def runs_of(text: Text) -> list[Run]:
    blanks = [word for word in text.clean_words if word.key == BLANK_KEY]
    return list(runs(text.cleaned.text, blanks))


def gaps(folded: str, runs: Iterable[Run]) -> Iterator[Gap]:
    """The gaps inside a text's unbroken runs. 3.5, Tom and 哈利·波特 have none at their marks."""
    for run, is_whole in runs:
        if not is_whole and _HAN.search(run.key):
            for gap in _gaps_in(folded[run.start : run.end], run.start):
                pair = gap.left[-1] + gap.right[0]
                if pair.isalnum() and _HAN.search(pair):
                    yield gap


def is_learned(gap: Gap) -> bool:
    """Beside digits and letters, of which the stories have few, jieba's cut stands."""
    return bool(_HAN.match(gap.left[-1]) and _HAN.match(gap.right[0]))


def _doublings(value: float) -> int:
    return min(int(math.log2(max(value, 1))), 3)


def features(gap: Gap, folded: str, counts: Counts) -> list[str]:
    """The names of a gap's features. Each begins with its template's number."""
    offset, is_cut, left, right = gap
    entries = [dictionary().get(word, (1, "?")) for word in (left, right, left + right)]
    left_tag, right_tag, joined_tag = (tag[:2] for _, tag in entries)
    left_kind, right_kind = f"{left_tag}{min(len(left), 3)}", f"{right_tag}{min(len(right), 3)}"
    together = counts[left + right]
    often = _doublings(together)
    left_apart, right_apart = (
        _doublings(1.5 * counts[word] / max(together, 1)) for word in (left, right)
    )
    by = "|" if is_cut else "-"
    templates = (
        f"{left_kind}{by}{right_kind}",
        f"{left}{by}{right_kind}",
        f"{left_kind}{by}{right}",
        f"{left} {right}",
        f"{left}{by}",
        f"{by}{right}",
        f"{len(left)}{by}{len(right)} {joined_tag} {int(math.log10(entries[2][0] + 1))}",
        f"{left_apart}{by}{right_apart} {often} {joined_tag == '?'}",
        f"{left_kind} {left_apart}{by}{often}",
        f"{often}{by}{right_apart} {right_kind}",
        left[-1],
        right[0],
        left[-1] + right[0],
        folded[max(offset - 2, 0) : offset].strip(),
        folded[offset : offset + 2].strip(),
    )
    return [f"{number} {name}" for number, name in enumerate(templates)]


def log_odds(text: Text, runs: Iterable[Run], counts: Counts) -> dict[int, float]:
    """For each gap, by its offset, the log odds that a word ends there."""
    with _LOADING:
        dictionary()
        weights = _weights()
    folded = fold_in_context(text.cleaned.text)
    return {
        gap.offset: sum(weights.get(name, 0.0) for name in features(gap, folded, counts))
        if is_learned(gap)
        else (_SURE if gap.is_cut else -_SURE)
        for gap in gaps(folded, runs)
    }
