"""The contest's question files and answer files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess._errors import Faults, InputError
from cmrc.preprocess._example import BLANK_KEY, Example, Text, is_answerable
from cmrc.preprocess._files import read_lines, write_atomically

MOST_PASSAGE_WORDS = 20_000
MOST_QUESTION_WORDS = 1_000
_MOST_TITLE_LINES = 100

_BARS = r"(?:\s*[|｜]){3}\s*"
_SENTENCE = re.compile(rf"(\d{{1,9}}){_BARS}(.*)")
# Any label but a number is an id. A <qid...> label is one even without its bars.
_QUESTION = re.compile(rf"(<[^<>|]+>|[^\s|｜]+?){_BARS}(.*)|(<qid[^<>|]*>)[\s|｜]*(.*)", re.I)
_DAMAGED_NUMBER = re.compile(r"[(（\[]?\d+[.,:、，。：)）\]]")


def _question_line(line: str) -> tuple[str, str] | None:
    match = _QUESTION.fullmatch(line)
    return None if match is None else (match[1] or match[3], match[2] or match[4] or "")


@dataclass
class _Passage:
    """The lines read since the last question."""

    first_line: int = 0
    last_number: int = 0
    sentences: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)


def read_questions(path: Path, faults: Faults, encoding: str | None = None) -> Iterator[Example]:
    """Yield one example for each question line, faulty or not, in file order."""
    pending = _Passage()
    passage = Text("", ())
    early: list[Example] = []  # held back until the file proves to have a passage
    seen: set[str] = set()
    started = False

    def checked(example: Example) -> Example:
        if example.qid in seen:
            faults.report(
                example.place,
                f"{example.qid} is repeated, as when two files are joined. "
                "Give each question its own id.",
            )
        seen.add(example.qid)
        return _check(example, faults)

    for number, line in read_lines(path, encoding):
        if sentence := _SENTENCE.fullmatch(line):
            started = True
            yield from map(checked, early)
            early.clear()
            if int(sentence[1]) == 1 and pending.last_number >= 1:
                _report_unasked(path, pending, faults)
                pending = _Passage()
            pending.first_line = pending.first_line or number
            pending.last_number = int(sentence[1])
            pending.sentences.append(sentence[2])
        elif (question := _question_line(line)) and not _DAMAGED_NUMBER.fullmatch(question[0]):
            for stray in pending.strays:
                faults.report(
                    f"{path}:{stray}",
                    f"this line has no plain number, and is read as part of the passage of "
                    f"{question[0]}. Write it as 'N ||| words'.",
                )
            # A third field would be the answer, which must not reach the model.
            query = Text.from_segmented(re.split(_BARS, question[1])[0])
            if pending.sentences:
                passage = Text.from_segmented("\n".join(pending.sentences))
            elif _is_about_another_passage(query, passage):
                passage = Text("", ())
            pending = _Passage()
            example = Example(question[0], passage, query, f"{path}:{number}")
            if started:
                yield checked(example)
            else:
                early.append(example)
        elif line and started:
            pending.first_line = pending.first_line or number
            pending.strays.append(number)
            pending.sentences.append(re.split(_BARS, line, maxsplit=1)[-1])
        elif line and number > _MOST_TITLE_LINES:
            break

    if not seen:
        raise InputError(f"{path}:1: {_why_unusable(started, bool(early))}")
    if pending.sentences:
        _report_unasked(path, pending, faults)


def _is_about_another_passage(query: Text, passage: Text) -> bool:
    """Questions may share a passage, but a cloze query is one of its passage's own sentences."""
    words = set(filter(is_answerable, query.keys))
    return BLANK_KEY in query.keys and 2 * len(words.intersection(passage.keys)) < len(words)


def _why_unusable(has_sentences: bool, has_ids: bool) -> str:
    if has_sentences:
        return "no passage has a question. End each with a line '<qid_N> ||| question'."
    if has_ids:
        return "has ids but no passages, like an answer file. Name the question file here."
    return (
        "holds no questions. Name a file with lines 'N ||| words' and then '<qid_N> ||| question'."
    )


def _report_unasked(path: Path, passage: _Passage, faults: Faults) -> None:
    faults.report(
        f"{path}:{passage.first_line}",
        "this passage has no question. End it with a line '<qid_N> ||| question'.",
    )


