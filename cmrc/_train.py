"""`cmrc train`: from labelled files to a model folder."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc._batches import Batches
from cmrc._calibration import fit_temperature
from cmrc._checkpoint import Checkpoint
from cmrc._encoder_cache import add_encoder_arrays
from cmrc.model._compile import EncoderSource, identify, prepare
from cmrc.model._encoder import Encoder
from cmrc.model._folder import CHECKPOINT, MANIFEST, ModelFolder, open_model
from cmrc.model._keras import load_keras
from cmrc.model._pretrained import BertConfig
from cmrc.model._settings import (
    DEFAULT_ENCODER,
    ENCODER_SETTINGS,
    NETWORK_SETTINGS,
    PRESETS,
    Settings,
)
from cmrc.preprocess._errors import InputError
from cmrc.preprocess._files import sha256
from cmrc.preprocess._inputs import Inputs
from cmrc.preprocess._labelled import LabelledFile, Source, load_labelled
from cmrc.preprocess._progress import say
from cmrc.vocab._lexicon import Lexicon, shipped_lexicon
from cmrc.vocab._vocabulary import Vocabulary

# A trained model needs smaller steps than a new one.
_ADAPTING_RATE = 1 / 3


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
) -> ModelFolder:
    parent = open_model(init) if init else None
    preset, settings = _choose_settings(preset, parent, changes or {})
    if resume and (out / MANIFEST).is_file():
        say(f"{out} is already fully trained. To train it further, use --init and a new --out.")
        return open_model(str(out.absolute()))
    _check_out(out, resume)

    inputs = parent.inputs() if parent else _new_inputs(settings)
    files = load_labelled([*train_sources, *valid_sources], inputs)
    train_files, valid_files = files[: len(train_sources)], files[len(train_sources) :]
    if parent is None:
        counts = sum((file.word_counts() for file in train_files), Counter[str]())
        inputs = inputs.with_vocabulary(Vocabulary.build(counts, settings.vocabulary_size))
    for file in files:
        file.adopt(inputs.vocabulary)
    say(f"training on {_describe(train_files)}; validating on {_describe(valid_files)}.")

    source, encoder = _load_encoder(settings, parent, encoder_name)
    run = {
        "seed": seed,
        "settings": dataclasses.asdict(settings),
        "init_sha256": sha256(parent.path / MANIFEST) if parent else None,
        "encoder_sha256": source and source.sha256,
        "train": [file.record for file in train_files],
        "valid": [file.record for file in valid_files],
    }
    checkpoint = _starting_point(out, run)
    if encoder:
        # Validation sees one blank at a time, as prediction does.
        for part, blanks in ((train_files, settings.blanks_per_pass), (valid_files, 1)):
            for file in part:
                add_encoder_arrays(file, encoder, blanks)
    train_batches = Batches(train_files, inputs, settings.batch_size)
    valid_batches = Batches(valid_files, inputs, settings.batch_size)

    # Only now, with every input checked, is TensorFlow worth its seconds of start-up.
    load_keras()
    import keras

    from cmrc._fit import Trainer, validate
    from cmrc.model._export import export
    from cmrc.model._network import build_network, set_weights

    keras.utils.set_random_seed(seed)
    network = build_network(settings, inputs, encoder.config if encoder else None)
    if parent:
        set_weights(network, parent.weights())
    Trainer(network, settings, seed, train_batches, valid_batches).run(checkpoint, out / CHECKPOINT)

    position = checkpoint.position
    run |= {"epochs": position.epochs, "best_epoch": position.best_epoch}
    temperature = fit_temperature(*validate(network, valid_batches))
    history = [*(parent.history if parent else []), run]
    model = ModelFolder(out, preset, settings, history, temperature, source)
    exported = export(network, list(itertools.islice(valid_batches, 3)))
    model.save(inputs, checkpoint.best_weights, exported, encoder)
    (out / CHECKPOINT).unlink()
    accuracy = position.epochs[position.best_epoch - 1]["valid_accuracy"]
    say(f"saved epoch {position.best_epoch} ({accuracy:.1%}). Use it with --system {out}")
    return model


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
    fixed = {name: getattr(parent.settings, name) for name in NETWORK_SETTINGS if name not in free}
    rate = PRESETS[preset].learning_rate * (1 if grows else _ADAPTING_RATE)
    settings = dataclasses.replace(PRESETS[preset], learning_rate=rate, **fixed)
    settings = settings.changed(changes, "--set")
    for name, value in fixed.items():
        if getattr(settings, name) != value:
            raise InputError(f"--set {name}: --init fixes this at {value}. Leave one of them out.")
    return preset, settings


def _load_encoder(
    settings: Settings, parent: ModelFolder | None, name: str | None
) -> tuple[EncoderSource | None, Encoder | None]:
    if not settings.uses_encoder:
        if name:
            raise InputError("--encoder: this model has no encoder. Add --preset full.")
        return None, None
    if parent and parent.encoder_source:
        return parent.encoder_source, parent.encoder(Path(name) if name else None)

    def graph(config: BertConfig) -> bytes:
        load_keras()
        from cmrc.model._export import export_encoder

        return export_encoder(config)

    source, folder = identify(name or DEFAULT_ENCODER)
    return source, Encoder(prepare(source, folder, graph))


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
    if differing := [name for name in now if before[name] != now[name]]:
        raise InputError(
            f"{out}: this run began with a different {' and '.join(differing)}. "
            "Repeat its command exactly, or name a new folder."
        )
    say(f"resuming after step {checkpoint.position.step:,}.")
    return checkpoint


def _essence(run: dict[str, Any]) -> dict[str, object]:
    """What decides the weights: not, for one, the names of the files."""
    settings = Settings().changed(run["settings"], CHECKPOINT)
    data = {
        f"--{part}": [(record["sha256"], record["answers_sha256"]) for record in run[part]]
        for part in ("train", "valid")
    }
    origin = {"--init": run["init_sha256"], "--encoder": run["encoder_sha256"]}
    return {"--seed": run["seed"], **origin, **data, **vars(settings)}


def _describe(files: Sequence[LabelledFile]) -> str:
    total = {name: sum(file.record[name] for file in files) for name in ("left_out", "faults")}
    notes = [f"{total['left_out']:,} more have no usable answer"] * bool(total["left_out"])
    notes += [f"faults in the input: {total['faults']:,}"] * bool(total["faults"])
    return f"{sum(map(len, files)):,} questions" + (f" ({'; '.join(notes)})" if notes else "")
