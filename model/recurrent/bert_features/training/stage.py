"""The fine-tuning stage of a run, kept in the run's folder so that it is done only once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import archive
from cmrc.model.recurrent.bert_features.prepare import TUNING
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.training.passes import Lessons
from cmrc.model.runtime.backend import load_keras
from cmrc.model.settings import Settings
from cmrc.model.transformer.checkpoints import CONFIG, TOKENS, BertConfig
from cmrc.preprocess.features.inputs import Arrays
from cmrc.preprocess.features.labelled import LabelledFile
from cmrc.support.files import write_atomically
from cmrc.support.progress import say

_CHECKPOINT = "tuning.checkpoint.npz"


class Tuning(NamedTuple):
    path: Path
    records: list[dict[str, Any]]  # of the files that taught it


def tune_encoder(
    files: Sequence[LabelledFile],
    pretrained: Path,
    settings: Settings,
    seed: int,
    start: Arrays,
    out: Path,
) -> Tuning:
    """Write into `out` what these questions teach the encoder."""
    result, path = out / TUNING, out / _CHECKPOINT
    if not result.is_file():
        checkpoint = Checkpoint.load(path) if path.is_file() else Checkpoint({})
        if checkpoint.position.step:
            say(f"resuming the fine-tuning after pass {checkpoint.position.step:,}.")
        positions = BertConfig.read(pretrained / CONFIG).positions
        lessons = Lessons(files, Tokens(pretrained / TOKENS), positions, settings)
        load_keras()
        from cmrc.model.recurrent.bert_features.training.loop import finetune

        weights = finetune(lessons, pretrained, settings, seed, start, checkpoint, path)
        with write_atomically(result) as stream:
            stream.write(archive(weights))
    path.unlink(missing_ok=True)
    return Tuning(result, [file.record for file in files])
