"""The contest's question files and answer files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.example import BLANK_KEY, Example, Text, is_answerable
from cmrc.preprocess.formats.entries import (
    MOST_PASSAGE_CHARACTERS,
    SENTENCE,
    question_line,
    read_entries,
)
from cmrc.preprocess.formats.entries import holds_passages as holds_passages
from cmrc.preprocess.formats.lines import read_saved_lines
from cmrc.preprocess.text.blanks import typed_blanks, with_typed_blanks
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import Faults, InputError, Problem, prefixed
from cmrc.support.files import write_atomically

MOST_PASSAGE_WORDS = 20_000
MOST_QUESTION_WORDS = 1_000
MOST_QUESTION_CHARACTERS = 10_000

_QUESTIONS_SAMPLED = 100
_NOTHING = Text("")
# Where an answer file with no final newline runs into the next one.
_SEAM = re.compile(r"(?<=[^\s|｜])(?=<qid_\d+> \|\|\| )")


def read_questions(path: Path, faults: Faults, encoding: str | None = None) -> Iterator[Example]:
    """Yield one example for each question, faulty or not, in file order, and never its answer."""
    passage = _NOTHING
    seen: set[str] = set()
    for entry in read_entries(path, faults, encoding):
        # Text beyond a limit is not worth cutting into words.
        query = Text(entry.query[: MOST_QUESTION_CHARACTERS + 1])
        if entry.passage is None:
            passage = _NOTHING if _is_about_another_passage(query, passage) else passage
        elif entry.passage != passage.source:
            passage = Text(entry.passage[: MOST_PASSAGE_CHARACTERS + 1])
        place = f"{path}:{entry.line}"
        if entry.qid in seen:
            faults.report(
                place,
                f"{entry.qid} is repeated, as when two files are joined. "
                "Give each question its own id.",
                code="repeated_id",
                id=entry.qid,
            )
        seen.add(entry.qid)
        yield _check(Example(entry.qid, passage, query, place), faults)


def _is_about_another_passage(query: Text, passage: Text) -> bool:
    """Questions may share a passage, but a cloze query is one of its passage's own sentences."""
    words = set(filter(is_answerable, query.keys))
    return BLANK_KEY in query.keys and 2 * len(words.intersection(passage.keys)) < len(words)


def _check(example: Example, faults: Faults) -> Example:
    if problem := why_unreadable(example.passage, example.question):
        faults.report(example.place, prefixed(f"{example.qid} ", problem), unanswered=True)
        return replace(example, readable=False)
    example = with_typed_blanks(example)
    question = example.question.keys
    if question.count(BLANK_KEY) > 1:
        faults.report(
            example.place,
            f"{example.qid} has several blanks, and only the first is answered. Keep one.",
            code="first_blank_only",
        )
    elif not example.is_cloze and "xxx" in "".join(question) and BLANK_KEY in example.passage.keys:
        faults.report(
            example.place, f"{example.qid} has too short a blank. Write XXXXX.", code="short_blank"
        )
    return example


def why_unreadable(passage: Text, question: Text) -> str | None:
    if not passage.has_candidate():
        if not passage.keys:
            return Problem(
                "has no passage. Put lines 'N ||| words' before it.", code="empty_passage"
            )
        return Problem(
            "has no word in its passage that could be an answer. Add the passage's text.",
            code="empty_passage",
        )
    if not (question.has_candidate() or BLANK_KEY in question.keys or typed_blanks(question)):
        return Problem("has no text. Write the question after '|||'.", code="empty_question")
    if passage.has_more_words_than(MOST_PASSAGE_WORDS):
        return Problem(
            f"has a passage of over {MOST_PASSAGE_WORDS:,} words. Shorten it.",
            code="wordy_passage",
            most=MOST_PASSAGE_WORDS,
        )
    if len(passage.source) > MOST_PASSAGE_CHARACTERS:
        return Problem(
            f"has a passage of over {MOST_PASSAGE_CHARACTERS:,} characters. Shorten it.",
            code="long_passage",
            most=MOST_PASSAGE_CHARACTERS,
        )
    if question.has_more_words_than(MOST_QUESTION_WORDS):
        return Problem(
            f"is over {MOST_QUESTION_WORDS:,} words long. Shorten it.",
            code="wordy_question",
            most=MOST_QUESTION_WORDS,
        )
    if len(question.source) > MOST_QUESTION_CHARACTERS:
        return Problem(
            f"is over {MOST_QUESTION_CHARACTERS:,} characters long. Shorten it.",
            code="long_question",
            most=MOST_QUESTION_CHARACTERS,
        )
    return None


