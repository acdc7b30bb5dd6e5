"""What the later tasks train on, as rows of JSON Lines. Nothing here reads `tune` or `report`."""

import csv
import json
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from cmrc.preprocess.example import Example, Span
from cmrc.preprocess.formats.examples import read_examples
from cmrc.preprocess.formats.layouts.record import LETTERS
from cmrc.support.errors import Faults
from cmrc.support.files import read_text

Row = dict[str, Any]

WRITTEN = Path(__file__).with_name("model_written")
_SENTENCE = re.compile("[^。！？]+[。！？]*[”’」]?")
_CLAUSE = re.compile(".+?(?:[，；。！？]+[”’」]?|$)", re.DOTALL)
_LEAD = 24  # characters
_WHY = re.compile("为什么|为何|原因|如何|怎么|怎样")


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))


def written_table(name: str) -> list[dict[str, str]]:
    return read_tsv(WRITTEN / f"{name}.tsv")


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


def _excerpt(example: Example, answer: Span, characters: int) -> Row:
    """The answer's sentence, what fits of its neighbours, and the clause that names the subject."""
    source = example.passage.source
    cuts = [0, *(clause.end() for clause in _CLAUSE.finditer(source))]
    own = [one for one in _SENTENCE.finditer(source) if one.end() > answer.start]
    start = own[0].start()
    end = next((one.end() for one in own if one.end() >= answer.end), len(source))
    evidence, lead = source[start:end], min(cuts[1], _LEAD)
    spare = max(characters - lead - len(evidence), 0)
    earliest = start - max(spare * random.Random(example.qid).random(), spare - len(source) + end)
    start = min([start, *(cut for cut in cuts if cut >= earliest)])
    end = max([end, *(cut for cut in cuts if cut <= start + len(evidence) + spare)])
    before = source[:start] if start <= cuts[1] else source[:lead].rstrip("，；。") + "。"
    span = answer.start - start + len(before), answer.end - start + len(before)
    row = span_row(before + source[start:end], example.question.source, span)
    return row | {"evidences": [evidence]}


def public_spans(data: Path, file: str, characters: int = 100_000) -> Iterator[Row]:
    """Cut down to about so many `characters`, since a short passage teaches most for its cost."""
    for example in _shuffled(_find(data, file)):
        if example.answer_span:
            yield _excerpt(example, example.answer_span, characters)
        elif not example.answer:
            yield span_row(example.passage.source, example.question.source, None)


def _answered(data: Path, name: str, part: int) -> Iterator[tuple[Example, Span]]:
    """One of three parts, from the end of the order in which `public_spans` takes them."""
    for example in _shuffled(_find(data, name))[::-1][part::3]:
        if example.answer_span and example.answer:
            yield example, example.answer_span


def _around(example: Example, span: Span) -> tuple[list[str], str, list[str]]:
    """The sentences before the answer's, its own, and those after. No other holds the answer."""
    source, own = example.passage.source, ""
    before: list[str] = []
    after: list[str] = []
    for sentence in _SENTENCE.finditer(source):
        if sentence.end() > span.start and sentence.start() < span.end:
            own += sentence[0]
        elif source[slice(*span)] not in sentence[0]:
            (after if own else before).append(sentence[0])
    return before, own, after


def without_answers(data: Path, file: str) -> Iterator[Row]:
    """Each question with all of its passage but the sentences that hold the answer."""
    for example, span in _answered(data, file, 0):
        before, _, after = _around(example, span)
        if before and after:
            yield span_row("".join([*before, *after]), example.question.source, None)


def near_pairs(data: Path, file: str, characters: int = 100_000) -> Iterator[Row]:
    """Each question twice, on four sentences: with the answer's, and with a neighbour instead.

    Those of more `characters` are passed over.
    """
    for example, span in _answered(data, file, 1):
        (before, own, after), answer = _around(example, span), example.answer or ""
        is_short = len("".join([*before[:1], *before[-2:], own, *after[:1]])) <= characters
        if len(before) >= 3 and after and own.count(answer) == 1 and is_short:
            lead, question = before[0] + before[-1], example.question.source
            start = len(lead) + own.index(answer)
            twins = {"group": example.qid}
            yield span_row(lead + own + after[0], question, (start, start + len(answer))) | twins
            yield span_row(before[0] + before[-2] + before[-1] + after[0], question, None) | twins


