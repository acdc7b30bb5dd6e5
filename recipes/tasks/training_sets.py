"""What the later tasks train on, as rows of JSON Lines. Nothing here reads `tune` or `report`."""

import csv
import json
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from cmrc.preprocess.example import BLANK_KEY, Example
from cmrc.preprocess.formats.examples import read_examples
from cmrc.preprocess.formats.layouts.record import LETTERS
from cmrc.preprocess.query import to_query
from cmrc.support.errors import Faults
from cmrc.support.files import read_text

Row = dict[str, Any]

WRITTEN = Path(__file__).with_name("model_written")
_SENTENCE = re.compile("[^。！？]+[。！？]*[”’」]?")
_NEAR = 2  # sentences on each side of the answer's, in a passage that is made to lack it
_FILLED_KINDS = ("who", "what", "where", "when", "number")


def written_table(name: str) -> list[dict[str, str]]:
    with (WRITTEN / f"{name}.tsv").open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def texts(path: Path) -> dict[str, str]:
    """The stories or the SQuAD-layout passages of a file, by id."""
    if ".jsonl" in path.suffixes:
        return {s["id"]: s["text"] for s in map(json.loads, read_text(path).splitlines())}
    paragraphs = (p for one in json.loads(read_text(path))["data"] for p in one["paragraphs"])
    return {p.get("id") or p["qas"][0]["id"]: p["context"] for p in paragraphs}


def _stretch(data: Path, row: dict[str, str]) -> str:
    """The passage that a model-written row names."""
    file, _, passage = row["story"].partition("/")
    if (path := data / "questions" / f"{file}.json.gz").exists():
        text = texts(path)[passage]
    else:
        text = texts(data / "stories" / f"{file}.jsonl.gz")[row["story"]]
    return text[int(row["start"]) : int(row["end"])]


def span_row(passage: str, question: str, span: tuple[int, int] | None) -> Row:
    answers = {"text": [passage[slice(*span)]], "answer_start": [span[0]]} if span else None
    return {"context": passage, "question": question, "answers": answers or {"text": []}}


@cache
def _shuffled(path: Path) -> list[Example]:
    examples = [e for e in read_examples(path, Faults(silent=True)) if e.readable]
    random.Random(0).shuffle(examples)
    return examples


def _find(data: Path, name: str) -> Path:
    (path,) = (p for folder in ("questions", "english") for p in data.glob(f"{folder}/{name}.*"))
    return path


def public_spans(data: Path, name: str) -> Iterator[Row]:
    for example in _shuffled(_find(data, name)):
        if example.answer_span or not example.answer:
            yield span_row(example.passage.source, example.question.source, example.answer_span)


def without_answers(data: Path, name: str) -> Iterator[Row]:
    """Each question with the sentences around its answer, less every one that holds the answer."""
    for example in reversed(_shuffled(_find(data, name))):
        if not (example.answer_span and example.answer):
            continue
        sentences = list(_SENTENCE.finditer(example.passage.source))
        start, end = example.answer_span
        own = [i for i, s in enumerate(sentences) if s.end() > start and s.start() < end]
        near = (
            range(max(own[0] - _NEAR, 0), min(own[-1] + _NEAR + 1, len(sentences))) if own else ()
        )
        kept = (sentences[index][0] for index in sorted({0, *near}.difference(own)))
        if len(passage := "".join(s for s in kept if example.answer not in s)) >= 80:
            yield span_row(passage, example.question.source, None)


def as_blanks(data: Path, name: str) -> Iterator[Row]:
    """Questions turned into sentences with a blank."""
    examples = _shuffled(_find(data, name))
    for example in examples[len(examples) // 2 :]:
        query = to_query(example)
        if (
            example.answer_span
            and query.kind in _FILLED_KINDS
            and query.blank + 2 >= len(query.keys)
        ):
            sentence = "".join(query.keys).replace(BLANK_KEY, "____").replace("?", "。")
            yield span_row(example.passage.source, sentence, example.answer_span)


def written_spans(data: Path) -> Iterator[Row]:
    for row in written_table("spans.train"):
        start, _, end = row["answer"].partition("-")
        span = (int(start), int(end)) if start else None
        yield span_row(_stretch(data, row), row["question"], span)


def public_claims(data: Path, name: str, most_characters: int = 500) -> Iterator[Row]:
    """Pairs, or yes/no questions."""
    for example in _shuffled(_find(data, name)):
        if example.answer and len(passage := example.passage.source) <= most_characters:
            yield {"evidence": passage, "claim": example.question.source, "label": example.answer}


def written_claims(data: Path) -> Iterator[Row]:
    yield from written_table("pairs.train")
    for row in written_table("claims.train"):
        claim = row["question"] or row["claim"]
        yield {"evidence": _stretch(data, row), "claim": claim, "label": row["label"]}


def _choice_row(passage: str, question: str, options: list[str], answer: int) -> Row:
    return {"context": passage, "question": question, "options": options, "answer": answer}


def public_choices(data: Path, name: str, most_characters: int = 800) -> Iterator[Row]:
    """The validated ones."""
    for e in _shuffled(_find(data, name)):
        if e.answer and "unvalidated" not in e.qid and len(e.passage.source) <= most_characters:
            options = list(e.options)
            yield _choice_row(e.passage.source, e.question.source, options, options.index(e.answer))


def written_choices() -> Iterator[Row]:
    for row in written_table("choices.train"):
        options, answer = row["options"].split("|"), LETTERS.index(row["answer"])
        yield _choice_row(row["passage"], row["question"], options, answer)
