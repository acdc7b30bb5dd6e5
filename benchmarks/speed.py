"""Measure each speed on the CPU beside its baseline. Needs the `benchmarks` extra.

    python -m benchmarks.speed [--questions DOC_QUERY ANSWERS] [--only WORK]... [--rounds N]
        [--count N] [--checkout DIR]

A shared machine's speed drifts, so the sides take turns, and their medians are compared.
`spans` runs only if it is named, and wants user questions: its baseline is their one-word answers.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.generate import generate
from benchmarks.measure import measure, row
from cmrc.cli.options import whole_number
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults

_MANY, _TRAINED = 2000, 6000
_WITH_ENCODER = {  # and the workloads of their baselines
    "full": {"transformers": "bert_predict"},
    "large": {"transformers": "roberta_predict", "CTranslate2": "ctranslate2_predict"},
}
_USUAL = ("one", "lite", "training", *_WITH_ENCODER)
_FROM_CHECKOUT = "import os, runpy; os.chdir({!r}); runpy.run_module('cmrc', run_name='__main__')"

Command = tuple[object, ...]  # Python's arguments


class Work(NamedTuple):
    title: str
    baselines: dict[str, Command]
    ours: Command
    prints_rate: bool = False  # in questions a second. Otherwise the whole process is timed.


def _as_plain_text(path: Path, examples: Iterable[Example]) -> Path:
    with path.open("w", encoding="utf-8") as out:
        for example in examples:
            passage, question = ("".join(t.spellings) for t in (example.passage, example.question))
            print(json.dumps({"context": passage, "question": question}), file=out)
    return path


def _works(folder: Path, source: Source, few: int, checkout: Path | None) -> dict[str, Work]:
    """A system with an encoder answers only a `few` questions, spread evenly over the file."""
    examples = list(islice(source.examples(Faults()), _TRAINED))
    files = {}
    for count in (1, _MANY, few, _TRAINED):
        repeated = enumerate(islice(cycle(examples[:: len(examples) // count or 1]), count))
        write_labelled(folder / str(count), (replace(e, qid=f"<qid_{n}>") for n, e in repeated))
        files[count] = labelled_paths(folder / str(count))

    def predict(system: str, count: int, root: Path | None = None) -> Command:
        cmrc = ("-c", _FROM_CHECKOUT.format(str(root))) if root else ("-m", "cmrc")
        return *cmrc, "predict", files[count][0], "-", "--system", system

    def workload(name: str, count: int) -> Command:
        return "-m", "benchmarks.workloads", name, *files[count]

    def with_encoder(system: str, count: int) -> Work:
        baselines = {title: workload(name, count) for title, name in _WITH_ENCODER[system].items()}
        baselines |= {checkout.name: predict(system, count, checkout)} if checkout else {}
        return Work(f"`{system}`, {count} questions", baselines, predict(system, count))

    plain = _as_plain_text(folder / "plain.jsonl", Source(*files[few]).examples(Faults()))
    spans = "-m", "cmrc", "predict", plain, "-", "--system", "large", "--unit", "spans"

    importing: dict[str, Command] = {"Imports": ("-c", "import tensorflow, keras")}
    paper = {"Plain Keras": workload("paper_predict", _MANY)}
    training = {"Plain Keras": workload("paper_train", _TRAINED)}, workload("lite_train", _TRAINED)
    return {
        "one": Work("`lite`, one question", importing, predict("lite", 1)),
        "lite": Work(f"`lite`, {_MANY:,} questions", paper, predict("lite", _MANY)),
        "training": Work("`lite`, training", *training, prints_rate=True),
        "spans": Work(f"`large`, {few} spans", {"Words": predict("large", few)}, spans),
        **{name: with_encoder(name, few) for name in _WITH_ENCODER},
        **{f"first {name}": with_encoder(name, 1) for name in _WITH_ENCODER},
    }


def compare(work: Work, rounds: int) -> None:
    commands = [*work.baselines.values(), work.ours]
    runs = [[measure(*command) for command in commands] for _ in range(rounds)]
    cells, costs = [], []
    for side in zip(*runs, strict=True):
        costs.append([1 / float(run.output) if work.prints_rate else run.seconds for run in side])
        cost = median(costs[-1])
        speed = f"{1 / cost:.1f} a second" if work.prints_rate else f"{cost:.1f} s"
        cells.append(f"{speed}, {max(run.gigabytes for run in side):.2f} GB")
    for title, cell, theirs in zip(work.baselines, cells, costs, strict=False):
        ratios, ratio = np.divide(theirs, costs[-1]), median(theirs) / median(costs[-1])
        spread = f"{ratios.min():.2f}–{ratios.max():.2f}"
        row(work.title, title, cell, cells[-1], f"{ratio:#.3g}×", spread)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure each speed beside its baselines.")
    parser.add_argument("--questions", nargs=2, type=Path, help="default: generated ones")
    parser.add_argument("--only", choices=[*_USUAL, "spans"], action="append")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=5, metavar="N")
    parser.add_argument(
        "--count", type=whole_number(1), default=200, metavar="N", help="for full and large"
    )
    parser.add_argument(
        "--checkout", type=Path, metavar="DIR", help="of another version, as their further baseline"
    )
    args = parser.parse_args()
    os.environ["CMRC_DEVICE"] = "cpu"
    with tempfile.TemporaryDirectory() as name:
        questions, answers = args.questions or generate(Path(name, "generated"), _TRAINED)
        checkout = args.checkout and args.checkout.resolve()
        works = _works(Path(name), Source(questions, answers), args.count, checkout)
        row("Work", "Baseline", "Its cost", "Ours", "Ratio", "Round by round")
        for key in args.only or _USUAL:
            # A first run compiles the libraries, or downloads and prepares the encoder.
            first = works.get(f"first {'large' if key == 'spans' else key}", works["one"])
            for command in (first.ours, *first.baselines.values()):
                measure(*command)
            compare(works[key], args.rounds)


if __name__ == "__main__":
    main()
