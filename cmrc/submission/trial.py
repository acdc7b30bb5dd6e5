"""Run a bundle as the organiser will, through its run.sh, and score what it writes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import read_answers, read_reference
from cmrc.preprocess.formats.sources import Source
from cmrc.submission.provenance import Overlap, find_overlap
from cmrc.submission.wheels import THIS_PYTHON, Target
from cmrc.support.errors import Faults, InputError, some
from cmrc.support.files import sha256

# A child's peak memory starts at its parent's, so a small go-between runs it and takes the reading.
_METER = """import resource, signal, subprocess, sys
signal.signal(signal.SIGINT, lambda *_: None)
code = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(code)"""


class Cost(NamedTuple):
    seconds: float
    core_seconds: float
    peak_megabytes: int


class UnsuitableError(InputError):
    """This machine cannot run the bundle. The message is run.sh's own reason."""


@dataclass(frozen=True)
class Validation:
    questions: Path
    examples: list[Example]  # with their answers
    overlap: Overlap
    encoding: str | None

    @classmethod
    def read(
        cls,
        questions: Path,
        answers: Path,
        models: Sequence[TrainedModel],
        encoding: str | None,
        strict: bool,
    ) -> "Validation":
        """Refuse now whatever would make the score meaningless after a long run."""
        for path in (questions, answers):
            if not path.is_file():
                raise InputError(f"{path}: is not a file. Name files after --valid.")
        examples = list(Source(questions, answers, encoding).examples(Faults(strict)))
        reference = read_reference(answers, Faults(silent=True), encoding)
        asked = {example.qid for example in examples}
        if unasked := [qid for qid in reference if qid not in asked]:
            raise InputError(
                f"{answers}:1: answers {some(unasked, 3)}, which {questions} does not ask. "
                "Name the matching answer file."
            )
        # Both tracks number their ids from 0, so the ids alone do not show a mix-up.
        if 2 * sum(str(e.answer) in e.passage.source for e in examples) < len(examples):
            raise InputError(
                f"{answers}:1: most of these answers are not in the passages of {questions}. "
                "Name the matching answer file."
            )
        return cls(
            questions, examples, find_overlap(models, questions, answers, examples), encoding
        )

    def record(self) -> dict[str, Any]:
        return {
            "file": self.questions.name,
            "sha256": sha256(self.questions),
            "questions": len(self.examples),
            "trained_on": self.overlap.trained,
            "selected_on": self.overlap.selected,
        }

    def scores(self, predictions: Path) -> list[dict[str, Any]]:
        """For each track in the file: the number right, of all and of those not trained on."""
        given = {line.qid: line.answer for line in read_answers(predictions, Faults(silent=True))}
        scores = []
        for track in ("cloze", "user"):
            asked = [e for e in self.examples if e.is_cloze == (track == "cloze")]
            total = {example.qid for example in asked}
            right = {example.qid for example in asked if given.get(example.qid) == example.answer}
            unseen = total & self.overlap.unseen
            if asked:
                scores.append(
                    {"track": track, "right": len(right), "total": len(total)}
                    | {"unseen_right": len(right & unseen), "unseen_total": len(unseen)}
                )
        return scores


def _run(
    folder: Path, target: Target, arguments: Sequence[str], stderr: int | None = None
) -> tuple[Cost | None, str]:
    """What it cost, unless it failed, and what it said to `stderr`, if that is a pipe."""
    command = [sys.executable, "-I", "-S", "-c", _METER, "sh", str(folder / "run.sh"), *arguments]
    with tempfile.TemporaryDirectory(dir=folder.parent) as home:
        # With a new TMPDIR, it cannot resume an earlier run and report too short a time.
        environment = {**os.environ, "HOME": home, "TMPDIR": home}
        if target.python == THIS_PYTHON:
            environment["PYTHON"] = sys.executable
        start = time.monotonic()
        result = subprocess.run(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        seconds = time.monotonic() - start
    if result.returncode:
        return None, result.stderr or ""
    core_seconds, peak = map(float, result.stdout.split()[-2:])
    return Cost(seconds, core_seconds, round(peak / 1e6)), result.stderr or ""


def check(folder: Path, target: Target) -> Cost:
    """Run a bundle's own check, which costs little more than its start-up."""
    cost, said = _run(folder, target, ["--check"], subprocess.PIPE)
    # Only what run.sh finds. A library that will not load here is the bundle's own fault.
    if refusal := re.search(r"cmrc: (this bundle .*?)\. ", said):
        raise UnsuitableError(refusal[1])
    if cost is None:
        raise InputError(
            f"the bundle fails its own check, and is not written. Run 'cmrc doctor'. It said:\n"
            f"{said.strip()}"
        )
    return cost


def measure(folder: Path, target: Target, questions: Path, answers: Path, *options: str) -> Cost:
    cost, _ = _run(folder, target, [str(questions.absolute()), str(answers), *options])
    if cost is None:
        raise InputError(
            f"{questions}: the bundle failed on it, and is not written. "
            "Put right what the lines above name."
        )
    return cost
