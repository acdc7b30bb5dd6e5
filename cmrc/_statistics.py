"""Intervals and tests that treat a story, not a question, as the unit of chance."""

from collections.abc import Sequence

import numpy as np

_DRAWS = 20_000


def interval_by_story(right: Sequence[bool], stories: Sequence[int]) -> tuple[float, float]:
    """The 95% bootstrap interval of the accuracy, drawing whole stories."""
    groups = np.unique(stories, return_inverse=True)[1]
    rights, sizes = np.bincount(groups, np.array(right)), np.bincount(groups)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(_DRAWS, len(sizes)))
    low, high = np.percentile(rights[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5])
    return float(low), float(high)


def paired_test(first: Sequence[bool], second: Sequence[bool], stories: Sequence[int]) -> float:
    """The two-sided p-value of a difference, swapping the two systems story by story."""
    groups = np.unique(stories, return_inverse=True)[1]
    leads = np.bincount(groups, np.array(first, int) - np.array(second, int))
    signs = np.random.default_rng(0).choice([-1, 1], size=(_DRAWS, len(leads)))
    return (1 + int((np.abs(signs @ leads) >= abs(leads.sum())).sum())) / (1 + _DRAWS)
