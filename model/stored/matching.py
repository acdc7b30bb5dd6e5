"""How much of a question or an option a stretch of the passage has, with no model."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Sized
from itertools import pairwise
from typing import TypeVar

import numpy as np

from cmrc.model.stored.clauses import clauses
from cmrc.preprocess.example import Text

_Sentence = TypeVar("_Sentence", bound=Sized)

_UNIT = re.compile(r"[0-9a-zß-ɏ]+|[^\W_]")
# In characters or Latin words. A sentence past the first is cut at a pause, and else anywhere.
_LONG, _TOO_LONG = 60, 100


def units(folded: str) -> list[str]:
    """Characters or Latin words."""
    return _UNIT.findall(folded)


def terms(folded: str) -> set[str]:
    """Units, and pairs of them."""
    singles = units(folded)
    return {*singles, *map(" ".join, pairwise(singles))}


def short_sentences(passage: Text) -> Iterator[Text]:
    start, size, parts = None, 0, clauses(passage)
    for clause in parts:
        start = clause.start if start is None else start
        size += len(units(clause.folded))
        if clause.ends_sentence or size > _LONG or clause is parts[-1]:
            cuts = np.linspace(start, clause.end, 2 + size // _TOO_LONG, dtype=int)
            yield from (Text(passage.source[first:last]) for first, last in pairwise(cuts))
            start, size = None, 0


def shares(folded: str, stretches: list[set[str]]) -> dict[str, float]:
    """Those of a text's terms that the stretches have, by inverse frequency, summing to under 1."""
    wanted = terms(folded)
    counts = Counter(term for held in stretches for term in held & wanted)
    # A term that the passage lacks counts as its rarest would, so that a loose match stays weak.
    rarity = {term: math.log(1 + len(stretches) / counts.get(term, 1)) for term in wanted}
    total = math.fsum(rarity.values())
    return {term: rarity[term] / total for term in counts}


def coverage(held: set[str], *wanted: dict[str, float]) -> float:
    """The sum of those `shares` whose terms a stretch has."""
    return math.fsum(one[term] for one in wanted for term in one.keys() & held)


def best_that_fit(
    scores: Sequence[float], sentence_at: Callable[[int], _Sentence], most: int, room: int
) -> list[_Sentence]:
    """Those of the `most` best that there is room for, in order. The very best is always kept."""
    kept: dict[int, _Sentence] = {}
    for index in sorted(range(len(scores)), key=lambda i: -scores[i])[:most]:
        sentence = sentence_at(index)
        if not kept or len(sentence) <= room:
            kept[index] = sentence
            room -= len(sentence)
    return [kept[index] for index in sorted(kept)]
