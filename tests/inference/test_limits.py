"""Large, hostile or bare surroundings: each command runs under a cap on its memory and time."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from benchmarks.length import passage_of
from cmrc.inference.loading import load_system
from cmrc.model.recurrent import reader
from cmrc.support import cache, memo
from cmrc.support.errors import InputError
from tests.helpers import ROOT, STORY, STORY_ANSWERS, example, write

LITE = ("--system", "lite")
STORED = ROOT / "tests" / "stored" / "1"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def run(*arguments, megabytes=800, seconds=30, closing=None, **options):
    # Not `preexec_fn`, which can deadlock in a fork of a process with TensorFlow's threads.
    limit = f"""
import os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({megabytes * 10**6},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({seconds},) * 2)
os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:2])  # each thread reserves memory
if {closing}:
    os.close({closing})
os.execv(sys.argv[1], sys.argv[1:])
"""
    command = [sys.executable, "-S", "-c", limit, sys.executable, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, cwd=ROOT, encoding="utf-8", **options)


def test_a_passage_of_19000_different_words_fits_in_800_mb(tmp_path):
    passage = passage_of(19_000)
    path = write(tmp_path / "q", f"1 ||| {passage}\n<a> ||| {passage[:17]} 什么 ？\n")
    result = run("-m", "cmrc", "predict", path, "-", *LITE)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("names", [["lite"], [str(STORED / "full")]], ids=["lite", "re-ranked"])
def test_summing_outside_the_network_gives_the_same_probabilities(monkeypatch, names):
    system = load_system(names, STORED / "bert").system
    questions = [example(passage_of(size), "一七 什么 ？") for size in (70, 50)]
    inside = system.read(questions)
    monkeypatch.setattr(reader, "_MOST_SUMMED", 20)
    for found, expected in zip(system.read(questions), inside, strict=True):
        np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-6)


def test_deep_json_is_refused(cmrc, tmp_path):
    path = write(tmp_path / "model.json", '{"data": ' + "[" * 200_000)
    for command in (
        ["data", "make-cloze", path, "--out", tmp_path / "made"],
        ["train", "--train", path, "--valid", path, "--out", tmp_path / "trained"],
        ["predict", STORY, "-", "--system", tmp_path],
    ):
        code, _, err = cmrc(*command)
        assert code == 2 and "model.json:" in err


def test_an_archive_that_expands_past_the_limit_is_refused_quickly(tmp_path):
    (tmp_path / "q.gz").write_bytes(gzip.compress(b"\n" * 10**7) * 5_000)
    result = run("-m", "cmrc", "predict", tmp_path / "q.gz", "-", *LITE, seconds=5)
    assert result.returncode == 2 and "holds over 4,000,000,000 bytes" in result.stderr


def test_words_are_remembered_within_bounds(monkeypatch):
    monkeypatch.setattr(memo, "MOST_WORDS", 10)
    length = memo.by_word(len)
    assert [length("猫" * size) for size in range(100)] == list(range(100))
    assert 0 < len(length.__self__) <= 10 and max(map(len, length.__self__)) <= 32


def test_answering_with_standard_error_closed_or_broken(tmp_path):
    faulty = write(tmp_path / "q", STORY.read_text(encoding="utf-8") + "1 ||| 没有 问题\n")
    command = ("-m", "cmrc", "predict", faulty, "-", *LITE)
    library = "from cmrc.inference.predict import *;"
    library += f"predict(Path({str(faulty)!r}), STANDARD, ['lite'])"
    unread, pipe = os.pipe()
    os.close(unread)
    results = run(*command, closing=2), run("-c", library, closing=2), run(*command, stderr=pipe)
    os.close(pipe)
    for result in results:
        assert (result.returncode, result.stdout) == (0, STORY_ANSWERS.read_text(encoding="utf-8"))
    refused = run("-m", "cmrc", "predict", tmp_path / "absent", "-", closing=2)
    assert (refused.returncode, refused.stdout) == (2, "")


def test_answering_with_no_home(tmp_path):
    variables = {"HOME": str(tmp_path / "absent"), "TMPDIR": str(tmp_path), "CMRC_DEVICE": "cpu"}
    system = ("--system", STORED / "full", "--encoder", STORED / "bert")
    result = run("-m", "cmrc", "predict", STORY, "-", *system, env=variables)
    assert result.returncode == 0 and "warning" not in result.stderr
    assert [path.name for path in tmp_path.glob("*/encoders")] == ["encoders"]
    assert not (tmp_path / "absent").exists()


def test_with_no_home_a_folder_that_others_can_write_is_no_cache(tmp_path, monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setattr(Path, "home", no_home)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(cache, "_temporary_cache", cache._temporary_cache.__wrapped__)
    monkeypatch.setattr(os, "environ", {})
    cache.place_downloads()
    assert os.environ == {"HF_HOME": str(cache.cache_folder() / "downloads")}
    assert cache.cache_folder().parent == tmp_path
    cache.cache_folder().chmod(0o777)
    with pytest.raises(InputError, match="CMRC_CACHE"):
        cache.cache_folder()
