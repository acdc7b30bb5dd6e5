import subprocess
import sys

from cmrc.submission.scratch import scratch_folder
from tests.helpers import ROOT, write

_HOLD = """import sys
from pathlib import Path
from cmrc.submission.scratch import scratch_folder
with scratch_folder(Path(sys.argv[1])) as folder:
    (folder / "large").touch()
    print(folder.name, flush=True)
    input()"""


def test_a_folder_goes_once_its_run_is_dead_and_no_other_is_touched(tmp_path):
    (tmp_path / "cmrc-scratch-notes").mkdir()
    mine = write(tmp_path / "cmrc-scratch-notes" / "mine", "")
    link = tmp_path / f"cmrc-scratch-{'0' * 16}"
    link.symlink_to(mine.parent)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _HOLD, tmp_path], cwd=ROOT, **pipes) as other:
        held = tmp_path / other.stdout.readline().strip() / "large"
        with scratch_folder(tmp_path) as folder:
            assert held.exists() and folder.stat().st_mode & 0o777 == 0o700
        other.kill()
    assert held.exists()
    with scratch_folder(tmp_path):
        pass
    assert set(tmp_path.iterdir()) == {mine.parent, link} and mine.exists()
