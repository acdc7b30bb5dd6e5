"""`cmrc train`: from labelled files to a model folder."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cmrc.model.checkpoint import Checkpoint
from cmrc.model.folder import CHECKPOINT, MANIFEST, READERS, copy_model, open_model, save_model
from cmrc.model.presets import DEFAULT_PRESET, PRESETS
from cmrc.model.reader import TrainedModel
from cmrc.model.runtime.backend import explaining_memory, load_keras
from cmrc.model.runtime.devices import CPU, Device
from cmrc.model.stored.migrations import as_released, finish_stored_run, is_released_start
from cmrc.model.training import FileRecord, TrainingOptions, Tuning
from cmrc.preprocess.formats.sources import Source
from cmrc.support.cache import in_use
from cmrc.support.errors import InputError, warn
from cmrc.support.files import sha256
from cmrc.support.parts import parts_of
from cmrc.support.progress import say
from cmrc.training.baseline import starting_accuracy
from cmrc.training.batches import Batches
from cmrc.training.holdout import check_apart, hold_out
from cmrc.training.loop import Trainer

_SAMPLES = 3  # batches on which an export is compared with Keras
_ROUNDING = 1e-9
TRAINED = "trained"  # the folder, inside a run's, for its best weights if its start was better


@in_use()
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
    keep_start: bool = True,
) -> TrainedModel:
    """With no `valid_sources`, hold out some stories.

    `tuned` is a fine-tuning that has been run already, on other questions. With `keep_start`, the
    starting model is the result if training does not match it.
    """
    parent = open_model(init) if init else None
    preset = preset or (parent.preset if parent else DEFAULT_PRESET)
    options = TrainingOptions(
        out, seed, preset, _begun_from(parent, out), changes or {}, encoder_name, finetune, tuned
    )
    training = _reader_of(preset, parent).training()(options)
    if resume and (out / MANIFEST).is_file():
        say(f"{out} is already fully trained. To train it further, use --init and a new --out.")
        return open_model(str(out.absolute()))
    _check_out(out, resume)

    is_new = not (out / CHECKPOINT).is_file()
    train_sources, valid_sources = training.assign(
        _as_begun(train_sources, out, "train"), _as_begun(valid_sources, out, "valid")
    )
    if held_out := not valid_sources:
        train_sources, valid_sources = hold_out(train_sources)
    train_records, valid_records = training.load(train_sources, valid_sources)
    if held_out:
        _check_held_out(train_records, valid_records)
    elif is_new:
        check_apart(train_sources, valid_sources)
    if lacking := {one.task for one in train_sources} - {one.task for one in valid_sources}:
        raise InputError(f"--valid: has no question for {min(lacking)}. Name a file of some.")
    say(f"training on {_describe(train_records)}; validating on {_describe(valid_records)}.")
    encoder = training.find_encoder()  # which may change the settings
    run = {
        "seed": seed,
        "settings": dataclasses.asdict(training.settings),
        "init_sha256": sha256(parent.path / MANIFEST) if parent else None,
        "encoder_sha256": encoder,
        "finetune": finetune,
        "encoder_tuned_on": tuned.records if tuned else [],
        "train": train_records,
        "valid": valid_records,
        "held_out": held_out,
        "changes": dict(changes or {}),
        "subsets": subsets([*train_sources, *valid_sources]),
    }
    checkpoint = _starting_point(out, run)
    begun = checkpoint.run.get("implied", {}) | checkpoint.run["settings"]
    training.settings = type(training.settings)().changed(begun, CHECKPOINT)

    # Only now, with every input checked, is TensorFlow worth its seconds of start-up.
    device = load_keras(device)
    say(f"using {device}.")
    if checkpoint.run.get("stored_head"):
        return finish_stored_run(checkpoint, training, parent)
    with explaining_memory(device, training.MEMORY_ADVICE):
        if parent and "init_accuracy" not in checkpoint.run:
            where = Path(encoder_name) if encoder_name else None, device.card is not None
            start = starting_accuracy(parent, training, valid_sources, *where)
            checkpoint.run["init_accuracy"] = start
        if finetune:  # that stage writes into the folder, which must say whose work it holds
            checkpoint.save(out / CHECKPOINT)
        train_batches, valid_batches = map(Batches, training.prepare(device))
        import keras

        keras.utils.set_random_seed(seed)
        trainer = Trainer(training, train_batches, valid_batches, checkpoint, out / CHECKPOINT)
        temperatures = trainer.run()

    best, start = checkpoint.position.best, checkpoint.run.get("init_accuracy", 0)
    run = checkpoint.run | {"epochs": checkpoint.position.epochs}
    run |= {"best_epoch": best["epoch"], "best_step": best["step"]}
    samples = list(itertools.islice(valid_batches, _SAMPLES))
    model, contents = training.finish(checkpoint.best_weights, run, temperatures, samples)
    if parent and keep_start and best["valid_accuracy"] < start - _ROUNDING:
        (out / TRAINED).mkdir(exist_ok=True)
        save_model(dataclasses.replace(model, path=out / TRAINED), contents)
        copy_model(parent, out)
        warn(
            f"training did not match its start on the validation questions: "
            f"{best['valid_accuracy']:.1%} against {start:.1%}. So {out} is a copy of {init}, and "
            f"the run's best is in {out / TRAINED}. Train on more questions, or with a lower "
            "--set learning_rate=N."
        )
    else:
        save_model(model, contents)
        place = f"epoch {best['epoch']}"
        if training.settings.validate_every <= checkpoint.position.step:
            place = f"step {best['step']:,}"
        say(f"saved {place} ({best['valid_accuracy']:.1%}). Use it with --system {out}")
    (out / CHECKPOINT).unlink()
    return open_model(str(out.absolute()))


def subsets(sources: Sequence[Source]) -> list[str | None]:
    """For each source that keeps only some of its file's questions, a digest of which."""
    lists = (source.only and json.dumps(sorted(source.only)) for source in sources)
    return [hashlib.sha256(ids.encode()).hexdigest()[:16] if ids else None for ids in lists]


