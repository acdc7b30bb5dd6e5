"""The data that a recipe may name. Each function gives question files, or the rows of one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.example import Example, Task
from cmrc.preprocess.formats.doc_query import labelled_paths, write_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults, InputError
from recipes.large.extracted import public_extractions, written_extractions
from recipes.large.generated import generated
from recipes.large.generated.figures import figures
from recipes.large.stories import story_cloze, story_questions
from recipes.large.twins import twins
from recipes.large.written import one_word_rows, written_questions
from recipes.tasks import training_sets as sets
from recipes.workspace import CHILDREN, Workspace

_MOST_REAL_WORDS = 260  # in the passage of a person's question, to spare the processor


def examples(sources: Iterable[Source]) -> list[Example]:
    faults = Faults(silent=True)
    return [e for s in sources for e in s.examples(faults) if s.only is None or e.qid in s.only]


def _only(source: Source, kept: Iterable[Example]) -> Source:
    return replace(source, only=frozenset(example.qid for example in kept))


def synthetic_cloze(workspace: Workspace, seed: int) -> list[Source]:
    options = {"per_passage": 8, "seed": seed, "limit": 12_000}
    return [workspace.from_stories(f"large.cloze{seed}", "make-cloze", CHILDREN, **options)]


def one_word_questions(workspace: Workspace, file: str) -> list[Source]:
    """People's questions about Wikipedia whose answer is one word, and not a number or a date."""
    source = workspace.real_questions(file)
    usable = (
        example
        for example in examples([source])
        if answer_position(example) is not None
        and (example.answer or "").isalpha()
        and not example.passage.has_more_words_than(_MOST_REAL_WORDS)
    )
    return [_only(source, usable)]


def tune_file(workspace: Workspace, path: str, every: int = 1) -> list[Source]:
    source = Source(workspace.data / path, None, task=Task.SPANS)
    return [_only(source, examples([source])[::every])]


_FILES: dict[str, Callable[..., list[Source]]] = {
    **{make.__name__: make for make in (synthetic_cloze, one_word_questions, tune_file)},
    **{make.__name__: make for make in (story_questions, story_cloze)},
    "written_questions": lambda workspace: [written_questions(workspace)],
    "tune": lambda workspace: workspace.official("tune"),
    "tune_without": lambda workspace, fold: workspace.fold(fold)[0],
    "tune_fold": lambda workspace, fold: workspace.fold(fold)[1],
}
_ROWS: dict[str, Callable[..., Iterable[sets.Row]]] = {
    make.__name__: make
    for make in (
        *(sets.public_spans, sets.near_pairs, sets.without_answers, sets.why_questions),
        *(sets.written_spans, sets.one_sentence, sets.public_claims, sets.written_claims),
        *(sets.written_yes_no, sets.public_choices, sets.written_choices, twins, generated),
        *(sets.written_misses, figures, written_extractions, public_extractions),
    )
}


def sources(
    workspace: Workspace,
    data: str,
    questions: int | None = None,
    skip: int = 0,
    times: int = 1,
    as_words: bool = False,
    **arguments: Any,
) -> list[Source]:
    """Those of one entry of a recipe."""
    stop = questions and skip + questions
    if data in _ROWS:
        # A model's record keeps the file's name, which must tell where its rows came from.
        stated = (key if value is True else value for key, value in arguments.items())
        parts = arguments.get("file", "model_written"), data, *stated, skip, questions
        name = ".".join(map(str, dict.fromkeys(filter(None, parts))))
        rows = _ROWS[data](workspace.data, **arguments)
        if as_words:
            prefix = workspace.work / "data" / f"{name}.words"
            write_labelled(prefix, islice(one_word_rows(rows), skip, stop))
            return [Source(*labelled_paths(prefix))] * times
        return [Source(workspace.json_lines(name, islice(rows, skip, stop)), None)] * times
    if data not in _FILES:
        raise InputError(f"there is no data {data!r}. Use: {', '.join([*_FILES, *_ROWS])}.")
    found = _FILES[data](workspace, **arguments)
    if skip or questions:
        found = [_only(source, examples([source])[skip:stop]) for source in found]
    return found * times
