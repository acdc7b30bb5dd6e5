"""FEVER's scores (Thorne et al., 2018): of labels, of evidence, and of both at once."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.evaluation.lead import Rivals
from cmrc.evaluation.score import accuracy_json
from cmrc.evaluation.statistics import sign_test
from cmrc.preprocess.formats.fever import (
    MOST_EVIDENCE,
    NOT_ENOUGH_INFO,
    Claim,
    ClaimPrediction,
    comparable,
    read_claim_predictions,
    read_claims,
)
from cmrc.preprocess.formats.layouts.detect import head_of, is_json
from cmrc.preprocess.formats.layouts.record import is_placeholder
from cmrc.preprocess.formats.layouts.workbook import is_workbook
from cmrc.support.errors import Faults, InputError, counted, some, warn

_DRAWS = 2_000
_CLAIM = re.compile(r'"claim"\s*:')
_GROUPS = re.compile(r'"evidence"\s*:\s*\[\s*\[')
_PREDICTION = re.compile(r'"predicted_label"\s*:')
_NAMES = {
    "fever_score": "FEVER score",
    "label_accuracy": "label accuracy",
    "evidence_precision": "evidence precision",
    "evidence_recall": "evidence recall",
    "evidence_f1": "evidence F1",
}


class Mark(NamedTuple):
    is_labelled_right: bool
    is_right: bool  # with its evidence too, if it needs any
    precision: float
    has_group: bool


def mark(claim: Claim, prediction: ClaimPrediction | None) -> Mark:
    if prediction is None:
        return Mark(False, False, 1.0, False)
    evidence = list(map(comparable, prediction.evidence[:MOST_EVIDENCE]))
    groups = [set(map(comparable, group)) for group in claim.groups]
    hits = [any(sentence in group for group in groups) for sentence in evidence]
    has_group = any(group.issubset(evidence) for group in groups)
    is_labelled_right = prediction.label == claim.label
    is_right = is_labelled_right and (has_group or claim.label == NOT_ENOUGH_INFO)
    return Mark(is_labelled_right, is_right, sum(hits) / len(hits) if hits else 1.0, has_group)


def _evidence_scores(rows: NDArray[np.float64]) -> tuple[float, float, float]:
    precision, recall = rows.mean(axis=0).tolist()
    return precision, recall, 2 * precision * recall / (precision + recall or 1)


def _share(marks: Sequence[bool]) -> dict[str, object]:
    found = accuracy_json(sum(marks), len(marks))
    return {"score": found.pop("accuracy"), **found}


@dataclass(frozen=True)
class ClaimScore:
    claims: Sequence[Claim]
    marks: Sequence[Mark]
    missing: Sequence[str] = ()

    @property
    def _has_evidence(self) -> bool:
        return any(claim.groups for claim in self.claims)

    @property
    def rights(self) -> list[bool]:
        """By the FEVER score, or by label if the reference lists no sentences."""
        return [m.is_right if self._has_evidence else m.is_labelled_right for m in self.marks]

    @cached_property
    def scores(self) -> dict[str, dict[str, Any]]:
        """Each with its 95% interval: Wilson's for a share of claims, or else a bootstrap's."""
        labels = {"label_accuracy": _share([m.is_labelled_right for m in self.marks])}
        pairs = zip(self.claims, self.marks, strict=True)
        marks = [mark for claim, mark in pairs if claim.label != NOT_ENOUGH_INFO]
        if not (self._has_evidence and marks):
            return labels
        rows = np.array([(mark.precision, mark.has_group) for mark in marks], float)
        generator = np.random.default_rng(0)
        drawn = [_evidence_scores(generator.choice(rows, len(rows))) for _ in range(_DRAWS)]
        intervals = np.percentile(drawn, [2.5, 97.5], axis=0).T.tolist()
        precision, _, f1 = (
            {"score": score, "interval": interval, "total": len(rows)}
            for score, interval in zip(_evidence_scores(rows), intervals, strict=True)
        )
        return {
            "fever_score": _share(self.rights),
            **labels,
            "evidence_precision": precision,
            "evidence_recall": _share([mark.has_group for mark in marks]),
            "evidence_f1": f1,
        }

    def without(self, places: Container[str]) -> "ClaimScore":
        kept = [index for index, claim in enumerate(self.claims) if claim.place not in places]
        return ClaimScore([self.claims[i] for i in kept], [self.marks[i] for i in kept])

    def as_json(self) -> dict[str, object]:
        return {**self.scores, "total": len(self.claims), "missing": self.missing}

    def as_text(self) -> str:
        lines = [
            f"{_NAMES[name]} {found['score']:.2%} on {found['total']:,} claims, "
            f"95% interval {found['interval'][0]:.1%} to {found['interval'][1]:.1%}"
            for name, found in self.scores.items()
        ]
        if self.missing:
            lines.append(f"{len(self.missing)} missing, counted as wrong: {some(self.missing)}")
        return "\n".join(lines)


@dataclass(frozen=True)
class ClaimComparison:
    score: ClaimScore
    other: ClaimScore
    rivals: Rivals

    def _difference(self) -> dict[str, float]:
        pairs = list(zip(self.score.rights, self.other.rights, strict=True))
        wins, losses = pairs.count((True, False)), pairs.count((False, True))
        return {"wins": wins, "losses": losses, "p_value": sign_test(wins, losses)}

    def as_json(self) -> dict[str, object]:
        return {**self.score.as_json(), "against": self.other.as_json() | self._difference()}

    def as_text(self) -> str:
        summary = "only this one is right on {wins}, only the other on {losses}: p = {p_value:.3f}"
        other = f"the other system:\n{self.other.as_text()}"
        found = self._difference()
        lead = (found["wins"] - found["losses"]) / len(self.score.claims)
        verdict = self.rivals.verdict(_NAMES[next(iter(self.score.scores))], lead, found["p_value"])
        return "\n\n".join([self.score.as_text(), other, f"{verdict}\n{summary.format(**found)}"])


def _matched(path: Path, claims: Sequence[Claim], faults: Faults) -> list[ClaimPrediction | None]:
    """The prediction for each claim."""
    ids = [claim.id for claim in claims]
    if not (given := read_claim_predictions(path, ids)):
        raise InputError(f"{path}:1: holds no predictions. Name the file that a system wrote.")
    if len(given) == len(ids) and any(map(is_placeholder, (ids, [one.id for one in given]))):
        return list(given)
    if is_placeholder(ids):
        raise InputError(
            f"{path}:1: has {counted(len(given), 'prediction')} for {len(ids):,} claims, which "
            "share one id and so go by position. Give one for each, in their order."
        )
    known, found = set(map(str, ids)), dict[str, ClaimPrediction]()
    for one in given:
        if str(one.id) in found:
            faults.report(one.place, f"claim {one.id} is repeated. Keep one prediction for each.")
        elif str(one.id) not in known:
            faults.report(one.place, f"the reference has no claim {one.id}. Name the right file.")
        found.setdefault(str(one.id), one)
    return [found.get(str(name)) for name in ids]


def _is_spelt_otherwise(claim: Claim, prediction: ClaimPrediction) -> bool:
    right = frozenset().union(*claim.groups)
    others = set(prediction.evidence[:MOST_EVIDENCE]) - right
    return not set(map(comparable, right)).isdisjoint(map(comparable, others))


def _score(path: Path, claims: Sequence[Claim], faults: Faults) -> ClaimScore:
    pairs = list(zip(claims, _matched(path, claims, faults), strict=True))
    missing = [str(claim.id) for claim, found in pairs if found is None]
    if faults.strict and missing:
        faults.report(f"{path}:1", f"has no prediction for {some(missing)}. Add them.")
    if respelt := [found for claim, found in pairs if found and _is_spelt_otherwise(claim, found)]:
        warn(
            f"{respelt[0].place}: a title's accents are encoded otherwise than in the reference. "
            "It counts here, but would not in FEVER's own scorer, which expects Unicode's NFD."
        )
    return ClaimScore(claims, [mark(*pair) for pair in pairs], missing)


def is_fever(predictions: Path, reference: Path, encoding: str | None = None) -> bool:
    """Tell whether the reference holds claims, and either file is in FEVER's layout."""
    if is_workbook(reference) or is_workbook(predictions):
        return False
    head = head_of(reference, encoding)
    if not (is_json(head) and _CLAIM.search(head)):
        return False
    return bool(_GROUPS.search(head) or _PREDICTION.search(head_of(predictions)))


def evaluate_claims(
    predictions: Path,
    reference: Path,
    faults: Faults,
    against: Path | None = None,
    encoding: str | None = None,
) -> ClaimScore | ClaimComparison:
    claims = read_claims(reference, encoding, labelled=True)
    if any(claim.groups for claim in claims):
        for claim in claims:
            if claim.label != NOT_ENOUGH_INFO and not claim.groups:
                faults.report(claim.place, f'claim {claim.id} has no "evidence". List it.')
    score = _score(predictions, claims, faults)
    if not against:
        return score
    return ClaimComparison(score, _score(against, claims, faults), Rivals.of(predictions, against))
