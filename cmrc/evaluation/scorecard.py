"""The scores of answers to a JSON file or a table of questions: spans, choices and verdicts."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cmrc.evaluation.lead import OUTCOMES, Rivals, missing_from_other
from cmrc.evaluation.metrics import bag_f1, by_blank, contiguous_f1, exact_match
from cmrc.evaluation.score import bare, check_ids, id_lines
from cmrc.evaluation.statistics import interval_by_story, paired_test, wilson_interval
from cmrc.preprocess.example import LABELS, Example, Task
from cmrc.preprocess.formats.choice_keys import named, spelt, with_numbers_read
from cmrc.preprocess.formats.doc_query import read_answers
from cmrc.preprocess.formats.layouts.record import Layout, Record, Reference
from cmrc.preprocess.formats.layouts.spreadsheet import id_in_passage
from cmrc.preprocess.formats.predictions import Predicted, read_predictions
from cmrc.preprocess.text.yes_no import claim_label
from cmrc.support.errors import Faults, InputError, counted, some
from cmrc.vocab.characters import INVISIBLE

TITLES = {
    "em": "exact match",
    "f1": "F1",
    "accuracy": "choice accuracy",
    "label_accuracy": "label accuracy",
    "answer_f1": "answer F1",
    "evidence_f1": "evidence F1",
    "overall_f1": "overall F1",
    "refused_unanswerable": "unanswerable refused",
    "refused_answerable": "answerable refused",
}
_MAIN = ("f1", "accuracy", "label_accuracy")  # one for each kind of question


class Marked(NamedTuple):
    example: Example
    predicted: Predicted | None  # an option's letter has been replaced by its text
    marks: dict[str, float]  # by the keys of TITLES; none without a reference

    @property
    def answer(self) -> str | None:
        return self.predicted.answer if self.predicted else None

    @property
    def credit(self) -> float | None:
        """1 for a right answer, and for a span that overlaps the reference its F1."""
        keys = ("em", "f1", "accuracy", "label_accuracy")
        return max((self.marks[key] for key in keys if key in self.marks), default=None)


class Figure(NamedTuple):
    score: float
    interval: tuple[float, float]
    total: int


@dataclass(frozen=True)
class Scorecard:
    questions: list[Marked]
    repeated: list[str]
    unknown: list[str]

    @property
    def missing(self) -> list[str]:
        return [one.example.qid for one in self.questions if one.predicted is None]

    def without(self, qids: Container[str]) -> "Scorecard":
        """Less the questions with these ids."""
        return Scorecard([one for one in self.questions if one.example.qid not in qids], [], [])

    def marks(self, key: str) -> tuple[list[float], list[int]]:
        """Those of the questions that have this one, and the numbers of their passages."""
        marked = [one for one in self.questions if key in one.marks]
        numbers: dict[str, int] = {}
        passages = [numbers.setdefault(one.example.passage.source, len(numbers)) for one in marked]
        return [one.marks[key] for one in marked], passages

    @cached_property
    def figures(self) -> dict[str, Figure]:
        figures = {}
        for key in TITLES:
            marks, passages = self.marks(key)
            if not marks:
                continue
            if set(marks) <= {0, 1} or len(set(passages)) == 1:
                interval = wilson_interval(sum(marks), len(marks))
            else:
                interval = interval_by_story(marks, passages)
            figures[key] = Figure(fmean(marks), interval, len(marks))
        return figures

    def as_json(self) -> dict[str, object]:
        return {
            **{key: figure.score for key, figure in self.figures.items()},
            "intervals": {key: figure.interval for key, figure in self.figures.items()},
            "totals": {key: figure.total for key, figure in self.figures.items()},
            "total": len(self.questions),
            "missing": self.missing,
            "repeated": self.repeated,
            "unknown": self.unknown,
        }

    def as_text(self) -> str:
        lines = [
            f"{TITLES[key]} {score:.2%} on {counted(total, 'question')}, "
            f"95% interval {low:.1%} to {high:.1%}"
            for key, (score, (low, high), total) in self.figures.items()
        ]
        return "\n".join(lines + id_lines(self.missing, self.repeated, self.unknown))


@dataclass(frozen=True)
class Contest:
    """Two systems on the same questions."""

    first: Scorecard
    other: Scorecard
    rivals: Rivals

    @cached_property
    def leads(self) -> dict[str, tuple[float, float]]:
        """For each figure that both have, the first system's lead and its p-value."""
        leads = {}
        for key in filter(self.other.figures.__contains__, self.first.figures):
            (mine, passages), (theirs, _) = self.first.marks(key), self.other.marks(key)
            leads[key] = fmean(mine) - fmean(theirs), paired_test(mine, theirs, passages)
        return leads

    @property
    def standings(self) -> dict[str, str]:
        """Who leads in each figure. Of answerable questions, it is better to refuse fewer."""
        return {
            key: self.rivals.standing(-lead if key == "refused_answerable" else lead, p)
            for key, (lead, p) in self.leads.items()
        }

    @property
    def verdicts(self) -> list[str]:
        keys = filter(self.leads.__contains__, _MAIN)
        return [self.rivals.verdict(TITLES[key], *self.leads[key]) for key in keys]

    @cached_property
    def outcomes(self) -> dict[str, list[str]]:
        """The ids of each, among the scored questions that are answered differently."""
        outcomes = {kind: list[str]() for kind in OUTCOMES.values()}
        for mine, theirs in zip(self.first.questions, self.other.questions, strict=True):
            if mine.marks and mine.answer != theirs.answer:
                outcomes[OUTCOMES[mine.credit == 1, theirs.credit == 1]].append(mine.example.qid)
        return outcomes

    @property
    def differences(self) -> list[dict[str, str | None]]:
        return [
            {
                "qid": mine.example.qid,
                "answer": mine.answer,
                "other": theirs.answer,
                "reference": next(iter(mine.example.references), None),
            }
            for mine, theirs in zip(self.first.questions, self.other.questions, strict=True)
            if mine.answer != theirs.answer
        ]

    def as_json(self) -> dict[str, object]:
        against = {
            "leads": {key: lead for key, (lead, _) in self.leads.items()},
            "p": {key: p for key, (_, p) in self.leads.items()},
            "wins": len(self.outcomes["win"]),
            "losses": len(self.outcomes["loss"]),
            "verdicts": self.verdicts,
            "outcomes": self.outcomes,
            "differences": self.differences,
        }
        return self.first.as_json() | {"against": self.other.as_json() | against}

    def as_text(self) -> str:
        lines = [self.first.as_text(), "", *self.verdicts]
        lines += ["", "the other system, swapped passage by passage:"]
        lines += [
            f"{TITLES[key]} {self.other.figures[key].score:.2%}; {standing}"
            for key, standing in self.standings.items()
        ]
        lines += missing_from_other(self.other.missing)
        return "\n".join([*lines, "", *self.rivals.counts(len(self.differences), self.outcomes)])


