"""Libraries and a Python for a bundle that point at the installed ones, and need no network."""

import shlex
import sys
import sysconfig
import zipfile

from cmrc.submission import draft, runtime
from cmrc.submission.conda import read_lock
from tests.helpers import write


def stand_in_wheels(target, folder):
    folder.mkdir()
    with zipfile.ZipFile(folder / f"installed-1-py3-none-{target.tags()[0]}.whl", "w") as wheel:
        wheel.writestr("installed.pth", sysconfig.get_path("purelib"))


def stand_in_runtime(folder):
    folder.mkdir()
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
    write(folder / runtime.LAUNCHER, script).chmod(0o755)
    return read_lock(runtime.LOCK)


def use_stand_ins(patch):
    patch.setattr(draft, "download_wheels", stand_in_wheels)
    patch.setattr(draft, "assemble_runtime", stand_in_runtime)
