"""Print the tables of docs/results.md, training whatever they need that --work lacks.

    CMRC_DATA=DIR scripts/python.sh train recipes.results TABLE...

`tune` and `precision` use only `tune`, and are those by which to choose between ideas. The others
score `report`, and are for systems that will be published whatever they score.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cmrc.evaluation.statistics import interval_by_story, paired_test
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.reader import TrainedModel
from cmrc.model.recurrent.model import RecurrentModel
from cmrc.model.runtime.backend import load_keras
from cmrc.preprocess.formats.doc_query import read_reference
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from cmrc.support.processes import map_in_order
from cmrc.training.calibration import calibration_error
from recipes.retrain import children_asked, children_cloze, lite_steps
from recipes.workspace import Workspace, row, run_recipe, stories_of

WINNERS = ("cloze.6estates.ensemble", "user.ecnu.ensemble")
SYSTEMS = ("large", "full", "lite", "full+lite")
LITE_ABLATIONS: dict[str, dict[str, object]] = {
    "all": {},
    "sum": {"attention": "sum"},
    "no-attention": {"attention": "none"},
    "no-features": {"match_features": False},
    "no-vectors": {"word_vectors": False},
    "no-characters": {"characters": False},
    "no-fit": {"word_fit": False},
}


@dataclass
class Outcome:
    right: list[bool] = field(default_factory=list)
    confidence: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{100 * np.mean(self.right):.1f}"


def answer(models: Sequence[TrainedModel], *sources: Source, in_keras: bool = False) -> Outcome:
    outcome, system = Outcome(), System(models, in_keras=in_keras)
    examples = (example for source in sources for example in source.examples(Faults()))
    for found in map_in_order(system.answer, examples):
        outcome.right.append(found.answer == found.example.answer)
        outcome.confidence.append(float(found.probabilities.max()))
    return outcome


def tune(workspace: Workspace) -> None:
    model = lite_steps(workspace)["real"]
    row("On tune", "Cloze", "User")
    row("lite, before tune", *(answer([model], source) for source in workspace.official("tune")))


def precision(workspace: Workspace) -> None:
    """What the int8 encoder costs."""
    load_keras()
    models, sources = [open_model("full")], workspace.official("tune")
    row("int8", "float32")
    row(*(answer(models, *sources, in_keras=in_keras) for in_keras in (False, True)))


def systems(workspace: Workspace, chosen: Sequence[str] = SYSTEMS) -> None:
    row("Track", "System", "Accuracy", "95% interval", "Against the winner", "Calibration error")
    for source, winner in zip(workspace.official("report"), WINNERS, strict=True):
        stories = stories_of([source])[0]
        board = workspace.data / "cmrc2017" / "leaderboard"
        theirs = read_reference(board / f"{winner}.report.out", Faults())
        best = Outcome([theirs.get(e.qid) == e.answer for e in source.examples(Faults())])
        outcomes = {name: answer(list(map(open_model, name.split("+"))), source) for name in chosen}
        for name, outcome in {**outcomes, winner: best}.items():
            low, high = interval_by_story(outcome.right, list(stories.values()))
            cells = [winner.split(".")[0], name, outcome, f"{100 * low:.1f}–{100 * high:.1f}"]
            if outcome is not best:
                lead = 100 * (np.mean(outcome.right) - np.mean(best.right))
                p = paired_test(outcome.right, best.right, list(stories.values()))
                error = 100 * calibration_error(outcome.confidence, outcome.right)
                cells += [f"{lead:+.1f}, p = {p:.2g}", f"{error:.1f}"]
            row(*cells)


def steps(workspace: Workspace) -> None:
    row("Step", "Cloze", "User")
    for name, model in lite_steps(workspace).items():
        row(name, *(answer([model], source) for source in workspace.official("report")))


def lite_ablation(workspace: Workspace, name: str) -> RecurrentModel:
    sources = [
        children_cloze(workspace, 2, 4),
        children_cloze(workspace, 3, 4),
        children_asked(workspace, 1, 3),
    ]
    return workspace.step(f"lite.part.{name}", sources, preset="lite", changes=LITE_ABLATIONS[name])


def parts(workspace: Workspace) -> None:
    row("Variant", "Cloze", "User", "Both", "Against all")
    report = workspace.official("report")
    stories = [story for file in stories_of(report) for story in file.values()]
    both = {}
    for name in LITE_ABLATIONS:
        cloze, user = (answer([lite_ablation(workspace, name)], source) for source in report)
        both[name] = Outcome(cloze.right + user.right)
        p = paired_test(both[name].right, both["all"].right, stories)
        row(name, cloze, user, both[name], f"p = {p:.2g}")


TABLES: dict[str, Callable[[Workspace], None]] = {
    table.__name__: table for table in (tune, precision, systems, steps, parts)
}


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for name in args.tables:
        if name == "systems" and args.system:
            systems(workspace, args.system)
        else:
            TABLES[name](workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the published figures.")
    parser.add_argument("tables", nargs="+", choices=list(TABLES))
    parser.add_argument("--system", choices=SYSTEMS, action="append", help="for systems: only this")
    run_recipe(parser, main)
