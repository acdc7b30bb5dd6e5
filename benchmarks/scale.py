"""Run `cmrc train` for one epoch on generated questions of the official shape.

    python -m benchmarks.scale 30000 300000
    python -m benchmarks.scale --preset large --per-passage 8 35400 354000

`large` gets a tiny random encoder. The temporary folder needs up to 13 GB.
"""

import argparse
import csv
import os
import tempfile
from pathlib import Path

from benchmarks.generate import generate, generate_encoder
from benchmarks.measure import measure, row
from cmrc.training.curves import TABLE


def run(folder: Path, count: int, preset: str, per_passage: int) -> None:
    os.environ["CMRC_CACHE"] = str(folder / "cache")
    train = generate(folder / "train", count, per_passage=per_passage)
    valid, options = generate(folder / "valid", 100), ["--preset", preset]
    if preset == "large":
        options += ["--encoder", str(generate_encoder(folder / "encoder")), "--set=upper_layers=1"]
    out, preprocessing = folder / "model", [0.0]

    def watch(seconds: float) -> None:
        if not out.exists():  # it is made as soon as the questions are encoded
            preprocessing[0] = seconds

    measured = measure(
        *("-m", "cmrc", "train", "--set", "epochs=1", "--out", out, *options),
        *("--train", train[0], "--answers", train[1]),
        *("--valid", valid[0], "--valid-answers", valid[1]),
        watch=watch,
    )
    with (out / TABLE).open(encoding="utf-8") as stream:
        *_, last = csv.DictReader(stream)
    times = (preprocessing[0], float(last["seconds"]), measured.seconds)
    cached = sum(path.stat().st_size for path in (folder / "cache").rglob("*"))
    row(
        f"{int(last['questions']):,}",
        *(f"{seconds:,.0f} s" for seconds in times),
        f"{measured.gigabytes:.2f} GB",
        f"{cached / 1e9:.1f} GB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure training at scale.")
    parser.add_argument("counts", metavar="QUESTIONS", type=int, nargs="+")
    parser.add_argument("--preset", choices=["lite", "large"], default="lite")
    parser.add_argument("--per-passage", type=int, choices=range(1, 9), default=1, metavar="N")
    args = parser.parse_args()
    row("Questions", "Preprocessing", "One epoch", "Whole command", "Peak memory", "Cache")
    for count in args.counts:
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), count, args.preset, args.per_passage)


if __name__ == "__main__":
    main()
