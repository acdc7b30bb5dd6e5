"""Measure each speed on the CPU beside its baseline. Needs the `benchmarks` extra.

    python -m benchmarks.speed [--questions DOC_QUERY ANSWERS] [--only WORK]... [--rounds N]

A shared machine's speed drifts, so the two sides take turns, and their medians are compared.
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

from benchmarks.generate import generate
from benchmarks.measure import measure, row
from cmrc.preprocess.example import Example
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults

_MANY, _FULL, _TRAINED = 2000, 200, 6000
_WITH_ENCODER = {"full": "bert_predict", "large": "roberta_predict"}  # and their baselines

Command = tuple[object, ...]  # Python's arguments


class Work(NamedTuple):
    title: str
    baseline: Command
    ours: Command
    prints_rate: bool = False  # in questions a second. Otherwise the whole process is timed.


def _as_plain_text(path: Path, examples: Iterable[Example]) -> Path:
    with path.open("w", encoding="utf-8") as out:
        for example in examples:
            passage, question = ("".join(t.spellings) for t in (example.passage, example.question))
            print(json.dumps({"context": passage, "question": question}), file=out)
    return path


def _works(folder: Path, source: Source) -> dict[str, Work]:
    examples = list(islice(source.examples(Faults()), _TRAINED))
    files = {}
    for count in (1, _MANY, _FULL, _TRAINED):
        repeated = enumerate(islice(cycle(examples), count))
        write_labelled(folder / str(count), (replace(e, qid=f"<qid_{n}>") for n, e in repeated))
        files[count] = labelled_paths(folder / str(count))

    def predict(system: str, count: int) -> Command:
        return "-m", "cmrc", "predict", files[count][0], "-", "--system", system

    def workload(name: str, count: int) -> Command:
        return "-m", "benchmarks.workloads", name, *files[count]

    plain = _as_plain_text(folder / "plain.jsonl", islice(cycle(examples), _FULL))
    spans = "-m", "cmrc", "predict", plain, "-", "--system", "large", "--unit", "spans"

    importing = ("-c", "import tensorflow, keras")
    training = workload("paper_train", _TRAINED), workload("lite_train", _TRAINED)
    return {
        "one": Work("`lite`, one question", importing, predict("lite", 1)),
        "lite": Work(
            f"`lite`, {_MANY:,} questions", workload("paper_predict", _MANY), predict("lite", _MANY)
        ),
        "training": Work("`lite`, training", *training, prints_rate=True),
        "spans": Work(f"`large`, {_FULL} spans", predict("large", _FULL), spans),
        **{
            name: Work(
                f"`{name}`, {_FULL} questions", workload(baseline, _FULL), predict(name, _FULL)
            )
            for name, baseline in _WITH_ENCODER.items()
        },
    }


def compare(work: Work, rounds: int) -> None:
    runs = [(measure(*work.baseline), measure(*work.ours)) for _ in range(rounds)]
    cells, costs = [], []
    for side in zip(*runs, strict=True):
        costs.append([1 / float(run.output) if work.prints_rate else run.seconds for run in side])
        cost = median(costs[-1])
        speed = f"{1 / cost:.1f} a second" if work.prints_rate else f"{cost:.1f} s"
        cells.append(f"{speed}, {max(run.gigabytes for run in side):.2f} GB")
    ratios = [theirs / ours for theirs, ours in zip(*costs, strict=True)]
    ratio = median(costs[0]) / median(costs[1])
    row(work.title, *cells, f"{ratio:#.3g}×", f"{min(ratios):.1f}–{max(ratios):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure each speed beside its baseline.")
    parser.add_argument("--questions", nargs=2, type=Path, help="default: generated ones")
    parser.add_argument(
        "--only", choices=["one", "lite", "training", "spans", *_WITH_ENCODER], action="append"
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=5, metavar="N")
    args = parser.parse_args()
    os.environ["CMRC_DEVICE"] = "cpu"
    with tempfile.TemporaryDirectory() as name:
        questions, answers = args.questions or generate(Path(name, "generated"), _TRAINED)
        works = _works(Path(name), Source(questions, answers))
        chosen = args.only or [key for key in works if key != "spans"]
        # A first run compiles the libraries, or downloads and prepares the encoder.
        measure(*works["one"].baseline)
        measure(*works["one"].ours)
        for name in _WITH_ENCODER.keys() & {"large" if key == "spans" else key for key in chosen}:
            measure(*works["one"].ours, "--system", name)
        row("Work", "Baseline", "Ours", "Ratio", "Round by round")
        for key in chosen:
            compare(works[key], args.rounds)


if __name__ == "__main__":
    main()
