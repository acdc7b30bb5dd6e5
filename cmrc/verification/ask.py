"""`cmrc ask --documents`."""

from collections.abc import Sequence
from pathlib import Path

from cmrc.inference.ask import check_one_question, for_system, print_answers
from cmrc.inference.loading import load_system
from cmrc.support.errors import Faults, counted
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say
from cmrc.verification.answering import answer_from, to_question
from cmrc.verification.sources import index_of


def ask_documents(
    documents: Sequence[str],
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
    asked = [
        to_question(question, options, f"--question {number}" if len(questions) > 1 else "")
        for number, question in enumerate(questions, 1)
    ]
    index = index_of(documents, encoding, faults := Faults())
    system, title, note, _ = load_system(systems, encoder_folder)
    for one in asked:
        for_system(one, system, unit)
    answers = map_in_order(lambda one: answer_from(system, index, one, top_k, unit), asked)
    print_answers(questions, answers, as_json, "no document answers it")
    if note or faults.count:
        source = counted(index.documents, "document")
        say(f"answered from {source} with {title}.{note}{faults.summary()}")
