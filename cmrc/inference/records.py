"""Answer a stream of questions, one on each core, as records for the journal."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

from cmrc.answer import Answer
from cmrc.inference.answers import answer
from cmrc.inference.batching import answers_in_batches
from cmrc.inference.loading import name_of
from cmrc.inference.system import System
from cmrc.preprocess.example import Example
from cmrc.support.processes import map_in_order, map_in_processes

AnswerRecord = dict[str, Any]

# For a question that cannot be read. It means "none": the official scorer crashes on "".
_NO_ANSWER = "无"
_WORTH_PROCESSES = 300  # questions


class Wanted(NamedTuple):
    """What a record must hold."""

    detailed: bool  # all the fields of an `Answer`
    top_k: int | None = None
    must_answer: bool = True


def named_answer(
    system: System, example: Example, top_k: int | None = None, must_answer: bool = False
) -> Answer:
    """With the name of the system, which after a fallback is not the one that was expected."""
    return replace(answer(system, example, top_k, must_answer), system=name_of(system))


def answer_all(
    system: System, examples: Iterable[Example], count: int, wanted: Wanted
) -> Iterator[AnswerRecord]:
    if system.in_keras or not system.capabilities.batches or count < _WORTH_PROCESSES:
        return answer_in_threads(system, examples, wanted)
    return map_in_processes(partial(_records, system, wanted), examples)


def answer_in_threads(
    system: System, examples: Iterable[Example], wanted: Wanted
) -> Iterator[AnswerRecord]:
    return map_in_order(partial(_record, system, wanted), examples)


def _records(system: System, wanted: Wanted, examples: list[Example]) -> list[AnswerRecord]:
    if wanted.detailed:  # its probabilities are exact only without a batch
        return [_record(system, wanted, example) for example in examples]
    answers = iter(
        answers_in_batches(system, [example for example in examples if example.readable])
    )
    return [
        {"qid": e.qid, "answer": next(answers)} if e.readable else _record(system, wanted, e)
        for e in examples
    ]


def _record(system: System, wanted: Wanted, example: Example) -> AnswerRecord:
    if not example.readable:
        found = Answer(
            _NO_ANSWER if wanted.must_answer else "", 0.0, (), (), system=name_of(system)
        )
    elif wanted.detailed:
        found = named_answer(system, example, wanted.top_k, wanted.must_answer)
    else:
        return {"qid": example.qid, "answer": system.answer(example).answer}
    return {"qid": example.qid, **asdict(found)}
