"""One question about plain text, for `cmrc ask` and for `Reader`."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from cmrc.answer import Answer, Evidence
from cmrc.inference.loading import load_system
from cmrc.inference.records import named_answer
from cmrc.inference.system import System
from cmrc.inference.tasks import assign, to_unit, why_unanswerable
from cmrc.preprocess.documents.content import Content, page_at
from cmrc.preprocess.documents.reading import format_of, read_content
from cmrc.preprocess.example import BLANK_KEY, Example, Text
from cmrc.preprocess.formats.doc_query import (
    MOST_PASSAGE_WORDS,
    MOST_QUESTION_CHARACTERS,
    MOST_QUESTION_WORDS,
    holds_passages,
)
from cmrc.preprocess.formats.entries import MOST_PASSAGE_CHARACTERS
from cmrc.preprocess.formats.examples import task_of, why_bad_options
from cmrc.preprocess.segmentation.unsegmented import MOST_RAW_PASSAGE_CHARACTERS, why_too_long
from cmrc.preprocess.text.blanks import typed_blanks
from cmrc.support.errors import InputError, OnFault, prefixed, printable, warn
from cmrc.support.files import has_surrogate
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say


def _text(name: str, source: str, most_characters: int, most_words: int) -> Text:
    if not isinstance(source, str):
        raise TypeError(f"the {name} is of type {type(source).__name__}. Pass a str.")
    if len(source) > most_characters:
        raise InputError(
            f"the {name} is over {most_characters:,} characters long. Shorten it.",
            code=f"long_{name}",
            most=most_characters,
        )
    if has_surrogate(source):
        raise InputError(
            f"the {name} holds bytes that are not text. Give it in UTF-8.", code="broken_character"
        )
    text = Text(source)
    if len(text.words) > most_words:
        raise InputError(
            f"the {name} is over {most_words:,} words long. Shorten it.",
            code=f"wordy_{name}",
            most=most_words,
        )
    has_blank = name == "question" and (BLANK_KEY in text.keys or typed_blanks(text))
    if not (has_blank or text.has_candidate()):
        raise InputError(f"the {name} has no words. Give its text.", code=f"empty_{name}")
    return text


def _options(given: Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str | Mapping):
        raise TypeError(f"the options are of type {type(given).__name__}. Pass a list of str.")
    options = tuple(given)
    for option in options:
        if not isinstance(option, str):
            raise TypeError(f"an option is of type {type(option).__name__}. Pass a str.")
        if has_surrogate(option):
            raise InputError(
                "an option holds bytes that are not text. Give it in UTF-8.",
                code="broken_character",
            )
    if problem := why_bad_options(options):
        raise InputError(prefixed("the question ", problem))
    return options


def _refusal(place: str, problem: str) -> InputError:
    return InputError(prefixed(f"{place}: ", problem) if place else problem)


def to_example(
    passage: str, question: str, options: Iterable[str] | None = None, place: str = ""
) -> Example:
    """Refuse what a question file would only warn of: here there are no other answers to save."""
    try:
        texts = (
            _text("passage", passage, MOST_PASSAGE_CHARACTERS, MOST_PASSAGE_WORDS),
            _text("question", question, MOST_QUESTION_CHARACTERS, MOST_QUESTION_WORDS),
        )
        options = _options(options)
    except InputError as error:
        raise _refusal(place, error.problem) from None
    example = Example("", *texts, place, task=task_of(texts[1], options), options=options)
    if problem := why_too_long(example):
        raise _refusal(place, problem)
    return example


def for_system(example: Example, system: System, unit: str | None) -> Example:
    """Assign the task, and refuse what only this system cannot answer."""
    example = assign(example, system, to_unit(unit))
    if problem := why_unanswerable(example, system):
        raise _refusal(example.place, problem)
    return example


def read_passage(path: Path, encoding: str | None, on_fault: OnFault = warn) -> Content:
    """A document's text. A plain file keeps its indents and all, so that offsets hold in it."""
    kind = format_of(path, encoding)
    if not kind and holds_passages(path, encoding):
        raise InputError(
            f"{path}:1: is a question file. Answer it with 'cmrc predict'.", code="question_file"
        )
    return read_content(path, kind, encoding, on_fault)


def _scored(text: str, probability: float) -> str:
    return f"{' '.join(text.splitlines())} ({probability:.1%})"


def _cited(one: Evidence) -> str:
    place = ", ".join(filter(None, [one.document, f"page {one.page}" if one.page else ""]))
    return f"{place} [{one.start}:{one.end}] {' '.join(one.text.splitlines())}".removeprefix(" ")


def with_pages(found: Answer, page: Callable[[int], int | None]) -> Answer:
    """`page` gives that of an offset."""
    evidence, parts = (
        tuple(replace(one, page=page(one.start)) for one in pieces)
        for pieces in (found.evidence, found.parts)
    )
    starts = [found.start, *(one.start for one in (*parts, *evidence))]
    own = next((page(start) for start in starts if start is not None), None)
    return replace(found, evidence=evidence, parts=parts, page=own)


def _show(found: Answer, why_none: str) -> list[str]:
    others = ", ".join(_scored(o.answer or "no answer", o.probability) for o in found.alternatives)
    lines = [f"answer:     {_scored(found.answer or f'none: {why_none}', found.probability)}"]
    if others:
        lines.append(f"runners-up: {others}")
    return lines + [f"evidence:   {_cited(one)}" for one in found.evidence]


def print_answers(
    questions: Sequence[str], answers: Iterable[Answer], as_json: bool, why_none: str
) -> None:
    for index, found in enumerate(answers):
        if as_json:
            lines = [json.dumps(asdict(found), ensure_ascii=False)]
        else:
            lines = _show(found, why_none)
            if len(questions) > 1:
                lines = [*([""] if index else []), f"question:   {questions[index]}", *lines]
        print("\n".join(map(printable, lines)), flush=True)


def check_one_question(questions: Sequence[str], options: Sequence[str] | None) -> None:
    if options and len(questions) > 1:
        raise InputError("--option: there are several questions. Ask one, or use 'cmrc predict'.")


def ask(
    passage: str | Path,
    questions: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    as_json: bool = False,
    *,
    options: Sequence[str] | None = None,
    top_k: int | None = None,
    unit: str | None = None,
) -> None:
    """Answer each question in turn, once all have been checked."""
    check_one_question(questions, options)
    content = read_passage(passage, encoding) if isinstance(passage, Path) else Content(passage)
    text, page = content.text, partial(page_at, content.pages)
    is_long = len(text) > MOST_RAW_PASSAGE_CHARACTERS
    if is_long and isinstance(passage, Path) and format_of(passage, encoding):
        raise InputError(
            f"{passage}: has over {MOST_RAW_PASSAGE_CHARACTERS:,} characters, too many to read "
            "whole. Name it with --documents, which finds the passages that matter."
        )
    examples, several = [], len(questions) > 1
    for number, question in enumerate(questions, 1):
        places = [str(passage)] if isinstance(passage, Path) else []
        places += [f"--question {number}"] if several else []
        examples.append(to_example(text, question, options, ", ".join(places)))
    system, title, note, _ = load_system(systems, encoder_folder)
    assigned = [for_system(example, system, unit) for example in examples]
    answers = map_in_order(lambda one: with_pages(named_answer(system, one, top_k), page), assigned)
    print_answers(questions, answers, as_json, "no answer was found in the passage")
    if note:
        say(f"answered with {title}.{note}")
