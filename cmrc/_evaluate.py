"""`cmrc evaluate`: exact-match accuracy, as the contest scores it."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

from cmrc._subsets import select
from cmrc.preprocess._doc_query import read_answers, read_reference
from cmrc.preprocess._errors import Faults, some
from cmrc.preprocess._progress import say

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Score:
    right: int
    total: int
    missing: list[str]
    repeated: list[str]
    unknown: list[str]
    subset: str | None

    @property
    def accuracy(self) -> float:
        return self.right / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sensible near 0 and 1."""
        share, spread = self.accuracy, _Z**2 / self.total
        centre = (share + spread / 2) / (1 + spread)
        half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        return max(centre - half, 0.0), min(centre + half, 1.0)

    def as_json(self) -> dict[str, object]:
        return {"accuracy": self.accuracy, "interval": self.interval, **vars(self)}

    def as_text(self) -> str:
        low, high = self.interval
        lines = [
            f"accuracy {self.accuracy:.2%}, {self.right} right of {self.total}"
            f"{f' {self.subset} questions' if self.subset else ''}, "
            f"95% interval {low:.1%} to {high:.1%}"
        ]
        for label, qids in (
            ("missing, counted as wrong", self.missing),
            ("repeated, first answer used", self.repeated),
            ("unknown to the reference, ignored", self.unknown),
        ):
            if qids:
                lines.append(f"{len(qids)} {label}: {some(qids)}")
        return "\n".join(lines)


def evaluate(
    predictions_path: Path,
    reference_path: Path,
    subset: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> Score:
    faults = Faults(strict)
    lines = read_answers(predictions_path, faults, encoding)
    whole = read_reference(reference_path, faults, encoding)
    reference = select(whole, subset, reference_path) if subset else whole
    predicted: dict[str, str] = {}
    repeated: dict[str, None] = {}
    for qid, answer, line in lines:
        place = f"{predictions_path}:{line}"
        if qid in predicted:
            repeated[qid] = None
            if strict:
                faults.report(place, f"{qid} is repeated. Keep one answer for each question.")
        elif strict and qid not in whole:
            faults.report(place, f"{qid} is not in {reference_path}. Name the matching file.")
        predicted.setdefault(qid, answer)
    missing = [qid for qid in reference if not predicted.get(qid)]
    if strict and missing:
        faults.report(f"{predictions_path}:1", f"has no answer for {some(missing)}. Add them.")
    if faults.count:
        say(faults.summary().strip())
    return Score(
        right=sum(predicted.get(qid) == answer for qid, answer in reference.items()),
        total=len(reference),
        missing=missing,
        repeated=list(repeated),
        unknown=[qid for qid in predicted if qid not in whole],
        subset=subset,
    )