def _reader_of(preset: str, parent: TrainedModel | None) -> type[TrainedModel]:
    reader = PRESETS[preset].READER
    if parent and reader != parent.settings.READER:
        raise InputError(
            f"--preset {preset}: {parent.path} is {parent.preset}. Leave --preset out."
        )
    return READERS[reader]()


def _check_out(out: Path, resume: bool) -> None:
    if (out / CHECKPOINT).is_file():
        if not resume:
            raise InputError(f"{out}: holds an unfinished run. Add --resume, or name a new folder.")
    elif out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out}: is not empty, and is never overwritten. Name a new folder.")


def _begun_from(parent: TrainedModel | None, out: Path) -> TrainedModel | None:
    """A shipped model may have gained weights since the run began."""
    if not parent or not (out / CHECKPOINT).is_file():
        return parent
    run, now = Checkpoint.load(out / CHECKPOINT).run, sha256(parent.path / MANIFEST)
    is_released = is_released_start(run["init_sha256"], now, run["settings"].get("task"))
    return as_released(parent) if is_released else parent


def _as_begun(sources: Sequence[Source], out: Path, part: str) -> Sequence[Source]:
    """A run that began with the parts of a file as separate files must go on so."""
    apart = [
        dataclasses.replace(
            source,
            questions=path,
            answers=path if source.answers == source.questions else source.answers,
        )
        for source in sources
        for path in parts_of(source.questions)
    ]
    if len(apart) == len(sources) or not (out / CHECKPOINT).is_file():
        return sources
    begun = Checkpoint.load(out / CHECKPOINT).run[part]
    return apart if len(begun) == len(apart) else sources


def _check_held_out(train: Sequence[FileRecord], valid: Sequence[FileRecord]) -> None:
    if not all(any(record["questions"] for record in part) for part in (train, valid)):
        raise InputError(
            "--train: has too few usable questions to hold some out. Name others with --valid."
        )
    for record in valid:  # these count the whole file, and so stand once, under training
        record.update(left_out=0, faults=0)


def _starting_point(out: Path, run: dict[str, Any]) -> Checkpoint:
    if not (out / CHECKPOINT).is_file():
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{out}: cannot be made ({error.strerror}). Name another.") from None
        return Checkpoint(run)
    checkpoint = Checkpoint.load(out / CHECKPOINT)
    before, now = _identity(checkpoint.run), _identity(run)
    # A setting that is newer than the checkpoint keeps its default, which is the old behaviour.
    differing = [name for name in before if before[name] != now[name]]
    if is_released_start(before["--init"], now["--init"], before.get("task")):
        differing.remove("--init")
    if "--init" in differing:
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


def _identity(run: dict[str, Any]) -> dict[str, object]:
    """What decides the weights: not, for one, the names of the files."""
    data = {
        f"--{part}": [(record["sha256"], record["answers_sha256"]) for record in run[part]]
        for part in ("train", "valid")
    }
    if run.get("held_out"):
        data["--valid"] = []
    if "subsets" in run:
        data["choice of questions"] = run["subsets"]
    origin = {"--init": run["init_sha256"], "--encoder": run["encoder_sha256"]}
    flags = {"--seed": run["seed"], "--finetune": run.get("finetune", False)}
    return {**flags, **origin, **data, **run["settings"]}


def _describe(records: Sequence[FileRecord]) -> str:
    questions, left_out, faults = (
        sum(record[name] for record in records) for name in ("questions", "left_out", "faults")
    )
    notes = []
    if left_out:
        notes.append(f"{left_out:,} more have no usable answer")
    if faults:
        notes.append(f"faults in the input: {faults:,}")
    return f"{questions:,} questions" + (f" ({'; '.join(notes)})" if notes else "")
