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
from typing import Any

from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import read_answers, read_reference
from cmrc.preprocess.formats.sources import Source
from cmrc.submission.provenance import Overlap, find_overlap
from cmrc.submission.wheels import Target
from cmrc.support.errors import Faults, InputError, some
from cmrc.support.files import sha256

# A child's peak memory starts at its parent's, so a small go-between runs it and takes the reading.
_METER = """import resource, signal, subprocess, sys
signal.signal(signal.SIGINT, lambda *_: None)
code = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
sys.exit(code)"""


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


def _run(command: list[str], target: Target, **options: Any) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as home:
        # With a new TMPDIR, it cannot resume an earlier run and report too short a time.
        environment = {**os.environ, "HOME": home, "TMPDIR": home}
        if target.python == "{}.{}".format(*sys.version_info):
            environment["PYTHON"] = sys.executable
        return subprocess.run(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            check=False,
            **options,
        )


def why_unsuitable(folder: Path, target: Target) -> str | None:
    """Try a bundle. If this machine cannot run it, say why, in run.sh's own words."""
    result = _run(["sh", str(folder / "run.sh"), "--check"], target, stderr=subprocess.PIPE)
    # Only what run.sh finds. A library that will not load here is the bundle's own fault.
    if refusal := re.search(r"cmrc: (this bundle .*?)\. ", result.stderr):
        return refusal[1]
    if result.returncode:
        raise InputError(
            f"the bundle fails its own check, and is not written. Run 'cmrc doctor'. It said:\n"
            f"{result.stderr.strip()}"
        )
    return None


def measure(
    folder: Path, target: Target, validation: Validation, predictions: str, single: bool
) -> dict[str, Any]:
    """Answer a validation file into the bundle's own `predictions`."""
    command = [sys.executable, "-I", "-S", "-c", _METER, "sh", str(folder / "run.sh")]
    command += [str(validation.questions.absolute()), str(folder / predictions)]
    if single:
        command.append("--single")
    if validation.encoding:
        command.append(f"--encoding={validation.encoding}")
    start = time.monotonic()
    result = _run(command, target)
    seconds = time.monotonic() - start
    if result.returncode:
        raise InputError(
            f"{validation.questions}: the bundle failed on it, and is not written. "
            "Put right what the lines above name."
        )
    return {
        "predictions": predictions,
        "seconds": round(seconds, 1),
        "peak_megabytes": round(int(result.stdout) / 1e6),
        "scores": validation.scores(folder / predictions),
    }
