"""Print the tables on unsegmented passages and on how faithful the evidence is.

    CMRC_DATA=DIR scripts/python.sh train recipes.evidence TABLE... --system lite --part report

Choose between ideas on `tune`, with a model that was not trained on it. The corrections to
jieba's cut were, so `unsegmented` flatters them there.
"""

import argparse
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from cmrc.cli.options import whole_number
from cmrc.datasets.subsets import TRACKS
from cmrc.inference.evidence import offsets, sentences, supporting
from cmrc.inference.loading import load_system
from cmrc.inference.system import System
from cmrc.model.prediction import Prediction
from cmrc.preprocess.example import BLANK_KEY, Example, Text, is_answerable
from cmrc.preprocess.segmentation.boundaries import Boundaries
from cmrc.preprocess.segmentation.unsegmented import cut
from cmrc.support.errors import Faults
from cmrc.support.processes import map_in_order
from cmrc.support.progress import tracked
from cmrc.vocab.fold import fold
from recipes.build_gaps import without_spaces
from recipes.workspace import Workspace, row, run_recipe

Result = TypeVar("Result")
Tracks = Mapping[str, Sequence[Example]]
Answering = Callable[[Example], Prediction]

EVIDENCE, BEST, ALIKE, RANDOM = (
    "Evidence",
    "Its best sentence",
    "Most like the question",
    "Random other with the answer",
)


def percent(values: Iterable[float]) -> str:
    return f"{100 * np.mean(list(values)):.1f}"


def measured(work: Callable[[Example], Result], examples: Sequence[Example]) -> Iterator[Result]:
    return tracked(map_in_order(work, examples), "measuring", len(examples))


def _is_candidate(example: Example) -> bool:
    """Tell whether the right answer is a word of the passage as we cut it, a join or a part."""
    example, odds = cut(example)
    boundaries, text = Boundaries(example, odds or {}), fold(example.passage.source)
    words = (p for p, key in enumerate(example.passage.keys) if is_answerable(key))
    found = {text[start:end] for p in words for start, end in boundaries.spans(p)}
    return fold(example.answer or "") in found


def unsegmented(system: System, answer: Answering, tracks: Tracks) -> None:
    def measure(example: Example) -> tuple[bool, ...]:
        passage, question = without_spaces(example.passage), without_spaces(example.question)
        raw = replace(example, passage=passage, question=question)
        found = system.answer(raw)
        return (
            answer(example).answer == example.answer,
            found.answer == example.answer,
            fold(example.answer or "") in found.example.passage.keys,
            _is_candidate(raw),
        )

    row("Track", "Questions", "Segmented", "No spaces", "Answer is a word", "Or a join or part")
    for track, examples in tracks.items():
        row(track, len(examples), *map(percent, zip(*measured(measure, examples), strict=True)))


class Trial(NamedTuple):
    sentences: int
    kept: bool  # the answer, given only these sentences
    fall: float  # in its probability, given all but these


def _pairs(keys: Sequence[str]) -> set[str]:
    """A sentence's characters and pairs of characters."""
    text = "".join(filter(is_answerable, keys))
    return {text[start : start + size] for size in (1, 2) for start in range(len(text))}


def trials(system: System, prediction: Prediction) -> dict[str, Trial]:
    """Try each way to choose sentences. The blank's own sentence stays in every passage."""
    example, key = prediction.example, fold(prediction.answer)
    passage, probability = example.passage, float(prediction.probabilities.max())
    keys = {words: passage.keys[words.start : words.stop] for words in sentences(passage)}
    own = {words for words in keys if BLANK_KEY in keys[words]}

    @cache
    def given(kept: frozenset[range]) -> tuple[bool, float]:
        spans = sorted(offsets(passage, words) for words in kept)
        if not spans:
            return False, 0.0
        text = Text("\n".join(passage.source[start:end] for start, end in spans))
        found = system.answer(replace(example, passage=text))
        spellings = (fold(found.spelling(c)) for c in range(len(found.probabilities)))
        chances = dict(zip(spellings, found.probabilities.tolist(), strict=True))
        return fold(found.answer) == key, chances.get(key, 0.0)

    def trial(chosen: Sequence[range]) -> Trial:
        rest = frozenset(keys.keys() - chosen | own)
        # Without the answer's word its probability is 0, which needs no run.
        left = given(rest)[1] if any(key in keys[words] for words in rest) else 0.0
        alone = frozenset(own.union(chosen))
        kept = any(key in keys[words] for words in alone) and given(alone)[0]
        return Trial(len(chosen), kept, probability - left)

    evidence, asked = supporting(prediction), _pairs(example.question.keys)
    choices = {EVIDENCE: evidence, BEST: evidence[:1]}
    if others := [words for words in keys if words not in own]:
        jaccard = {w: len(asked & _pairs(keys[w])) / len(asked | _pairs(keys[w])) for w in others}
        choices[ALIKE] = [max(others, key=jaccard.__getitem__)]
    if others := [words for words in others if key in keys[words] and words not in evidence]:
        choices[RANDOM] = [random.Random(example.qid).choice(others)]
    return {name: trial(chosen) for name, chosen in choices.items()}


def faithfulness(system: System, answer: Answering, tracks: Tracks) -> None:
    row("Track", "Questions", "Chosen", "Sentences", "Keeps its answer", "Fall when removed")
    for track, examples in tracks.items():
        results = list(measured(lambda example: trials(system, answer(example)), examples))
        # Only some questions have another sentence with the answer, so they get rows of their own.
        for rival in (ALIKE, RANDOM):
            able = [result for result in results if rival in result]
            for name in (EVIDENCE, BEST, rival) if able else ():
                sizes, kept, falls = zip(*(result[name] for result in able), strict=True)
                row(track, len(able), name, f"{np.mean(sizes):.2f}", percent(kept), percent(falls))


TABLES = {table.__name__: table for table in (unsegmented, faithfulness)}


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    system = load_system([args.system]).system
    tracks = {}
    for track, source in zip(TRACKS, workspace.official(args.part), strict=True):
        examples = list(source.examples(Faults()))
        # A sample, since neighbouring questions often share a story.
        tracks[track] = random.Random(0).sample(examples, min(args.limit, len(examples)))
    answer = cache(system.answer)  # both tables start from the same answers
    for name in args.tables:
        TABLES[name](system, answer, tracks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure plain text and evidence.")
    parser.add_argument("tables", nargs="+", choices=list(TABLES))
    parser.add_argument("--system", default="lite", help="a name or a folder (default: lite)")
    parser.add_argument("--part", choices=["tune", "report"], default="tune")
    parser.add_argument(
        "--limit", type=whole_number(1), default=500, help="questions of each track (default: all)"
    )
    run_recipe(parser, main)
