"""`cmrc doctor`: what is installed, what is wrong, and what to do about it.

Any library may be the missing one, so none is imported until it has been checked.
"""

import json
import multiprocessing
import os
import platform
import sys
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from cmrc import __version__
from cmrc.model.runtime.cuda_driver import has_driver
from cmrc.model.runtime.devices import find_card
from cmrc.support.errors import InputError, counted, printable
from cmrc.support.installation import (
    FILE_LIBRARIES,
    PACKAGE,
    installed_version,
    numbers,
    processor,
    requirements,
    tensorflow_problem,
)

_ENCODER_GIGABYTES = 4
_MODULES = {"py-rattler": "rattler", **FILE_LIBRARIES}  # where a name is not its module's


class Finding(NamedTuple):
    # A note limits what can be done. A problem stops a command that should work.
    status: Literal["ok", "note", "problem"]
    subject: str
    text: str


def doctor(systems: Sequence[str] = (), encoder_folder: Path | None = None) -> None:
    problems = 0
    for status, subject, text in _findings(systems, encoder_folder):
        lines = f"{status:8} {subject:16} {text}".split("\n")
        print(("\n" + " " * 26).join(map(printable, lines)), flush=True)
        problems += status == "problem"
    if problems:
        raise InputError(f"found {counted(problems, 'problem')}. Each has its remedy.")


def _findings(systems: Sequence[str], encoder_folder: Path | None) -> Iterator[Finding]:
    yield Finding("ok", "cmrc", f"{__version__}, in {PACKAGE}")
    yield Finding("ok", "Python", f"{platform.python_version()}, {sys.executable}")
    yield Finding("ok", "system", platform.platform())
    libraries = [_library(*wanted) for wanted in requirements()]
    yield from libraries
    yield _training()
    yield _cpu()
    yield _gpu()
    try:
        from cmrc.model.folder import SHIPPED, default_model
    except Exception:  # a broken library may raise anything
        if all(finding.status == "ok" for finding in libraries):
            raise
        yield Finding("note", "weights", "not checked. Mend the libraries, and run this again.")
        return
    yield _cache()
    if systems:
        for system in systems:
            yield from _model(system, encoder_folder)
        return
    # A folder holds the encoder of only one shipped model.
    owner = default_model(encoder_folder).path.name if encoder_folder else None
    for name in SHIPPED:
        yield from _model(name, encoder_folder if name == owner else None)


def _library(name: str, least: str) -> Finding:
    version = installed_version(name)
    pip = f"{sys.executable} -m pip install"
    if version is None or numbers(version) < numbers(least):
        found = f"{version} is too old" if version else "is not installed"
        return Finding("problem", name, f"{found}. Run: {pip} '{name}>={least}'")
    try:
        with warnings.catch_warnings(action="ignore"):
            import_module(_MODULES.get(name, name.replace("-", "_")))
    except Exception as error:
        found = f"{version} cannot be imported ({_reason(error)})"
        return Finding("problem", name, f"{found}. Run: {pip} --force-reinstall {name}=={version}")
    return Finding("ok", name, version)


def _reason(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]


def _training() -> Finding:
    """Only versions, since TensorFlow takes long to import."""
    found, lacking = [], []
    for name, least in requirements("train"):
        version = installed_version(name)
        found.append(f"{name} {version}")
        if version is None or numbers(version) < numbers(least):
            lacking.append(f"'{name}>={least}'")
    if lacking and (problem := tensorflow_problem()):
        return Finding("note", "training", problem)
    if lacking:
        remedy = f"{sys.executable} -m pip install {' '.join(lacking)}"
        return Finding("note", "training", f"is not set up. To train, run: {remedy}")
    return Finding("ok", "training", ", ".join(found))


def _cpu() -> Finding:
    name, cores = processor()
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    text = f"{name}, {counted(cores, 'core')}, {gigabytes:.1f} GB of memory"
    if gigabytes < _ENCODER_GIGABYTES:
        return Finding("note", "CPU", f"{text}. That is little for an encoder: use --system lite.")
    return Finding("ok", "CPU", text)


def _gpu() -> Finding:
    card = find_card()
    if card is None and has_driver():
        remedy = "To use one, check its driver and CUDA_VISIBLE_DEVICES."
        return Finding("note", "GPU", f"CUDA sees no card. {remedy}")
    if card is None:
        return Finding("ok", "GPU", "none found, and none is needed")
    if card.problem:
        return Finding("note", "GPU", f"the {card.name} {card.problem}. The CPU is used.")
    return Finding("ok", "GPU", card.name)


def _cache() -> Finding:
    from cmrc.support.cache import cache_folder

    folder = cache_folder().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        remedy = "Name another folder in CMRC_CACHE."
        return Finding("problem", "cache", f"{folder} cannot be written. {remedy}")
    return Finding("ok", "cache", str(folder))


def _model(system: str, encoder_folder: Path | None) -> Iterator[Finding]:
    from cmrc.model.folder import MANIFEST, open_model

    try:
        model = open_model(system)
    except InputError as error:
        yield Finding("problem", system, str(error))
        return
    manifest = json.loads((model.path / MANIFEST).read_bytes())
    lines = [f"{model.path}, format {manifest['format']}. Every checksum matches:"]
    lines += [f"{checksum}  {name}" for name, checksum in manifest["sha256"].items()]
    yield Finding("ok", system, "\n".join(lines))
    # In a process of its own, which a library that does not suit the processor may kill.
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield pool.submit(_trial, system, encoder_folder).result()
    except BrokenProcessPool:
        remedy = "Free some memory, or reinstall numpy and onnxruntime."
        yield Finding("problem", system, f"crashed on an example. {remedy}")


def _trial(system: str, encoder_folder: Path | None) -> Finding:
    os.environ["HF_HUB_OFFLINE"] = "1"
    from cmrc.inference.system import System
    from cmrc.model.folder import open_model
    from cmrc.model.transformer.source import EncoderUnavailableError
    from cmrc.preprocess.formats.doc_query import read_questions
    from cmrc.support.errors import Faults

    model = open_model(system)
    example = next(read_questions(PACKAGE / "submission" / "files" / "example.doc_query", Faults()))
    try:
        System([model], encoder_folder).answer(example)
    except EncoderUnavailableError:
        remedy = "Its first run downloads it. Without a network, pass --encoder DIR."
        return Finding("note", system, f"has no encoder on this machine yet. {remedy}")
    except InputError as error:
        return Finding("problem", system, str(error))
    except Exception as error:  # ONNX Runtime's errors share no other base
        remedy = model.repair_advice
        return Finding("problem", system, f"fails on an example ({_reason(error)}). {remedy}")
    return Finding("ok", system, "answers an example")
