"""Which of a system's tasks a question goes to."""

from dataclasses import replace

from cmrc.inference.system import System
from cmrc.preprocess.example import BLANK_KEY, LABELS, Example, Task, Text
from cmrc.preprocess.query import to_query
from cmrc.preprocess.text.blanks import with_typed_blanks
from cmrc.support.errors import InputError, Problem

_MOST_BLANKS = 20  # the passage is read again for each


def to_unit(name: str | None) -> Task | None:
    if name not in (None, Task.WORDS, Task.SPANS):
        raise InputError(f"the unit is {name!r}. Make it 'words' or 'spans', or leave it out.")
    return None if name is None else Task(name)


def assign(example: Example, system: System, unit: Task | None = None) -> Example:
    """Give a question the task that it will be answered by, or refuse what the system lacks.

    With a `unit`, even a yes/no question is answered from the passage's own text.
    """
    tasks = system.capabilities.tasks
    if example.options:
        # Yes and no are options like any others, to a system that cannot check claims.
        is_choice = Task.CLAIMS not in tasks and example.options != LABELS
        task = Task.CHOICES if is_choice else example.task
        system.require(task, example.place)
        return replace(example, task=task)
    if example.task is Task.CLAIMS and unit is None:
        _require_yes_no(system, example.place)
        return example
    example = with_typed_blanks(example) if example.readable else example
    blanks = example.question.keys.count(BLANK_KEY)
    if unit is None:
        is_contests_cloze = blanks == 1 and BLANK_KEY in example.passage.keys
        by_word = Task.WORDS in tasks and (is_contests_cloze or Task.SPANS not in tasks)
        unit = Task.WORDS if by_word else Task.SPANS
    system.require(unit, example.place)
    example = replace(example, task=unit)
    return _as_question(example) if unit is Task.WORDS and blanks == 1 else example


def _require_yes_no(system: System, place: str) -> None:
    try:
        system.require(Task.CLAIMS)
    except InputError as error:
        where = f"{place}: " if place else ""
        raise InputError(
            f"{where}the question asks for yes or no, and {error} "
            "For an answer from the passage's own text, name the unit: words or spans.",
            error.problem.code,
            **error.problem.values,
        ) from None


def why_unanswerable(example: Example, system: System) -> str | None:
    """For a question that has been assigned its task."""
    blanks = example.question.keys.count(BLANK_KEY)
    if example.task is Task.WORDS and blanks > 1:
        return Problem(
            "the question has several blanks. Keep one, and fill in the others, "
            "or use the system large, which fills them all with spans.",
            code="several_blanks",
        )
    if example.task is Task.SPANS and blanks > _MOST_BLANKS:
        return Problem(
            f"the question has over {_MOST_BLANKS} blanks. Split it.",
            code="many_blanks",
            most=_MOST_BLANKS,
        )
    return system.why_unreadable(example)


def _as_question(example: Example) -> Example:
    """A blank in a sentence that retells the passage is a question with no question word.

    In the contest's cloze the sentence is the passage's own, and the answer stands elsewhere.
    Read that way, 他提着____去打水 would steer the reader away from 他提着木桶去打水.
    """
    question = example.question
    if BLANK_KEY in example.passage.keys:
        return example
    _, start, end = question.words[question.keys.index(BLANK_KEY)]
    text = Text(f"{question.source[:start]}什么{question.source[end:]}")
    asked = replace(example, question=text)
    # In 他在做____ or ____问谁来了, the reader might put its blank elsewhere.
    return asked if "".join(to_query(asked).keys) == "".join(question.keys) else example
