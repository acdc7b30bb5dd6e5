"""A run's figures for people: a CSV file and a learning curve, rewritten at each checkpoint."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from cmrc.support.files import write_atomically

TABLE = "metrics.csv"
PICTURE = "learning-curve.png"
_COLUMNS = (
    "epoch",
    "step",
    "questions",
    "seconds",
    "questions_per_second",
    "loss",
    "valid_loss",
    "valid_accuracy",
)

Row = dict[str, float]


def write_metrics(folder: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: round(value, 4) for name, value in row.items()} for row in rows)
    with write_atomically(folder / TABLE) as stream:
        stream.write(text.getvalue().encode())
    if rows:
        _draw(folder / PICTURE, rows)


def _draw(path: Path, rows: Sequence[Row]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure((9, 3.5), layout="constrained")
    losses, accuracies = figure.subplots(1, 2, sharex=True)
    for axes, name, label, style in (
        (losses, "loss", "training", "C0.-"),
        (losses, "valid_loss", "validation", "C1o-"),
        (accuracies, "valid_accuracy", "validation", "C1o-"),
    ):
        known = [row for row in rows if name in row]
        axes.plot([r["questions"] for r in known], [r[name] for r in known], style, label=label)
    for axes, title in ((losses, "Loss"), (accuracies, "Accuracy")):
        axes.set(title=title, xlabel="questions trained on")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        axes.legend()
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    with write_atomically(path) as stream:
        figure.savefig(stream, format="png", dpi=110)
