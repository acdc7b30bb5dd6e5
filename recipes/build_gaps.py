"""Train vocab/gaps.npz, which corrects jieba's cut, on the segmented passages of `tune`.

    CMRC_DATA=DIR scripts/python.sh train recipes.build_gaps

It first prints the share of gaps that jieba and the model get wrong in held-out stories.
"""

import argparse
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.example import Text
from cmrc.preprocess.segmentation.gaps import (
    WEIGHT_STEP,
    Counts,
    Gap,
    features,
    gaps,
    is_learned,
    runs_of,
    shipped_gaps,
)
from cmrc.support.errors import Faults
from cmrc.support.files import write_atomically
from cmrc.vocab.fold import fold_in_context
from recipes.workspace import FOLDS, Workspace, run_recipe, stories_of

_EPOCHS = 4
_BATCHES = 40
_RATE = 0.25
_L2 = 1.0
_LEAST_WEIGHT = 0.1
_CONTEXT = 5  # a gap with the same characters around it, in the same story, is a repeat


def without_spaces(text: Text) -> Text:
    return Text(re.sub(r"[^\S\n]", "", text.source))


def labelled_gaps(workspace: Workspace) -> Iterator[tuple[int, Gap, list[str], bool]]:
    """Each gap's story, the gap, its features, and whether the contest's files cut there."""
    sources, seen = workspace.official("tune"), set()
    for source, stories in zip(sources, stories_of(sources), strict=True):
        for example in source.examples(Faults()):
            story, passage = stories[example.qid], example.passage
            kept = (c == "\n" or not c.isspace() for c in passage.source)
            moved = list(accumulate(kept, initial=0))
            raw = without_spaces(passage)
            starts = {bisect_left(raw.cleaned.starts, moved[word.start]) for word in passage.words}
            folded, counts = fold_in_context(raw.cleaned.text), Counts(raw)
            for gap in filter(is_learned, gaps(folded, runs_of(raw))):
                context = story, folded[max(gap.offset - _CONTEXT, 0) : gap.offset + _CONTEXT]
                if context not in seen:
                    seen.add(context)
                    yield story, gap, features(gap, folded, counts), gap.offset in starts


def fit(rows: NDArray[np.int32], labels: NDArray[np.bool_], size: int) -> NDArray[np.int8]:
    """Logistic regression by AdaGrad. A row holds the numbers of one gap's features."""
    repeated = np.bincount(rows.ravel(), minlength=size) > 1
    weights, squares = np.zeros(size), np.full(size, 0.1)
    generator = np.random.default_rng(0)
    for _ in range(_EPOCHS):
        for batch in np.array_split(generator.permutation(len(rows)), _BATCHES):
            errors = 1 / (1 + np.exp(-weights[rows[batch]].sum(axis=1))) - labels[batch]
            sums = np.bincount(rows[batch].ravel(), np.repeat(errors, rows.shape[1]), size)
            gradient = (sums + _L2 * weights / _BATCHES) * repeated
            squares += gradient**2
            weights -= _RATE * gradient / np.sqrt(squares)
    weights[np.abs(weights) < _LEAST_WEIGHT] = 0
    steps: NDArray[np.int8] = np.rint(weights / WEIGHT_STEP).clip(-127, 127).astype(np.int8)
    return steps


def main(workspace: Workspace, _: argparse.Namespace) -> None:
    numbers: dict[str, int] = {}
    table = [
        (
            story % FOLDS == 0,
            gap.is_cut,
            label,
            [numbers.setdefault(n, len(numbers)) for n in names],
        )
        for story, gap, names, label in labelled_gaps(workspace)
    ]
    held, jieba, labels, rows = map(np.array, zip(*table, strict=True))
    model = fit(rows[~held], labels[~held], len(numbers))[rows].sum(axis=1) > 0
    for name, cuts in (("jieba", jieba), ("corrected", model)):
        print(f"{name}: {100 * np.mean((cuts != labels)[held]):.1f}% of {held.sum():,} gaps wrong")

    weights = fit(rows, labels, len(numbers))
    kept = sorted(name for name, number in numbers.items() if weights[number])
    with write_atomically(shipped_gaps()) as stream:
        np.savez_compressed(
            stream,
            names=np.frombuffer("\n".join(kept).encode(), np.uint8),
            weights=weights[[numbers[name] for name in kept]],
        )


if __name__ == "__main__":
    run_recipe(argparse.ArgumentParser(description="Train the corrections to jieba's cut."), main)
