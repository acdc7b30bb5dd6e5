"""Kills, full disks, closed pipes and two runs at once."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cmrc.support import cache
from cmrc.support.cache import building, is_built
from cmrc.support.errors import InputError
from cmrc.support.files import check_output
from tests.helpers import ROOT, STORY, STORY_ANSWERS, write

EVALUATE = ["-m", "cmrc", "evaluate", STORY_ANSWERS, STORY_ANSWERS]
PREDICT = ["-m", "cmrc", "predict", STORY, "-", "--system", "lite"]


def python(*arguments, stdout=subprocess.PIPE):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=ROOT, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", timeout=120
    )


def predict_after(preamble, out):
    script = (
        f"import os, sys; from cmrc.cli.main import main; {preamble}; sys.exit(main(sys.argv[1:]))"
    )
    return python("-B", "-c", script, "predict", STORY, out, "--system", "lite")


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_run_stopped_while_it_writes_leaves_the_old_answers(tmp_path, stop, code):
    out = write(tmp_path / "out", "<qid_0> ||| earlier")
    preamble = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"os.fsync = lambda _: signal.raise_signal({stop.value})"
    )
    assert (predict_after(preamble, out).returncode, out.read_bytes()) == (
        code,
        b"<qid_0> ||| earlier",
    )
    assert stop == signal.SIGKILL or list(tmp_path.iterdir()) == [out]


def test_a_full_disk_leaves_the_old_answers(tmp_path):
    out = write(tmp_path / "out", "<qid_0> ||| earlier")
    result = predict_after("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (20, 20))", out)
    assert result.returncode == 2 and "Check free space" in result.stderr.splitlines()[-1]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"<qid_0> ||| earlier"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [EVALUATE, PREDICT], ids=["evaluate", "predict"])
def test_standard_output_on_a_full_disk_is_an_error(command):
    with Path("/dev/full").open("wb") as full:
        result = python(*command, stdout=full)
    assert result.returncode == 2 and "No space left" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("command", [EVALUATE, PREDICT], ids=["evaluate", "predict"])
def test_a_closed_pipe_ends_the_run_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        result = python(*command, stdout=pipe)
    assert result.returncode == 141 and "Broken" not in result.stderr


def test_standard_output_is_not_appended_to_the_questions(tmp_path):
    questions = write(tmp_path / "q", STORY.read_text(encoding="utf-8"))
    with questions.open("ab") as stream:
        result = python("-m", "cmrc", "predict", questions, "-", "--system", "lite", stdout=stream)
    assert result.returncode == 2 and questions.read_bytes() == STORY.read_bytes()


def test_an_output_that_cannot_be_written_is_refused_at_the_start(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot be written"):
        check_output(tmp_path / ("a" * 300))
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write anywhere
    with pytest.raises(InputError, match="Check permissions"):
        check_output(tmp_path / "out")


def test_a_second_run_waits_for_the_cache_and_reuses_it(tmp_path, monkeypatch):
    folder, waiting = tmp_path / "entry", threading.Event()
    monkeypatch.setattr(cache, "tell", lambda message: waiting.set())
    with ThreadPoolExecutor(1) as pool, building(folder) as partial:
        second = pool.submit(is_built, folder)
        assert waiting.wait(60) and not folder.exists()
        write(partial / "a", "first")
    assert second.result() and (folder / "a").read_bytes() == b"first"


def test_runs_that_all_found_the_cache_empty_leave_one_whole_copy(tmp_path):
    def fill(run):
        with building(tmp_path / "entry") as partial:
            for name in "ab":
                write(partial / name, run)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fill, "123"))
    assert [path.name for path in tmp_path.iterdir()] == ["entry"] and is_built(tmp_path / "entry")
    assert (tmp_path / "entry" / "a").read_bytes() == (tmp_path / "entry" / "b").read_bytes()


def test_a_killed_run_frees_the_cache_and_its_remains_are_removed(tmp_path):
    script = (
        "import os, pathlib, sys; from cmrc.support.cache import building\n"
        "with building(pathlib.Path(sys.argv[1])): os._exit(9)"
    )
    assert python("-c", script, tmp_path / "entry").returncode == 9
    assert list(tmp_path.iterdir()) and not is_built(tmp_path / "entry")
    with building(tmp_path / "entry"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["entry"]


def test_a_full_disk_leaves_nothing_in_the_cache(tmp_path):
    with pytest.raises(InputError, match=r"No space.*CMRC_CACHE"), building(tmp_path / "entry"):
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())
