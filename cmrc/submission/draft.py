"""A bundle as a folder, which can be run before it is packed."""

import dataclasses
import gzip
import json
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from cmrc import __version__
from cmrc.model.folder import MANIFEST as MODEL_MANIFEST
from cmrc.model.reader import Resources, TrainedModel
from cmrc.preprocess.example import Task
from cmrc.submission.runtime import GLIBC, assemble_runtime
from cmrc.submission.sources import declared_sources, training_files
from cmrc.submission.wheels import PLATFORMS, Target, download_wheels, least_release
from cmrc.support.arrays import read_archive
from cmrc.support.files import sha256
from cmrc.support.installation import PACKAGE, licence_text
from cmrc.support.progress import say

FORMAT = 2
MODEL_CARD = PACKAGE / "model" / "weights" / "MODEL_CARD.md"
_MANIFEST = "bundle.json"
_CHECKSUMS = "SHA256SUMS"
_FILES = PACKAGE / "submission" / "files"


class Draft:
    def __init__(
        self,
        scratch: Path,
        name: str,
        models: Sequence[TrainedModel],
        resources: Sequence[Resources],
    ) -> None:
        self.scratch, self.folder = scratch, scratch / "draft" / name
        # In a checkout the subpackages are links, which this follows. Weights go in by name.
        unwanted = ("__pycache__", "weights", _FILES.name)
        _copy_folder(PACKAGE, self.folder / "code" / "cmrc", unwanted)
        for path in (_FILES / "start.py", _FILES / "example.doc_query", MODEL_CARD):
            shutil.copyfile(path, self.folder / path.name)
        names = plain_names(model.path.resolve().name for model in models)
        members = [self._add_model(*one) for one in zip(names, models, resources, strict=True)]
        self.manifest: dict[str, Any] = {
            "format": FORMAT,
            "cmrc": __version__,
            "systems": names,
            "single": names[0],
            "models": members,
            "sources": declared_sources(models, members),
            "training_files": training_files(models),
            "validation": [],
            "measured_on": None,
            "timing": None,
        }
        self._write({name: licence_text(name) for name in ("LICENSE", "NOTICE")})

    def _add_model(self, name: str, model: TrainedModel, resources: Resources) -> dict[str, Any]:
        # Not the whole folder, in which its owner may keep other things.
        listed = json.loads((model.path / MODEL_MANIFEST).read_bytes())["sha256"]
        (self.folder / "models" / name).mkdir(parents=True)
        for path in model.path.iterdir():
            if path.name in (MODEL_MANIFEST, *listed):
                shutil.copyfile(path, self.folder / "models" / name / path.name)
        archives = (model.path / file for file in model.files() if file.endswith(".npz"))
        record = {
            "name": name,
            "preset": model.preset,
            "reader": model.settings.READER,
            "settings": _contest_settings(model),
            "parameters": {path.name: _count_parameters(path) for path in archives},
            "lexicon": resources.lexicon,
        }
        if (encoder := resources.encoder) is None:
            return record | {"encoder": None}
        place = f"encoders/{encoder.identity}"
        if not (self.folder / place).exists():
            _copy_folder(encoder.folder, self.folder / place)
        return record | {"encoder": {"folder": place, "source": encoder.origin, **encoder.sizes()}}

    def _write(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            # A file's name may hold bytes of another encoding.
            (self.folder / name).write_bytes(text.encode(errors="replace"))

    def aim_at(self, target: Target) -> None:
        """Give it the libraries and the run.sh for this target, in place of any others."""
        for name in ("runtime", "wheels"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        packages = assemble_runtime(self.folder / "runtime") if target.carries_python else []
        fetched = self.scratch / f"{target.platform}-{target.python}-{target.carries_python}"
        if not fetched.exists():
            download_wheels(target, fetched)
        _copy_folder(fetched, self.folder / "wheels")
        wheels = sorted(path.name for path in fetched.iterdir())
        release = GLIBC if target.carries_python else least_release(wheels)
        self.manifest |= {**vars(target), "least_release": release, "wheels": wheels}
        self.manifest["runtime"] = [package._asdict() for package in packages]
        system, machine = PLATFORMS[target.platform]
        needs = {"system": system, "machine": machine, "release": release, "python": target.python}
        needs["carries_python"] = json.dumps(target.carries_python)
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
            is_program = member.name.startswith(f"{top}/runtime/") and member.mode & 0o100
            runs = member.isdir() or is_program or member.name == f"{top}/run.sh"
            member.mode = 0o755 if runs else 0o644
            return member

        say("packing.")
        top, archive = self.folder.name, self.scratch / "bundle.tar.gz"
        # Weights and wheels hardly shrink, so a higher level mostly takes longer.
        with (
            gzip.open(archive, "wb", 1) as stream,
            # GNU tar converts the names in pax headers by its locale, and warns if it cannot.
            tarfile.open(None, "w", stream, format=tarfile.GNU_FORMAT) as tar,
        ):
            tar.add(self.folder, top, filter=anonymous)
        return archive

    def replace_from(self, archive: Path) -> None:
        shutil.rmtree(self.folder)
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            tar.extractall(self.folder.parent)


def is_bundle(path: Path) -> bool:
    try:
        with tarfile.open(path, "r:gz") as tar:
            # Names are packed in order, so a few texts at most come before the manifest.
            names = {member.name.partition("/")[2] for member in islice(tar, 20)}
    except (tarfile.TarError, EOFError, zlib.error):
        return False
    return {_CHECKSUMS, _MANIFEST} <= names


def _count_parameters(path: Path) -> int:
    """Weights are floats, or signed integers if quantised. The rest is a lexicon's words."""
    return sum(array.size for array in read_archive(path).values() if array.dtype.kind in "fi")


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


def plain_names(names: Iterable[str]) -> list[str]:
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


def _contest_settings(model: TrainedModel) -> dict[str, Any]:
    """Those under which its words last trained. A later run of another task has its own."""
    settings, runs = dataclasses.asdict(model.settings), model.history_of(Task.WORDS)
    if not runs or runs[-1] == model.history[-1]:
        return settings
    return {name: value for name, value in runs[-1]["settings"].items() if name in settings}
