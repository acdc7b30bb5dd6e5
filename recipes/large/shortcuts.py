"""How far a bag of words gets on the training claims. Near chance, a reader must read them."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from cmrc.preprocess.example import LABELS
from recipes.large.generated import generated
from recipes.large.recipe import Recipe
from recipes.large.twins import twins
from recipes.tasks.training_sets import Row, written_claims
from recipes.workspace import row

_UNIT = re.compile(r"[a-z]+|\w")
_PART = re.compile(r"^(\d+)\.\d+$")  # a block of twins gives several groups
_FOLDS, _BUCKETS, _MOST_CLAIMS = 5, 2**18, 3000
_EPOCHS, _RATE = 5, 0.05


def _terms(text: str) -> set[str]:
    units = _UNIT.findall(text.lower())
    return {*units, *map(" ".join, pairwise(units))}


def _passage(claim: Row) -> str:
    return str(claim.get("context") or claim["evidence"])


def claim_alone(claim: Row) -> list[str]:
    return [*_terms(claim["claim"]), f"length {len(claim['claim']) // 3}"]


def bag_of_words(claim: Row) -> list[str]:
    """With the claim's terms that the passage lacks, and how much the two overlap."""
    said = _terms(claim["claim"])
    new = said - _terms(_passage(claim))
    overlap = [f"over {tenth} tenths new" for tenth in range(10 * len(new) // len(said) + 1)]
    return [*claim_alone(claim), *(f"new {term}" for term in new), *overlap, f"{len(new)} new"]


def accuracy(claims: Sequence[Row], features: Callable[[Row], Iterable[str]]) -> float:
    """Of logistic regression, cross-validated so that twins stay in one fold."""
    inputs = [[zlib.crc32(name.encode()) % _BUCKETS for name in features(one)] for one in claims]
    labels = [LABELS.index(one["label"]) for one in claims]
    groups = (_PART.sub(r"\1", one.get("group") or _passage(one)) for one in claims)
    folds = np.array([zlib.crc32(group.encode()) % _FOLDS for group in groups])
    generator, right = np.random.default_rng(0), 0
    for fold in range(_FOLDS):
        weights = np.zeros((_BUCKETS, len(LABELS)))
        for index in generator.permutation(np.flatnonzero(folds != fold).repeat(_EPOCHS)):
            odds = np.exp(weights[inputs[index]].sum(axis=0))
            weights[inputs[index]] += _RATE * (np.eye(3)[labels[index]] - odds / odds.sum())
        held = np.flatnonzero(folds == fold)
        right += sum(weights[inputs[i]].sum(axis=0).argmax() == labels[i] for i in held)
    return right / len(claims)


def shortcuts(recipe: Recipe) -> None:
    data = recipe.workspace.data
    sets = {
        "Passages in two versions": twins(data, "claim", "everyday+facts+notices+stories"),
        "Triples": twins(data, "claim", "triples"),
        "Retrieved sentences": twins(data, "claim", "retrieved"),
        "Generated": generated(data, "claim"),
        "Pairs, which are no twins": written_claims(data),
    }
    row("Claims", "Number", "The claim alone", "Bag of words")
    for title, rows in sets.items():
        claims = list(islice(rows, _MOST_CLAIMS))
        scores = (accuracy(claims, features) for features in (claim_alone, bag_of_words))
        row(title, len(claims), *(f"{100 * score:.1f}" for score in scores))
