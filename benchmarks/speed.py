"""Measure each speed on the CPU beside its baseline. Needs the `benchmarks` extra.

python -m benchmarks.speed [--questions DOC_QUERY ANSWERS] [--only WORK]...
"""

import argparse
import os
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks._generate import generate
from benchmarks._measure import Measured, measure, row
from cmrc.preprocess._doc_query import labelled_paths, write_labelled
from cmrc.preprocess._errors import Faults
from cmrc.preprocess._labelled import Source

_MANY, _FULL = 2000, 200


class Bench:
    def __init__(self, folder: Path, source: Source) -> None:
        self._folder = folder
        self._examples = list(islice(source.examples(Faults()), _MANY))

    def _files(self, count: int) -> tuple[Path, Path]:
        repeated = enumerate(islice(cycle(self._examples), count))
        prefix = self._folder / str(count)
        write_labelled(prefix, (replace(example, qid=f"<qid_{n}>") for n, example in repeated))
        return labelled_paths(prefix)

    def _predict(self, system: str, count: int) -> Measured:
        # A first run may download or prepare the encoder, and reads the libraries from the disk.
        runs = [
            measure("-m", "cmrc", "predict", self._files(size)[0], "-", "--system", system)
            for size in (1, count)
        ]
        return runs[1]

    def _workload(self, name: str, count: int) -> Measured:
        return measure("-m", "benchmarks._workloads", name, *self._files(count))

    def one(self) -> None:
        baseline = [measure("-c", "import tensorflow, keras") for _ in range(2)][1]
        _compare("`lite`, one question", baseline, self._predict("lite", 1))

    def lite(self) -> None:
        baseline = self._workload("paper_predict", _MANY)
        _compare(f"`lite`, {_MANY:,} questions", baseline, self._predict("lite", _MANY))

    def full(self) -> None:
        ours = self._predict("full", _FULL)
        _compare(f"`full`, {_FULL} questions", self._workload("transformers_predict", _FULL), ours)

    def training(self) -> None:
        runs = [self._workload(name, _MANY) for name in ("paper_train", "lite_train")]
        rates = [float(run.output) for run in runs]
        cells = (
            f"{r:.1f} a second, {m.gigabytes:.2f} GB" for r, m in zip(rates, runs, strict=True)
        )
        row("`lite` training", *cells, f"{rates[1] / rates[0]:.1f}×")


def _compare(work: str, baseline: Measured, ours: Measured) -> None:
    cells = (f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB" for run in (baseline, ours))
    row(work, *cells, f"{baseline.seconds / ours.seconds:.1f}×")


def main() -> None:
    works = ["one", "lite", "full", "training"]
    parser = argparse.ArgumentParser(description="Measure each speed beside its baseline.")
    parser.add_argument("--questions", nargs=2, type=Path, help="default: generated ones")
    parser.add_argument("--only", choices=works, action="append")
    args = parser.parse_args()
    os.environ["CMRC_DEVICE"] = "cpu"
    with tempfile.TemporaryDirectory() as name:
        questions, answers = args.questions or generate(Path(name, "generated"), _MANY)
        bench = Bench(Path(name), Source(questions, answers))
        row("Work", "Baseline", "Ours", "Ratio")
        for work in args.only or works:
            getattr(bench, work)()


if __name__ == "__main__":
    main()
