"""Intervals and paired tests. Where stories are known, a story is the unit of chance.

SciPy has these, but takes a second to import, adds over 100 MB, and needs as many lines to call.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

_DRAWS = 20_000
_BATCHES = 100  # of draws, so that thousands of stories need little memory
_F1_DRAWS = 2_000  # fewer, as one file may have many subtasks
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


def precision_recall_f1(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """On the last axis, from the numbers of right, predicted and reference items."""
    right, predicted, reference = np.moveaxis(counts, -1, 0)
    totals = np.stack([predicted, reference, (predicted + reference) / 2], axis=-1)
    shares: NDArray[np.float64] = right[..., None] / np.maximum(totals, _ROUNDING)
    return shares


def f1_intervals(counts: NDArray[np.int64]) -> list[list[float]]:
    """The 95% bootstrap intervals of those three, drawing whole rows of such counts."""
    # Texts with the same counts are drawn together, so that many cost little more than a few.
    rows, sizes = np.unique(counts, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(counts), sizes / len(counts), _F1_DRAWS)
    totals = drawn @ rows
    # A draw with no predictions has no precision, and one with nothing to find no recall.
    defined = totals[:, 1] > 0, totals[:, 2] > 0, totals[:, 1:].any(axis=1)
    return [
        np.percentile(shares[has], [2.5, 97.5]).tolist() if has.any() else [0.0, 0.0]
        for shares, has in zip(precision_recall_f1(totals).T, defined, strict=True)
    ]


def paired_f1_test(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
    """The two-sided p-value of a difference in micro F1, swapping the systems row by row."""

    def gaps(moved: NDArray[np.int64]) -> NDArray[np.float64]:
        mine = precision_recall_f1(first.sum(axis=0) + moved)
        return np.abs(mine - precision_recall_f1(second.sum(axis=0) - moved))[..., 2]

    rows, sizes = np.unique(second - first, axis=0, return_counts=True)
    swapped = np.random.default_rng(0).binomial(sizes, 0.5, (_F1_DRAWS, len(sizes)))
    extreme = gaps(swapped @ rows) >= gaps(np.zeros(3, np.int64)) - _ROUNDING
    return (1 + int(extreme.sum())) / (1 + _F1_DRAWS)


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