def written_misses(data: Path, file: str, characters: int) -> Iterator[Row]:
    """A person's question, and a model-written twin that the same excerpt does not answer."""
    misses = {row["question_id"]: row["question"] for row in written_table("misses.train")}
    for example in _shuffled(_find(data, file)):
        if example.qid in misses and example.answer_span:
            row, twins = _excerpt(example, example.answer_span, characters), {"group": example.qid}
            yield row | twins
            yield span_row(row["context"], misses[example.qid], None) | twins


def why_questions(data: Path, file: str, characters: int) -> Iterator[Row]:
    """Those that ask for a reason or a manner, whose answers are long and have no sharp ends."""
    for example, span in _answered(data, file, 2):
        if _WHY.search(example.question.source):
            yield _excerpt(example, span, characters)


def written_spans(data: Path) -> Iterator[Row]:
    for row in written_table("spans.train"):
        start, _, end = row["answer"].partition("-")
        span = (int(start), int(end)) if start else None
        yield span_row(_stretch(data, row), row["question"], span)


def one_sentence(data: Path, part: str = "train") -> Iterator[Row]:
    """Model-written passages of a few words. Only the part `train` is trained on."""
    for row in written_table(f"one_sentence.{part}"):
        passage, answer = row["passage"], row["answer"]
        start = passage.index(answer)
        yield span_row(passage, row["question"], (start, start + len(answer)) if answer else None)


def public_claims(data: Path, file: str, most_characters: int = 500) -> Iterator[Row]:
    """Pairs, or yes/no questions."""
    for example in _shuffled(_find(data, file)):
        if example.answer and len(passage := example.passage.source) <= most_characters:
            yield {"evidence": passage, "claim": example.question.source, "label": example.answer}


def written_claims(data: Path) -> Iterator[Row]:
    yield from written_table("pairs.train")
    yield from written_table("close_pairs.train")
    yield from written_table("more_pairs.train")
    for row in written_table("claims.train"):
        claim = row["question"] or row["claim"]
        yield {"evidence": _stretch(data, row), "claim": claim, "label": row["label"]}


def written_yes_no(data: Path) -> Iterator[Row]:
    """A row with no passage is on the passage above it."""
    passage = ""
    for row in written_table("yes_no.train"):
        passage = row["passage"] or passage
        yield {"evidence": passage, "claim": row["question"], "label": row["label"]}


def _choice_row(passage: str, question: str, options: list[str], answer: int) -> Row:
    return {"context": passage, "question": question, "options": options, "answer": answer}


def public_choices(data: Path, file: str, most_characters: int = 800) -> Iterator[Row]:
    """The validated ones."""
    for e in _shuffled(_find(data, file)):
        if e.answer and "unvalidated" not in e.qid and len(e.passage.source) <= most_characters:
            options = list(e.options)
            yield _choice_row(e.passage.source, e.question.source, options, options.index(e.answer))


def written_choices(data: Path, table: str = "choices") -> Iterator[Row]:
    """Those of choices, story_choices or exam_choices, in random order."""
    passage, rows = "", []
    for row in written_table(f"{table}.train"):
        # A row with no passage and no story is on the passage above it.
        passage = _stretch(data, row) if "story" in row else row["passage"] or passage
        options, answer = row["options"].split("|"), LETTERS.index(row["answer"])
        spans = (span.split("-") for span in row.get("evidence", "").split("+") if span)
        evidence = {"evidences": [passage[int(start) : int(end)] for start, end in spans]}
        rows.append(_choice_row(passage, row["question"], options, answer) | evidence)
    yield from random.Random(0).sample(rows, len(rows))
