"""An imitation of the contest's server: CentOS 6's C library, BusyBox, and nothing else.

Commands run there as an ordinary user with no home and no network. The kernel is this machine's,
but every system call that is newer than Linux 2.6.32 fails as it would there.
"""

import errno
import os
import shutil
import struct
import subprocess
import tempfile

from cmrc.submission.conda import Package, extract, fetch
from cmrc.submission.runtime import LINUX, SYSROOT
from tests.helpers import write

CENTOS_6 = Package(
    "sysroot_linux-64",
    "2.12",
    "noarch/sysroot_linux-64-2.12-he073ed8_17.conda",
    "b4e4d685e41cb36cfb16f0cb15d2c61f8f94f56fab38987a44eff95d8a673fb5",
    15127123,
    "LGPL-2.0-or-later",
)
COMMANDS = "sh tar gzip uname readlink sha256sum".split()
ANACONDA = {
    "PATH": "/opt/anaconda2/bin:/bin",
    "PYTHON": "/opt/anaconda2/bin/python",
    "PYTHONHOME": "/opt/anaconda2",
    "PYTHONPATH": "/opt/anaconda2/lib/python2.7/site-packages",
    "PYTHONIOENCODING": "gbk",
    "LD_LIBRARY_PATH": "/opt/anaconda2/lib:/lib64",
    "CONDA_PREFIX": "/opt/anaconda2",
}

# x86-64 numbers its calls in the order in which they came. This is recvmmsg, of Linux 2.6.33.
_FIRST_NEWER_CALL = 299
_OLD_KERNEL = b"".join(
    struct.pack("HBBI", *instruction)
    for instruction in (
        (0x20, 0, 0, 0),  # load the call's number
        (0x35, 0, 1, _FIRST_NEWER_CALL),  # if it is at least this,
        (0x06, 0, 0, 0x00050000 | errno.ENOSYS),  # fail,
        (0x06, 0, 0, 0x7FFF0000),  # and otherwise allow it
    )
)


def build(root):
    for program in ("bwrap", "busybox"):
        assert shutil.which(program), f"{program} is missing: install bubblewrap and busybox-static"
    for name in ("bin", "dev", "etc", "proc", "tmp", "work", "entry", "opt/anaconda2/lib"):
        (root / name).mkdir(parents=True)
    extract(*fetch([CENTOS_6]), root / "package")
    (root / "package" / SYSROOT / "lib64").rename(root / "lib64")
    shutil.rmtree(root / "package")
    shutil.copy(shutil.which("busybox"), root / "bin")
    for name in COMMANDS:
        (root / "bin" / name).symlink_to("busybox")
    write(root / "etc" / "passwd", "organiser:x:500:500::/home/absent:/bin/sh\n")
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        write(root / "opt/anaconda2/lib" / name, "too old")
    return root


def run(root, *command, entry=None, **variables):
    """Only /work and /tmp can be written. The folder `entry` is at /entry."""
    # With this, glibc refuses a library that was built for a newer kernel.
    variables = {"PATH": "/bin", "LANG": "C", "LD_ASSUME_KERNEL": LINUX} | variables
    with tempfile.TemporaryFile() as calls:
        calls.write(_OLD_KERNEL)
        calls.seek(0)
        options = [
            *"--unshare-all --unshare-user --uid 500 --gid 500 --cap-drop ALL".split(),
            *("--die-with-parent", "--seccomp", calls.fileno(), "--ro-bind", root, "/"),
            *("--bind", root / "work", "/work", "--bind", root / "tmp", "/tmp"),
            *(("--ro-bind", entry, "/entry") if entry else ()),
            *"--proc /proc --dev /dev --chdir /work --clearenv".split(),
            *(word for pair in variables.items() for word in ("--setenv", *pair)),
        ]
        done = subprocess.run(
            ["bwrap", *map(str, options), *map(os.fspath, command)],
            pass_fds=[calls.fileno()],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    return done.returncode, done.stdout


def unpack(root, archive, place):
    """With the server's own tar. `place` is a new folder in its /work."""
    (root / "work" / place).mkdir(parents=True)
    command = ("tar", "-xzf", f"/entry/{archive.name}", "-C", place)
    code, output = run(root, *command, entry=archive.parent)
    assert code == 0, output
    return root / "work" / place
