"""One question about plain text, for `cmrc ask` and for `Reader`."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cmrc.answer import Answer
from cmrc.inference.evidence import explain
from cmrc.inference.system import load_system
from cmrc.preprocess.example import BLANK_KEY, Example, Text
from cmrc.preprocess.formats.doc_query import (
    MOST_PASSAGE_WORDS,
    MOST_QUESTION_CHARACTERS,
    MOST_QUESTION_WORDS,
    holds_passages,
)
from cmrc.preprocess.formats.entries import MOST_PASSAGE_CHARACTERS
from cmrc.preprocess.query import to_query
from cmrc.preprocess.text.blanks import typed_blanks, with_typed_blanks
from cmrc.preprocess.text.unsegmented import why_too_long
from cmrc.support.errors import InputError, printable
from cmrc.support.files import open_text, read_lines
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say

# What Python makes of bytes that it could not decode, as in a command's arguments.
_UNDECODED = re.compile("[\ud800-\udfff]")


def _text(name: str, source: str, most_characters: int, most_words: int) -> Text:
    if not isinstance(source, str):
        raise TypeError(f"the {name} is of type {type(source).__name__}. Pass a str.")
    if len(source) > most_characters:
        raise InputError(f"the {name} is over {most_characters:,} characters long. Shorten it.")
    if _UNDECODED.search(source):
        raise InputError(f"the {name} holds bytes that are not text. Give it in UTF-8.")
    text = Text.from_segmented(source)
    if len(text.words) > most_words:
        raise InputError(f"the {name} is over {most_words:,} words long. Shorten it.")
    has_blank = name == "question" and (BLANK_KEY in text.keys or typed_blanks(text))
    if not (has_blank or text.has_candidate()):
        raise InputError(f"the {name} has no words. Give its text.")
    return text


def to_example(passage: str, question: str, place: str = "") -> Example:
    """Refuse what a question file would only warn of: here there are no other answers to save."""
    try:
        texts = (
            _text("passage", passage, MOST_PASSAGE_CHARACTERS, MOST_PASSAGE_WORDS),
            _text("question", question, MOST_QUESTION_CHARACTERS, MOST_QUESTION_WORDS),
        )
        example = with_typed_blanks(Example("", *texts))
        if problem := why_too_long(example):
            raise InputError(problem)
        if example.question.keys.count(BLANK_KEY) > 1:
            raise InputError("the question has several blanks. Keep one, and fill in the others.")
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None
    return _as_question(example)


def _as_question(example: Example) -> Example:
    """A blank in a sentence that retells the passage is a question with no question word.

    In the contest's cloze the sentence is the passage's own, and the answer stands elsewhere.
    Read that way, 他提着____去打水 would steer the reader away from 他提着木桶去打水.
    """
    question = example.question
    if not example.is_cloze or BLANK_KEY in example.passage.keys:
        return example
    _, start, end = question.words[question.keys.index(BLANK_KEY)]
    text = Text.from_segmented(f"{question.source[:start]}什么{question.source[end:]}")
    asked = replace(example, question=text)
    # In 他在做____ or ____问谁来了, the reader might put its blank elsewhere.
    return asked if "".join(to_query(asked).keys) == "".join(question.keys) else example


def read_passage(path: Path, encoding: str | None) -> str:
    """A text file's characters, indents and all, so that offsets hold in the file."""
    if holds_passages(path, encoding):
        raise InputError(f"{path}:1: is a question file. Answer it with 'cmrc predict'.")
    # `read_lines` names the line of any damage, but strips what it yields.
    for _ in read_lines(path, encoding):
        pass
    with open_text(path, encoding) as text:
        return text.read(2 * MOST_PASSAGE_CHARACTERS).lstrip("\ufeff")


def _show(found: Answer) -> list[str]:
    others = ", ".join(f"{o.answer} ({o.probability:.1%})" for o in found.alternatives)
    lines = [f"answer:     {found.answer} ({found.probability:.1%})"]
    if others:
        lines.append(f"runners-up: {others}")
    lines += [
        f"evidence:   [{e.start}:{e.end}] {' '.join(e.text.splitlines())}" for e in found.evidence
    ]
    return lines


def ask(
    passage: str | Path,
    questions: Sequence[str],
    systems: Sequence[str] = (),
    encoder_folder: Path | None = None,
    encoding: str | None = None,
    as_json: bool = False,
) -> None:
    """Answer each question in turn, once all have been checked."""
    text = read_passage(passage, encoding) if isinstance(passage, Path) else passage
    examples, several = [], len(questions) > 1
    for number, question in enumerate(questions, 1):
        places = [str(passage)] if isinstance(passage, Path) else []
        places += [f"--question {number}"] if several else []
        examples.append(to_example(text, question, ", ".join(places)))
    system, title, note, _ = load_system(systems, encoder_folder)
    for index, found in enumerate(map_in_order(lambda one: explain(system.answer(one)), examples)):
        lines = [json.dumps(asdict(found), ensure_ascii=False)] if as_json else _show(found)
        if several and not as_json:
            lines = [*([""] if index else []), f"question:   {questions[index]}", *lines]
        print("\n".join(map(printable, lines)), flush=True)
    if note:
        say(f"answered with {title}.{note}")
