"""`cmrc bundle`: one archive that answers on another machine. See docs/submission.md."""

import gzip
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cmrc import __version__
from cmrc.inference.system import require
from cmrc.model.folder import MANIFEST as MODEL_MANIFEST
from cmrc.model.folder import default_model, encoder_folders, open_model, ready_model
from cmrc.model.reader import TrainedModel
from cmrc.model.transformer.source import EncoderUnavailableError
from cmrc.preprocess.example import Task
from cmrc.submission.description import accuracy, describe
from cmrc.submission.provenance import MODEL_CARD, shipped_credits, training_files
from cmrc.submission.trial import Validation, measure, why_unsuitable
from cmrc.submission.wheels import PLATFORMS, Target, download_wheels, least_release
from cmrc.support.errors import InputError, printable, warn
from cmrc.support.files import check_output, sha256, write_atomically
from cmrc.support.installation import PACKAGE, licence_text, processor
from cmrc.support.progress import say

FORMAT = 1
_MANIFEST = "bundle.json"
_CHECKSUMS = "SHA256SUMS"
_FILES = PACKAGE / "submission" / "files"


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
) -> None:
    name = re.fullmatch(r"([^.].*)\.(?:tar\.gz|tgz)", out.name)
    if not name:
        raise InputError(f"{out}: is not named NAME.tar.gz. Use such as submission.tar.gz.")
    check_output(out, [path for pair in valid for path in pair])
    target = Target.choose(platform, python)
    models = list(map(open_model, systems)) or [_default(encoder_folder)]
    require(models, Task.WORDS)  # which a bundle's own check asks for
    validations = [Validation.read(dev, gold, models, encoding, strict) for dev, gold in valid]
    for validation in validations:
        if trained := validation.overlap.trained:
            warn(
                f"{validation.questions}: training used up to {trained:,} of its "
                f"{len(validation.examples):,} questions, or their passages, so its score is too "
                "high. The description says so."
            )
    try:
        with tempfile.TemporaryDirectory(prefix="cmrc-") as scratch:
            draft = _Draft(Path(scratch), name[1], models, encoder_folder)
            _try_out(draft, target, validations)
            draft.seal(describe(draft.manifest, shipped_credits(models)))
            archive = draft.pack()
            if draft.manifest["tried"]:
                draft.replace_from(archive)
                if reason := why_unsuitable(draft.folder, target):
                    raise InputError(f"{out}: does not run once unpacked ({reason}). Try again.")
            megabytes, checksum = archive.stat().st_size / 1e6, sha256(archive)
            with archive.open("rb") as packed, write_atomically(out) as stream:
                shutil.copyfileobj(packed, stream)
    except OSError as error:
        raise InputError(
            f"{out}: cannot be put together ({error}). Name a folder with more room in TMPDIR."
        ) from None
    _print_scores(draft.manifest)
    say(f"wrote {out} ({megabytes:,.0f} MB) for {target}. Its SHA-256 is {checksum}.")


def _default(encoder_folder: Path | None) -> TrainedModel:
    model = default_model(encoder_folder)
    try:
        model.resources(encoder_folder)
    except EncoderUnavailableError as error:
        model = ready_model(model)
        warn(f"{error} Bundling {model.path.name} instead, which is less accurate.")
    return model


