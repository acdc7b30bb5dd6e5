import os
import shutil
import subprocess
import sys
import threading
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from cmrc.support import installation
from scripts import environment
from tests.helpers import ROOT, STORY, STORY_ANSWERS


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def checkout(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "runs", "__pycache__", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "我的 checkout", symlinks=True, ignore=unwanted)


def test_run_sh_works_from_anywhere_in_an_environment_that_has_the_packages(checkout, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('shadowed')", encoding="utf-8")
    (tmp_path / "link.sh").symlink_to(checkout / "run.sh")
    env = {**os.environ, "PYTHON": sys.executable, "LC_ALL": "C"}
    env |= {"PYTHONDONTWRITEBYTECODE": "1"}
    before = {path: path.lstat().st_mtime_ns for path in checkout.rglob("*")}
    command = ["./link.sh", "-", "答 案", "--system", "lite"]
    run(*command, cwd=tmp_path, env=env, input=STORY.read_text(encoding="utf-8"))
    assert (tmp_path / "答 案").read_bytes() == STORY_ANSWERS.read_bytes()
    # It writes nothing there, so the checkout may be read-only.
    assert {path: path.lstat().st_mtime_ns for path in checkout.rglob("*")} == before
    for name in ("train", "predict"):
        assert f"usage: cmrc {name}" in run(sys.executable, checkout / f"{name}.py", "-h").stdout
    assert not (checkout / ".venv").exists()


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """Set up a bare checkout with stand-ins for venv and pip, and list the steps taken."""
    root = tmp_path / "我的 checkout"
    shutil.copytree(ROOT / "requirements", root / "requirements")
    monkeypatch.setattr(environment, "ROOT", root)
    monkeypatch.setattr(environment, "VENV", root / ".venv")
    monkeypatch.setattr(environment, "_requirements", lambda level: ["no-such-package>=1"])
    taken = []

    def step(command, remedy):
        taken.append(command[2])
        if command[2] == "venv":
            for name in ("bin", "lib/python3.11/site-packages"):
                Path(command[-1], name).mkdir(parents=True, exist_ok=True)
            for name in ("python", "pip"):
                Path(command[-1], "bin", name).touch()

    monkeypatch.setattr(environment, "_step", step)
    return taken


def test_interrupted_set_up_starts_afresh_and_a_finished_one_is_kept(steps, monkeypatch):
    step = environment._step

    def interrupted(command, remedy):
        step(command, remedy)
        if len(steps) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(environment, "_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        environment._python_for("predict")
    for level in ("predict", "predict", "dev", "train", "predict"):
        assert environment._python_for(level) == str(environment.VENV / "bin" / "python")
    assert steps == ["venv", "pip", "venv", "pip", "pip"]


def test_cuda_libraries_are_added_once_and_a_failure_is_not_fatal(steps, monkeypatch, capsys):
    step = environment._step

    def failing_once(command, remedy):
        step(command, remedy)
        if len(steps) == 3:
            assert command[-1].endswith("gpu.txt")
            raise environment.SetupError(remedy)

    monkeypatch.setattr(environment, "_step", failing_once)
    python = environment._python_for("predict")
    for other in ((python, "pytest"), ("/their/venv/bin/python", "cmrc")):
        assert "CMRC_GPU_INSTALLER" not in environment._variables(*other)
    for lacking in (True, True, False):
        assert ("CMRC_GPU_INSTALLER" in environment._variables(python, "cmrc")) is lacking
        environment._add_gpu(environment.VENV)
    assert steps == ["venv", "pip", "pip", "pip"] and "--device cpu" in capsys.readouterr().err


def test_python_without_tensorflow_predicts_and_names_those_that_train(steps, monkeypatch):
    monkeypatch.setattr(installation, "NEWEST_TRAINING_PYTHON", (3, 10))
    environment._python_for("predict")
    with pytest.raises(environment.SetupError, match=r"for Python 3\.11 to 3\.10, and this"):
        environment._python_for("train")
    environment._add_gpu(environment.VENV)
    environment._python_for("predict")
    assert steps == ["venv", "pip"]


@pytest.mark.parametrize(
    ("release", "machine", "python", "level", "cause"),
    [
        ("13.6", "x86_64", (3, 13), "predict", None),
        ("13.6", "arm64", (3, 11), "train", None),
        ("15.1", "arm64", (3, 14), "predict", None),
        ("12.7", "arm64", (3, 11), "predict", "needs macOS 13 or later"),
        ("15.1", "x86_64", (3, 11), "train", "no wheels for an Intel Mac"),
        ("15.1", "x86_64", (3, 14), "predict", "only for Python 3.11 to 3.13"),
        ("13.6", "arm64", (3, 14), "predict", "only for Python 3.11 to 3.13"),
    ],
)
def test_a_mac_without_wheels_is_told_why(
    steps, monkeypatch, release, machine, python, level, cause
):
    mac = SimpleNamespace(mac_ver=lambda: (release,), machine=lambda: machine)
    monkeypatch.setattr(environment, "platform", mac)
    monkeypatch.setattr(environment, "sys", SimpleNamespace(**vars(sys) | {"version_info": python}))
    with pytest.raises(environment.SetupError, match=cause) if cause else nullcontext():
        environment._python_for(level)
    assert steps == ([] if cause else ["venv", "pip"])


def test_macs_are_locked_to_an_onnx_runtime_that_has_wheels_for_them_all():
    lines = (ROOT / "requirements" / "predict.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if line.startswith("onnxruntime==")]
    mac = {"sys_platform": "darwin", "python_full_version": "3.13.1"}
    (pin,) = (pin for pin in pins if pin.marker.evaluate(mac))
    assert pin.specifier.contains("1.23.2")


def test_failed_set_up_on_a_new_python_names_older_ones(steps, monkeypatch):
    def fail(python, level, remedy):
        raise environment.SetupError(remedy)

    monkeypatch.setattr(environment, "_install", fail)
    for newest, named in (((3, 14), False), ((3, 10), True)):
        monkeypatch.setattr(installation, "NEWEST_TRAINING_PYTHON", newest)
        with pytest.raises(environment.SetupError) as failure:
            environment._python_for("predict")
        assert ("in PYTHON" in str(failure.value)) is named


def test_environment_too_new_to_train_is_made_again_by_a_python_that_can(steps):
    environment._python_for("predict")
    next(environment.VENV.glob("lib/*")).rename(environment.VENV / "lib" / "python3.99")
    environment._python_for("train")
    assert steps == ["venv", "pip", "venv", "pip"]


def test_two_first_runs_set_up_once(steps, monkeypatch):
    is_ready, both = environment._is_ready, threading.Barrier(2, timeout=60)
    alone = environment._alone

    def together(venv):
        assert not is_ready("predict", venv)
        both.wait()
        return alone(venv)

    monkeypatch.setattr(environment, "_alone", together)
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(environment._python_for, ["predict"] * 2))) == 1
    assert steps == ["venv", "pip"]


def test_read_only_checkout_sets_up_in_the_cache(steps, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    # Permissions alone would not stop a test run by root.
    monkeypatch.setattr(os, "access", lambda path, mode: path != environment.ROOT)
    python = Path(environment._python_for("predict"))
    assert python.is_relative_to(tmp_path / "cache") and python.exists()
    assert environment._python_for("predict") == str(python) and steps == ["venv", "pip"]
    assert [path.name for path in environment.ROOT.iterdir()] == ["requirements"]


def test_a_chinese_checkout_is_importable_in_the_c_locale(steps):
    environment._python_for("predict")
    (environment.ROOT / "marker.py").write_text("print('found')", encoding="utf-8")
    script = "import site, sys; site.addsitedir(sys.argv[1]); import marker"
    packages = environment.VENV / "lib" / "python3.11" / "site-packages"
    result = run(sys.executable, "-S", "-c", script, packages, env={**os.environ, "LC_ALL": "C"})
    assert result.stdout == "found\n"


@pytest.mark.parametrize("level", environment.LEVELS)
def test_lock_files_pin_every_requirement_and_name_no_index(level):
    text = (ROOT / "requirements" / f"{level}.txt").read_text(encoding="utf-8")
    pinned = {line.split("==")[0] for line in text.splitlines() if "==" in line}
    assert {wanted.split(">=")[0] for wanted in environment._requirements(level)} <= pinned
    assert "://" not in text


def test_wheel_holds_everything_and_answers_outside_the_checkout(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, checkout)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(checkout / folder).as_posix()}"
        for package, folder in project["tool"]["setuptools"]["package-dir"].items()
        for path in (checkout / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert packed == expected
    command = ["-m", "cmrc", "predict", STORY, tmp_path / "out", "--system", "lite"]
    run(sys.executable, *command, cwd=tmp_path / "site")
    assert (tmp_path / "out").read_bytes() == STORY_ANSWERS.read_bytes()


@pytest.mark.parametrize(
    ("patterns", "megabytes"),
    [
        (["model/weights/lite/*", "model/weights/full/*", "vocab/*.npz"], 25),
        # What the 2017 job needs of large, which does not read the lexicon. Then its other tasks.
        (
            [*(f"model/weights/large/{n}*" for n in ("we", "cloze", "m", "en")), "vocab/gaps.npz"],
            10,
        ),
        (["model/weights/large/words*"], 16),
        ([f"model/weights/large/{task}*" for task in ("choices", "claims", "spans")], 30),
        (["model/weights/large/extraction*"], 15),
    ],
)
def test_shipped_weights_fit_their_budget(patterns, megabytes):
    sizes = [sum(path.stat().st_size for path in ROOT.glob(pattern)) for pattern in patterns]
    assert all(sizes)
    assert sum(sizes) <= megabytes * 1_000_000
