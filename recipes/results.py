"""Print the tables of docs/results.md, training whatever they need that --work lacks.

    CMRC_DATA=DIR scripts/python.sh train recipes.results TABLE...

`folds` and `precision` use only `tune`, and are those by which to choose between ideas. The others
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
from cmrc.model.recurrent.bert_features.training.cache import add_encoder_arrays
from cmrc.model.recurrent.model import RecurrentModel, as_recurrent
from cmrc.model.recurrent.reader import RecurrentReader
from cmrc.model.runtime.backend import load_keras
from cmrc.model.training import Tuning
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.doc_query import read_reference
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from cmrc.training.calibration import calibration_error
from recipes.retrain import (
    children_asked,
    children_cloze,
    encoded_questions,
    frozen_fold,
    full_fold,
    full_step,
    lite_steps,
)
from recipes.workspace import FOLDS, Workspace, row, run_recipe, stories_of

WINNERS = ("cloze.6estates.ensemble", "user.ecnu.ensemble")
LITE_ABLATIONS: dict[str, dict[str, object]] = {
    "all": {},
    "sum": {"attention": "sum"},
    "no-attention": {"attention": "none"},
    "no-features": {"match_features": False},
    "no-vectors": {"word_vectors": False},
    "no-characters": {"characters": False},
    "no-fit": {"word_fit": False},
}
FULL_ABLATIONS: dict[str, dict[str, object]] = {
    "all": {},
    "sum": {},
    "no-states": {"encoder_states": False},
    "no-clues": {"encoder_clues": False},
    "no-language": {"rerank": False},
}


@dataclass
class Outcome:
    right: list[bool] = field(default_factory=list)
    confidence: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{100 * np.mean(self.right):.1f}"


def _use_cache(
    model: RecurrentModel, reader: RecurrentReader, source: Source, in_keras: bool
) -> None:
    encode = reader.bert_features
    if encode and (encoder := model.encoder(in_keras=in_keras)):
        (file,) = load_labelled([source], model.inputs())
        add_encoder_arrays(file, encoder, 1)
        kept = {file.all_qids[index]: index for index in file.kept}
        reader.bert_features = lambda e: file.extra(kept[e.qid]) if e.qid in kept else encode(e)


def answer(
    models: Sequence[TrainedModel],
    source: Source,
    outcome: Outcome | None = None,
    in_keras: bool = False,
) -> Outcome:
    """Answer as `cmrc predict` does, but with the encoder's work taken from the cache."""
    outcome, system = outcome or Outcome(), System(models)
    for model, reader in zip(models, system.readers, strict=True):
        if isinstance(model, RecurrentModel) and isinstance(reader, RecurrentReader):
            _use_cache(model, reader, source, in_keras)
    for example in source.examples(Faults()):
        if source.only is None or example.qid in source.only:
            found = system.answer(example)
            outcome.right.append(found.answer == example.answer)
            outcome.confidence.append(float(found.probabilities.max()))
    return outcome


def folds(workspace: Workspace) -> None:
    row("On tune", "Cloze", "User")
    for name, model in (
        ("lite", lite_steps(workspace)["real"]),
        ("frozen", full_step(workspace, "real")),
    ):
        row(
            f"{name}, before tune",
            *(answer([model], source) for source in workspace.official("tune")),
        )
    for name, trained in (("frozen", frozen_fold), ("full", full_fold)):
        row(f"{name}, cross-validated", *cross_validated(workspace, trained))


def cross_validated(
    workspace: Workspace,
    trained: Callable[[Workspace, int], RecurrentModel],
    in_keras: bool = False,
) -> list[Outcome]:
    outcomes = [Outcome(), Outcome()]
    for fold in range(FOLDS):
        for source, outcome in zip(workspace.fold(fold)[1], outcomes, strict=True):
            answer([trained(workspace, fold)], source, outcome, in_keras)
    return outcomes


