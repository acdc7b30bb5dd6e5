"""How long the contest's test set takes: measured here, and computed for the contest's server."""

import random
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.doc_query import labelled_paths, read_questions, write_labelled
from cmrc.submission.trial import Cost
from cmrc.support.errors import Faults
from cmrc.support.installation import PACKAGE
from cmrc.support.processes import cores, map_in_order

TEST_QUESTIONS = 3000  # of each track
# A smaller validation file is mostly start-up, and may be a toy.
LEAST_TIMED = 100
SERVER_CORES = 10  # of one Xeon E5-2650 v3
# Billions of int8 products a second. AVX2 takes two multiplications for 32 of them, and a
# Haswell core starts one in each of its 2.3 billion cycles.
SERVER_RATE = 16 * 2.3

_PASSAGE_WORDS = 320  # the mean of the official validation files
_SLOW_QUESTIONS_A_CORE = 16
_ROWS, _WIDTH, _ROUNDS = 512, 1024, 30


def _sample(count: int) -> Iterator[Example]:
    """The example's questions, on passages of the contest's length that all differ."""
    path = PACKAGE / "submission" / "files" / "example.doc_query"
    examples, generator = list(read_questions(path, Faults())), random.Random(0)
    stories = [example.passage.source.splitlines() for example in examples]
    filling = [line for story in stories for line in story if "XXXXX" not in line]
    for number in range(count):
        example, lines = examples[number % len(examples)], stories[number % len(examples)]
        words = len(example.passage.keys)
        while words < _PASSAGE_WORDS:
            lines = [generator.choice(filling), *lines]
            words += len(lines[0].split())
        passage = Text("\n".join(lines))
        yield replace(example, qid=f"<qid_{number}>", passage=passage)


def write_sample(folder: Path, slow: bool) -> tuple[Path, int]:
    """A question file to time a bundle on, and its length."""
    count = _SLOW_QUESTIONS_A_CORE * cores() if slow else TEST_QUESTIONS
    write_labelled(folder / "sample", _sample(count))
    return labelled_paths(folder / "sample")[0], count


def int8_rate() -> float:
    """Billions of int8 products that a core makes in a second, while every core is at it."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ones((_WIDTH, _WIDTH), np.int8), "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    inputs = {"x": np.ones((_ROWS, _WIDTH), np.uint8)}

    def seconds(_: int) -> float:
        start = time.thread_time()
        for _ in range(_ROUNDS):
            session.run(None, inputs)
        return time.thread_time() - start

    typical = statistics.median(map_in_order(seconds, range(3 * cores())))
    return _ROUNDS * _ROWS * _WIDTH**2 / typical / 1e9


def estimate(start_up: Cost, runs: Sequence[tuple[int, Cost]], rate: float) -> dict[str, Any]:
    """From runs on so many questions each, on cores of this `int8_rate`."""
    questions = sum(count for count, _ in runs)
    seconds = sum(max(0, cost.seconds - start_up.seconds) for _, cost in runs)
    core_seconds = sum(max(0, cost.core_seconds - start_up.core_seconds) for _, cost in runs)
    scale, slowdown = TEST_QUESTIONS / questions, max(1, rate / SERVER_RATE)
    on_server = slowdown * (start_up.core_seconds + scale * core_seconds / SERVER_CORES)
    return {
        "questions": questions,
        "start_up_seconds": round(start_up.seconds, 1),
        "seconds": round(start_up.seconds + scale * seconds, 1),
        "core_seconds": round(scale * core_seconds, 1),
        "int8_rate": round(rate),
        "slowdown": round(slowdown, 1),
        "seconds_on_server": round(on_server),
    }