def _check(example: Example, faults: Faults) -> Example:
    passage, question = example.passage.keys, example.question.keys
    if not passage:
        problem = "has no passage. Put lines 'N ||| words' before it."
    elif not any(map(is_answerable, passage)):
        problem = "has no word in its passage that could be an answer. Add the passage's text."
    elif not question:
        problem = "has no text. Write the question after '|||'."
    elif len(passage) > MOST_PASSAGE_WORDS:
        problem = f"has a passage of over {MOST_PASSAGE_WORDS:,} words. Shorten it."
    elif len(question) > MOST_QUESTION_WORDS:
        problem = f"is over {MOST_QUESTION_WORDS:,} words long. Shorten it."
    else:
        if question.count(BLANK_KEY) > 1:
            faults.report(
                example.place,
                f"{example.qid} has several blanks, and only the first is answered. Keep one.",
            )
        elif BLANK_KEY in passage and not example.is_cloze and "xxx" in "".join(question):
            faults.report(example.place, f"{example.qid} has too short a blank. Write XXXXX.")
        elif _is_unsegmented(example.passage.source):
            faults.report(
                example.place,
                f"the passage of {example.qid} is not segmented, so its answer will be too long. "
                "Put spaces between its words.",
            )
        return example
    faults.report(example.place, f"{example.qid} {problem}")
    return Example(example.qid, example.passage, example.question, example.place, readable=False)


def _is_unsegmented(source: str) -> bool:
    """Segmented text has a space every two or three characters, and raw text next to none."""
    spaces = sum(len(line.split()[1:]) for line in source.split("\n"))
    return spaces < len("".join(source.split())) // 20


def holds_passages(path: Path, encoding: str | None = None) -> bool:
    """Tell from its first lines whether this is a question file."""
    for number, line in read_lines(path, encoding):
        if _SENTENCE.fullmatch(line):
            return True
        if number > _MOST_TITLE_LINES:
            break
    return False


class AnswerLine(NamedTuple):
    qid: str
    answer: str
    line: int


def read_answers(path: Path, faults: Faults, encoding: str | None = None) -> list[AnswerLine]:
    """Read every `<qid> ||| word` line, repeated ids and empty answers included."""
    answers, strays = [], []
    for number, line in read_lines(path, encoding):
        if _SENTENCE.fullmatch(line):
            raise InputError(
                f"{path}:{number}: this is a numbered sentence, as in a question file. "
                "Name a file with lines '<qid_N> ||| word' here."
            )
        if parts := _question_line(line):
            answers.append(AnswerLine(*parts, number))
        elif line:
            strays.append(number)
    if not answers:
        raise InputError(f"{path}:1: holds no answers. Name a file with lines '<qid_N> ||| word'.")
    for number in strays:
        faults.report(f"{path}:{number}", "this line is skipped. Write it as '<qid_N> ||| word'.")
    return answers


def read_reference(path: Path, faults: Faults, encoding: str | None = None) -> dict[str, str]:
    """Read the right answers, where an id must have exactly one."""
    reference: dict[str, str] = {}
    for qid, answer, line in read_answers(path, faults, encoding):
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


def _answer_line(qid: str, answer: str) -> bytes:
    return f"{qid} ||| {answer}\n".encode()


def write_answers(path: Path, answers: Iterable[tuple[str, str]]) -> None:
    with write_atomically(path) as stream:
        stream.writelines(_answer_line(qid, answer) for qid, answer in answers)


def labelled_paths(prefix: Path) -> tuple[Path, Path]:
    return Path(f"{prefix}.doc_query"), Path(f"{prefix}.answer")


def write_labelled(prefix: Path, examples: Iterable[Example]) -> int:
    """Write PREFIX.doc_query and PREFIX.answer, and return the number of questions."""
    question_path, answer_path = labelled_paths(prefix)
    count = 0
    with write_atomically(answer_path) as answers, write_atomically(question_path) as questions:
        for example in examples:
            for number, sentence in enumerate(example.passage.source.split("\n"), 1):
                questions.write(f"{number} ||| {sentence}\n".encode())
            questions.write(_answer_line(example.qid, example.question.source))
            answers.write(_answer_line(example.qid, example.answer or ""))
            count += 1
    return count
