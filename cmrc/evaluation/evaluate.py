"""`cmrc evaluate`: the score of an answer file, with a diagnosis and a comparison if asked for."""

from dataclasses import dataclass
from pathlib import Path

from cmrc.datasets.subsets import select, warn_of_tune
from cmrc.evaluation.compare import Comparison, compare
from cmrc.evaluation.diagnose import Diagnosis, diagnose
from cmrc.evaluation.score import Reference, Score
from cmrc.preprocess.formats.doc_query import read_reference
from cmrc.support.errors import Faults
from cmrc.support.progress import say


@dataclass(frozen=True)
class Evaluation:
    score: Score
    diagnosis: Diagnosis | None
    comparison: Comparison | None

    @property
    def _parts(self) -> list[Score | Diagnosis | Comparison]:
        return [self.score, *(part for part in (self.diagnosis, self.comparison) if part)]

    def as_json(self) -> dict[str, object]:
        return {key: value for part in self._parts for key, value in part.as_json().items()}

    def as_text(self) -> str:
        return "\n\n".join(part.as_text() for part in self._parts)


def evaluate(
    predictions: Path,
    reference_path: Path,
    *,
    questions: Path | None = None,
    against: Path | None = None,
    subset: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> Evaluation:
    faults = Faults(strict)
    whole = read_reference(reference_path, faults, encoding)
    if not subset:
        warn_of_tune(whole, reference_path)
    scored = select(whole, subset, reference_path) if subset else whole
    reference = Reference(reference_path, scored, whole, subset)
    score = reference.score(predictions, faults)
    other = reference.score(against, faults) if against else None
    diagnosis = diagnose(score, questions, faults, encoding) if questions else None
    comparison = None
    if other:
        passages = [case.example.passage.source for case in diagnosis.cases] if diagnosis else None
        comparison = compare(score, other, passages)
    if faults.count:
        say(faults.summary().strip())
    return Evaluation(score, diagnosis, comparison)
