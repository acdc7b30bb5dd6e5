"""Questions that share the work get what each would get alone."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmrc.inference.batching import answers_in_batches
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.features.packed import Packed
from cmrc.preprocess.formats.doc_query import read_questions, write_labelled
from cmrc.support.errors import Faults
from tests.helpers import ROOT, STORY, example, toy_examples

WORDS = "小熊 熊 小 ， 。 ！ XXXXX 谁 什么 苹果 果果 说 abc 的 ？ 𠮷".split()
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=15).map(" ".join)


@pytest.fixture(scope="module")
def lite():
    return System([open_model("lite")])


@pytest.fixture(scope="module")
def inputs():
    return open_model("lite").inputs()


@settings(max_examples=150)
@given(st.lists(st.builds(example, texts, texts), min_size=2, max_size=6))
def test_arrays_are_the_same_to_the_bit(inputs, examples):
    for one, together in zip(examples, inputs.encode_each(examples), strict=True):
        np.testing.assert_equal(together, inputs.encode(one))
        np.testing.assert_array_equal(together["candidates"], number_candidates(one.passage.keys))


def test_many_words_are_taken_in_several_groups(inputs, monkeypatch):
    examples = list(toy_examples(9, seed=0))
    whole, sizes, packing = inputs.encode_each(examples), [], Packed
    monkeypatch.setattr("cmrc.preprocess.features.inputs._WORDS_AT_ONCE", 40)
    monkeypatch.setattr(
        "cmrc.preprocess.features.inputs.Packed", lambda q, x: sizes.append(len(q)) or packing(q, x)
    )
    np.testing.assert_equal(inputs.encode_each(examples), whole)
    assert sum(sizes) == 9 and max(sizes) <= 3


@pytest.mark.parametrize("names", [["lite"], ["lite", "lite"]])
def test_answers_are_those_of_each_alone(names):
    system = System([open_model(str(name)) for name in names])
    examples = [
        *toy_examples(20, seed=3),
        *read_questions(STORY, Faults()),
        example("冬天，松鼠请刺猬来做客。", "松鼠请谁来做客？"),
        example("兔子 跑 了 。 " * 300 + "小熊 买 了 蜂蜜 。", "小熊 买 了 什么 ？"),
    ]
    assert answers_in_batches(system, examples) == [system.answer(e).answer for e in examples]
    assert answers_in_batches(system, []) == []


@pytest.mark.parametrize(
    ("passage", "probabilities", "again"),
    [
        ("猫 狗 猫", [0.6, 0.4], False),
        ("猫 狗 猫", [0.50001, 0.49999], True),
        ("猫 狗 貓", [0.6, 0.4], True),
        ("猫 狗 小貓", [0.6, 0.3, 0.1], False),
    ],
)
def test_what_rounding_could_change_is_read_again_alone(
    lite, monkeypatch, passage, probabilities, again
):
    read = lite.read

    def read_as_told(*arguments):
        return [replace(one, probabilities=np.array(probabilities)) for one in read(*arguments)]

    alone, answer = [], lite.answer_cut
    monkeypatch.setattr(lite, "read", read_as_told)
    monkeypatch.setattr(lite, "answer_cut", lambda e: alone.append(e) or answer(e))
    assert answers_in_batches(lite, [example(passage, "谁 跑 了")])[0] in "猫貓"
    assert bool(alone) == again


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
@pytest.mark.parametrize(("threads", "method"), [(0, "fork"), (1, "spawn")])
def test_workers_are_forked_only_from_a_single_thread(lite, tmp_path, threads, method):
    examples = list(toy_examples(320, seed=4))
    write_labelled(tmp_path / "q", examples)
    script = f"""
import multiprocessing, sys, threading
from cmrc.cli.main import main
from cmrc.support import processes
processes.cores, context = lambda: 2, multiprocessing.get_context
multiprocessing.get_context = lambda method=None: print(method, file=sys.stderr) or context(method)
for _ in range({threads}):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
sys.exit(main(sys.argv[1:]))
"""
    command = [sys.executable, "-c", script, "predict", tmp_path / "q.doc_query", "-"]
    result = subprocess.run(
        [*command, "--system", "lite"],
        cwd=ROOT,
        env=os.environ | {"CMRC_DEVICE": "cpu"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert method in result.stderr.splitlines()
    assert result.stdout == "".join(f"{e.qid} ||| {lite.answer(e).answer}\n" for e in examples)
