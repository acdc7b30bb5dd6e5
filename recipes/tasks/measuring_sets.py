"""The model-written questions about the passages of spans/. They are never trained on."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from cmrc.preprocess.formats.examples import read_examples
from cmrc.support.errors import Faults
from cmrc.support.files import read_text
from recipes.tasks.training_sets import Row, span_row, texts, written_table


def spans_file(data: Path, part: str) -> Path:
    return data / "spans" / f"cmrc2018.{part}.json.gz"


def sampled(path: Path, every: int, folder: Path) -> Path:
    """A copy of a file in SQuAD's layout, with one question in so many."""
    stated, numbers = json.loads(read_text(path)), count()
    for paragraph in (one for article in stated["data"] for one in article["paragraphs"]):
        paragraph["qas"] = [one for one in paragraph["qas"] if next(numbers) % every == 0]
    (copy := folder / "data" / path.stem).write_text(json.dumps(stated), encoding="utf-8")
    return copy


def unanswerable(data: Path, part: str) -> Iterator[Row]:
    passages = texts(spans_file(data, part))
    for row in written_table(f"unanswerable.{part}"):
        yield span_row(passages[row["passage"]], row["question"], None)


def answerable(data: Path, part: str) -> Iterator[Row]:
    """A quarter of people's questions, in a layout that lets a system refuse them."""
    for example in list(read_examples(spans_file(data, part), Faults(silent=True)))[::4]:
        if example.answer_span:
            yield span_row(example.passage.source, example.question.source, example.answer_span)


def yes_no(data: Path, part: str) -> Iterator[Row]:
    passages = texts(spans_file(data, part))
    for row in written_table(f"yes_no.{part}"):
        answers = {"text": [row["answer"]] if row["answer"] else []}
        yield {"context": passages[row["passage"]], "question": row["question"], "answers": answers}
