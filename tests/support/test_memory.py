import errno
import resource
import subprocess
import sys

import pytest

from cmrc import InputError, Reader
from tests.helpers import ROOT, STORY

ONNX_RUNTIME = "[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : "


def failing_to_load(monkeypatch, error):
    def load(*_):
        raise error

    monkeypatch.setattr("onnxruntime.InferenceSession", load)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "in another language"),
        RuntimeError("can't start new thread"),
        Exception(f"{ONNX_RUNTIME}Exception during initialization: std::bad_alloc"),
        Exception(f"{ONNX_RUNTIME}Failed to allocate memory for requested buffer of size 4096"),
    ],
)
def test_running_out_of_memory_is_explained(cmrc, monkeypatch, error):
    failing_to_load(monkeypatch, error)
    code, out, err = cmrc("predict", STORY, "-", "--system", "lite")
    assert (code, out) == (2, "") and "ran out of memory" in err
    with pytest.raises(InputError, match="ran out of memory"):
        Reader.load("lite")


@pytest.mark.parametrize(
    "error",
    [Exception(f"{ONNX_RUNTIME}no such input"), ImportError("a.so: failed to map segment")],
)
def test_other_errors_are_not_blamed_on_memory(monkeypatch, error):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
    failing_to_load(monkeypatch, error)
    with pytest.raises(type(error)) as raised:
        Reader.load("lite")
    assert raised.value is error


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
@pytest.mark.parametrize("spare", [5, 20])
def test_a_real_limit_gets_a_message(spare):
    script = f"""
import resource, sys
import cmrc.inference.predict
from cmrc.cli.main import main
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + {spare} * 10**6,) * 2)
sys.exit(main(sys.argv[1:]))
"""
    command = [sys.executable, "-c", script, "predict", STORY, "-", "--system", "lite"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 2 and result.stderr.startswith("cmrc: ran out of memory")