def quick_fold(workspace: Workspace, fold: int) -> RecurrentModel:
    """A briefly trained reader on the shipped encoder, which is tuned on no story of `tune`."""
    shipped, (kept, held_out) = as_recurrent(open_model("full")), workspace.fold(fold)
    assert shipped.tuning
    return workspace.step(
        f"quick.fold{fold}",
        kept * 3,
        valid=held_out,
        init=lite_ablation(workspace, "all"),
        preset="full",
        changes={"blanks_per_pass": 1},
        tuned=Tuning(shipped.tuning, shipped.history[-1]["encoder_tuned_on"]),
    )


def precision(workspace: Workspace) -> None:
    """What the int8 encoder costs. The shipped reader has met most of `tune`; the quick has not."""
    load_keras()
    row("Reader", "int8", "float32", "Right only in int8", "Only in float32")
    for name, trained in (
        ("shipped", lambda *_: as_recurrent(open_model("full"))),
        ("quick", quick_fold),
    ):
        tracks = (cross_validated(workspace, trained, in_keras) for in_keras in (False, True))
        rights = [cloze.right + user.right for cloze, user in tracks]
        alone = (np.greater(one, other).sum() for one, other in (rights, rights[::-1]))
        row(name, *map(Outcome, rights), *alone)


def systems(workspace: Workspace) -> None:
    row("Track", "System", "Accuracy", "95% interval", "Against the winner", "Calibration error")
    for source, winner in zip(workspace.official("report"), WINNERS, strict=True):
        stories = stories_of([source])[0]
        board = workspace.data / "cmrc2017" / "leaderboard"
        theirs = read_reference(board / f"{winner}.report.out", Faults())
        best = Outcome([theirs.get(e.qid) == e.answer for e in source.examples(Faults())])
        outcomes = {
            " + ".join(names): answer(list(map(open_model, names)), source)
            for names in (["full"], ["lite"], ["full", "lite"])
        }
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
    row("Step", "lite, cloze", "lite, user", "full, cloze", "full, user")
    for name, lite in lite_steps(workspace).items():
        full = frozen_fold(workspace, 0) if name == "tune" else full_step(workspace, name)
        row(
            name,
            *(answer([m], source) for m in (lite, full) for source in workspace.official("report")),
        )
    row(
        "fine-tuned",
        "",
        "",
        *(answer([full_fold(workspace, 0)], s) for s in workspace.official("report")),
    )


def lite_ablation(workspace: Workspace, name: str) -> RecurrentModel:
    sources = [
        children_cloze(workspace, 2, 4),
        children_cloze(workspace, 3, 4),
        children_asked(workspace, 1, 3),
    ]
    return workspace.step(f"lite.part.{name}", sources, preset="lite", changes=LITE_ABLATIONS[name])


def full_ablation(workspace: Workspace, name: str) -> RecurrentModel:
    init = lite_ablation(workspace, "sum" if name == "sum" else "all")
    sources = [encoded_questions(workspace)[kind] for kind in ("cloze", "real")]
    changes = FULL_ABLATIONS[name]
    return workspace.step(f"full.part.{name}", sources, init=init, preset="full", changes=changes)


def parts(workspace: Workspace) -> None:
    row("System", "Variant", "Cloze", "User", "Both", "Against all")
    report = workspace.official("report")
    stories = [story for file in stories_of(report) for story in file.values()]
    for system, variants, trained in (
        ("lite", LITE_ABLATIONS, lite_ablation),
        ("full", FULL_ABLATIONS, full_ablation),
    ):
        both = {}
        for name in variants:
            cloze, user = (answer([trained(workspace, name)], source) for source in report)
            both[name] = Outcome(cloze.right + user.right)
            p = paired_test(both[name].right, both["all"].right, stories)
            row(system, name, cloze, user, both[name], f"p = {p:.2g}")


TABLES = {table.__name__: table for table in (folds, precision, systems, steps, parts)}


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for name in args.tables:
        TABLES[name](workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the published figures.")
    parser.add_argument("tables", nargs="+", choices=list(TABLES))
    run_recipe(parser, main)