def holds_answers(path: Path, encoding: str | None = None) -> bool:
    """Tell whether this is a question file with answer fields, going by its first questions."""
    if not holds_passages(path, encoding):
        return False
    entries = read_entries(path, Faults(silent=True), encoding)
    return any(entry.answer for entry in islice(entries, _QUESTIONS_SAMPLED))


class AnswerLine(NamedTuple):
    qid: str
    answer: str
    line: int


def read_answers(path: Path, faults: Faults, encoding: str | None = None) -> list[AnswerLine]:
    """Read every `<qid> ||| word` line, repeated ids and empty answers included.

    An answer is cleaned as a passage is, so that what looks the same compares the same.
    """
    answers, strays = [], []
    for number, line in read_saved_lines(path, encoding):
        if SENTENCE.fullmatch(line):
            raise InputError(
                f"{path}:{number}: this is a numbered sentence, as in a question file. "
                "Name a file with lines '<qid_N> ||| word' here."
            )
        for part in _SEAM.split(line):
            if fields := question_line(part):
                answers.append(AnswerLine(fields[0], clean(fields[1]).text, number))
            elif part and not part.startswith("#"):
                strays.append(number)
    if not answers:
        raise InputError(f"{path}:1: holds no answers. Name a file with lines '<qid_N> ||| word'.")
    for number in strays:
        faults.report(f"{path}:{number}", "this line is skipped. Write it as '<qid_N> ||| word'.")
    return answers


def read_reference(path: Path, faults: Faults, encoding: str | None = None) -> dict[str, str]:
    """Read the right answers, where an id must have exactly one.

    They are the lines of an answer file, or the answer fields of a question file.
    """
    if holds_answers(path, encoding):
        entries = read_entries(path, Faults(silent=True), encoding)
        lines = [AnswerLine(e.qid, clean(e.answer).text, e.line) for e in entries]
    else:
        lines = read_answers(path, faults, encoding)
    reference: dict[str, str] = {}
    for qid, answer, line in lines:
        if not answer:
            faults.report(f"{path}:{line}", f"{qid} has no answer and is left out. Add its word.")
        elif reference.setdefault(qid, answer) != answer:
            raise InputError(
                f"{path}:{line}: {qid} has two answers, {reference[qid]} and {answer}, "
                "as when two files are joined. Give each question its own id."
            )
    if not reference:
        raise InputError(f"{path}:1: every answer is empty. Write a word after each '|||'.")
    return reference


def answer_line(qid: str, answer: str) -> bytes:
    return f"{qid} ||| {answer}\n".encode()


def labelled_paths(prefix: Path) -> tuple[Path, Path]:
    return Path(f"{prefix}.doc_query"), Path(f"{prefix}.answer")


def write_labelled(prefix: Path, examples: Iterable[Example]) -> None:
    """Write PREFIX.doc_query and PREFIX.answer."""
    question_path, answer_path = labelled_paths(prefix)
    with write_atomically(answer_path) as answers, write_atomically(question_path) as questions:
        for example in examples:
            for number, sentence in enumerate(example.passage.source.split("\n"), 1):
                questions.write(f"{number} ||| {sentence}\n".encode())
            questions.write(answer_line(example.qid, example.question.source))
            answers.write(answer_line(example.qid, example.answer or ""))
        answers.flush()  # a full disk must show before either file is replaced
