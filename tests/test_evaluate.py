import json

import pytest

from cmrc._subsets import PARTS, TRACKS, ids
from tests.helpers import STORY, write

REFERENCE = "".join(f"<qid_{n}> ||| {word}\n" for n, word in enumerate("甲乙丙丁戊"))


@pytest.fixture
def score(cmrc):
    def run(*arguments):
        code, out, err = cmrc("evaluate", *arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


def test_counts_and_names_every_kind_of_id(tmp_path, score, cmrc):
    lines = "\ufeff<qid_1> ||| 乙 \n\n<qid_1> ||| 乙\n<qid_0> ||| 错\n<qid_0> ||| 甲\n"
    lines += "<qid_9> ||| 甲\n<qid_2> ||| 丙\n<qid_3> |||\n"
    files = write(tmp_path / "mine", lines), write(tmp_path / "right", REFERENCE)
    assert score(*files) == {
        "accuracy": 0.4,
        "right": 2,
        "total": 5,
        "interval": pytest.approx([0.1176, 0.7693], abs=1e-4),
        "missing": ["<qid_3>", "<qid_4>"],
        "repeated": ["<qid_1>", "<qid_0>"],
        "unknown": ["<qid_9>"],
        "subset": None,
    }
    out = cmrc("evaluate", *files)[1]
    assert "40.00%, 2 right of 5" in out and "<qid_3>, <qid_4>" in out and "<qid_9>" in out
    code, _, err = cmrc("evaluate", *files, "--strict")
    assert code == 2 and "mine:3: <qid_1> is repeated" in err


def test_perfect_score_still_has_an_interval(tmp_path, score):
    path = write(tmp_path / "right", REFERENCE)
    assert score(path, path)["interval"] == pytest.approx([0.5655, 1], abs=1e-4)


def test_question_file_is_refused_as_answers(tmp_path, cmrc):
    code, _, err = cmrc("evaluate", STORY, write(tmp_path / "right", REFERENCE))
    assert code == 2 and "story.doc_query:1: this is a numbered sentence" in err


def test_subset_of_another_file_is_refused(tmp_path, cmrc):
    path = write(tmp_path / "right", REFERENCE)
    code, _, err = cmrc("evaluate", path, path, "--subset", "report")
    assert code == 2 and "not the official validation answers" in err


@pytest.mark.parametrize("track", TRACKS)
def test_id_lists_are_disjoint(track):
    assert len({*ids(track, "tune"), *ids(track, "report")}) == 1000


@pytest.mark.data
@pytest.mark.parametrize(
    ("system", "test", "report"),
    [
        ("cloze.6estates.ensemble", 2457, 415),
        ("cloze.sjtu.ensemble", 2420, None),
        ("cloze.yscz.ensemble", 2408, None),
        ("cloze.sjtu.single", 2332, 395),
        ("cloze.yscz.single", 2326, None),
        ("cloze.6estates.single", 2242, None),
        ("user.ecnu.ensemble", 2086, 451),
        ("user.ecnu.single", 1973, None),
        ("user.sxu3.single", 1472, 232),
        ("user.zzu.single", 976, None),
    ],
)
def test_reproduces_the_leaderboard(data, score, system, test, report):
    track, board = system.split(".")[0], data / "cmrc2017" / "leaderboard"
    result = score(board / f"{system}.test.out", board / f"{track}.test.answer")
    assert (result["right"], result["total"]) == (test, 3000)
    if report:
        result = score(board / f"{system}.report.out", board.parent / f"{track}.report.answer")
        assert (result["right"], result["total"]) == (report, 500)


@pytest.fixture
def validation(data, tmp_path):
    """Stands in for the official files: both of our parts, and one question that is in neither."""
    extra = {"answer": "<qid_5000> ||| 熊\n", "doc_query": "1 ||| 熊\n<qid_5000> ||| 谁\n"}
    for track in TRACKS:
        for kind, more in extra.items():
            parts = [(data / "cmrc2017" / f"{track}.{p}.{kind}").read_bytes() for p in PARTS]
            (tmp_path / f"{track}.valid.{kind}").write_bytes(b"".join(parts) + more.encode())
    return tmp_path


@pytest.mark.data
@pytest.mark.parametrize("track", TRACKS)
def test_subsets_leave_out_tune(data, validation, score, track):
    reference = validation / f"{track}.valid.answer"
    for subset, total in (("report", 500), ("unseen", 501)):
        result = score(reference, reference, "--subset", subset)
        assert (result["right"], result["total"], result["unknown"]) == (total, total, [])
        tune = data / "cmrc2017" / f"{track}.tune.answer"
        assert score(tune, reference, "--subset", subset)["right"] == 0


@pytest.mark.data
def test_split_rebuilds_both_parts(data, validation, cmrc):
    assert cmrc("data", "split", validation, "--out", validation / "out")[0] == 0
    rebuilt = sorted((validation / "out").iterdir())
    assert len(rebuilt) == 8
    for path in rebuilt:
        original = (data / "cmrc2017" / path.name).read_text(encoding="utf-8")
        same = path.read_text(encoding="utf-8").split() == original.split()
        assert same, path.name
