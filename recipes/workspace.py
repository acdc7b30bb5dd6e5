"""What the recipes share: the public data, the questions made from it, and resumable steps."""

import argparse
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cmrc.cli.main import main as cmrc
from cmrc.datasets.make import make
from cmrc.datasets.subsets import TRACKS
from cmrc.model.folder import MANIFEST, open_model
from cmrc.model.reader import TrainedModel
from cmrc.model.recurrent.model import RecurrentModel, as_recurrent
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.training import Tuning
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source, checksums, sources_path
from cmrc.preprocess.text.overlap import group_by_story
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import write_atomically
from cmrc.support.progress import say
from cmrc.training.train import subsets, train

FOLDS = 5
CHILDREN = ("cmrc2019", "cmrc2019_qualify_gapped", "african_storybook")
PROSE = ("pd_luxun", "pd_republican_prose")
NOVELS = ("pd_vernacular_novels",)


def stories_of(sources: Sequence[Source]) -> list[dict[str, int]]:
    """For each file, the story of each question. Stories are numbered across the files."""
    files = [list(source.examples(Faults())) for source in sources]
    labels = iter(group_by_story([e.passage.source for examples in files for e in examples]))
    return [{example.qid: next(labels) for example in examples} for examples in files]


class Workspace:
    def __init__(self, work: Path) -> None:
        if not (data := os.environ.get("CMRC_DATA")):
            raise InputError("CMRC_DATA is not set. Set it to the folder in docs/training.md.")
        self.data, self.work = Path(data), work
        (work / "data").mkdir(parents=True, exist_ok=True)

    def official(self, part: str) -> list[Source]:
        """`tune` or `report`, for both tracks."""
        return [Source(*labelled_paths(self.data / "cmrc2017" / f"{t}.{part}")) for t in TRACKS]

    def real_questions(self, name: str) -> Source:
        return Source(self.data / "questions" / f"{name}.json.gz", None)

    @cached_property
    def _tune_stories(self) -> list[dict[str, int]]:
        return stories_of(self.official("tune"))

    def fold(self, number: int) -> tuple[list[Source], list[Source]]:
        """Both tracks of `tune`, without one fifth of its stories, and that fifth."""
        stories = sorted({story for file in self._tune_stories for story in file.values()})
        held_out = set(stories[number::FOLDS])

        def part(held: bool) -> list[Source]:
            return [
                replace(source, only=frozenset(q for q in file if (file[q] in held_out) == held))
                for source, file in zip(self.official("tune"), self._tune_stories, strict=True)
            ]

        return part(False), part(True)

    def json_lines(self, name: str, rows: Iterable[object]) -> Path:
        with write_atomically(path := self.work / "data" / f"{name}.jsonl") as out:
            out.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)
        return path

    def make(self, name: str, command: str, paths: Sequence[Path], **options: Any) -> Source:
        source = Source(*labelled_paths(self.work / "data" / name))
        note = sources_path(source.questions)
        made = json.loads(note.read_text(encoding="utf-8"))["made"] if note.exists() else {}
        if not made or any(made.get(option, value) != value for option, value in options.items()):
            make(command, paths, self.work / "data" / name, force=True, **options)
        return source

    def from_stories(self, name: str, command: str, files: Sequence[str], **options: Any) -> Source:
        """Questions on stories that are in neither `tune` nor `report`."""
        paths = [self.data / "stories" / f"{file}.jsonl.gz" for file in files]
        exclude = [s.questions for part in ("tune", "report") for s in self.official(part)]
        return self.make(name, command, paths, exclude=exclude, **options)

    def from_tune(self, name: str, command: str, **options: Any) -> list[Source]:
        """Questions on the passages of `tune`, without the stories of fold 0."""
        held_out = self.work / "data" / "tune.fold0"
        write_labelled(
            held_out,
            (
                replace(example, qid=f"<{track}_{example.qid[1:]}")
                for track, source in zip(TRACKS, self.fold(0)[1], strict=True)
                for example in source.examples(Faults())
                if example.qid in (source.only or ())
            ),
        )
        exclude = [labelled_paths(held_out)[0], *(s.questions for s in self.official("report"))]
        return [
            self.make(
                f"{track}.tune.{name}",
                command,
                [source.questions],
                answers=source.answers,
                exclude=exclude,
                **options,
            )
            for track, source in zip(TRACKS, self.official("tune"), strict=True)
        ]

    def trained(
        self,
        name: str,
        sources: Sequence[Source],
        valid: Sequence[Source],
        init: TrainedModel | None,
        changes: Mapping[str, object],
        **options: Any,
    ) -> TrainedModel:
        """Train WORK/NAME, or open it if this very run has been done."""
        out = (self.work / name).absolute()
        if not (out / MANIFEST).exists():
            say(f"step {name}")
            start = str(init.path) if init else None
            return train(
                sources,
                valid,
                out,
                init=start,
                changes=changes,
                resume=True,
                keep_start=False,
                **options,
            )
        model = open_model(str(out))
        *earlier, run = model.history
        if (
            [(record["sha256"], record["answers_sha256"]) for record in run["train"]]
            != [tuple(checksums(source).values()) for source in sources]
            or run.get("subsets") != subsets([*sources, *valid])
            or run.get("changes") != changes
            or earlier != (init.history if init else [])
        ):
            raise InputError(f"{out}: was trained by another recipe. Delete it.")
        return model

    def step(
        self,
        name: str,
        sources: Sequence[Source],
        *,
        valid: Sequence[Source] | None = None,
        init: RecurrentModel | None = None,
        preset: str | None = None,
        changes: Mapping[str, object] | None = None,
        tuned: Tuning | None = None,
    ) -> RecurrentModel:
        """A step of the BiGRU reader, by default for one epoch with no word budget."""
        changes = {"epochs": 1, "batch_words": RecurrentSettings().batch_words, **(changes or {})}
        valid = valid or self.official("tune")
        model = self.trained(name, sources, valid, init, changes, preset=preset, tuned=tuned)
        return as_recurrent(model)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run_command(*arguments: object) -> None:
    """Run `cmrc`, and stop if it fails."""
    if code := cmrc(list(map(str, arguments))):
        raise SystemExit(code)


def run_recipe(
    parser: argparse.ArgumentParser, main: Callable[[Workspace, argparse.Namespace], None]
) -> None:
    parser.add_argument("--work", type=Path, default=Path("runs"), help="default: runs")
    args = parser.parse_args()
    try:
        main(Workspace(args.work), args)
    except InputError as error:
        parser.exit(2, f"cmrc: {error}\n")
