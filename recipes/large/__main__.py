"""Train the shipped `large`, and print the tables that chose it. None of this reads `report`.

    CMRC_DATA=DIR scripts/python.sh train recipes.large ship|steps|parts|hard|precision...

Each step is kept in --work, so a stopped run continues where it was.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.pretrained.reader import PretrainedReader, adapter_inputs
from cmrc.model.pretrained.training.dataset import with_cache
from cmrc.model.reader import TrainedModel
from cmrc.model.runtime.backend import load_keras
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.query import to_query
from cmrc.support.errors import Faults
from cmrc.support.processes import map_in_order
from recipes.large.shipping import ship_task
from recipes.large.steps import adapted_again, frozen, on_tune
from recipes.workspace import FOLDS, Workspace, row, run_recipe

_PARTS = {"over_attention": "No attention over attention", "rerank": "No re-ranking"}
_HARD: dict[str, Callable[[Example], bool]] = {
    "Cloze, 600 characters or more": lambda e: e.is_cloze and len("".join(e.passage.keys)) >= 600,
    "Cloze, the answer occurs once": lambda e: (
        e.is_cloze and e.passage.spellings.count(e.answer or "") == 1
    ),
    "User, who": lambda e: to_query(e).kind == "who",
}


def _examples(sources: Iterable[Source]) -> list[Example]:
    return [e for s in sources for e in s.examples(Faults()) if s.only is None or e.qid in s.only]


def answer(
    model: TrainedModel, examples: Sequence[Example], in_keras: bool = False
) -> list[Prediction]:
    """As `cmrc predict` answers, but with the encoder's results kept in the cache."""
    system = System([model], in_keras=in_keras)
    (reader,) = system.readers
    assert isinstance(reader, PretrainedReader) and isinstance(model, PretrainedModel)
    assert reader.words is not None
    states = model.prepared(None)
    if in_keras:
        states = states.with_name(f"{states.name}-float32")
    adapters = adapter_inputs(model.weights())
    cached = with_cache(reader.words.encoder, states, adapters, model.settings.lower_adapters)
    reader.words = reader.words._replace(encoder=cached)
    return list(map_in_order(system.answer, examples))


def cross_validated(workspace: Workspace, start: TrainedModel) -> list[Prediction]:
    folds = ((on_tune(workspace, start, n), workspace.fold(n)[1]) for n in range(FOLDS))
    return [found for model, held_out in folds for found in answer(model, _examples(held_out))]


def _is_right(found: Prediction) -> bool:
    return found.answer == found.example.answer


def _accuracy(predictions: Iterable[Prediction]) -> str:
    return f"{100 * np.mean(list(map(_is_right, predictions))):.1f}"


def _scores(predictions: Sequence[Prediction]) -> list[str]:
    tracks = ([p for p in predictions if p.example.is_cloze == cloze] for cloze in (True, False))
    return list(map(_accuracy, tracks))


def steps(workspace: Workspace) -> None:
    row("On tune", "Cloze", "User")
    tune = _examples(workspace.official("tune"))
    model = adapted_again(workspace)
    row(model.path.name, *_scores(answer(model, tune)))
    row("cross-validated", *_scores(cross_validated(workspace, model)))


def parts(workspace: Workspace) -> None:
    row("Frozen, on tune", "Cloze", "User")
    tune = _examples(workspace.official("tune"))
    row("Every part", *_scores(answer(frozen(workspace), tune)))
    for setting, title in _PARTS.items():
        row(title, *_scores(answer(frozen(workspace, without=setting), tune)))


def hard(workspace: Workspace) -> None:
    row("Cross-validated", "Questions", "Accuracy")
    predictions = cross_validated(workspace, adapted_again(workspace))
    for title, belongs in _HARD.items():
        chosen = [found for found in predictions if belongs(found.example)]
        row(title, len(chosen), _accuracy(chosen))


def precision(workspace: Workspace) -> None:
    """What int8 costs the shipped model, whose head has trained on these questions."""
    model, examples = open_model("large"), _examples(workspace.official("tune"))
    load_keras()
    int8, float32 = answer(model, examples), answer(model, examples, in_keras=True)
    same = sum(one.answer == other.answer for one, other in zip(int8, float32, strict=True))
    row("Questions", "int8", "float32", "Same answer")
    row(len(examples), _accuracy(int8), _accuracy(float32), same)


def ship(workspace: Workspace) -> None:
    ship_task(on_tune(workspace, adapted_again(workspace), 0), Task.WORDS)


WORK = {work.__name__: work for work in (ship, steps, parts, hard, precision)}


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for name in args.names:
        WORK[name](workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train large, or measure it on tune.")
    parser.add_argument("names", nargs="+", choices=list(WORK))
    run_recipe(parser, main)
