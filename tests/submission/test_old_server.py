"""The real default bundle of `lite`, on the imitation of the contest's server."""

import json
import os
import platform
import shutil
import sys
import tarfile

import numpy as np
import onnx.parser
import pytest

from cmrc.cli.main import main
from cmrc.model.runtime.session import Exported
from cmrc.submission import conda, runtime, wheels
from cmrc.submission.portable import with_our_kernels
from tests.helpers import STORY, STORY_ANSWERS, write
from tests.submission import old_server

pytestmark = [
    pytest.mark.download,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="runs x86-64 programs"
    ),
]

NAME = "参赛 系统"
ENTRY = f"/entry/{NAME}"
PYTHON = (f"{ENTRY}/runtime/python", "-I", "-B", "-X", "utf8", "-c")
COPIES = 134  # of three questions: enough for worker processes


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / f"{NAME}.tar.gz"
    assert main(["bundle", str(path), "--system=lite"]) == 0
    return path


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = old_server.build(tmp_path_factory.mktemp("root"))
    shutil.copy(STORY, root / "work" / "dev")
    for name, path in (("many", STORY), ("many.answer", STORY_ANSWERS)):
        text = path.read_text("utf-8")
        write(root / "work" / name, "".join(text.replace("_", f"_{n}") for n in range(COPIES)))
    return root


@pytest.fixture(scope="module")
def entry(root, archive):
    return old_server.unpack(root, archive, "unpacked")


@pytest.fixture
def server(root, entry):
    """Run a command that must succeed, with the bundle read-only."""

    def run(*command, **variables):
        code, output = old_server.run(root, *command, entry=entry, **variables)
        assert code == 0, output
        assert not list((root / "tmp").iterdir())
        return output

    return run


def test_the_imitation_is_old_and_bare(server):
    assert "stable release version 2.12," in server("/lib64/libc.so.6")
    script = """
import errno, os, socket
assert (os.getuid(), [name for _, name in socket.if_nameindex()]) == (500, ["lo"])
assert not os.access("/entry", os.W_OK) and not os.path.exists(os.path.expanduser("~"))
try:
    os.getrandom(1)
except OSError as error:
    print(errno.errorcode[error.errno], os.confstr("CS_GNU_LIBC_VERSION"))"""
    assert server(*PYTHON, script) == "ENOSYS glibc 2.17\n"


@pytest.mark.parametrize(
    "variables", [{}, {"LANG": "zh_CN.GBK", "LC_ALL": "zh_CN.GBK", **old_server.ANACONDA}]
)
def test_it_answers_there(server, root, variables):
    out = os.fsdecode("答案 1".encode("gbk" if variables else "utf-8"))
    output = server(f"{ENTRY}/run.sh", "dev", out, **variables)
    assert (root / "work" / out).read_bytes() == STORY_ANSWERS.read_bytes()
    assert all(line.startswith("cmrc: ") for line in output.splitlines()), output


def test_its_workers_answer_whether_forked_or_started_anew(server, root):
    server(f"{ENTRY}/run.sh", "many", "forked")
    # A process that has a second thread does not fork.
    script = """
import runpy, sys, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")"""
    server(*PYTHON, script, f"{ENTRY}/start.py", "many", "spawned", **old_server.ANACONDA)
    expected = (root / "work" / "many.answer").read_bytes()
    assert [(root / "work" / name).read_bytes() for name in ("forked", "spawned")] == [expected] * 2


def test_every_compiled_module_loads_without_the_servers_libraries(server):
    script = """
import importlib, pathlib, sys, numpy.linalg, onnxruntime, tokenizers
for path in pathlib.Path(sys.prefix).glob("lib/python*/lib-dynload/*.so"):
    importlib.import_module(path.name.partition(".")[0])
pathlib.Path.home()
print(*{line.split(None, 5)[-1] for line in open("/proc/self/maps") if ".so" in line}, sep="")"""
    loaded = [line for line in server(*PYTHON, script).splitlines() if line.startswith("/")]
    assert len(loaded) > 50 and [path for path in loaded if not path.startswith(ENTRY)] == []


