"""Ask a folder of passages the questions of CMRC 2018's `tune` that name their subject.

    CMRC_DATA=DIR scripts/python.sh predict recipes.documents --sample 60

A question names its subject if it holds its passage's title. The folder has a text file for each
distinct passage in questions/ and in the `tune` files of spans/, named by a number unless --titles.
"""

import argparse
import json
import random
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmrc.evaluation.metrics import contiguous_f1
from cmrc.inference.ask import for_system, to_example
from cmrc.inference.loading import load_system
from cmrc.inference.records import named_answer
from cmrc.inference.system import System
from cmrc.model.prediction import Prediction
from cmrc.preprocess.example import Example
from cmrc.support.files import read_text
from cmrc.support.progress import tracked
from cmrc.verification.answering import answer_from, to_question
from cmrc.verification.index import Index
from cmrc.verification.sources import index_of
from cmrc.verification.windows import MOST_WINDOWS, Window, find_windows
from recipes.workspace import Workspace, row, run_recipe

_RESAMPLES = 10_000


class Question(NamedTuple):
    text: str
    passage: str
    answers: list[str]


def paragraphs(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for article in json.loads(read_text(path))["data"]:
        yield from ((article["title"], paragraph) for paragraph in article["paragraphs"])


def named_questions(data: Path) -> list[Question]:
    return [
        Question(one["question"], paragraph["context"], [str(a["text"]) for a in one["answers"]])
        for title, paragraph in paragraphs(data / "spans" / "cmrc2018.tune.json.gz")
        for one in paragraph["qas"]
        if title in one["question"]
    ]


def write_folder(data: Path, folder: Path, with_titles: bool) -> dict[str, str]:
    """Give each passage's file."""
    sources = sorted([*data.glob("spans/*.tune.json.gz"), *data.glob("questions/*.json.gz")])
    titles = {one["context"]: title for path in sources for title, one in paragraphs(path)}
    files = {}
    for number, (text, title) in enumerate(titles.items()):
        name = f"{number}/{title.replace('/', ' ').lstrip('.')}" if with_titles else str(number)
        path = folder / f"{name}.txt"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        files[text] = str(path)
    return files


def _recall(index: Index, questions: Sequence[Question], files: dict[str, str]) -> None:
    found = [find_windows(index, question.text) for question in questions]

    def is_own(window: Window, question: Question) -> bool:
        return window.document == files[question.passage]

    def has_answer(window: Window, question: Question) -> bool:
        return is_own(window, question) and any(one in window.text for one in question.answers)

    for name, is_right in (("is of its passage", is_own), ("also has an answer", has_answer)):
        for which, most in (("The first window", 1), ("Any window", MOST_WINDOWS)):
            pairs = zip(questions, found, strict=True)
            hits = [any(is_right(w, one) for w in windows[:most]) for one, windows in pairs]
            row(f"{which} {name}", f"{statistics.mean(hits):.1%}")


def _remembering(system: System) -> list[Example]:
    """Make it read the same window only once, and give the list of all that it is asked."""
    asked: list[Example] = []
    known: dict[tuple[str, str], Prediction] = {}
    read = system.answer

    def answer(example: Example) -> Prediction:
        asked.append(example)
        if (key := (example.passage.source, example.question.source)) not in known:
            known[key] = read(example)
        return known[key]

    setattr(system, "answer", answer)  # noqa: B010
    return asked


def _scores(system: System, index: Index, questions: Sequence[Question]) -> None:
    asked, given, retrieved = _remembering(system), [], []
    for one in tracked(questions, "answering", len(questions), "questions"):
        own = named_answer(system, for_system(to_example(one.passage, one.text), system, None))
        found = answer_from(system, index, to_question(one.text), None, None)
        given.append(100 * max(contiguous_f1(own.answer, answer) for answer in one.answers))
        retrieved.append(100 * max(contiguous_f1(found.answer, answer) for answer in one.answers))
    losses, generator = [a - b for a, b in zip(given, retrieved, strict=True)], random.Random(0)
    means = [statistics.fmean(generator.choices(losses, k=len(losses))) for _ in range(_RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    row("F1 with the right passage", f"{statistics.mean(given):.1f}")
    row("F1 from the folder", f"{statistics.mean(retrieved):.1f}")
    row("Loss, with its 95% interval", f"{statistics.mean(losses):.1f} ({low:.1f} to {high:.1f})")
    row("Windows read for a question", f"{len(asked) / len(questions) - 1:.2f}")


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    folder = workspace.work / "data" / ("titled" if args.titles else "numbered")
    files = write_folder(workspace.data, folder, args.titles)
    index, questions = index_of(folder), named_questions(workspace.data)
    row("Documents and questions", f"{index.documents:,} and {len(questions):,}")
    _recall(index, questions, files)
    if args.sample:
        sample = random.Random(0).sample(questions, min(args.sample, len(questions)))
        _scores(load_system([args.system], None).system, index, sample)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure answering from documents.")
    parser.add_argument("--sample", type=int, help="also answer this many of the questions")
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    parser.add_argument("--titles", action="store_true", help="name each file by its title")
    run_recipe(parser, main)
