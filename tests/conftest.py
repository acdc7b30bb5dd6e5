import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cmrc.cli.main import main
from cmrc.model.runtime.backend import load_keras
from tests.helpers import (
    ROOT,
    STORY,
    STORY_ANSWERS,
    TINY,
    TINY_LARGE,
    TINY_TUNING,
    toy_files,
    write,
    write_tiny_bert,
    write_tiny_roberta,
)

# The toy task's loss falls to nothing. On these questions it stays high enough to compare.
_HARD = ["--valid", STORY, "--valid-answers", STORY_ANSWERS]

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--download", action="store_true", help="also run tests that download")
    parser.addoption("--slow", action="store_true", help="also run slow tests")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("download") and not config.getoption("--download"):
            item.add_marker(pytest.mark.skip(reason="downloads: pass --download"))
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="slow: pass --slow"))
        if item.get_closest_marker("data") and not os.environ.get("CMRC_DATA"):
            item.add_marker(pytest.mark.skip(reason="needs the public data: set CMRC_DATA"))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMRC_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Other tests pin what a CPU gives. Those of the GPU ask for it, in processes of their own.
        patch.setenv("CMRC_DEVICE", "cpu")
        yield


@pytest.fixture(scope="session", autouse=True)
def _same_examples():
    """Hypothesis also draws the literals of our imported modules, and has no setting against it.

    Its examples would then change with any edit, and with the tests that ran before.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "hypothesis.internal.conjecture.providers.is_local_module_file", lambda path: False
        )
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


@pytest.fixture(scope="session")
def _stand_in_driver(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler, for a stand-in of NVIDIA's driver")
    folder = tmp_path_factory.mktemp("driver")
    source = ROOT / "tests" / "model" / "runtime" / "stand_in_driver.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True)
    write(folder / "nvidia-smi", "#!/bin/sh\n").chmod(0o755)
    return folder


@pytest.fixture
def stand_in_cards(_stand_in_driver, monkeypatch):
    """Give child processes a driver that lists these cards, and can do nothing with them."""

    def install(*cards):
        rows = (f"{cuda} {capability} {name};" for name, capability, cuda in cards)
        monkeypatch.setenv("STAND_IN_CARDS", "".join(rows))
        for name in ("PATH", "LD_LIBRARY_PATH"):
            monkeypatch.setenv(name, str(_stand_in_driver), prepend=os.pathsep)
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


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory):
    return write_tiny_roberta(tmp_path_factory.mktemp("roberta"))


@pytest.fixture(scope="session")
def tiny_large(toy, tiny_roberta, tmp_path_factory):
    return _trained(tmp_path_factory.mktemp("large"), *toy, *TINY_LARGE, "--encoder", tiny_roberta)
