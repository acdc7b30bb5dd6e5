"""What was damaged in the cache is made again, and an impossible model.json is refused."""

import json
import shutil

import numpy as np
import pytest

from cmrc import Reader
from cmrc.model.folder import open_model
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.vocab.vocabulary import Vocabulary
from tests.helpers import ROOT, STORY, STORY_ANSWERS

STORED = ROOT / "tests" / "stored" / "1"
DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:],
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("how", DAMAGE)
def test_every_file_of_the_feature_cache_is_checked(cache, capsys, how):
    def arrays():
        (file,) = load_labelled([Source(STORY, STORY_ANSWERS)], Inputs(Vocabulary([]), None))
        return file.all_qids, {name: array.copy() for name, array in file[2].items()}

    whole = arrays()
    for path in list(cache.glob("questions/*/*")):
        content = path.read_bytes()
        path.write_bytes(DAMAGE[how](content))
        np.testing.assert_equal(arrays(), whole)
        assert path.read_bytes() == content and "is made again" in capsys.readouterr().err


@pytest.mark.parametrize(("how", "checksums"), [("one bit", True), ("cut short", False)])
def test_a_prepared_encoder_is_made_again(cache, how, checksums):
    def answer():
        reader = Reader.load(STORED / "full", encoder=STORED / "bert")
        return reader.answer("小熊 买 了 苹果 。", "小熊 买 了 什么 ？")

    whole = answer()
    (path,) = cache.glob("encoders/*/int8.onnx")
    content = path.read_bytes()
    if not checksums:
        path.with_name("checksums.json").unlink()
    path.write_bytes(DAMAGE[how](content))
    assert answer() == whole and path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("temperature", value) for value in (-1, 0, 1e-9, np.nan, np.inf, True, "1", None)),
        ("preset", 3),
        ("history", "none"),
        ("history", [1]),
        ("settings", []),
    ],
)
def test_an_impossible_value_is_refused_by_name(cmrc, tmp_path, name, value):
    manifest = json.loads((open_model("lite").path / "model.json").read_bytes())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {name: value}), encoding="utf-8")
    code, out, err = cmrc("predict", STORY, "-", "--system", tmp_path)
    assert (code, out) == (2, "") and f"model.json: {name} is" in err


def test_a_folder_with_whole_values_opens(tmp_path):
    folder = shutil.copytree(STORED / "full", tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_bytes()) | {"temperature": 2}
    (folder / "model.json").write_text(json.dumps(manifest), encoding="utf-8")
    assert open_model(str(folder)).temperature == 2
