"""The fine-tuning stage of a run, kept in the run's folder so that it is done only once."""

from collections.abc import Sequence
from pathlib import Path

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import CHECKPOINT
from cmrc.model.recurrent.bert_features.prepare import TUNING
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.training.passes import TuningPasses
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.runtime.backend import load_keras
from cmrc.model.training import Tuning
from cmrc.model.transformer.checkpoints import CONFIG, TOKENS, BertConfig
from cmrc.preprocess.features.labelled import LabelledFile
from cmrc.support.arrays import Arrays, archive
from cmrc.support.files import write_atomically
from cmrc.support.progress import say

_CHECKPOINT = "tuning.checkpoint.npz"


def tune_encoder(
    files: Sequence[LabelledFile],
    pretrained: Path,
    settings: RecurrentSettings,
    seed: int,
    start: Arrays,
    out: Path,
) -> Tuning:
    """Write into `out` what these questions teach the encoder."""
    result, path = out / TUNING, out / _CHECKPOINT
    if not result.is_file():
        checkpoint = Checkpoint.load(path) if path.is_file() else Checkpoint({})
        if (out / CHECKPOINT).is_file():
            checkpoint.run = Checkpoint.load(out / CHECKPOINT).run
        if checkpoint.position.step:
            say(f"resuming the fine-tuning after pass {checkpoint.position.step:,}.")
        positions = BertConfig.read(pretrained / CONFIG).positions
        passes = TuningPasses(files, Tokens(pretrained / TOKENS), positions, settings)
        load_keras()
        from cmrc.model.recurrent.bert_features.training.finetune import finetune

        weights = finetune(passes, pretrained, settings, seed, start, checkpoint, path)
        with write_atomically(result) as stream:
            stream.write(archive(weights))
    path.unlink(missing_ok=True)
    return Tuning(result, [file.record for file in files])
