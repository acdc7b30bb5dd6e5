"""What an entry must declare: the data and pretrained parts that each model's record names."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Task
from cmrc.submission.provenance import origins, records
from cmrc.support.installation import PACKAGE


class Use(StrEnum):
    """A source is declared under the first of these that holds for it."""

    CONTEST = "contest"  # it is in, or trained, the weights that answer with a word
    OTHER_TASKS = "other tasks"
    VALIDATION = "validation"  # it only chose an epoch or a calibration


@dataclass(frozen=True)
class Source:
    """An entry of files/sources.toml. One that is not there has only a name."""

    name: str
    chinese: str | None = None
    by: str | None = None
    address: str | None = None
    terms: str | None = None
    official: bool = False
    files: str | None = None
    encoder: str | None = None
    lexicon: bool = False


@cache
def known_sources() -> list[Source]:
    text = (PACKAGE / "submission" / "files" / "sources.toml").read_text(encoding="utf-8")
    return [Source(**entry) for entry in tomllib.loads(text)["source"]]


def _of_file(name: str) -> Source:
    matching = (s for s in known_sources() if s.files and re.fullmatch(s.files, name))
    return next(matching, Source(name))


def _of_encoder(origin: str | None) -> Source:
    if origin is None:
        return Source("encoder from a folder", "本地目录中的编码器")
    repository = origin.partition("@")[0]
    return next((s for s in known_sources() if s.encoder == repository), Source(origin))


def _files(model: TrainedModel, stage: str) -> Iterator[tuple[Task, str, str]]:
    for task in sorted(model.capabilities.tasks):
        for record in records(model, task, stage):
            yield from ((task, name, checksum) for name, checksum in origins(record).items())


def _uses(model: TrainedModel, parts: Mapping[str, Any]) -> Iterator[tuple[Source, Use]]:
    if parts["encoder"]:
        yield _of_encoder(parts["encoder"]["source"]), Use.CONTEST
    if parts["lexicon"]:
        yield from ((source, Use.CONTEST) for source in known_sources() if source.lexicon)
    for task, name, _ in _files(model, "train"):
        yield _of_file(name), Use.CONTEST if task is Task.WORDS else Use.OTHER_TASKS
    for task in sorted(model.capabilities.tasks):
        starts = (run.get("settings", {}).get("adapters_from") for run in model.history_of(task))
        for tuned in filter(None, starts):
            yield _of_encoder(tuned), Use.CONTEST if task is Task.WORDS else Use.OTHER_TASKS
    for _, name, _ in _files(model, "valid"):
        yield _of_file(name), Use.VALIDATION


def declared_sources(
    models: Sequence[TrainedModel], parts: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Each source once for each use. `parts` has each model's `name`, `encoder` and `lexicon`."""
    users: dict[tuple[Source, Use], list[str]] = {}
    for model, its in zip(models, parts, strict=True):
        uses = list(_uses(model, its))
        for source in dict(uses):
            first = next(use for use in Use if (source, use) in uses)
            users.setdefault((source, first), []).append(its["name"])
    shown = ("name", "chinese", "by", "address", "terms", "official")
    return [
        {**{key: getattr(source, key) for key in shown}, "use": use, "models": names}
        for (source, use), names in users.items()
    ]


def training_files(models: Sequence[TrainedModel]) -> list[dict[str, Any]]:
    """Every file that was trained on, or that questions were made from, once."""
    tasks: dict[tuple[str, str], set[Task]] = {}
    for model in models:
        for task, name, checksum in _files(model, "train"):
            tasks.setdefault((name, checksum), set()).add(task)
    files = [
        {"file": name, "sha256": checksum, "outside": not _of_file(name).official}
        | {"for_contest": Task.WORDS in trained}
        for (name, checksum), trained in tasks.items()
    ]
    return sorted(files, key=lambda file: not file["for_contest"])
