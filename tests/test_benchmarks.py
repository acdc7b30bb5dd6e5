"""The benchmarks' tools. Nothing here is timed."""

import numpy as np
import pytest

from benchmarks import documents
from benchmarks.generate import LONGEST, generate
from benchmarks.measure import measure
from benchmarks.speed import Work, compare
from cmrc import Reader
from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults


def test_generated_questions_have_the_official_shape(tmp_path):
    examples = list(Source(*generate(tmp_path / "g", 300)).examples(Faults(strict=True)))
    passages = [example.passage.keys for example in examples]
    assert len(examples) == 300 and max(map(len, passages)) == LONGEST
    assert all(e.is_cloze and answer_position(e) is not None for e in examples)
    assert np.mean(list(map(len, passages))) == pytest.approx(322, rel=0.05)
    assert np.mean([len(set(keys)) for keys in passages]) == pytest.approx(150, rel=0.15)


def test_a_brief_peak_of_memory_is_counted():
    measured = measure("-c", "print(len(b'x' * 400_000_000))")
    assert measured.output == "400000000\n" and measured.gigabytes > 0.4


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        measure("-c", "1 / 0")


def test_the_ratio_is_of_the_medians(tmp_path, capsys):
    rates = tmp_path / "rates"
    rates.write_text("10 500 40 400 20 100")
    script = (
        "import pathlib, sys; path = pathlib.Path(sys.argv[1]);"
        "first, *rest = path.read_text().split(); path.write_text(' '.join(rest)); print(first)"
    )
    command = "-c", script, rates
    compare(Work("work", {"peer": command}, command, prints_rate=True), rounds=3)
    *_, baseline, ours, ratio, spread = capsys.readouterr().out.strip("| \n").split(" | ")
    assert baseline.startswith("20.0 a second") and ours.startswith("400.0 a second")
    assert (ratio, spread) == ("20.0×", "5.00–50.00")


def test_a_question_over_documents_is_measured_beside_its_own_passage(tmp_path, capsys):
    documents.run(Reader.load("lite"), 6, 2, 3, tmp_path / "documents.jsonl")
    printed = capsys.readouterr().out
    assert "| 6, of which 3 are distinct |" in printed and printed.count("times as much") == 3
