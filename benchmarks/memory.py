"""The peak memory of each preset's default batch, at the longest official passage.

    python -m benchmarks.memory [--device cpu|gpu]

On a GPU this is the back end's own count, under the default cap. On a CPU it is the whole process.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.generate import LONGEST, generate
from benchmarks.measure import measure, row
from cmrc.model.folder import open_model
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.training.passes import TuningPasses
from cmrc.model.recurrent.dataset import RecurrentDataset
from cmrc.model.recurrent.model import as_recurrent
from cmrc.model.recurrent.settings import DEFAULT_ENCODER, PRESETS
from cmrc.model.runtime.backend import load_keras
from cmrc.model.runtime.devices import Card, Device, choose_device
from cmrc.model.training import TrainingOptions
from cmrc.model.transformer.checkpoints import TOKENS
from cmrc.model.transformer.source import identify
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import LabelledFile, load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.training.batches import Batches
from cmrc.vocab.vocabulary import Vocabulary

WORKS = (*PRESETS, "finetune", "large", "large-deep")


def _reader_step(preset: str, file: LabelledFile, inputs: Inputs) -> None:
    from cmrc.model.recurrent.learner import RecurrentLearner
    from cmrc.model.recurrent.network import build_network

    settings = PRESETS[preset]
    # In Keras, as on a GPU, where it shares the card with the reader.
    encoder = (
        as_recurrent(open_model("full")).encoder(in_keras=True) if settings.uses_encoder else None
    )
    if encoder:
        (arrays,) = encoder.encode_instances([file.instance(0)])
        file.extra = lambda index: {
            name: np.resize(rows, (len(file.instance(index).query.keys), rows.shape[1]))
            if name.startswith("query")
            else rows
            for name, rows in arrays.items()
        }
    network = build_network(settings, inputs, encoder.config if encoder else None)
    batches = Batches(RecurrentDataset([file], inputs, settings))
    RecurrentLearner(network, settings, 100).step(next(iter(batches)))


def _tuning_step(file: LabelledFile) -> None:
    from cmrc.model.recurrent.bert_features.training.finetune import (
        build_pointer_model,
        train_on_pass,
    )
    from cmrc.model.runtime.train_step import TrainStep

    folder, settings = identify(DEFAULT_ENCODER)[1], PRESETS["full"]
    passes = TuningPasses([file], Tokens(folder / TOKENS), 512, settings)
    loaded = (passes.load(p, np.random.default_rng(0)) for p in passes.shuffled(0, 0))
    train_on_pass(
        TrainStep(build_pointer_model(folder, settings, 100, {})), next(filter(None, loaded))
    )


def _large_step(files: tuple[Path, Path], deep: bool) -> None:
    """The whole network in Keras and in float32, as on an older card, with the most blanks.

    If `deep`, all layers have adapters, and a batch has two passages, as the longest twins do.
    """
    from cmrc.model.pretrained.training.run import PretrainedTraining

    changes = {"precision": "float32", "accumulate": 2}  # which still keeps summed gradients
    changes |= {"upper_layers": 24} if deep else {}
    training = PretrainedTraining(
        TrainingOptions(Path(), 0, "large", None, changes, None, False, None)
    )
    training.load(*training.assign([Source(*files)], [Source(*files)]))
    training.find_encoder()
    dataset, learner = training.prepare(Device(Card("any", "0")))[0], training.learner(2)
    for _ in range(2):
        learner.step(dataset.load(np.zeros(2 if deep else 1, int)))


def _step(work: str, wanted: str) -> None:
    """Take one training step, and on a GPU print its peak in bytes."""
    device = load_keras(choose_device(wanted))
    if work.startswith("large"):
        with tempfile.TemporaryDirectory() as folder:
            _large_step(
                generate(Path(folder, "longest"), 8, LONGEST, per_passage=8), work != "large"
            )
    else:
        _recurrent_step(work)
    if device.card:
        print(_peak_on_card())


def _recurrent_step(work: str) -> None:
    settings = PRESETS.get(work, PRESETS["full"])
    lexicon = as_recurrent(open_model("lite")).inputs().lexicon if settings.uses_lexicon else None
    inputs = Inputs(Vocabulary(map(str, range(settings.vocabulary_size))), lexicon)
    with tempfile.TemporaryDirectory() as folder:
        files = generate(Path(folder, "longest"), settings.batch_size, LONGEST)
        (file,) = load_labelled([Source(*files)], inputs)
    file.adopt(inputs.vocabulary)
    if work == "finetune":
        _tuning_step(file)
    else:
        _reader_step(work, file, inputs)


def _peak_on_card() -> int:
    import keras

    if keras.backend.backend() == "torch":
        import torch

        return int(torch.cuda.max_memory_allocated())
    import tensorflow as tf

    return int(tf.config.experimental.get_memory_info("GPU:0")["peak"])


def peak_gigabytes(work: str, device: str) -> float:
    run = measure("-m", "benchmarks.memory", "--device", device, "--step", work)
    return int(run.output) / 1e9 if device == "gpu" else run.gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure each preset's peak memory.")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--step", choices=WORKS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        _step(args.step, args.device)
        return
    row("Training", f"Peak memory on the {args.device.upper()}")
    for work in WORKS:
        row(work, f"{peak_gigabytes(work, args.device):.1f} GB")


if __name__ == "__main__":
    main()
