"""`cmrc evaluate`: the score of an answer file, with a diagnosis and a comparison if asked for."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cmrc.datasets.subsets import select
from cmrc.evaluation.claims import ClaimComparison, ClaimScore, evaluate_claims, is_fever
from cmrc.evaluation.compare import Comparison, compare
from cmrc.evaluation.diagnose import Diagnosis, diagnose
from cmrc.evaluation.extraction.scores import (
    ExtractionComparison,
    ExtractionScore,
    evaluate_extraction,
)
from cmrc.evaluation.lead import Rivals
from cmrc.evaluation.score import AnswerKey, Score
from cmrc.evaluation.scorecard import Contest, Scorecard, check_references, mark
from cmrc.evaluation.trained import TrainedOn, in_claims, in_scorecard, in_words
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import holds_answers, read_questions, read_reference
from cmrc.preprocess.formats.examples import to_examples
from cmrc.preprocess.formats.extraction import holds_extractions
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.layouts.record import Layout
from cmrc.support.errors import Faults, InputError, warn
from cmrc.support.progress import say


@dataclass(frozen=True)
class Evaluation:
    score: Score
    diagnosis: Diagnosis | None
    comparison: Comparison | None
    trained: TrainedOn | None

    @property
    def _parts(self) -> list[Score | Diagnosis | Comparison]:
        return [self.score, *(part for part in (self.diagnosis, self.comparison) if part)]

    def as_json(self) -> dict[str, object]:
        parts = [*self._parts, self.trained] if self.trained else self._parts
        return {key: value for part in parts for key, value in part.as_json().items()}

    def as_text(self) -> str:
        return "\n\n".join(part.as_text() for part in self._parts)


@dataclass(frozen=True)
class Scores:
    """Those of spans, choices, claims or extraction."""

    figures: (
        Scorecard | Contest | ClaimScore | ClaimComparison | ExtractionScore | ExtractionComparison
    )
    trained: TrainedOn | None

    def as_json(self) -> dict[str, object]:
        return self.figures.as_json() | (self.trained.as_json() if self.trained else {})

    def as_text(self) -> str:
        return self.figures.as_text()


def check_options(reference: Path, questions: Path | None, subset: str | None) -> None:
    """Refuse what applies only to the answers of a doc_query file."""
    if subset:
        raise InputError(f"--subset: {reference} is not a file of CMRC 2017. Leave it out.")
    if questions and os.path.realpath(questions) != os.path.realpath(reference):
        raise InputError(f"--questions: {reference} holds its own questions. Leave it out.")


def is_extraction(reference: Path, encoding: str | None, strings: bool) -> bool:
    if (found := holds_extractions(reference, encoding)) or not strings:
        return found
    raise InputError(f"--strings: {reference} is not a file of extraction. Leave it out.")


def evaluate(
    predictions: Path,
    reference: Path,
    *,
    questions: Path | None = None,
    against: Path | None = None,
    subset: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
    strings: bool = False,
) -> Evaluation | Scores:
    """The reference's layout chooses the metrics."""
    faults = Faults(strict)
    found: Evaluation | Scores
    if is_extraction(reference, encoding, strings):
        check_options(reference, questions, subset)
        scores = evaluate_extraction(predictions, reference, faults, against, encoding, strings)
        found = Scores(scores, None)
    elif is_fever(predictions, reference, encoding):
        check_options(reference, questions, subset)
        claims = evaluate_claims(predictions, reference, faults, against, encoding)
        found = Scores(
            claims, in_claims(claims if isinstance(claims, ClaimScore) else claims.score)
        )
    else:
        layout, records = read_records(reference, encoding)
        if layout is Layout.DOC_QUERY:
            options = questions, against, subset, encoding, faults
            found = evaluate_words(predictions, reference, *options)
        else:
            check_options(reference, questions, subset)
            examples = list(to_examples(reference, layout, records, faults))
            check_references(examples, reference, faults)
            card = mark(predictions, layout, examples, faults)
            figures: Scorecard | Contest = card
            if against:
                other = mark(against, layout, examples, faults)
                figures = Contest(card, other, Rivals.of(predictions, against))
            found = Scores(figures, in_scorecard(card))
    if found.trained:
        warn(f"{reference}: {found.trained.warning}")
    if faults.count:
        say(faults.summary().strip())
    return found


def evaluate_words(
    predictions: Path,
    reference_path: Path,
    questions: Path | None,
    against: Path | None,
    subset: str | None,
    encoding: str | None,
    faults: Faults,
) -> Evaluation:
    whole = read_reference(reference_path, faults, encoding)
    scored = select(whole, subset, reference_path) if subset else whole
    reference = AnswerKey(reference_path, scored, whole, subset)
    score = reference.score(predictions, faults)
    other = reference.score(against, faults) if against else None
    diagnosis = diagnose(score, questions, faults, encoding) if questions else None
    comparison = None
    if other and against:
        passages = [case.example.passage.source for case in diagnosis.cases] if diagnosis else None
        comparison = compare(score, other, passages, Rivals.of(predictions, against))
    examples: Iterable[Example] = [case.example for case in diagnosis.cases] if diagnosis else []
    if not diagnosis and holds_answers(reference_path, encoding):
        examples = read_questions(reference_path, Faults(silent=True), encoding)
    return Evaluation(score, diagnosis, comparison, in_words(score, examples))
