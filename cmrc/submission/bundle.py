"""`cmrc bundle`: one archive that answers on another machine. See docs/submission.md."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cmrc.inference.system import capabilities_of, require
from cmrc.model.folder import default_model, encoder_folders, open_model
from cmrc.model.reader import Resources, TrainedModel
from cmrc.model.transformer.source import EncoderUnavailableError
from cmrc.preprocess.example import Task
from cmrc.submission.description import accuracy, describe, duration
from cmrc.submission.draft import Draft, is_bundle, plain_names
from cmrc.submission.portable import make_portable
from cmrc.submission.scratch import scratch_folder
from cmrc.submission.timing import LEAST_TIMED, TEST_QUESTIONS, estimate, int8_rate, write_sample
from cmrc.submission.trial import Cost, UnsuitableError, Validation, check, measure
from cmrc.submission.wheels import THIS_PYTHON, Target
from cmrc.support.cache import place_downloads
from cmrc.support.errors import InputError, printable, some, warn
from cmrc.support.files import sha256, write_atomically
from cmrc.support.installation import processor
from cmrc.support.outputs import check_replaceable
from cmrc.support.progress import say


def bundle(
    out: Path,
    systems: Sequence[str] = (),
    valid: Sequence[Sequence[Path]] = (),
    *,
    platform: str | None = None,
    python: str | None = None,
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    strict: bool = False,
    force: bool = False,
) -> None:
    name = re.fullmatch(r"([^.].*)\.(?:tar\.gz|tgz)", out.name)
    if not name:
        raise InputError(f"{out}: is not named NAME.tar.gz. Use such as submission.tar.gz.")
    inputs = [path for pair in valid for path in pair]
    check_replaceable(out, inputs, kind="an earlier bundle", is_own=is_bundle, force=force)
    target = Target.choose(platform, python)
    models = list(map(open_model, systems)) or [default_model(encoder_folder)]
    require(models, Task.WORDS)  # which a bundle's own check asks for
    validations = [Validation.read(dev, gold, models, encoding, strict) for dev, gold in valid]
    for validation in validations:
        if trained := validation.overlap.trained:
            warn(
                f"{validation.questions}: training used up to {trained:,} of its "
                f"{len(validation.examples):,} questions, or their passages, so its score is too "
                "high. The description says so."
            )
    resources = _resources(models, encoder_folder)
    try:
        with scratch_folder(Path(tempfile.gettempdir())) as scratch:
            draft = Draft(scratch, name[1], models, resources)
            for encoder in draft.folder.glob("encoders/*") if target.carries_python else ():
                make_portable(encoder)
            _try_out(draft, target, validations, capabilities_of(models).slow)
            draft.seal(describe(draft.manifest))
            archive = draft.pack()
            if draft.manifest["tried"]:
                draft.replace_from(archive)
                check(draft.folder, target)
            megabytes, checksum = archive.stat().st_size / 1e6, sha256(archive)
            with archive.open("rb") as packed, write_atomically(out) as stream:
                shutil.copyfileobj(packed, stream)
    except UnsuitableError as error:
        raise InputError(f"{out}: cannot be tried out ({error}), and is not written.") from None
    except OSError as error:
        raise InputError(
            f"{out}: cannot be put together ({error}). Name a folder with more room in TMPDIR."
        ) from None
    _report(draft.manifest)
    say(f"wrote {out} ({megabytes:,.0f} MB) for {target}. Its SHA-256 is {checksum}.")


def _resources(models: Sequence[TrainedModel], encoder_folder: Path | None) -> list[Resources]:
    """Unlike a run, an entry never falls back: a weaker system would be submitted unawares."""
    place_downloads()
    folders = encoder_folders(models, encoder_folder)
    try:
        return [model.resources(folder) for model, folder in zip(models, folders, strict=True)]
    except EncoderUnavailableError as error:
        raise InputError(
            f"{error} No bundle is written. --system lite needs no encoder, and is less accurate."
        ) from None


def _try_out(draft: Draft, target: Target, validations: Sequence[Validation], slow: bool) -> None:
    if not validations and len(draft.manifest["systems"]) > 1:
        warn("without --valid, --single runs the first model named, which may not be the best.")
    draft.aim_at(target)
    try:
        start_up = check(draft.folder, target)
    except UnsuitableError as reason:
        draft.manifest["tried"] = False
        scores = (
            " Its scores will come from a copy with this machine's wheels." if validations else ""
        )
        warn(f"the bundle cannot be tried here: {reason}.{scores} Run ./run.sh --check there.")
        if validations:
            here = Target.choose(python=THIS_PYTHON)
            draft.aim_at(here)
            _measure(draft, here, validations, check(draft.folder, here), slow)
            draft.aim_at(target)
    else:
        draft.manifest["tried"] = True
        _measure(draft, target, validations, start_up, slow)


def _measure(
    draft: Draft, target: Target, validations: Sequence[Validation], start_up: Cost, slow: bool
) -> None:
    costs = _validate(draft, target, validations) if validations else []
    sizes = (len(validation.examples) for validation in validations)
    timed = [(size, cost) for size, cost in zip(sizes, costs, strict=True) if size >= LEAST_TIMED]
    on_sample = not timed
    if on_sample:
        sample, size = write_sample(draft.scratch, slow)
        say(f"timing the bundle on {size:,} synthetic questions.")
        draft.seal()
        timed = [(size, measure(draft.folder, target, sample, sample.with_suffix(".predict")))]
    name, cores = processor()
    draft.manifest["measured_on"] = {**vars(target), "processor": name, "cores": cores}
    draft.manifest["timing"] = estimate(start_up, timed, int8_rate()) | {"synthetic": on_sample}


def _validate(draft: Draft, target: Target, validations: Sequence[Validation]) -> list[Cost]:
    """Put the scores in the manifest. Return what each file costs the whole system."""
    manifest = draft.manifest
    names = manifest["systems"]
    files: list[dict[str, Any]] = [v.record() | {"runs": []} for v in validations]
    stems = plain_names(v.questions.name.partition(".doc_query")[0] for v in validations)
    (draft.folder / "validation").mkdir()
    right, costs = {}, []
    # First as the organiser will run it, and then each member of an ensemble alone.
    for model in [None, *names] if len(names) > 1 else names:
        manifest["single"] = model or names[0]
        draft.seal()
        for validation, file, stem in zip(validations, files, stems, strict=True):
            say(f"validating {model or 'the ensemble'} on {validation.questions}.")
            predictions = f"validation/{stem}.{model or 'ensemble'}.predict"
            answers = draft.folder / predictions
            options = ["--single"] if model is not None and len(names) > 1 else []
            if validation.encoding:
                options.append(f"--encoding={validation.encoding}")
            cost = measure(draft.folder, target, validation.questions, answers, *options)
            costs.append(cost)
            file["runs"].append(
                {"model": model, "predictions": predictions, "seconds": round(cost.seconds, 1)}
                | {"peak_megabytes": cost.peak_megabytes, "scores": validation.scores(answers)}
            )
        right[model] = sum(score["right"] for f in files for score in f["runs"][-1]["scores"])
    manifest["single"] = max(names, key=right.__getitem__)
    manifest["validation"] = files
    return costs[: len(validations)]


def _report(manifest: dict[str, Any]) -> None:
    for file in manifest["validation"]:
        for run in file["runs"]:
            system = run["model"] or "ensemble"
            if len(manifest["systems"]) > 1 and run["model"] == manifest["single"]:
                system += " (best single)"
            for score in run["scores"]:
                found = accuracy(score["right"], score["total"])
                print(printable(f"{file['file']}, {score['track']}, {system}: {found}"))
    if timing := manifest["timing"]:
        here, there = (duration(timing[key]) for key in ("seconds", "seconds_on_server"))
        say(
            f"{TEST_QUESTIONS:,} questions take about {here} here, and by computation {there} on "
            "the contest's server."
        )
    if unknown := [source["name"] for source in manifest["sources"] if source["terms"] is None]:
        warn(
            f"the source and terms of {some(list(dict.fromkeys(unknown)), 3)} are not known. "
            "Add them to the bundle's README.md and README.zh.md."
        )
