"""Micro precision, recall and F1 of one system's extraction, and two systems compared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmrc.evaluation.extraction.errors import ERRORS, Finding, findings
from cmrc.evaluation.extraction.matching import Pair, count, softened
from cmrc.evaluation.extraction.subtasks import SUBTASKS, allowed, fullest
from cmrc.evaluation.lead import Rivals, missing_from_other
from cmrc.evaluation.score import check_ids, id_lines
from cmrc.evaluation.statistics import f1_intervals, paired_f1_test, precision_recall_f1
from cmrc.preprocess.extraction import Extraction
from cmrc.preprocess.formats.extraction import Predictions, read_labelled, read_predicted
from cmrc.support.errors import Faults, InputError, counted, some

_MEASURES = {"precision": "precision", "recall": "recall", "f1": "F1"}
_COUNTS = ("right", "predicted", "reference")

Json = dict[str, Any]


def _figures(counts: NDArray[np.int64]) -> Json:
    """`counts` is (rows, 3): the right, the predicted and the reference's."""
    total = counts.reshape(-1, 3).sum(axis=0)
    figures = dict(zip(_MEASURES, precision_recall_f1(total).tolist(), strict=True))
    return figures | dict(zip(_COUNTS, total.tolist(), strict=True))


@dataclass(frozen=True)
class SubtaskScore:
    name: str
    texts: Sequence[Extraction]  # those of the reference that have the subtask's key
    pairs: Sequence[Pair]

    @cached_property
    def counts(self) -> dict[str, NDArray[np.int64]]:
        subtask = SUBTASKS[self.name]
        return {
            "hard": np.array([count(subtask, one, one.predicted) for one in self.pairs]),
            "soft": np.array([count(subtask, one, softened(subtask, one)) for one in self.pairs]),
        }

    @cached_property
    def findings(self) -> dict[str, list[Finding]]:
        """By the text's id."""
        types = {value for pair in self.pairs for fact in pair.reference for value in fact}
        return {
            text.id: list(findings(SUBTASKS[self.name], pair, text.text, types))
            for text, pair in zip(self.texts, self.pairs, strict=True)
        }

    def figures(self) -> Json:
        found: Json = {"texts": len(self.texts)}
        for match, counts in self.counts.items():
            intervals = dict(zip(_MEASURES, f1_intervals(counts), strict=True))
            found[match] = _figures(counts) | {"intervals": intervals}
        return found

    def diagnosis(self) -> Json:
        every = [finding for listed in self.findings.values() for finding in listed]
        errors = Counter(finding.error for finding in every)
        found: Json = {"errors": {kind: errors[kind] for kind in ERRORS}}
        if SUBTASKS[self.name].kind == "relations":
            found["swapped"] = sum(finding.is_swapped for finding in every)
        if (label := SUBTASKS[self.name].label) is None:
            return found
        right = Counter(finding.fact[label] for finding in every if not finding.error)
        predicted = Counter(fact[label] for pair in self.pairs for fact in pair.predicted)
        types = Counter(fact[label] for pair in self.pairs for fact in pair.reference)
        rows = {str(one): (right[one], predicted[one], size) for one, size in types.most_common()}
        mean = fmean(types.values())
        for group, is_frequent in (("frequent", True), ("rare", False)):
            if names := [name for name, row in rows.items() if (row[2] >= mean) == is_frequent]:
                found[group] = _figures(np.array([rows[n] for n in names])) | {"types": names}
        return found | {"by_type": {name: _figures(np.array(row)) for name, row in rows.items()}}


def _subtask_lines(title: str, found: Json) -> list[str]:
    lines = [f"{title}: {found['hard']['reference']:,} in {counted(found['texts'], 'text')}"]
    for match in ("hard", "soft"):
        figures = (
            "{} {:.2%} ({:.1%} to {:.1%})".format(
                name, found[match][key], *found[match]["intervals"][key]
            )
            for key, name in _MEASURES.items()
        )
        lines.append(f"  {match}: {', '.join(figures)}")
    for group in filter(found.__contains__, ("frequent", "rare")):
        types = some(found[group]["types"], 5)
        lines.append(f"  {group} types: F1 {found[group]['f1']:.2%} ({types})")
    if errors := [f"{ERRORS[kind]} {n:,}" for kind, n in found.get("errors", {}).items() if n]:
        lines.append(f"  errors: {', '.join(errors)}")
    if "swapped" in found:
        lines.append(f"  with the two ends swapped: {found['swapped']:,}")
    return lines


