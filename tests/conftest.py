import os
from pathlib import Path

import pytest

from cmrc.cli.main import main
from cmrc.model.runtime.backend import load_keras
from tests.helpers import STORY, STORY_ANSWERS, TINY, TINY_TUNING, toy_files, write, write_tiny_bert

# The toy task's loss falls to nothing. On these questions it stays high enough to compare.
_HARD = ["--valid", STORY, "--valid-answers", STORY_ANSWERS]


def pytest_addoption(parser):
    parser.addoption("--download", action="store_true", help="also run tests that download")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("download") and not config.getoption("--download"):
            item.add_marker(pytest.mark.skip(reason="downloads: pass --download"))
        if item.get_closest_marker("data") and not os.environ.get("CMRC_DATA"):
            item.add_marker(pytest.mark.skip(reason="needs the public data: set CMRC_DATA"))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMRC_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Other tests pin what a CPU gives. Those of the GPU ask for it, in processes of their own.
        patch.setenv("CMRC_DEVICE", "cpu")
        yield


@pytest.fixture(scope="session")
def data():
    return Path(os.environ["CMRC_DATA"])


@pytest.fixture
def cmrc(capsys):
    """Run the command in this process, and return its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def stand_in_cards(tmp_path, monkeypatch):
    """Put an nvidia-smi that lists these cards first on the PATH."""

    def install(*cards):
        rows = [f"{i}, GPU-{i}f, {name}, {driver}" for i, (name, driver, _) in enumerate(cards)]
        known = all(capability for *_, capability in cards)
        capabilities = [f"{i}, {card[2]}" for i, card in enumerate(cards)]
        answers = ["; ".join(f"echo '{row}'" for row in part) for part in (capabilities, rows)]
        script = f'case "$1" in *compute_cap*) {answers[0] if known else "exit 2"};; '
        (tmp_path / "bin").mkdir(exist_ok=True)
        write(tmp_path / "bin" / "nvidia-smi", f"#!/bin/sh\n{script}*) {answers[1]};; esac\n")
        (tmp_path / "bin" / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
        for name in ("CUDA_VISIBLE_DEVICES", "CMRC_DEVICE"):
            monkeypatch.delenv(name, raising=False)

    return install


@pytest.fixture(scope="session")
def keras():
    load_keras()
    import keras

    return keras


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The data arguments of `cmrc train`, for a task that a tiny model can learn."""
    return toy_files(tmp_path_factory.mktemp("toy"))


def _trained(folder, *arguments):
    assert main(["train", *map(str, arguments), "--out", str(folder / "model")]) == 0
    return folder / "model"


@pytest.fixture(scope="session")
def tiny_lite(toy, tmp_path_factory):
    return _trained(tmp_path_factory.mktemp("lite"), *toy, *TINY, "--set", "epochs=2")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_full(toy, tiny_lite, tiny_bert, tmp_path_factory):
    options = ["--preset", "full", "--init", tiny_lite, "--encoder", tiny_bert]
    return _trained(tmp_path_factory.mktemp("full"), *toy, *_HARD, *options, "--set", "epochs=1")


@pytest.fixture(scope="session")
def tiny_tuned(toy, tiny_lite, tiny_bert, tmp_path_factory):
    options = ["--preset", "full", "--init", tiny_lite, "--encoder", tiny_bert, *TINY_TUNING]
    return _trained(tmp_path_factory.mktemp("tuned"), *toy, *_HARD, *options)
