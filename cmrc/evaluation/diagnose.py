"""Where a system goes wrong: accuracy by kind of question, and its errors by kind."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from cmrc.evaluation.score import Score, accuracy_json, bare
from cmrc.evaluation.statistics import wilson_interval
from cmrc.preprocess.example import Example, Span, Text
from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.preprocess.query import KINDS, to_query
from cmrc.preprocess.segmentation.unsegmented import is_unsegmented
from cmrc.support.errors import Faults, InputError, some
from cmrc.vocab.lexicon import Lexicon, shipped_lexicon

# An error is of the first kind that fits.
ERRORS = {
    "missing": "missing",
    "not_in_passage": "not in the passage",
    "wrong_boundary": "wrong boundary",
    "copied": "copied from the question",
    "other_candidate": "another candidate",
}
# Each bin, with its least value.
_LENGTHS = {"under 200": 0, "200 to 399": 200, "400 to 599": 400, "600 or more": 600}
_COUNTS = {"0": 0, "1": 1, "2": 2, "3 to 4": 3, "5 to 9": 5, "10 or more": 10}
# This rarity takes in about the 20,000 commonest words of jieba's dictionary.
_RAREST_COMMON = 148


def _matches(text: Text, answer: str) -> list[Span]:
    """Everywhere that a text has these characters, whatever the script and the spaces."""
    pattern = r"[^\S\n]*".join(map(re.escape, bare(answer)))
    matches = re.finditer(pattern, text.folded) if pattern else ()
    return [Span(*text.cleaned.to_source(*match.span())) for match in matches]


def _whole_words(text: Text, spans: list[Span]) -> list[Span]:
    if is_unsegmented(text):
        return spans
    starts, ends = {word.start for word in text.words}, {word.end for word in text.words}
    return [span for span in spans if span.start in starts and span.end in ends]


def places(text: Text, answer: str) -> list[Span]:
    """Where an answer stands as whole words or, if it never does, as part of one."""
    spans = _matches(text, answer)
    return _whole_words(text, spans) or spans


@dataclass(frozen=True)
class Case:
    example: Example
    answer: str
    reference: str

    @cached_property
    def answer_places(self) -> list[Span]:
        return places(self.example.passage, self.answer)

    @cached_property
    def reference_places(self) -> list[Span]:
        return places(self.example.passage, self.reference)

    @cached_property
    def error(self) -> str | None:
        """A key of ERRORS, or None for a right answer."""
        if self.answer == self.reference:
            return None
        if not self.answer:
            return "missing"
        # As spelt: an answer in the other script was not taken from the passage.
        if "".join(self.answer.split()) not in "".join(self.example.passage.cleaned.text.split()):
            return "not_in_passage"
        if self._overlaps_reference():
            return "wrong_boundary"
        question = self.example.question
        if _whole_words(question, _matches(question, self.answer)):
            return "copied"
        return "other_candidate"

    def _overlaps_reference(self) -> bool:
        short, long = sorted((bare(self.answer), bare(self.reference)), key=len)
        covered = {offset for span in self.reference_places for offset in range(*span)}
        return short in long or any(covered.intersection(range(*s)) for s in self.answer_places)


def _bin(bins: Mapping[str, int], value: int) -> str:
    return list(bins)[bisect_right(list(bins.values()), value) - 1]


@cache
def _lexicon() -> Lexicon:
    return Lexicon(shipped_lexicon())


def _frequency(case: Case) -> str:
    return "common" if _lexicon()[bare(case.reference)].rarity <= _RAREST_COMMON else "rare"


@dataclass(frozen=True)
class _Breakdown:
    title: str
    groups: Sequence[str]  # a case in none of these is left out
    group_of: Callable[[Case], str]


BREAKDOWNS = {
    "track": _Breakdown(
        "track", ("cloze", "user"), lambda case: "cloze" if case.example.is_cloze else "user"
    ),
    "question_word": _Breakdown(
        "question word",
        [kind for kind in KINDS if kind != "cloze"],
        lambda case: to_query(case.example).kind,
    ),
    "passage_length": _Breakdown(
        "passage length in characters",
        list(_LENGTHS),
        lambda case: _bin(_LENGTHS, len("".join(case.example.passage.source.split()))),
    ),
    "answer_count": _Breakdown(
        "the reference's count in the passage",
        list(_COUNTS),
        lambda case: _bin(_COUNTS, len(case.reference_places)),
    ),
    "answer_frequency": _Breakdown(
        "the reference's frequency in Chinese", ("common", "rare"), _frequency
    ),
}


@dataclass(frozen=True)
class Diagnosis:
    cases: list[Case]  # in the reference's order

    def tally(self, name: str) -> dict[str, tuple[int, int]]:
        """The number right and the total, for each group of a breakdown that has questions."""
        breakdown = BREAKDOWNS[name]
        right, total = Counter[str](), Counter[str]()
        for case in self.cases:
            group = breakdown.group_of(case)
            right[group] += not case.error
            total[group] += 1
        return {group: (right[group], total[group]) for group in breakdown.groups if total[group]}

    def errors(self) -> dict[str, list[str]]:
        return {kind: [c.example.qid for c in self.cases if c.error == kind] for kind in ERRORS}

    def as_json(self) -> dict[str, object]:
        by = {
            name: {group: accuracy_json(*counts) for group, counts in self.tally(name).items()}
            for name in BREAKDOWNS
        }
        return {"by": by, "errors": self.errors()}

    def as_text(self) -> str:
        lines = []
        for name, breakdown in BREAKDOWNS.items():
            if tally := self.tally(name):
                lines.append(f"by {breakdown.title}")
            for group, (right, total) in tally.items():
                low, high = wilson_interval(right, total)
                counts = f"{right / total:7.1%}{right:7} of {total:<7}"
                lines.append(f"  {group:12}{counts}({low:.0%} to {high:.0%})")
        lines.append("\nerrors")
        for kind, qids in self.errors().items():
            lines.append(f"  {ERRORS[kind]:25}{len(qids):5}  {some(qids, 3)}".rstrip())
        return "\n".join(lines)


def diagnose(score: Score, path: Path, faults: Faults, encoding: str | None) -> Diagnosis:
    examples: dict[str, Example] = {}
    for example in read_questions(path, faults, encoding):
        if example.qid in score.reference:
            examples.setdefault(example.qid, example)
    if lost := [qid for qid in score.reference if qid not in examples]:
        raise InputError(
            f"{path}:1: has no question for {some(lost, 3)}. "
            "Name the question file that matches the reference."
        )
    cases = [Case(examples[q], score.answers[q], right) for q, right in score.reference.items()]
    check_pairing(sum(not case.reference_places for case in cases), len(cases), path, faults)
    return Diagnosis(cases)


def check_pairing(absent: int, total: int, path: Path, faults: Faults) -> None:
    """Both tracks number their ids from 0, so matching ids prove nothing."""
    if 2 * absent > total:
        faults.report(
            f"{path}:1",
            f"{absent:,} of {total:,} right answers are not in their passages. "
            "Check that the questions and the right answers belong together.",
        )
