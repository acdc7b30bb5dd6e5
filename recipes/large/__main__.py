"""Train `large` by its recipe, and print the tables that chose it. None of this reads `report`.

    CMRC_DATA=DIR scripts/python.sh train recipes.large train|ship|steps|parts|hard|shortcuts...

Each run is kept in --work, so a stopped command continues where it was.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np

from cmrc.datasets.subsets import TRACKS
from cmrc.inference.system import System
from cmrc.model.folder import MANIFEST, copy_model, open_model, shipped_folder
from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.reader import TrainedModel
from cmrc.preprocess.example import Example
from cmrc.preprocess.query import to_query
from cmrc.support.processes import map_in_order
from recipes.large.data import examples
from recipes.large.recipe import SHIPPED_RECIPE, Recipe
from recipes.large.shortcuts import shortcuts
from recipes.large.stories import story_cloze, story_questions
from recipes.workspace import FOLDS, Workspace, row, run_recipe

_PARTS = {"over_attention": "No attention over attention", "rerank": "No re-ranking"}
_HARD: dict[str, Callable[[Example], bool]] = {
    "Cloze, 600 characters or more": lambda e: e.is_cloze and len("".join(e.passage.keys)) >= 600,
    "Cloze, the answer occurs once": lambda e: (
        e.is_cloze and e.passage.spellings.count(e.answer or "") == 1
    ),
    "User, who": lambda e: to_query(e).kind == "who",
}


def on_tune(recipe: Recipe, model: TrainedModel) -> list[Prediction]:
    system = System([model])
    return list(map_in_order(system.answer, examples(recipe.workspace.official("tune"))))


def cross_validated(recipe: Recipe) -> list[Prediction]:
    """Each track has a run of its name, which trains on `tune`."""
    predictions: list[Prediction] = []
    for (number, track), fold in product(enumerate(TRACKS), range(FOLDS)):
        run = recipe.runs[track]
        changes = {part: [one | {"fold": fold} for one in run[part]] for part in ("train", "valid")}
        system = System([recipe.train(track, f"fold{fold}" if fold else "", changes)])
        asked = examples([recipe.workspace.fold(fold)[1][number]])
        predictions += map_in_order(system.answer, asked)
    return predictions


def _is_right(found: Prediction) -> bool:
    return found.answer == found.example.answer


def _accuracy(predictions: Iterable[Prediction]) -> str:
    return f"{100 * np.mean(list(map(_is_right, predictions))):.1f}"


def _scores(predictions: Sequence[Prediction]) -> list[str]:
    tracks = ([p for p in predictions if p.example.is_cloze == cloze] for cloze in (True, False))
    return list(map(_accuracy, tracks))


def _without_cloze(model: TrainedModel) -> TrainedModel:
    """So that its words answer both tracks."""
    return replace(model, cloze=None) if isinstance(model, PretrainedModel) else model


def steps(recipe: Recipe) -> None:
    row("On tune", "Cloze", "User")
    for run in ("again", "deep"):
        row(run, *_scores(on_tune(recipe, _without_cloze(recipe.train(run)))))
    row("cross-validated", *_scores(cross_validated(recipe)))


def parts(recipe: Recipe) -> None:
    row("Frozen, on tune", "Cloze", "User")
    row("Every part", *_scores(on_tune(recipe, recipe.train("frozen"))))
    for setting, title in _PARTS.items():
        changes = {"settings": recipe.runs["frozen"]["settings"] | {setting: False}}
        row(title, *_scores(on_tune(recipe, recipe.train("frozen", f"no_{setting}", changes))))


def hard(recipe: Recipe) -> None:
    row("Cross-validated", "Questions", "Accuracy")
    predictions = cross_validated(recipe)
    for title, belongs in _HARD.items():
        chosen = [found for found in predictions if belongs(found.example)]
        row(title, len(chosen), _accuracy(chosen))


def held_out(recipe: Recipe) -> None:
    """The shipped model on stories that no run trains on."""
    tracks = (make(recipe.workspace, held_out=True) for make in (story_cloze, story_questions))
    asked = examples(chain.from_iterable(tracks))
    row("Model-written stories", "Cloze", "User")
    row(len(asked), *_scores(list(map_in_order(System([open_model("large")]).answer, asked))))


def train(recipe: Recipe) -> TrainedModel:
    return recipe.train(list(recipe.runs)[-1])


def ship(recipe: Recipe) -> None:
    copy_model(model := train(recipe), shipped := shipped_folder("large"))
    for stale in {path.name for path in shipped.iterdir()} - {MANIFEST, *model.files()}:
        (shipped / stale).unlink()


WORK: dict[str, Callable[[Recipe], object]] = {
    work.__name__: work for work in (train, ship, steps, parts, hard, held_out, shortcuts)
}


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for name in args.names:
        WORK[name](Recipe(args.recipe, workspace, args.only))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train large, or measure it on tune.")
    parser.add_argument("names", nargs="+", choices=list(WORK))
    parser.add_argument("--recipe", type=Path, default=SHIPPED_RECIPE, help="default: large.toml")
    parser.add_argument("--only", metavar="RUN", help="this run alone, from the shipped model")
    run_recipe(parser, main)
