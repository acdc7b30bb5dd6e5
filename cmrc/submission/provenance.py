"""What a model's history says of its files, and whether a validation file was among them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.datasets.subsets import TRACKS, digest, ids
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Example, Task
from cmrc.support.files import sha256
from cmrc.support.installation import PACKAGE
from cmrc.vocab.fold import fold


@dataclass(frozen=True)
class Overlap:
    """How a validation file took part in training."""

    trained: int  # at most this many of its questions, or of their passages, were trained on
    selected: bool  # it chose an epoch and the calibration
    unseen: frozenset[str]  # the other questions, where it is known which they are


def fingerprint(example: Example) -> str:
    """Tell a question by its text, whatever its id, its spacing or its file's encoding."""
    letters = "".join(filter(str.isalnum, fold(example.passage.source + example.question.source)))
    return hashlib.sha256(letters.encode()).hexdigest()[:12]


def records(model: TrainedModel, task: Task, stage: str) -> Iterator[dict[str, Any]]:
    """The files behind a task's weights, for the stage "train" or "valid"."""
    names = (stage, "encoder_tuned_on") if stage == "train" else (stage,)
    runs = model.history_of(task)
    return (record for run in runs for name in names for record in run.get(name, ()))


def origins(record: dict[str, Any]) -> dict[str, str]:
    """By name, the checksums of the stories that a file was made from, or else its own."""
    stories: dict[str, str] = record.get("made", {}).get("from") or {}
    return stories or {record["file"]: record["sha256"]}


def _uses(record: dict[str, Any], questions: str | None, answers: str) -> bool:
    # The answers give away a question file that was only saved again, or zipped.
    checksums = (record["sha256"], *origins(record).values())
    return questions in checksums or answers == record["answers_sha256"]


class _Part(NamedTuple):
    """A part of an official validation file: its checksums, and the ids it has in another file."""

    track: str
    questions: str | None
    answers: str
    qids: set[str]


def _official_parts(examples: Sequence[Example]) -> Iterator[_Part]:
    tune, answers = (
        json.loads((PACKAGE / "datasets" / "splits" / name).read_bytes())
        for name in ("tune.fingerprints.json", "answers.sha256.json")
    )
    reference = {example.qid: str(example.answer) for example in examples}
    fingerprints = {example.qid: fingerprint(example) for example in examples}
    for track in TRACKS:
        # The shipped models trained on `tune`, so it must be found even in pieces.
        known = set(tune[track]["questions"].split())
        qids = {qid for qid, found in fingerprints.items() if found in known}
        yield _Part(track, tune[track]["sha256"], answers[f"{track}.tune"], qids)
        report, checksum = ids(track, "report"), answers[f"{track}.report"]
        if digest(reference, report) == checksum:
            yield _Part(track, None, checksum, set(report))


def find_overlap(
    models: Sequence[TrainedModel], questions: Path, answers: Path, examples: Sequence[Example]
) -> Overlap:
    checksums = sha256(questions), sha256(answers)
    parts = [part for part in _official_parts(examples) if part.qids]

    def met(stage: str) -> tuple[int, set[str]]:
        """How many questions this stage had without our knowing which, and those we know."""
        count, known = 0, set()
        tasks = ((model, task) for model in models for task in model.capabilities.tasks)
        for record in (r for model, task in tasks for r in records(model, task, stage)):
            if _uses(record, *checksums):
                count = max(count, len(examples) if "made" in record else record["questions"])
            for part in parts:
                if any(name.startswith(f"{part.track}.valid.") for name in origins(record)):
                    count = len(examples)
                elif _uses(record, part.questions, part.answers):
                    known |= part.qids
        return count, known

    count, seen = met("train")
    unseen = {example.qid for example in examples} - seen if seen and not count else set()
    return Overlap(min(max(count, len(seen)), len(examples)), any(met("valid")), frozenset(unseen))