class _Draft:
    """A bundle as a folder, which can be run before it is packed."""

    def __init__(
        self, scratch: Path, name: str, models: Sequence[TrainedModel], encoder_folder: Path | None
    ) -> None:
        self._scratch, self.folder = scratch, scratch / "draft" / name
        # In a checkout the subpackages are links, which this follows. Weights go in by name.
        unwanted = ("__pycache__", "weights", _FILES.name)
        _copy_folder(PACKAGE, self.folder / "code" / "cmrc", unwanted)
        for path in (_FILES / "start.py", _FILES / "example.doc_query", MODEL_CARD):
            shutil.copyfile(path, self.folder / path.name)
        names = _plain_names(model.path.resolve().name for model in models)
        self.manifest: dict[str, Any] = {
            "format": FORMAT,
            "cmrc": __version__,
            "systems": names,
            "single": names[0],
            "models": [
                self._add_model(*member)
                for member in zip(
                    names, models, encoder_folders(models, encoder_folder), strict=True
                )
            ],
            "training_files": training_files(models),
            "validation": [],
            "measured_on": None,
        }
        self._write({name: licence_text(name) for name in ("LICENSE", "NOTICE")})

    def _add_model(
        self, name: str, model: TrainedModel, encoder_folder: Path | None
    ) -> dict[str, Any]:
        # Not the whole folder, in which its owner may keep other things.
        listed = json.loads((model.path / MODEL_MANIFEST).read_bytes())["sha256"]
        (self.folder / "models" / name).mkdir(parents=True)
        for path in model.path.iterdir():
            if path.name in (MODEL_MANIFEST, *listed):
                shutil.copyfile(path, self.folder / "models" / name / path.name)
        encoder, lexicon = model.resources(encoder_folder)
        record = {"name": name, "preset": model.preset, "lexicon": lexicon}
        if encoder is None:
            return record | {"encoder": None}
        place = f"encoders/{encoder.identity}"
        if not (self.folder / place).exists():
            _copy_folder(encoder.folder, self.folder / place)
        return record | {"encoder": {"folder": place, "source": encoder.origin}}

    def _write(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            # A file's name may hold bytes of another encoding.
            (self.folder / name).write_bytes(text.encode(errors="replace"))

    def aim_at(self, target: Target) -> None:
        """Give it the wheels and the run.sh for this target, in place of any others."""
        fetched = self._scratch / f"{target.platform}-{target.python}"
        if not fetched.exists():
            download_wheels(target, fetched)
        shutil.rmtree(self.folder / "wheels", ignore_errors=True)
        _copy_folder(fetched, self.folder / "wheels")
        wheels = sorted(path.name for path in fetched.iterdir())
        release = least_release(wheels)
        self.manifest |= {**vars(target), "least_release": release, "wheels": wheels}
        system, machine = PLATFORMS[target.platform]
        needs = {"system": system, "machine": machine, "release": release, "python": target.python}
        script = (_FILES / "run.sh").read_text(encoding="utf-8")
        self.seal({"run.sh": re.sub(r"@(\w+)@", lambda match: needs[match[1]], script)})

    def seal(self, texts: dict[str, str] | None = None) -> None:
        """Write these files and the manifest, and then the checksums of everything."""
        self._write({**(texts or {}), _MANIFEST: json.dumps(self.manifest, indent=1) + "\n"})
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        names = {path.relative_to(self.folder).as_posix() for path in paths}
        # start.py knows by the manifest's line that the list is whole.
        ordered = [*sorted(names - {_MANIFEST, _CHECKSUMS}), _MANIFEST]
        self._write({_CHECKSUMS: "".join(f"{sha256(self.folder / n)}  {n}\n" for n in ordered)})

    def pack(self) -> Path:
        def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
            member.mtime = int(member.mtime)  # a fraction needs a header that old tars warn of
            runs = member.isdir() or member.name == f"{self.folder.name}/run.sh"
            member.mode = 0o755 if runs else 0o644
            return member

        say("packing.")
        archive = self._scratch / "bundle.tar.gz"
        # Weights and wheels hardly shrink, so a higher level only takes longer.
        with gzip.open(archive, "wb", 1) as stream, tarfile.open(None, "w", stream) as tar:
            tar.add(self.folder, self.folder.name, filter=anonymous)
        return archive

    def replace_from(self, archive: Path) -> None:
        shutil.rmtree(self.folder)
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            tar.extractall(self.folder.parent)


def _copy_folder(source: Path, destination: Path, unwanted: Sequence[str] = ()) -> None:
    """Unlike `copytree`, leave permissions behind, since an installation may be read-only."""
    destination.mkdir(parents=True)
    for path in source.glob("[!.]*"):
        if path.name in unwanted:
            continue
        if path.is_dir():
            _copy_folder(path, destination / path.name, unwanted)
        else:
            shutil.copyfile(path, destination / path.name)


def _plain_names(names: Iterable[str]) -> list[str]:
    """Distinct names that any file system and locale can hold."""
    taken = {"ensemble": ""}  # which names the predictions of the whole
    for name in names:
        name = plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_.-") or "unnamed"
        number = 1
        while name.lower() in taken:
            number += 1
            name = f"{plain}-{number}"
        taken[name.lower()] = name
    return list(taken.values())[1:]


def _try_out(draft: _Draft, target: Target, validations: Sequence[Validation]) -> None:
    draft.aim_at(target)
    reason = why_unsuitable(draft.folder, target)
    draft.manifest["tried"] = reason is None
    if reason:
        scores = ""
        if validations:
            scores = " Its scores will come from a copy with this machine's wheels."
        warn(f"the bundle cannot be tried here: {reason}.{scores} Run ./run.sh --check there.")
    if not validations:
        if len(draft.manifest["systems"]) > 1:
            warn("without --valid, --single runs the first model named, which may not be the best.")
    elif reason is None:
        _validate(draft, target, validations)
    else:
        here = Target.choose()
        draft.aim_at(here)
        _validate(draft, here, validations)
        draft.aim_at(target)


def _validate(draft: _Draft, target: Target, validations: Sequence[Validation]) -> None:
    manifest = draft.manifest
    names = manifest["systems"]
    files: list[dict[str, Any]] = [v.record() | {"runs": []} for v in validations]
    stems = _plain_names(v.questions.name.partition(".doc_query")[0] for v in validations)
    (draft.folder / "validation").mkdir()
    right = {}
    # First as the organiser will run it, and then each member of an ensemble alone.
    for model in [None, *names] if len(names) > 1 else names:
        manifest["single"] = model or names[0]
        draft.seal()
        for validation, file, stem in zip(validations, files, stems, strict=True):
            say(f"validating {model or 'the ensemble'} on {validation.questions}.")
            predictions = f"validation/{stem}.{model or 'ensemble'}.predict"
            single = model is not None and len(names) > 1
            run = measure(draft.folder, target, validation, predictions, single)
            file["runs"].append({"model": model, **run})
        right[model] = sum(score["right"] for f in files for score in f["runs"][-1]["scores"])
    name, cores = processor()
    manifest["single"] = max(names, key=right.__getitem__)
    manifest["validation"] = files
    manifest["measured_on"] = {**vars(target), "processor": name, "cores": cores}


def _print_scores(manifest: dict[str, Any]) -> None:
    for file in manifest["validation"]:
        for run in file["runs"]:
            system = run["model"] or "ensemble"
            if len(manifest["systems"]) > 1 and run["model"] == manifest["single"]:
                system += " (best single)"
            for score in run["scores"]:
                found = accuracy(score["right"], score["total"])
                print(printable(f"{file['file']}, {score['track']}, {system}: {found}"))
