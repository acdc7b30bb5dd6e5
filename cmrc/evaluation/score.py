"""One answer file against the reference: exact match, as the contest scores it, and soft match."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from cmrc.evaluation.statistics import wilson_interval
from cmrc.preprocess.formats.doc_query import read_answers
from cmrc.support.errors import Faults, some
from cmrc.vocab.fold import fold

# 小白兔 passes for 白兔, with 0.8. 子 does not pass for 兔子, with 0.67.
SOFT_THRESHOLD = 0.8


def bare(text: str) -> str:
    """The folded spelling, without spaces."""
    return "".join(fold(text).split())


def is_soft_match(answer: str, reference: str) -> bool:
    """One contains the other, and the shared characters are a large enough share of both."""
    short, long = sorted((bare(answer), bare(reference)), key=len)
    return short in long and 2 * len(short) / (len(short) + len(long)) >= SOFT_THRESHOLD


def accuracy_json(right: int, total: int) -> dict[str, object]:
    interval = wilson_interval(right, total)
    return {"accuracy": right / total, "interval": interval, "right": right, "total": total}


def id_lines(missing: list[str], repeated: list[str], unknown: list[str]) -> list[str]:
    labelled = {
        "missing, counted as wrong": missing,
        "repeated, first answer used": repeated,
        "unknown to the reference, ignored": unknown,
    }
    return [f"{len(qids)} {label}: {some(qids)}" for label, qids in labelled.items() if qids]


def check_ids(
    path: Path, missing: list[str], repeated: list[str], unknown: list[str], faults: Faults
) -> None:
    """They are faults only if strict. Otherwise `id_lines` names them."""
    findings = {"has no answer for": missing, "repeats": repeated, "has the unknown ids": unknown}
    for finding, qids in findings.items():
        if faults.strict and qids:
            faults.report(f"{path}:1", f"{finding} {some(qids)}. Name the matching file.")


@dataclass(frozen=True)
class Score:
    reference: Mapping[str, str]
    answers: Mapping[str, str]  # for every id of the reference; empty where there is none
    repeated: list[str]
    unknown: list[str]
    subset: str | None

    @property
    def marks(self) -> list[bool]:
        """Whether each answer is right, in the reference's order."""
        return [self.answers[qid] == right for qid, right in self.reference.items()]

    @property
    def soft_right(self) -> int:
        return sum(is_soft_match(self.answers[qid], right) for qid, right in self.reference.items())

    @property
    def missing(self) -> list[str]:
        return [qid for qid in self.reference if not self.answers[qid]]

    def without(self, qids: Container[str]) -> "Score":
        kept = {qid: right for qid, right in self.reference.items() if qid not in qids}
        return Score(kept, self.answers, [], [], self.subset)

    def as_json(self) -> dict[str, object]:
        total = len(self.reference)
        return {
            **accuracy_json(sum(self.marks), total),
            "missing": self.missing,
            "repeated": self.repeated,
            "unknown": self.unknown,
            "subset": self.subset,
            "soft": {**accuracy_json(self.soft_right, total), "threshold": SOFT_THRESHOLD},
        }

    def as_text(self) -> str:
        right, soft, total = sum(self.marks), self.soft_right, len(self.reference)
        low, high = wilson_interval(right, total)
        lines = [
            f"accuracy {right / total:.2%}, {right} right of {total}"
            f"{f' {self.subset} questions' if self.subset else ''}, "
            f"95% interval {low:.1%} to {high:.1%}"
        ]
        lines += id_lines(self.missing, self.repeated, self.unknown)
        # Last, and without the words above, for scripts that search or count the lines.
        lines.append(
            f"soft match {soft / total:.2%} ({soft}): one answer contains the other, "
            f"with a similarity of {SOFT_THRESHOLD} or more"
        )
        return "\n".join(lines)


@dataclass(frozen=True)
class AnswerKey:
    path: Path
    answers: Mapping[str, str]  # those to be scored
    known: Container[str]  # every id of the file, in the subset or not
    subset: str | None

    def score(self, path: Path, faults: Faults) -> Score:
        """Predictions take no `--encoding`: ours are UTF-8, whatever the questions were in."""
        predicted: dict[str, str] = {}
        repeated: dict[str, None] = {}
        for qid, answer, line in read_answers(path, faults):
            place = f"{path}:{line}"
            if qid in predicted:
                repeated[qid] = None
                if faults.strict:
                    faults.report(place, f"{qid} is repeated. Keep one answer for each question.")
            elif faults.strict and qid not in self.known:
                faults.report(place, f"{qid} is not in {self.path}. Name the matching file.")
            predicted.setdefault(qid, answer)
        score = Score(
            self.answers,
            {qid: predicted.get(qid, "") for qid in self.answers},
            repeated=list(repeated),
            unknown=[qid for qid in predicted if qid not in self.known],
            subset=self.subset,
        )
        if faults.strict and score.missing:
            faults.report(f"{path}:1", f"has no answer for {some(score.missing)}. Add them.")
        return score