def test_its_onnx_runtime_gives_the_same_bits_as_the_installed_one(server, root):
    """In an int8 encoder, any less changes answers. If this fails, mend kernels.onnxtxt."""
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        layer (float[N, 384] x, float[384] gain, float[384] bias) => (float[N, 384] y)
        <float two = {2}, float tiny = {0.00001}> {
            mean = ReduceMean<axes = [-1]>(x)
            centred = Sub(x, mean)
            squares = Pow(centred, two)
            variance = ReduceMean<axes = [-1]>(squares)
            padded = Add(variance, tiny)
            deviation = Sqrt(padded)
            normal = Div(centred, deviation)
            scaled = Mul(normal, gain)
            shifted = Add(scaled, bias)
            bent = Erf(shifted)
            y = Softmax(bent)
        }""").SerializeToString()
    random, work = np.random.default_rng(0), root / "work"
    shapes = {"x": (50, 384), "gain": 384, "bias": 384}
    inputs = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    np.savez(work / "inputs.npz", **inputs)
    (work / "graph").write_bytes(with_our_kernels(graph))
    script = f"""
import glob, sys, numpy, pathlib
sys.path += ["{ENTRY}/code", *glob.glob("{ENTRY}/wheels/*-none-any.whl")]
from cmrc.model.runtime.session import Exported
numpy.save("y.npy", Exported(pathlib.Path("graph"))(numpy.load("inputs.npz"))["y"])"""
    server(*PYTHON, script)
    there = np.load(work / "y.npy")
    np.testing.assert_array_equal(there, Exported(graph)(inputs)["y"])


def test_it_runs_from_a_folder_named_in_gbk_with_a_colon(root, archive):
    place = os.fsdecode("提交 10:30".encode("gbk"))
    folder = old_server.unpack(root, archive, place) / NAME
    code, output = old_server.run(root, "sh", f"{place}/{NAME}/run.sh", "--check")
    assert code == 0 and "runs on this machine" in output, output
    # Python cannot report the damage that keeps it from starting.
    os.truncate(folder / "runtime" / "lib" / "libc.so.6", 100_000)
    code, output = old_server.run(root, f"{place}/{NAME}/run.sh", "--check")
    assert code == 2 and "runtime/lib/libc.so.6: is missing or does not match" in output, output
    shutil.rmtree(folder)


def test_the_runtime_is_small_and_has_its_terms(archive, entry):
    with archive.open("rb") as packed, tarfile.open(None, "r|gz", packed) as tar:
        offsets = [packed.tell() for member in tar if f"{NAME}/runtime" in member.name]
    assert 30e6 < offsets[-1] - offsets[0] < 150e6
    terms = entry / NAME / "runtime" / "licences"
    carried = json.loads((entry / NAME / "bundle.json").read_bytes())["runtime"]
    for package in carried:
        paths = (terms / package["name"]).rglob("*")
        texts = [path for path in paths if path.is_file() and path.suffix != ".yaml"]
        assert texts or package["licence"] == "blessing", package["name"]  # SQLite has no terms
        assert package["sha256"] in (terms / "README.md").read_text("utf-8")
    [lesser] = (terms / runtime.C_LIBRARY).rglob("COPYING.LIB")
    assert b"LESSER GENERAL PUBLIC LICENSE" in lesser.read_bytes()
    assert b"Version 3, 29 June 2007" in (terms / "GPL-3.0.txt").read_bytes()


def test_the_next_bundle_needs_no_network(archive, entry, tmp_path, monkeypatch):
    monkeypatch.delattr(conda, "_download")
    monkeypatch.delattr(wheels, "_run_pip")
    runtime.assemble_runtime(tmp_path / "runtime")
    wheels.download_wheels(wheels.Target.choose(), tmp_path / "wheels")
    for name in ("runtime", "wheels"):
        again, first = (
            sorted(path.relative_to(top) for path in (top / name).rglob("*"))
            for top in (tmp_path, entry / NAME)
        )
        assert again == first
