"""What a model's history says about the data behind it."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmrc._installation import PACKAGE
from cmrc.model._folder import MANIFEST, SHIPPED, ModelFolder
from cmrc.preprocess._example import Example
from cmrc.preprocess._files import sha256
from cmrc.vocab._fold import fold

MODEL_CARD = PACKAGE / "model" / "weights" / "MODEL_CARD.md"
_TUNE = PACKAGE / "splits" / "tune.fingerprints.json"
_OFFICIAL = re.compile(r"(train|(cloze|user)\.(valid|tune|report|test))\.doc_query(\..*)?")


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


def _records(models: Sequence[ModelFolder], part: str) -> Iterator[dict[str, Any]]:
    return (record for model in models for run in model.history for record in run.get(part, ()))


def _origins(record: dict[str, Any]) -> dict[str, str]:
    """By name, the checksums of the stories that a file was made from, or else its own."""
    origins: dict[str, str] = record.get("made", {}).get("from") or {}
    return origins or {record["file"]: record["sha256"]}


def _uses(record: dict[str, Any], questions: str, answers: str) -> bool:
    # The answers give away a question file that was only saved again, or zipped.
    checksums = (record["sha256"], *_origins(record).values())
    return questions in checksums or answers == record["answers_sha256"]


def find_overlap(
    models: Sequence[ModelFolder], questions: Path, answers: Path, examples: Sequence[Example]
) -> Overlap:
    checksums = sha256(questions), sha256(answers)
    tune = json.loads(_TUNE.read_text(encoding="utf-8"))

    def met(part: str) -> tuple[int, set[str]]:
        """How many questions of this very file, and which of `tune`, this part of a run had."""
        count, known = 0, set()
        for record in _records(models, part):
            if _uses(record, *checksums):
                count = max(count, len(examples) if "made" in record else record["questions"])
            for track, listed in tune.items():
                is_whole = any(name.startswith(f"{track}.valid.") for name in _origins(record))
                if is_whole or _uses(record, listed["sha256"], listed["answers_sha256"]):
                    known.update(listed["questions"].split())
        return count, {example.qid for example in examples if fingerprint(example) in known}

    count, seen = met("train")
    unseen = {example.qid for example in examples} - seen if seen and not count else set()
    return Overlap(min(max(count, len(seen)), len(examples)), any(met("valid")), frozenset(unseen))


def training_files(models: Sequence[ModelFolder]) -> list[dict[str, Any]]:
    """Every file that was trained on, or that questions were made from, once."""
    origins = {pair: None for r in _records(models, "train") for pair in _origins(r).items()}
    return [
        {"file": name, "sha256": checksum, "outside": not _OFFICIAL.fullmatch(name)}
        for name, checksum in origins
    ]


def shipped_credits(models: Sequence[ModelFolder]) -> list[str]:
    """The model card's table of sources, if a model is a shipped one or was trained from one."""
    manifests = [MODEL_CARD.parent / name / MANIFEST for name in SHIPPED]
    firsts = [json.loads(path.read_bytes())["history"][:1] for path in manifests if path.is_file()]
    if not any(model.history[:1] in firsts for model in models):
        return []
    credits = MODEL_CARD.read_text(encoding="utf-8").partition("## Licence and credits")[2]
    return [line for line in credits.splitlines() if line.startswith("|")]
