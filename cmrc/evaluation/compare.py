"""Two systems on the same questions: whether one is better, and where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cmrc.evaluation.lead import OUTCOMES, Rivals, missing_from_other
from cmrc.evaluation.score import Score, accuracy_json
from cmrc.evaluation.statistics import paired_test, show_p, sign_test
from cmrc.preprocess.text.overlap import group_by_story


class Difference(NamedTuple):
    qid: str
    answer: str
    other: str
    reference: str

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.answer == self.reference, self.other == self.reference]


@dataclass(frozen=True)
class Comparison:
    other: Score
    differences: list[Difference]
    p: float
    stories: int | None  # how many were swapped, or None if the questions were
    rivals: Rivals

    @cached_property
    def outcomes(self) -> dict[str, list[str]]:
        """The ids of each. A question has one right answer, so both cannot be right and differ."""
        kinds = ("win", "loss", "both_wrong")
        return {kind: [d.qid for d in self.differences if d.outcome == kind] for kind in kinds}

    @property
    def lead(self) -> float:
        return (len(self.outcomes["win"]) - len(self.outcomes["loss"])) / len(self.other.reference)

    @property
    def verdict(self) -> str:
        return self.rivals.verdict("accuracy", self.lead, self.p)

    def as_json(self) -> dict[str, object]:
        against = {
            **accuracy_json(sum(self.other.marks), len(self.other.reference)),
            "missing": self.other.missing,
            "lead": self.lead,
            "wins": len(self.outcomes["win"]),
            "losses": len(self.outcomes["loss"]),
            "p": self.p,
            "stories": self.stories,
            "verdicts": [self.verdict],
            "outcomes": self.outcomes,
            "differences": [difference._asdict() for difference in self.differences],
        }
        return {"against": against}

    def as_text(self) -> str:
        right, total = sum(self.other.marks), len(self.other.reference)
        p = show_p(self.p)
        test = (
            f"swapping the systems story by story; stories: {self.stories}"
            if self.stories
            else "McNemar's exact test; with --questions it allows for shared stories"
        )
        lines = [
            self.verdict,
            f"the other system: {right / total:.2%}, {right} right of {total}",
            f"this one's lead: {100 * self.lead:+.2f} points, {p} ({test})",
        ]
        lines += missing_from_other(self.other.missing)
        return "\n".join([*lines, "", *self.rivals.counts(len(self.differences), self.outcomes)])


def compare(
    score: Score, other: Score, passages: Sequence[str] | None, rivals: Rivals
) -> Comparison:
    """`passages`, if known, has the passage of each question in the reference's order."""
    differences = [
        Difference(qid, score.answers[qid], other.answers[qid], right)
        for qid, right in score.reference.items()
        if score.answers[qid] != other.answers[qid]
    ]
    if passages is None:
        pairs = list(zip(score.marks, other.marks, strict=True))
        p = sign_test(pairs.count((True, False)), pairs.count((False, True)))
        return Comparison(other, differences, p, None, rivals)
    stories = number_stories(passages)
    p = paired_test(score.marks, other.marks, stories)
    return Comparison(other, differences, p, len(set(stories)), rivals)


def number_stories(passages: Sequence[str]) -> list[int]:
    """Like `group_by_story`, but quick where many questions share a passage."""
    distinct = list(dict.fromkeys(passages))
    labels = dict(zip(distinct, group_by_story(distinct), strict=True))
    return [labels[passage] for passage in passages]
