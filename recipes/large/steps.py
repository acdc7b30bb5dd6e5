"""The steps behind `large`. Only the last meets a story of `tune`, and it trains the head alone."""

from dataclasses import replace
from functools import cache
from itertools import islice

from cmrc.model.reader import TrainedModel
from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from recipes.large.written import written_questions
from recipes.workspace import CHILDREN, Workspace

_HEAD_ONLY = {"adapters": False, "cache_states": True}
_MOST_REAL_WORDS = 260  # in the passage of a real question, to spare the processor


def _first(source: Source, count: int, after: int = 0) -> Source:
    return replace(source, only=frozenset(f"<qid_{after + number}>" for number in range(count)))


def made_cloze(workspace: Workspace, seed: int = 7) -> Source:
    options = {"per_passage": 8, "seed": seed, "limit": 12_000}
    return workspace.from_stories(f"large.cloze{seed}", "make-cloze", CHILDREN, **options)


def real_questions(workspace: Workspace, count: int) -> Source:
    """People's questions about Wikipedia whose answer is one word, and not a number or a date."""
    source = workspace.real_questions("cmrc2018_train")
    usable = (
        example.qid
        for example in source.examples(Faults())
        if answer_position(example) is not None
        and (example.answer or "").isalpha()
        and not example.passage.has_more_words_than(_MOST_REAL_WORDS)
    )
    return replace(source, only=frozenset(islice(usable, count)))


@cache
def frozen(workspace: Workspace, without: str | None = None) -> TrainedModel:
    """The head on the encoder as it was pretrained, whole or without one part."""
    sources = [_first(made_cloze(workspace), 2000), _first(written_questions(workspace), 600)]
    name, changes = "large.frozen", _HEAD_ONLY | {"learning_rate": 1e-3, "accumulate": 4}
    if without:
        name, changes = f"{name}.no_{without}", changes | {without: False}
    valid = workspace.official("tune")
    return workspace.trained(name, sources * 2, valid, None, changes, preset="large")


@cache
def adapted(workspace: Workspace) -> TrainedModel:
    """Adapters and the head together, starting from the frozen model's exact scores."""
    sources = [
        _first(made_cloze(workspace), 4000),
        _first(written_questions(workspace), 1500),
        real_questions(workspace, 100),
    ]
    changes = {"learning_rate": 2.5e-4, "accumulate": 4, "cache_states": True}
    valid = workspace.official("tune")
    return workspace.trained("large.adapted", sources, valid, frozen(workspace), changes)


@cache
def refitted(workspace: Workspace) -> TrainedModel:
    """A new head on those adapters, from questions that they have not met."""
    written = _first(written_questions(workspace), 400, after=1500)
    sources = [_first(made_cloze(workspace, 8), 2400), written]
    changes = _HEAD_ONLY | {"new_head": True, "learning_rate": 1e-3, "accumulate": 4}
    valid = workspace.official("tune")
    return workspace.trained("large.refitted", sources * 2, valid, adapted(workspace), changes)


@cache
def adapted_again(workspace: Workspace) -> TrainedModel:
    """A longer round, on new blanks and the rest of the model-written questions."""
    written = _first(written_questions(workspace), 1100, after=1500)
    sources = [made_cloze(workspace, 8), _first(made_cloze(workspace, 9), 4000), written]
    changes = {"learning_rate": 2.5e-4, "accumulate": 4, "cache_states": True}
    valid = workspace.official("tune")
    return workspace.trained("large.again", sources, valid, refitted(workspace), changes)


def on_tune(workspace: Workspace, start: TrainedModel, fold: int) -> TrainedModel:
    """Fit the head to `tune` without one fold, which then only sets the calibration."""
    kept, held_out = workspace.fold(fold)
    changes = _HEAD_ONLY | {"learning_rate": 1e-3, "accumulate": 8, "blanks_per_pass": 1}
    return workspace.trained(f"{start.path.name}.fold{fold}", kept * 2, held_out, start, changes)
