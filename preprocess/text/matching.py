"""How much of a question or an option a stretch of the passage has, with no model."""

import math
import re
from collections import Counter
from itertools import pairwise

_UNIT = re.compile(r"[0-9a-zß-ɏ]+|[^\W_]")


def units(folded: str) -> list[str]:
    """Characters or Latin words."""
    return _UNIT.findall(folded)


def terms(folded: str) -> set[str]:
    """Units, and pairs of them."""
    singles = units(folded)
    return {*singles, *map(" ".join, pairwise(singles))}


def shares(folded: str, stretches: list[set[str]]) -> dict[str, float]:
    """Those of a text's terms that the stretches have, by inverse frequency, summing to under 1."""
    wanted = terms(folded)
    counts = Counter(term for held in stretches for term in held & wanted)
    # A term that the passage lacks counts as its rarest would, so that a loose match stays weak.
    rarity = {term: math.log(1 + len(stretches) / counts.get(term, 1)) for term in wanted}
    total = math.fsum(rarity.values())
    return {term: rarity[term] / total for term in counts}
