import json
from itertools import islice

import pytest

from cmrc.datasets.subsets import TRACKS
from cmrc.evaluation.trained import text_hash
from cmrc.preprocess.formats.examples import read_examples
from cmrc.support.errors import Faults
from tests.evaluation.test_scorecard import save
from tests.helpers import write

SEEN, NEW = ("海鸥 住 在 灯塔 。", "海鸥 住 在 哪里 ？"), ("螃蟹 住 在 沙滩 。", "谁 住 在 沙滩 ？")


@pytest.fixture
def seen(monkeypatch):
    known = {text_hash("海鷗住在燈塔.", "海鷗住在哪里?")}
    monkeypatch.setattr("cmrc.evaluation.trained._known", lambda: known)


def trained_on(cmrc, *arguments):
    code, out, err = cmrc("evaluate", *arguments, "--json", "--strict")
    found = json.loads(out).get("trained_on")
    assert code == 0 and (found["warning"] in err if found else not err)
    return found


def test_a_question_is_known_by_its_text_in_any_layout(cmrc, tmp_path, seen):
    pairs = list(enumerate([(*SEEN, "灯塔"), (*NEW, "螃蟹")]))
    lines = (
        f"1 ||| {passage}\n<q{n}> ||| {asked} ||| {right}\n" for n, (passage, asked, right) in pairs
    )
    dev = write(tmp_path / "dev", "".join(lines))
    mine = write(tmp_path / "mine", "<q0> ||| 灯塔\n<q1> ||| 沙滩\n")
    found = trained_on(cmrc, mine, dev)
    assert (found["count"], found["rest"]["right"], found["rest"]["total"]) == (1, 0, 1)
    assert "1 of these 2" in found["warning"] and "the rest: accuracy 0.00%" in found["warning"]
    assert trained_on(cmrc, mine, mine, "--questions", dev)["rest"]["right"] == 1

    rows = [dict(zip(("context", "question", "answer"), row, strict=True)) for _, row in pairs]
    mine = save(mine, {0: "海鸥", 1: "螃蟹"})
    assert trained_on(cmrc, mine, save(dev, rows))["rest"]["em"] == 1
    assert trained_on(cmrc, save(mine, {0: "海鸥"}), save(dev, rows[:1]))["rest"] is None
    assert trained_on(cmrc, mine, save(dev, rows[1:])) is None

    claims = [{"evidence": text, "claim": claim, "label": "REFUTES"} for text, claim in (SEEN, NEW)]
    mine = save(mine, [{"predicted_label": label} for label in ("SUPPORTS", "REFUTES")])
    assert trained_on(cmrc, mine, save(dev, claims))["rest"]["label_accuracy"]["score"] == 1


@pytest.mark.data
@pytest.mark.parametrize("track", TRACKS)
def test_any_part_of_tune_is_known_by_its_answers(cmrc, data, tmp_path, track):
    folder = data / "cmrc2017"
    tune = folder / f"{track}.tune.answer"
    assert "all 500 questions" in trained_on(cmrc, tune, tune)["warning"]
    lines = [*tune.read_text(encoding="utf-8").splitlines(), "<qid_9999> ||| 猫"]
    whole = write(tmp_path / "whole", "\n".join(lines))
    assert "--subset unseen" in trained_on(cmrc, whole, whole)["warning"]
    assert trained_on(cmrc, whole, whole, "--subset", "unseen") is None
    part = write(tmp_path / "part", "\n".join(lines[-3:]))
    assert trained_on(cmrc, part, part)["count"] == 2
    for other in (f"{track}.report.answer", f"leaderboard/{track}.test.answer"):
        assert trained_on(cmrc, folder / other, folder / other) is None


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "count"), [("questions/drcd_dev.json.gz", 3), ("spans/cmrc2018.tune.json.gz", None)]
)
def test_the_public_sets_behind_the_weights_are_known(cmrc, data, tmp_path, name, count):
    rows = [
        {"context": one.passage.source, "question": one.question.source, "answer": one.answer}
        for one in islice(read_examples(data / name, Faults(silent=True)), 3)
    ]
    files = save(tmp_path / "mine", dict.fromkeys(range(3), "")), save(tmp_path / "dev", rows)
    assert (trained_on(cmrc, *files) or {}).get("count") == count
