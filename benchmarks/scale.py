"""Run `cmrc train` for one epoch of `lite` on generated questions of the official shape.

    python -m benchmarks.scale 30000 300000

300,000 questions need 13 GB in the temporary folder.
"""

import argparse
import csv
import os
import tempfile
from pathlib import Path

from benchmarks.generate import generate
from benchmarks.measure import measure, row
from cmrc.training.curves import TABLE


def run(folder: Path, count: int) -> None:
    os.environ["CMRC_CACHE"] = str(folder / "cache")
    train, valid = generate(folder / "train", count), generate(folder / "valid", 100)
    out, preprocessing = folder / "model", [0.0]

    def watch(seconds: float) -> None:
        if not out.exists():  # it is made as soon as the questions are encoded
            preprocessing[0] = seconds

    measured = measure(
        *("-m", "cmrc", "train", "--set", "epochs=1", "--out", out),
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
    counts = parser.parse_args().counts
    row("Questions", "Preprocessing", "One epoch", "Whole command", "Peak memory", "Cache")
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), count)


if __name__ == "__main__":
    main()
