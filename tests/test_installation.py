import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from scripts import _environment as environment
from tests.helpers import ROOT, STORY, STORY_ANSWERS


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def checkout(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "runs", "__pycache__", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "my checkout", symlinks=True, ignore=unwanted)


def test_run_sh_works_from_anywhere_in_an_environment_that_has_the_packages(checkout, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('shadowed')", encoding="utf-8")
    (tmp_path / "link.sh").symlink_to(checkout / "run.sh")
    env = {**os.environ, "PYTHON": sys.executable, "LC_ALL": "C"}
    run("./link.sh", STORY, "out", "--system", "lite", cwd=tmp_path, env=env)
    assert (tmp_path / "out").read_bytes() == STORY_ANSWERS.read_bytes()
    for name in ("train", "predict"):
        assert f"usage: cmrc {name}" in run(sys.executable, checkout / f"{name}.py", "-h").stdout
    assert not (checkout / ".venv").exists()


def test_interrupted_set_up_starts_afresh_and_a_finished_one_is_kept(checkout, monkeypatch):
    monkeypatch.setattr(environment, "ROOT", checkout)
    monkeypatch.setattr(environment, "VENV", checkout / ".venv")
    monkeypatch.setattr(environment, "_is_installed", lambda requirement: False)
    steps = []

    def step(command, remedy):
        steps.append(command[2])
        if command[2] == "venv":
            (checkout / ".venv" / "bin").mkdir(parents=True, exist_ok=True)
            for name in ("python", "pip"):
                (checkout / ".venv" / "bin" / name).touch()
        elif len(steps) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(environment, "_step", step)
    with pytest.raises(KeyboardInterrupt):
        environment._python_for("predict")
    for level in ("predict", "predict", "dev", "train", "predict"):
        assert environment._python_for(level) == str(checkout / ".venv" / "bin" / "python")
    assert steps == ["venv", "pip", "venv", "pip", "pip"]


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


def test_shipped_weights_fit_their_budget():
    files = [*(ROOT / "model" / "weights").glob("*/*"), ROOT / "vocab" / "lexicon.npz"]
    assert sum(path.stat().st_size for path in files) <= 25_000_000
