"""Each runs in a process of its own, since this one may hold TensorFlow's threads."""

import subprocess
import sys

from tests.helpers import ROOT

FORKING = """
import os, signal, sys, threading, time
def in_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        print(work(), flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def printed_by(script, *arguments):
    command = [sys.executable, "-X", "utf8", "-c", FORKING + script, *arguments]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8", timeout=90).split()


def test_a_reader_answers_in_a_child_that_was_forked_during_another_threads_answer():
    script = """
from cmrc import Reader
from cmrc.preprocess.text import dictionary
reader = Reader.load("lite")
ask = lambda: reader.answer("冬天，松鼠请刺猬来做客。", "松鼠请谁来做客？").answer
threading.Thread(target=ask).start()
while not dictionary._LOADING.locked():
    time.sleep(0.001)
in_child(ask)
print(ask())
"""
    assert printed_by(script) == ["刺猬", "刺猬"]


def test_neither_busy_threads_nor_libraries_nor_its_own_work_keep_a_fork_waiting(tmp_path):
    script = """
from cmrc.support.forks import delaying_forks
lock = threading.Lock()
def work():
    while True:
        with delaying_forks(), lock, delaying_forks():
            import filelock, logging
            time.sleep(0.001)
            with filelock.FileLock(sys.argv[1]):
                logging.getLogger("a")
with delaying_forks():
    pass
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    with delaying_forks():
        time.sleep(0.005)
        in_child(lock.locked)
"""
    assert printed_by(script, tmp_path / "lock") == ["False"] * 10