def check_references(examples: Sequence[Example], path: Path, faults: Faults) -> None:
    if not any(example.references for example in examples):
        raise InputError(f"{path}:1: holds no answers to score against. Name a file that has them.")
    for example in examples:
        if not example.references:
            faults.report(
                example.place, f"question {example.qid} has no answer and is left out. Add it."
            )


def _predicted(path: Path, layout: Layout, faults: Faults) -> Iterable[Predicted]:
    if layout is Layout.DOC_QUERY:
        return (Predicted(line.qid, line.answer) for line in read_answers(path, faults))
    return read_predictions(path)


def _with_passages(given: list[Predicted], examples: Sequence[Example]) -> list[Predicted]:
    """Ids that start again for each passage name the questions only if all are there, in order."""
    if [one.qid for one in given] != [id_in_passage(one.qid) for one in examples]:
        return given
    return [one._replace(qid=asked.qid) for one, asked in zip(given, examples, strict=True)]


def _check_questions(
    path: Path, examples: Sequence[Example], given: Mapping[str, Predicted], faults: Faults
) -> None:
    """Ids that count rows or passages name other questions once those are moved."""
    asked = {bare(one.question.source) for one in examples} - {""}
    if moved := [
        one.qid
        for one in examples
        if (found := given.get(one.qid))
        and (text := bare(found.question)) != bare(one.question.source)
        and text in asked
    ]:
        faults.report(
            f"{path}:1",
            f"has other questions under the ids {some(moved, 3)} than the question file, as when "
            "rows have been moved. Answer that file again.",
        )