@dataclass(frozen=True)
class ExtractionScore:
    reference: Sequence[Extraction]
    predictions: Predictions
    by_offsets: bool

    @cached_property
    def subtasks(self) -> dict[str, SubtaskScore]:
        scores, found = {}, self.predictions.by_id
        for name in allowed(self.reference):
            subtask = SUBTASKS[name]
            texts = [text for text in self.reference if subtask.kind in text.items]
            pairs = [Pair.of(subtask, one, found.get(one.id), self.by_offsets) for one in texts]
            scores[name] = SubtaskScore(name, texts, pairs)
        return scores

    @cached_property
    def diagnosed(self) -> list[SubtaskScore]:
        return [self.subtasks[name] for name in fullest(list(self.subtasks))]

    @property
    def missing(self) -> list[str]:
        return [text.id for text in self.reference if text.id not in self.predictions.by_id]

    def as_json(self) -> Json:
        subtasks = {name: score.figures() for name, score in self.subtasks.items()}
        for score in self.diagnosed:
            subtasks[score.name] |= score.diagnosis()
        return {
            "subtasks": subtasks,
            "match": "offsets" if self.by_offsets else "strings",
            "total": len(self.reference),
            "invalid": self.predictions.invalid,
            "missing": self.missing,
            "repeated": self.predictions.repeated,
            "unknown": self.predictions.unknown,
        }

    def as_text(self) -> str:
        found = self.as_json()
        lines = [f"matched by {found['match']}; micro averages, with 95% intervals"]
        for name, figures in found["subtasks"].items():
            lines += _subtask_lines(SUBTASKS[name].title, figures)
        if invalid := found["invalid"]:
            lines.append(f"{len(invalid)} invalid, counted as finding nothing: {some(invalid, 3)}")
        return "\n".join(lines + id_lines(self.missing, found["repeated"], found["unknown"]))


@dataclass(frozen=True)
class ExtractionComparison:
    score: ExtractionScore
    other: ExtractionScore
    rivals: Rivals

    @cached_property
    def leads(self) -> dict[str, tuple[float, float]]:
        """For each subtask, the first system's lead in hard F1, and its p-value."""
        leads = {}
        for name, score in self.score.subtasks.items():
            mine, theirs = score.counts["hard"], self.other.subtasks[name].counts["hard"]
            lead = _figures(mine)["f1"] - _figures(theirs)["f1"]
            leads[name] = lead, paired_f1_test(mine, theirs)
        return leads

    @property
    def standings(self) -> dict[str, str]:
        return {name: self.rivals.standing(lead, p) for name, (lead, p) in self.leads.items()}

    @property
    def verdicts(self) -> list[str]:
        return [
            self.rivals.verdict(f"the F1 of {SUBTASKS[one.name].title}", *self.leads[one.name])
            for one in self.score.diagnosed
        ]

    def as_json(self) -> Json:
        against = {
            "leads": {name: lead for name, (lead, _) in self.leads.items()},
            "p": {name: p for name, (_, p) in self.leads.items()},
            "verdicts": self.verdicts,
        }
        return self.score.as_json() | {"against": self.other.as_json() | against}

    def as_text(self) -> str:
        lines = [self.score.as_text(), "", *self.verdicts]
        lines += ["", "the other system, by hard match, swapped text by text:"]
        for name, standing in self.standings.items():
            f1 = _figures(self.other.subtasks[name].counts["hard"])["f1"]
            lines.append(f"{SUBTASKS[name].title}: F1 {f1:.2%}; {standing}")
        lines += missing_from_other(self.other.missing)
        return "\n".join(lines)


def evaluate_extraction(
    predictions: Path,
    reference: Path,
    faults: Faults,
    against: Path | None = None,
    encoding: str | None = None,
    strings: bool = False,
) -> ExtractionScore | ExtractionComparison:
    """Two systems are matched in the same way: by offsets only if every mention has them."""
    texts = [text for text, _ in read_labelled(reference, encoding)]
    if not any(allowed(texts)):
        raise InputError(f"{reference}:1: holds nothing to find. Name a file with the right items.")
    paths = [predictions, against] if against else [predictions]
    systems = [read_predicted(path, texts, faults) for path in paths]
    every = [*texts, *(text for system in systems for text in system.by_id.values())]
    by_offsets = not strings and all(one.span for text in every for one in text.mentions())
    scores = [ExtractionScore(texts, system, by_offsets) for system in systems]
    for path, score in zip(paths, scores, strict=True):
        found = score.predictions
        check_ids(path, score.missing, found.repeated, found.unknown, faults)
    if against:
        return ExtractionComparison(scores[0], scores[1], Rivals.of(predictions, against))
    return scores[0]
