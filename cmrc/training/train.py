"""`cmrc train`: from labelled files to a model folder."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import CHECKPOINT, MANIFEST, ModelFolder, open_model
from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.recurrent.bert_features.loading import open_encoder
from cmrc.model.recurrent.bert_features.prepare import EncoderSource, identify, locate, read_tuning
from cmrc.model.recurrent.bert_features.training.cache import add_encoder_arrays
from cmrc.model.recurrent.bert_features.training.stage import Tuning, tune_encoder
from cmrc.model.runtime.backend import explaining_memory, load_keras
from cmrc.model.runtime.cpu_process import encoder_graph, reader_graph
from cmrc.model.runtime.devices import CPU, Device
from cmrc.model.settings import (
    DEFAULT_ENCODER,
    ENCODER_SETTINGS,
    NETWORK_SETTINGS,
    PRESETS,
    TUNING_SHAPE_SETTINGS,
    Settings,
)
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import LabelledFile, Source, load_labelled
from cmrc.support.errors import InputError
from cmrc.support.files import sha256
from cmrc.support.progress import say
from cmrc.training.batches import Batches
from cmrc.training.calibration import fit_temperature
from cmrc.vocab.lexicon import Lexicon, shipped_lexicon
from cmrc.vocab.vocabulary import Vocabulary

# A trained model needs smaller steps than a new one.
_ADAPTING_RATE = 1 / 3
_USE_LESS_MEMORY = "Raise --gpu-memory, or train afresh with a lower --set batch_words=N."


def train(
    train_sources: Sequence[Source],
    valid_sources: Sequence[Source],
    out: Path,
    *,
    preset: str | None = None,
    init: str | None = None,
    encoder_name: str | None = None,
    changes: Mapping[str, object] | None = None,
    seed: int = 0,
    resume: bool = False,
    finetune: bool = False,
    tuned: Tuning | None = None,
    device: Device = CPU,
) -> ModelFolder:
    """`tuned` is a fine-tuning that has been run already, on other questions."""
    parent = open_model(init) if init else None
    preset, settings = _choose_settings(preset, parent, changes or {})
    if not settings.uses_encoder and (encoder_name or finetune):
        flag = "--finetune" if finetune else "--encoder"
        raise InputError(f"{flag}: this model has no encoder. Add --preset full.")
    if resume and (out / MANIFEST).is_file():
        say(f"{out} is already fully trained. To train it further, use --init and a new --out.")
        return open_model(str(out.absolute()))
    _check_out(out, resume)

    inputs, train_files, valid_files = _load_files(train_sources, valid_sources, settings, parent)
    source, folder = _find_encoder(settings, parent, encoder_name)
    tuning = tuned.path if tuned else parent.tuning if parent else None
    run = {
        "seed": seed,
        "settings": dataclasses.asdict(settings),
        "init_sha256": sha256(parent.path / MANIFEST) if parent else None,
        "encoder_sha256": source and source.sha256,
        "finetune": finetune,
        "encoder_tuned_on": tuned.records if tuned else [],
        "train": [file.record for file in train_files],
        "valid": [file.record for file in valid_files],
    }
    checkpoint = _starting_point(out, run)
    settings = Settings().changed(checkpoint.run["settings"], CHECKPOINT)

    # Only now, with every input checked, is TensorFlow worth its seconds of start-up.
    device = load_keras(device)
    say(f"using {device}.")
    with explaining_memory(device, _USE_LESS_MEMORY):
        encoder = None
        if source:
            if finetune:
                checkpoint.save(out / CHECKPOINT)
                start, folder = read_tuning(tuning), locate(source, folder)
                tuning = tune_encoder(train_files, folder, settings, seed, start, out).path
            if tuning:
                source = dataclasses.replace(source, tuning_sha256=sha256(tuning))
            graph = functools.partial(encoder_graph, tuned=bool(tuning))
            encoder = open_encoder(source, folder, graph, tuning, device.card is not None)
            # Validation sees one blank at a time, as prediction does.
            for part, blanks in ((train_files, settings.blanks_per_pass), (valid_files, 1)):
                for file in part:
                    add_encoder_arrays(file, encoder, blanks)
        batches = [Batches(files, inputs, settings) for files in (train_files, valid_files)]
        temperature = _fit(settings, inputs, encoder, parent, batches, checkpoint, out)

    position, weights = checkpoint.position, checkpoint.best_weights
    run = checkpoint.run | {"epochs": position.epochs, "best_epoch": position.best_epoch}
    history = [*(parent.history if parent else []), run]
    model = ModelFolder(out, preset, settings, history, temperature, source)
    samples = list(itertools.islice(batches[1], 3))
    exported = reader_graph(settings, inputs, encoder.config if encoder else None, weights, samples)
    model.save(inputs, weights, exported, encoder)
    (out / CHECKPOINT).unlink()
    accuracy = position.epochs[position.best_epoch - 1]["valid_accuracy"]
    say(f"saved epoch {position.best_epoch} ({accuracy:.1%}). Use it with --system {out}")
    return model


def _load_files(
    train_sources: Sequence[Source],
    valid_sources: Sequence[Source],
    settings: Settings,
    parent: ModelFolder | None,
) -> tuple[Inputs, list[LabelledFile], list[LabelledFile]]:
    inputs = parent.inputs() if parent else _new_inputs(settings)
    files = load_labelled([*train_sources, *valid_sources], inputs)
    train_files, valid_files = files[: len(train_sources)], files[len(train_sources) :]
    if parent is None:
        counts = sum((file.word_counts() for file in train_files), Counter[str]())
        inputs = Inputs(Vocabulary.build(counts, settings.vocabulary_size), inputs.lexicon)
    for file in files:
        file.adopt(inputs.vocabulary)
    say(f"training on {_describe(train_files)}; validating on {_describe(valid_files)}.")
    return inputs, train_files, valid_files


def _fit(
    settings: Settings,
    inputs: Inputs,
    encoder: Encoder | None,
    parent: ModelFolder | None,
    batches: Sequence[Batches],
    checkpoint: Checkpoint,
    out: Path,
) -> float:
    """Train the reader into the checkpoint, and return the temperature that calibrates it."""
    import keras

    from cmrc.model.recurrent.network import build_network, set_weights
    from cmrc.training.loop import Trainer, validate

    seed, (train_batches, valid_batches) = checkpoint.run["seed"], batches
    keras.utils.set_random_seed(seed)
    network = build_network(settings, inputs, encoder.config if encoder else None)
    if parent:
        set_weights(network, parent.weights())
    Trainer(network, settings, seed, train_batches, checkpoint, out / CHECKPOINT).run(valid_batches)
    return fit_temperature(*validate(network, valid_batches))


def _choose_settings(
    preset: str | None, parent: ModelFolder | None, changes: Mapping[str, object]
) -> tuple[str, Settings]:
    if parent is None:
        preset = preset or "lite"
        return preset, PRESETS[preset].changed(changes, "--set")
    grows = (parent.preset, preset) == ("lite", "full") and parent.encoder_source is None
    if preset not in (None, parent.preset) and not grows:
        raise InputError(
            f"--preset {preset}: {parent.path} is {parent.preset}. Leave --preset out."
        )
    preset = preset or parent.preset
    free = ENCODER_SETTINGS if grows else ()
    shaping = NETWORK_SETTINGS + (TUNING_SHAPE_SETTINGS if parent.tuning else ())
    fixed = {name: getattr(parent.settings, name) for name in shaping if name not in free}
    rate = PRESETS[preset].learning_rate * (1 if grows else _ADAPTING_RATE)
    settings = dataclasses.replace(PRESETS[preset], learning_rate=rate, **fixed)
    settings = settings.changed(changes, "--set")
    for name, value in fixed.items():
        if getattr(settings, name) != value:
            raise InputError(f"--set {name}: --init fixes this at {value}. Leave one of them out.")
    return preset, settings


def _find_encoder(
    settings: Settings, parent: ModelFolder | None, name: str | None
) -> tuple[EncoderSource | None, Path | None]:
    if not settings.uses_encoder:
        return None, None
    if parent and parent.encoder_source:
        return parent.encoder_source, Path(name) if name else None
    return identify(name or DEFAULT_ENCODER)


def _new_inputs(settings: Settings) -> Inputs:
    return Inputs(Vocabulary(()), Lexicon(shipped_lexicon()) if settings.uses_lexicon else None)


def _check_out(out: Path, resume: bool) -> None:
    if (out / CHECKPOINT).is_file():
        if not resume:
            raise InputError(f"{out}: holds an unfinished run. Add --resume, or name a new folder.")
    elif out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out}: is not empty, and is never overwritten. Name a new folder.")


def _starting_point(out: Path, run: dict[str, Any]) -> Checkpoint:
    if not (out / CHECKPOINT).is_file():
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{out}: cannot be made ({error.strerror}). Name another.") from None
        return Checkpoint(run)
    checkpoint = Checkpoint.load(out / CHECKPOINT)
    before, now = _essence(checkpoint.run), _essence(run)
    # A setting that is newer than the checkpoint keeps its default, which is the old behaviour.
    differing = [name for name in before if before[name] != now[name]]
    if differing == ["--init"]:
        raise InputError(
            f"{out}: this run began with a different --init. If an upgrade has replaced that "
            "shipped model, name its folder in the earlier release, model/weights/NAME."
        )
    if differing:
        raise InputError(
            f"{out}: this run began with a different {' and '.join(differing)}. "
            "Repeat its command exactly, or name a new folder."
        )
    if checkpoint.position.step:
        say(f"resuming after step {checkpoint.position.step:,}.")
    return checkpoint


def _essence(run: dict[str, Any]) -> dict[str, object]:
    """What decides the weights: not, for one, the names of the files."""
    data = {
        f"--{part}": [(record["sha256"], record["answers_sha256"]) for record in run[part]]
        for part in ("train", "valid")
    }
    origin = {"--init": run["init_sha256"], "--encoder": run["encoder_sha256"]}
    flags = {"--seed": run["seed"], "--finetune": run.get("finetune", False)}
    return {**flags, **origin, **data, **run["settings"]}


def _describe(files: Sequence[LabelledFile]) -> str:
    total = {name: sum(file.record[name] for file in files) for name in ("left_out", "faults")}
    notes = [f"{total['left_out']:,} more have no usable answer"] * bool(total["left_out"])
    notes += [f"faults in the input: {total['faults']:,}"] * bool(total["faults"])
    return f"{sum(map(len, files)):,} questions" + (f" ({'; '.join(notes)})" if notes else "")
