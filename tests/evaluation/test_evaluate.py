import json

import pytest

from cmrc.datasets.subsets import PARTS, TRACKS, ids
from cmrc.evaluation.diagnose import Case
from cmrc.evaluation.score import is_soft_match
from tests.helpers import STORY, STORY_ANSWERS, example, write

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
        "soft": {
            "accuracy": 0.4,
            "right": 2,
            "total": 5,
            "interval": pytest.approx([0.1176, 0.7693], abs=1e-4),
            "threshold": 0.8,
        },
    }
    out = cmrc("evaluate", *files)[1]
    assert out.splitlines()[:4] == [
        "accuracy 40.00%, 2 right of 5, 95% interval 11.8% to 76.9%",
        "2 missing, counted as wrong: <qid_3>, <qid_4>",
        "2 repeated, first answer used: <qid_1>, <qid_0>",
        "1 unknown to the reference, ignored: <qid_9>",
    ]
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


@pytest.mark.parametrize(
    ("answer", "reference", "matches"),
    [
        ("小白兔", "白兔", True),
        ("白兔", "小 白兔", True),
        ("蘋果", "苹果", True),
        ("子", "兔子", False),
        ("一只白兔", "白兔", False),
        ("白小兔", "白兔", False),
        ("", "白兔", False),
    ],
)
def test_soft_match(answer, reference, matches):
    assert is_soft_match(answer, reference) == matches


@pytest.mark.parametrize("spaces", [" ", ""])
@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("白兔", None),
        ("", "missing"),
        ("老虎", "not_in_passage"),
        ("大白兔", "not_in_passage"),
        ("萝卜", "not_in_passage"),  # the passage spells it otherwise
        ("小白兔", "wrong_boundary"),
        ("兔", "wrong_boundary"),
        ("小白", "wrong_boundary"),
        ("狐狸", "copied"),
        ("山羊", "other_candidate"),
    ],
)
def test_kinds_of_error(answer, error, spaces):
    texts = "狐狸 看见 小 白兔 在 吃 山羊 的 蘿蔔 。", "狐狸 看见 了 谁 ？"
    assert Case(example(*(t.replace(" ", spaces) for t in texts)), answer, "白兔").error == error


def test_part_of_a_word_is_not_copied_or_counted():
    case = Case(example("猫 和 熊 去 看 熊猫 。", "谁 看 熊猫 ？"), "猫", "熊")
    assert case.error == "other_candidate" and case.reference_places == [(4, 5)]


def answer_file(path, words):
    return write(path, "".join(f"<qid_{n}> ||| {w}\n" for n, w in enumerate(words.split())))


def test_accuracy_by_kind_of_question(tmp_path, score, cmrc):
    questions = write(
        tmp_path / "questions",
        "1 ||| 妈妈 叫 妈妈 的 妈妈 外婆 。\n<qid_0> ||| 谁 叫 外婆 ？\n"
        "1 ||| 小刺猬 爱 吃 苹果 。\n<qid_1> ||| 谁 爱 吃 苹果 ？\n<qid_2> ||| 它 吃 什么 ？\n"
        f"1 ||| {'风 ' * 194}\n2 ||| XXXXX 。\n<qid_3> ||| XXXXX 。\n",
    )
    files = (
        answer_file(tmp_path / "mine", "外婆 刺猬 苹果 风"),
        answer_file(tmp_path / "right", "妈妈 小刺猬 苹果 风"),
    )
    result = score(*files, "--questions", questions)
    assert (result["right"], result["soft"]["right"]) == (2, 3)
    assert {
        name: {group: (found["right"], found["total"]) for group, found in groups.items()}
        for name, groups in result["by"].items()
    } == {
        "track": {"cloze": (1, 1), "user": (1, 3)},
        "question_word": {"who": (0, 2), "what": (1, 1)},
        "passage_length": {"under 200": (1, 3), "200 to 399": (1, 1)},
        "answer_count": {"1": (1, 2), "3 to 4": (0, 1), "10 or more": (1, 1)},
        "answer_frequency": {"common": (2, 3), "rare": (0, 1)},
    }
    errors = {kind: qids for kind, qids in result["errors"].items() if qids}
    assert errors == {"copied": ["<qid_0>"], "wrong_boundary": ["<qid_1>"]}
    out = " ".join(cmrc("evaluate", *files, "--questions", questions)[1].split())
    assert "user 33.3% 1 of 3 (6% to 79%)" in out and "wrong boundary 1 <qid_1>" in out


def test_another_files_questions_are_noticed(tmp_path, cmrc):
    longer = write(tmp_path / "longer", REFERENCE)
    code, _, err = cmrc("evaluate", longer, longer, "--questions", STORY)
    assert code == 2 and "story.doc_query:1: has no question for <qid_3>, <qid_4>" in err
    same_ids = answer_file(tmp_path / "same", "甲 乙 爷爷")
    code, _, err = cmrc("evaluate", same_ids, same_ids, "--questions", STORY)
    assert code == 0 and "2 of 3 right answers are not in their passages" in err
    assert cmrc("evaluate", STORY_ANSWERS, STORY_ANSWERS, "--questions", STORY)[2] == ""


def test_against_another_system(tmp_path, score, cmrc):
    arguments = (
        answer_file(tmp_path / "mine", "甲 甲 甲 甲 乙 乙 甲 乙"),
        answer_file(tmp_path / "right", "甲 甲 甲 甲 甲 甲 甲 甲"),
        "--against",
        answer_file(tmp_path / "other", "乙 乙 乙 乙 甲 丙 甲"),
    )
    against = score(*arguments)["against"]
    assert [against[key] for key in ("right", "wins", "losses", "lead")] == [2, 4, 1, 3 / 8]
    # Of 32 ways to share five questions, 2 * (1 + 5) are as uneven.
    assert against["p"] == pytest.approx(12 / 32) and against["missing"] == ["<qid_7>"]
    assert [d["qid"] for d in against["differences"]] == [f"<qid_{n}>" for n in (*range(6), 7)]
    out = cmrc("evaluate", *arguments)[1]
    assert "lead: +37.50 points, p = 0.38" in out
    assert "In accuracy, mine leads by 37.50 points, which may be chance (p = 0.38)." in out
    assert "  only other is right: 1 (<qid_4>)\n  both are wrong, in different ways: 2" in out
    # On a single story, no lead is evidence.
    lines = "1 ||| 甲 乙 丙\n" + "".join(f"<qid_{n}> ||| 谁\n" for n in range(8))
    against = score(*arguments, "--questions", write(tmp_path / "questions", lines))["against"]
    assert (against["p"], against["stories"]) == (1, 1)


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
    command = "data", "split", validation, "--out", validation / "out"
    assert [cmrc(*command)[0], cmrc(*command)[0]] == [0, 0]
    theirs = write(validation / "out" / "user.report.answer", "<qid_0> ||| 松果\n")
    assert cmrc(*command)[0] == 2 and "松果" in theirs.read_text(encoding="utf-8")
    assert cmrc(*command, "--force")[0] == 0
    rebuilt = sorted((validation / "out").iterdir())
    assert len(rebuilt) == 8
    for path in rebuilt:
        original = (data / "cmrc2017" / path.name).read_text(encoding="utf-8")
        same = path.read_text(encoding="utf-8").split() == original.split()
        assert same, path.name