def _choices(
    path: Path, layout: Layout, examples: Sequence[Example], given: Mapping[str, Predicted]
) -> dict[str, Predicted]:
    """The answers to choices, with the options' texts in place of their letters or numbers."""
    records = [
        Record(f"{path}, id {one.qid}", one.qid, "", "", (Reference(found.answer),), one.options)
        for one in examples
        if one.options not in ((), LABELS) and (found := given.get(one.qid)) and found.answer
    ]
    read, unread = {}, []
    for record, counted_out in zip(records, with_numbers_read(records), strict=True):
        answer, options = counted_out.references[0].text, record.options
        is_letter = layout is Layout.EXPMRC_CHOICES and counted_out == record
        if indices := named(answer, options, is_letter):
            read[record.qid] = given[record.qid]._replace(answer=spelt(indices, options))
        elif answer in map(str, range(len(options))):
            unread.append(answer)
    if records and len(unread) == len(records):
        raise InputError(
            f"{path}:1: cannot tell if these answers count the options from 0 or from 1. "
            "Give letters, or the options' texts."
        )
    return read


def mark(
    predictions: Path, layout: Layout, examples: Sequence[Example], faults: Faults
) -> Scorecard:
    given, repeated = dict[str, Predicted](), dict[str, None]()
    for one in _with_passages(list(_predicted(predictions, layout, faults)), examples):
        if given.setdefault(one.qid, one) is not one:
            repeated[one.qid] = None
    if not given:
        raise InputError(f"{predictions}:1: holds no answers. Name the file that a system wrote.")
    _check_questions(predictions, examples, given, faults)
    has_evidence = layout in (Layout.EXPMRC_SPANS, Layout.EXPMRC_CHOICES) or any(
        one.evidence for one in given.values()
    )
    may_refuse = any(_is_span(one, layout) and one.references == ("",) for one in examples)
    given |= _choices(predictions, layout, examples, given)
    questions = []
    for example in examples:
        found = given.get(example.qid)
        marks = (
            _marks(example, found, layout, has_evidence, may_refuse) if example.references else {}
        )
        questions.append(Marked(example, found, marks))
    known = {example.qid for example in examples}
    card = Scorecard(questions, list(repeated), [qid for qid in given if qid not in known])
    check_ids(predictions, card.missing, card.repeated, card.unknown, faults)
    return card


def _as_seen(text: str) -> str:
    """What looks the same scores the same."""
    return unicodedata.normalize("NFC", re.sub(f"[{INVISIBLE}]", "", text))


def _is_span(example: Example, layout: Layout) -> bool:
    """CAIL scores yes and no among its spans."""
    is_verdict = example.task is Task.CLAIMS and example.answer and layout is not Layout.CAIL
    return not (example.options or is_verdict)


def _marks(
    example: Example, found: Predicted | None, layout: Layout, has_evidence: bool, may_refuse: bool
) -> dict[str, float]:
    answer, references = found.answer if found else "", example.references
    if example.task is Task.CLAIMS and example.answer:
        credit = float((claim_label(answer) if answer else LABELS[2]) == example.answer)
        marks = {"label_accuracy": credit}
        if _is_span(example, layout):
            marks |= {"em": credit, "f1": credit}
    elif example.options:
        marks = {"accuracy": (credit := float(answer in references))}
    else:
        answer, references = _as_seen(answer), tuple(map(_as_seen, references))
        compared = [by_blank(example.question, answer, one) for one in references]
        credit = max(fmean(starmap(bag_f1, pairs)) for pairs in compared)
        marks = {
            "em": max(min(starmap(exact_match, pairs)) for pairs in compared),
            "f1": max(fmean(starmap(contiguous_f1, pairs)) for pairs in compared),
        }
    if may_refuse and _is_span(example, layout):
        marks["refused_answerable" if any(references) else "refused_unanswerable"] = float(
            not answer
        )
    if has_evidence and example.evidences:
        evidence = "".join(found.evidence) if found else ""
        support = max(bag_f1(_as_seen(evidence), _as_seen(right)) for right in example.evidences)
        marks |= {"answer_f1": credit, "evidence_f1": support, "overall_f1": credit * support}
    return marks if found else dict.fromkeys(marks, 0.0)
