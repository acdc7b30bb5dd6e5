"""Answer a stream of questions, one on each core, as records for the journal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from cmrc._answer import Answer
from cmrc._evidence import explain
from cmrc._system import System
from cmrc.model._folder import ModelFolder
from cmrc.preprocess._example import Example, Text, is_answerable
from cmrc.preprocess._parallel import map_in_order, map_in_processes

Record = dict[str, Any]
# An example as its id, its two texts, and whether it is readable: far less to send than its words.
Packed = tuple[str, str, str, bool]

# The official scorer crashes on an empty answer. This one means "none".
_NO_ANSWER = "无"
_WORTH_PROCESSES = 300  # questions


def answer_all(
    system: System, examples: Iterable[Example], count: int, detailed: bool
) -> Iterator[Record]:
    # An encoder spends its time outside Python, and is too large to load once for each core.
    mostly_python = not (system.in_keras or any(model.encoder_source for model in system.models))
    if not mostly_python or count < _WORTH_PROCESSES:
        return map_in_order(partial(_record, system, detailed), examples)
    packed = ((e.qid, e.passage.source, e.question.source, e.readable) for e in examples)
    return map_in_processes(partial(_answerer, system.models, detailed), packed)


def _answerer(models: Sequence[ModelFolder], detailed: bool) -> Callable[[Packed], Record]:
    system = System(models)

    def answer(packed: Packed) -> Record:
        qid, passage, question, readable = packed
        texts = Text.from_segmented(passage), Text.from_segmented(question)
        return _record(system, detailed, Example(qid, *texts, readable=readable))

    return answer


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
