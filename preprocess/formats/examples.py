"""A question file of any layout, as examples."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cmrc.preprocess.answer_spans import locate
from cmrc.preprocess.example import LABELS, Example, Task, Text
from cmrc.preprocess.formats.choice_keys import named, spelt, with_numbers_read
from cmrc.preprocess.formats.doc_query import (
    MOST_QUESTION_CHARACTERS,
    read_questions,
    why_unreadable,
)
from cmrc.preprocess.formats.entries import MOST_PASSAGE_CHARACTERS
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.layouts.record import CAIL_ANSWERS, LETTERS, Layout, Record, with_ids
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS, count_blanks, split_answer, typed_blanks
from cmrc.preprocess.text.yes_no import are_verdicts, is_yes_no, label_of
from cmrc.support.errors import Faults, InputError, Problem, prefixed

MOST_OPTION_CHARACTERS = 1_000
_VERDICTS = dict(zip(("1", "0", ""), LABELS, strict=True))  # of a yes/no question


def layout_of(path: Path, encoding: str | None = None) -> Layout:
    return read_records(path, encoding)[0]


def read_examples(path: Path, faults: Faults, encoding: str | None = None) -> Iterator[Example]:
    """Yield every question in file order, faulty or not, with what training needs.

    A span that is not in its passage has an `answer` and no `answer_span`. The questions of a
    doc_query file have no answers.
    """
    layout, records = read_records(path, encoding)
    if layout is Layout.DOC_QUERY:
        yield from read_questions(path, faults, encoding)
        return
    records = list(records)
    for record, example in zip(records, to_examples(path, layout, records, faults), strict=True):
        if example.options and example.answer is None and example.references:
            faults.report(
                example.place,
                f"question {example.qid} has several right options, so training leaves it out. "
                "Write a question that has one.",
            )
        elif example.answer is None and example.references:  # yes or no, answered by a span
            example = replace(example, task=Task.SPANS, answer=example.references[0])
        if example.readable and example.task is Task.SPANS and example.answer:
            example = _with_span(example, record, faults)
        yield example


def to_examples(
    path: Path, layout: Layout, records: Iterable[Record], faults: Faults
) -> Iterator[Example]:
    """Number the questions that have no id, from 0, and give each its task and its answer."""
    passage = Text("")
    seen: dict[str, str] = {}  # the place of each id
    records = with_ids(records)
    # A claim's label may be a number too, but every data set has its own order of labels.
    choices = iter(with_numbers_read([one for one in records if _is_choice(one)]))
    for record in (next(choices) if _is_choice(one) else one for one in records):
        # Text beyond a limit is not worth cutting into words.
        if (source := record.passage[: MOST_PASSAGE_CHARACTERS + 1]) != passage.source:
            passage = Text(source)
        question = Text(record.question[: MOST_QUESTION_CHARACTERS + 1])
        qid = record.qid
        if qid in seen:
            raise InputError(
                f"{record.place}: the id {qid} is repeated from {seen[qid]}, so its answer would "
                "be ambiguous. Give each question its own id, or none.",
                code="repeated_id",
                id=qid,
            )
        seen[qid] = record.place
        task = task_of(question, record.options) if layout.has_yes_no else Task.SPANS
        if record.options and not layout.has_yes_no:
            task = Task.CHOICES
        example = Example(
            qid,
            passage,
            question,
            record.place,
            task=task,
            options=record.options,
            evidences=record.evidences,
            group=record.group,
        )
        if problem := _why_unreadable(example):
            faults.report(record.place, prefixed(f"question {qid} ", problem), unanswered=True)
            example = replace(example, readable=False)
        for text, _, rival, _ in record.references:
            if rival is not None:
                faults.report(
                    record.place,
                    f"the answer of question {qid} may be the option {rival}, but is taken to "
                    f"count the options, to {text}. Give its letter, or its text in quotes.",
                )
        texts = [reference.text for reference in record.references]
        if record.options:
            yield _with_choice(example, texts, layout, faults)
        else:
            yield _with_answer(example, texts, layout)
    if not seen:
        raise InputError(
            f"{path}:1: holds no questions. Add some, or name another file.", code="no_questions"
        )


def _is_choice(record: Record) -> bool:
    return record.options not in ((), LABELS)


def task_of(question: Text, options: tuple[str, ...]) -> Task:
    """It never depends on the answer, so a file is answered the same with and without those."""
    if options:
        return Task.CLAIMS if are_verdicts(options) else Task.CHOICES
    return Task.CLAIMS if is_yes_no(question) else Task.SPANS


def why_bad_options(options: tuple[str, ...]) -> str | None:
    if not 2 <= len(options) <= len(LETTERS):
        count = "1 option" if len(options) == 1 else f"{len(options)} options"
        return Problem(
            f"has {count}. Give 2 to {len(LETTERS)}.", code="option_count", count=len(options)
        )
    for letter, option in zip(LETTERS, options, strict=False):
        if not option.strip():
            return Problem(
                f"has nothing as its option {letter}. Give its text.",
                code="empty_option",
                letter=letter,
            )
        if len(option) > MOST_OPTION_CHARACTERS:
            return Problem(
                f"has over {MOST_OPTION_CHARACTERS:,} characters in option {letter}. Shorten it.",
                code="long_option",
                letter=letter,
                most=MOST_OPTION_CHARACTERS,
            )
    return None


def _why_unreadable(example: Example) -> str | None:
    passage, question = example.passage, example.question
    if not passage.source.strip():
        return Problem("has no passage. Add its text.", code="empty_passage")
    if not (question.has_candidate() or example.is_cloze or typed_blanks(question)):
        return Problem("has no text. Write the question.", code="empty_question")
    problem = why_bad_options(example.options) if example.options else None
    return problem or why_unreadable(passage, question)


def _with_choice(example: Example, texts: list[str], layout: Layout, faults: Faults) -> Example:
    """Several right options are one reference, which only all of them together match."""
    options = example.options
    keys = [named(text, options, layout is Layout.EXPMRC_CHOICES) for text in texts]
    if not all(keys):
        faults.report(
            example.place,
            f"the answer of question {example.qid}, {texts[keys.index([])]}, is none of its "
            f"options, and is ignored. Give one of {', '.join(options)}, or its letter.",
        )
    if not (keys and all(keys)):
        return example
    right = spelt({index for key in keys for index in key}, options)
    answer = label_of(right) if example.task is Task.CLAIMS else right
    return replace(example, answer=answer if right in options else None, references=(right,))


def _with_answer(example: Example, texts: list[str], layout: Layout) -> Example:
    if layout is Layout.CAIL and any(text and text in CAIL_ANSWERS.values() for text in texts):
        example = replace(example, task=Task.CLAIMS)  # however the question is worded
    if example.readable:
        texts = [BETWEEN_ANSWERS.join(split_answer(example.question, text)) for text in texts]
    answer = texts[0] if texts else None
    if example.task is Task.CLAIMS:
        labels = (_VERDICTS.get(text) or label_of(text) for text in texts)
        answer = next(filter(None, labels), None)
    return replace(example, answer=answer, references=tuple(texts))


def _with_span(example: Example, record: Record, faults: Faults) -> Example:
    for text, start, *_ in record.references:
        if span := locate(example, text, start):
            if start not in (None, span.start):
                faults.report(
                    example.place,
                    f"the answer_start of question {example.qid} is {start}, but its text stands "
                    f"at {span.start}, which is used. Correct it.",
                )
            return replace(example, answer=text, answer_span=span)
    items = (example.answer or "").split(BETWEEN_ANSWERS)
    parts = sorted({span for item in items if (span := locate(example, item.strip()))})
    if len(parts) == len(items) and count_blanks(example.question) <= 1:
        return replace(example, answer_span=parts[0], answer_parts=tuple(parts))
    if count_blanks(example.question) > 1:
        problem = (
            f"question {example.qid} has several blanks, so training leaves it out. "
            "Write a question for each blank, with the others filled in."
        )
    else:
        problem = (
            f"the answer of question {example.qid}, {example.answer}, is not in its passage. "
            "Copy it from there."
        )
    faults.report(example.place, problem)
    return example
