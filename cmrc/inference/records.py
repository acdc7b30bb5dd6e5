"""Answer a stream of questions, one on each core, as records for the journal."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from cmrc.answer import Answer
from cmrc.inference.batching import answers_in_batches
from cmrc.inference.evidence import explain
from cmrc.inference.system import System
from cmrc.preprocess.example import Example, is_answerable
from cmrc.support.processes import map_in_order, map_in_processes

Record = dict[str, Any]

# The official scorer crashes on an empty answer. This one means "none".
_NO_ANSWER = "无"
_WORTH_PROCESSES = 300  # questions


def answer_all(
    system: System, examples: Iterable[Example], count: int, detailed: bool
) -> Iterator[Record]:
    if system.in_keras or not system.capabilities.batches or count < _WORTH_PROCESSES:
        return map_in_order(partial(_record, system, detailed), examples)
    return map_in_processes(partial(_records, system, detailed), examples)


def _records(system: System, detailed: bool, examples: list[Example]) -> list[Record]:
    if detailed:  # its probabilities are exact only without a batch
        return [_record(system, detailed, example) for example in examples]
    answers = iter(
        answers_in_batches(system, [example for example in examples if example.readable])
    )
    return [
        {"qid": e.qid, "answer": next(answers)} if e.readable else _record(system, detailed, e)
        for e in examples
    ]


def _record(system: System, detailed: bool, example: Example) -> Record:
    if not example.readable:
        return {"qid": example.qid, **asdict(_guess(example))}
    found = system.answer(example)
    return {
        "qid": example.qid,
        **(asdict(explain(found)) if detailed else {"answer": found.answer}),
    }


def _guess(example: Example) -> Answer:
    """For a question that the model cannot read: the passage's first word, if it has one."""
    words = (p for p, key in enumerate(example.passage.keys) if is_answerable(key))
    return Answer(next(map(example.passage.spelling, words), _NO_ANSWER), 0.0, (), ())
