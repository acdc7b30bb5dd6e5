"""Two systems on the same questions: whether one is better, and where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cmrc.evaluation.score import Score, accuracy_json
from cmrc.evaluation.statistics import paired_test, show_p, sign_test
from cmrc.preprocess.text.overlap import group_by_story
from cmrc.support.errors import some


class Difference(NamedTuple):
    qid: str
    answer: str
    other: str
    reference: str


@dataclass(frozen=True)
class Comparison:
    other: Score
    differences: list[Difference]
    p: float
    stories: int | None  # how many were swapped, or None if the questions were

    @property
    def wins(self) -> list[Difference]:
        return [d for d in self.differences if d.answer == d.reference]

    @property
    def losses(self) -> list[Difference]:
        return [d for d in self.differences if d.other == d.reference]

    @property
    def lead(self) -> float:
        return (len(self.wins) - len(self.losses)) / len(self.other.reference)

    def as_json(self) -> dict[str, object]:
        against = {
            **accuracy_json(sum(self.other.marks), len(self.other.reference)),
            "missing": self.other.missing,
            "lead": self.lead,
            "wins": len(self.wins),
            "losses": len(self.losses),
            "p": self.p,
            "stories": self.stories,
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
            f"the other system: {right / total:.2%}, {right} right of {total}",
            f"this one's lead: {100 * self.lead:+.2f} points, {p} ({test})",
        ]
        if missing := self.other.missing:
            lines.append(f"{len(missing)} missing from the other, and so wrong: {some(missing)}")
        neither = [d for d in self.differences if d.reference not in (d.answer, d.other)]
        for label, differences in (
            ("only this one is right", self.wins),
            ("only the other is right", self.losses),
            ("both are wrong, in different ways", neither),
        ):
            lines.append(f"\n{label}: {len(differences)}")
            lines += [
                f"  {qid}  this {answer or '(none)'}, other {other or '(none)'}, reference {right}"
                for qid, answer, other, right in differences
            ]
        return "\n".join(lines)


def compare(score: Score, other: Score, passages: Sequence[str] | None) -> Comparison:
    """`passages`, if known, has the passage of each question in the reference's order."""
    differences = [
        Difference(qid, score.answers[qid], other.answers[qid], right)
        for qid, right in score.reference.items()
        if score.answers[qid] != other.answers[qid]
    ]
    if passages is None:
        pairs = list(zip(score.marks, other.marks, strict=True))
        p = sign_test(pairs.count((True, False)), pairs.count((False, True)))
        return Comparison(other, differences, p, None)
    stories = number_stories(passages)
    p = paired_test(score.marks, other.marks, stories)
    return Comparison(other, differences, p, len(set(stories)))


def number_stories(passages: Sequence[str]) -> list[int]:
    """Like `group_by_story`, but quick where many questions share a passage."""
    distinct = list(dict.fromkeys(passages))
    labels = dict(zip(distinct, group_by_story(distinct), strict=True))
    return [labels[passage] for passage in passages]
