"""The model-written questions about the passages of spans/. They are never trained on."""

from collections.abc import Iterator
from pathlib import Path

from cmrc.preprocess.formats.examples import read_examples
from cmrc.support.errors import Faults
from recipes.tasks.training_sets import Row, span_row, texts, written_table


def spans_file(data: Path, part: str) -> Path:
    return data / "spans" / f"cmrc2018.{part}.json.gz"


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
