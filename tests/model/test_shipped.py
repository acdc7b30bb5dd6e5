"""Accuracy floors. The shipped models trained on `tune`, so these show breakage and not skill."""

import itertools
import json

import pytest
from huggingface_hub import try_to_load_from_cache

from cmrc import Reader
from cmrc.model.folder import open_model
from cmrc.preprocess.formats.doc_query import read_questions, write_labelled
from cmrc.preprocess.formats.examples import read_examples
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from recipes.tasks.measuring_sets import unanswerable
from tests.helpers import write

pytestmark = pytest.mark.data


# Each floor is two or three answers under what the weights give, which leaves room for near ties.
@pytest.mark.parametrize(
    ("system", "track", "every", "floor"),
    [
        ("lite", "cloze", 1, 387),
        ("lite", "user", 1, 450),
        pytest.param("full", "cloze", 5, 81, marks=pytest.mark.download),
        pytest.param("full", "user", 5, 88, marks=pytest.mark.download),
    ],
)
def test_shipped_model_keeps_its_accuracy(cmrc, data, tmp_path, system, track, every, floor):
    examples = read_questions(data / "cmrc2017" / f"{track}.tune.doc_query", Faults())
    write_labelled(tmp_path / "sample", itertools.islice(examples, 0, None, every))
    out = tmp_path / "out"
    assert cmrc("predict", tmp_path / "sample.doc_query", out, "--system", system)[0] == 0
    score = cmrc("evaluate", out, data / "cmrc2017" / f"{track}.tune.answer", "--json")[1]
    assert json.loads(score)["right"] >= floor


@pytest.fixture
def _large_encoder(request):
    source = open_model("large").encoder_source
    found = try_to_load_from_cache(source.repository, "model.safetensors", revision=source.revision)
    if not isinstance(found, str) and not request.config.getoption("--download"):
        pytest.skip("downloads: pass --download")


@pytest.mark.usefixtures("_large_encoder")
@pytest.mark.parametrize(
    ("name", "every", "floor"),
    [
        ("cmrc2017/cloze.tune.doc_query", 16, 26),
        ("cmrc2017/user.tune.doc_query", 16, 28),
        ("spans/cmrc2018.tune.json.gz", 25, 25),
        ("choice/expmrc.tune.json.gz", 4, 20),
        ("claims/ocnli.tune.jsonl.gz", 12, 30),
    ],
)
def test_the_default_system_keeps_its_accuracy_on_every_task(
    cmrc, data, tmp_path, name, every, floor
):
    path, out = tmp_path / "sample.jsonl", tmp_path / "details"
    if name.endswith("doc_query"):
        source = Source(data / name, data / name.replace("doc_query", "answer"))
        examples = list(source.examples(Faults()))[::every]
        write_labelled(tmp_path / "sample", examples)
        path = tmp_path / "sample.doc_query"
    else:
        examples = list(read_examples(data / name, Faults(silent=True)))[::every]
        rows = ({"context": e.passage.source, "question": e.question.source} for e in examples)
        rows = (row | {"options": e.options} for row, e in zip(rows, examples, strict=True))
        write(path, "\n".join(map(json.dumps, rows)))
    code, _, err = cmrc("predict", path, tmp_path / "out", "--details", out)
    assert code == 0 and "from large" in err.splitlines()[-1]  # and not from a fallback
    given = [json.loads(line)["answer"] for line in out.read_text(encoding="utf-8").splitlines()]
    right = [a in (e.answer, *e.references) for a, e in zip(given, examples, strict=True)]
    assert sum(right) >= floor


@pytest.mark.usefixtures("_large_encoder")
def test_the_default_system_refuses_what_a_long_passage_does_not_answer(data):
    rows = list(unanswerable(data, "tune"))[::15]
    found = Reader.load().answer_many([(row["context"], row["question"]) for row in rows])
    assert sum(one.answer == "" for one in found) >= len(rows) - 4


@pytest.mark.usefixtures("_large_encoder")
def test_the_default_system_extracts_what_is_named_and_nothing_else():
    found = Reader.load().extract("王老师在北京吃了午饭。", {"entities": ["人物", "地点", "乐器"]})
    listed = [(one["text"], one["type"]) for one in found["entities"]]
    assert listed == [("王老师", "人物"), ("北京", "地点")]


@pytest.mark.usefixtures("_large_encoder")
def test_the_default_system_extracts_by_free_names_and_by_known_ones():
    reader = Reader.load()
    (found,) = reader.extract("《秋天的河》的作者是方小雨。", {"relations": ["作者"]})["relations"]
    assert (found["head"]["text"], found["tail"]["text"]) == ("秋天的河", "方小雨")
    found = reader.extract("刘敏从广州飞到了成都。", {"entities": ["PER", "LOC", "ORG"]})
    listed = [(one["text"], one["type"]) for one in found["entities"]]
    assert listed == [("刘敏", "PER"), ("广州", "LOC"), ("成都", "LOC")]
