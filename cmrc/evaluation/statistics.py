"""Intervals and paired tests. Where stories are known, a story is the unit of chance.

SciPy has these, but takes a second to import, adds over 100 MB, and needs as many lines to call.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

_DRAWS = 20_000
_BATCHES = 100  # of draws, so that thousands of stories need little memory
_ROUNDING = 1e-9
_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(right: float, total: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sensible near 0 and 1."""
    share, spread = right / total, _Z**2 / total
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def interval_by_story(right: Sequence[float], stories: Sequence[int]) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean mark, drawing whole stories."""
    groups = np.unique(stories, return_inverse=True)[1]
    rights, sizes = np.bincount(groups, np.array(right)), np.bincount(groups)
    generator, means = np.random.default_rng(0), []
    for _ in range(_BATCHES):
        drawn = generator.integers(len(sizes), size=(_DRAWS // _BATCHES, len(sizes)))
        means.append(rights[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def paired_test(first: Sequence[float], second: Sequence[float], stories: Sequence[int]) -> float:
    """The two-sided p-value of a difference, swapping the two systems story by story."""
    groups = np.unique(stories, return_inverse=True)[1]
    leads = np.bincount(groups, np.array(first, float) - np.array(second, float))
    generator, extreme = np.random.default_rng(0), 0
    for _ in range(_BATCHES):
        signs = generator.choice([-1, 1], size=(_DRAWS // _BATCHES, len(leads)))
        extreme += int((np.abs(signs @ leads) >= abs(leads.sum()) - _ROUNDING).sum())
    return (1 + extreme) / (1 + _DRAWS)


def show_p(p: float) -> str:
    # The test by story draws at random, and cannot tell smaller values apart.
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value of McNemar's exact test, for questions taken as independent."""
    count = wins + losses
    whole = math.lgamma(count + 1) - count * math.log(2)
    tail = sum(
        math.exp(whole - math.lgamma(k + 1) - math.lgamma(count - k + 1))
        for k in range(min(wins, losses) + 1)
    )
    return min(2 * tail, 1.0)
