import json

import pytest

from cmrc.evaluation.metrics import bag_f1, contiguous_f1, exact_match, tokens
from tests.helpers import write
from tests.scripted import PASSAGE, write_scripted


def test_tokens_are_characters_and_words():
    expected = ["海", "鸥", "(", "gull", ")", "'s", "1,200.5", "%", "只", "ab", "."]
    assert tokens("《海鸥》(Gull) 's 1,200.5%只a-b.") == expected


@pytest.mark.parametrize(
    ("answer", "reference", "scores"),
    [
        ("“灯塔”。", "灯塔", (1, 1, 1)),
        ("海星和螃蟹", "螃蟹和海星们", (0, 2 * 2 / 11, 2 * 5 / 11)),
        ("the Gull!", "gull", (0, 2 / 4, 1)),
        ("The Gull!", "gull", (0, 2 / 4, 2 / 3)),  # ExpMRC keeps an article with a capital
        *((f"8{mark}15", "15", (0, 0, 2 / 3)) for mark in "-:/~’，"),
        ("燈塔", "灯塔", (0, 0.5, 0.5)),
        ("", "灯塔", (0, 0, 0)),
        ("", "", (1, 1, 1)),
    ],
)
def test_metrics_match_hand_computation(answer, reference, scores):
    found = [metric(answer, reference) for metric in (exact_match, contiguous_f1, bag_f1)]
    assert found == pytest.approx(scores)


def save(path, value):
    return write(path, json.dumps(value, ensure_ascii=False))


def spans_file(tmp_path):
    qas = [
        {"id": "a", "question": "为什么？", "answers": ["因为那里很安静", "那里很安静"]},
        {"id": "b", "question": "请谁？", "answers": ["螃蟹、海星和乌龟"]},
        {"id": "c", "question": "何时？", "answers": ["春天"]},
    ]
    qas = [entry | {"evidences": ["春天到了。", "因为那里很安静。"]} for entry in qas]
    return save(tmp_path / "dev", {"data": [{"paragraphs": [{"context": PASSAGE, "qas": qas}]}]})


MINE = {
    "a": {"answer": "那里很安静。", "evidence": "很安静"},
    "b": {"answer": "螃蟹", "evidence": "春天到了"},
    "z": {"answer": "灯塔", "evidence": ""},
}


def test_spans_are_scored_by_their_best_reference(cmrc, tmp_path):
    files = save(tmp_path / "mine", MINE), spans_file(tmp_path)
    found = json.loads(cmrc("evaluate", *files, "--json")[1])
    # 螃蟹 is 2 of 7 characters, for an F1 of 4/9. 很安静 is 3 of 7, for 6/10.
    expected = {"em": 1 / 3, "f1": (1 + 4 / 9) / 3, "answer_f1": (1 + 4 / 9) / 3}
    expected |= {"evidence_f1": (0.6 + 1) / 3, "overall_f1": (0.6 + 4 / 9) / 3}
    assert {key: found[key] for key in found["intervals"]} == pytest.approx(expected)
    assert (found["missing"], found["unknown"]) == (["c"], ["z"])
    first = cmrc("evaluate", *files)[1].splitlines()[0]
    assert first == "exact match 33.33% on 3 questions, 95% interval 6.1% to 79.2%"
    code, _, err = cmrc("evaluate", *files, "--strict")
    assert code == 2 and "has no answer for c" in err


def test_each_kind_of_question_has_its_own_figure(cmrc, tmp_path):
    table = f"""文章,问题,A,B,答案
        {PASSAGE},搬进了哪里？,山洞,灯塔,B
        ,请了谁？,螃蟹,鲸鱼,螃蟹
        ,海鸥搬家了吗？,,,对
        ,海鸥会唱歌吗？,,,
        ,海鸥几岁？,,,
        ,何时搬家？,,,春天"""
    mine = write(tmp_path / "mine", "id,answer\n0,灯塔\n1,A\n2,是\n3,否\n4,\n5,\n")
    found = json.loads(cmrc("evaluate", mine, write(tmp_path / "dev", table), "--json")[1])
    assert {key: (found[key], total) for key, total in found["totals"].items()} == {
        "em": (0.5, 2),
        "f1": (0.5, 2),
        "accuracy": (1, 2),
        "label_accuracy": (0.5, 2),
        "refused_unanswerable": (1, 1),
        "refused_answerable": (1, 1),
    }


def test_two_systems_are_compared_passage_by_passage(cmrc, tmp_path):
    rows = [{"context": f"{n}号灯塔", "question": "哪里？", "answer": "灯塔"} for n in range(4)]
    mine = save(tmp_path / "mine", dict.fromkeys(range(4), "灯塔"))
    other = save(tmp_path / "other", {0: "塔", 1: "号", 2: "号", 3: "灯塔"})
    arguments = "evaluate", mine, save(tmp_path / "dev", rows), "--against", other
    found = json.loads(cmrc(*arguments, "--json")[1])["against"]
    assert found["leads"] == pytest.approx({"em": 3 / 4, "f1": (1 / 3 + 2) / 4})
    assert found["p"]["f1"] == pytest.approx(2 / 8, abs=0.01)  # of 8 ways to swap three passages
    low, high = found["intervals"]["f1"]
    assert 0 <= low < found["f1"] < high < 1
    assert found["differences"][0] == {
        "qid": "0",
        "answer": "灯塔",
        "other": "塔",
        "reference": "灯塔",
    }
    assert (found["wins"], found["losses"]) == (3, 0)


def test_a_comparison_prints_a_summary(cmrc, tmp_path):
    rows = [{"context": f"{n}号灯塔", "question": "哪里？", "answer": "灯塔"} for n in range(500)]
    mine, other = tmp_path / "old" / "a.json", tmp_path / "new" / "a.json"
    for path, answer in ((mine, ""), (other, "灯塔")):
        path.parent.mkdir()
        save(path, dict.fromkeys(range(500), answer))
    lines = cmrc("evaluate", mine, save(tmp_path / "dev", rows), "--against", other)[1].splitlines()
    assert len(lines) == 15
    assert lines[3].startswith("In F1, new/a.json leads by 100.00 points, which is unlikely to be")
    assert "  only new/a.json is right: 500 (0, 1, 2 and 497 more)" in lines


def test_files_that_cannot_be_scored_are_named(cmrc, tmp_path):
    mine, dev = save(tmp_path / "mine", MINE), spans_file(tmp_path)
    unlabelled = write(tmp_path / "test", f"文章,问题\n{PASSAGE},谁？")
    for arguments, message in [
        ((dev, dev), "dev: holds questions"),
        ((unlabelled, dev), "test:1: holds questions"),
        ((mine, unlabelled), "test:1: holds no answers to score against"),
        ((write(tmp_path / "lines", "<a> ||| 灯塔"), dev), "lines:1: holds no answers to a JSON"),
        (
            (save(tmp_path / "lists", {"a": [["灯塔"]]}), dev),
            "lists:a[0] is not in the prediction layout",
        ),
        ((mine, dev, "--subset", "report"), "not a file of CMRC 2017"),
    ]:
        code, _, err = cmrc("evaluate", *arguments)
        assert code == 2 and message in err


@pytest.mark.parametrize("reference", ["松鼠；刺猬", "松鼠; 刺猬"])
def test_an_answer_for_several_blanks_is_scored_and_shown(cmrc, tmp_path, reference):
    table = f"文章,问题,答案\n松鼠请刺猬来做客。,____请____来做客。,{reference}\n"
    files = save(tmp_path / "mine", {"0": "松鼠；刺猬"}), write(tmp_path / "dev", table)
    code, out, _ = cmrc("evaluate", *files, "--json", "--strict")
    assert (code, json.loads(out)["em"], json.loads(out)["f1"]) == (0, 1, 1)
    assert cmrc("report", *files, "--out", tmp_path / "page.html", "--strict")[0] == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert '"referencePlaces":[[0,2],[3,5]]' in page.replace(" ", "")


GUESTS = {"passage": PASSAGE, "question": "海鸥请了谁？", "options": ["螃蟹", "鲸鱼", "海星"]}


@pytest.fixture
def scores(cmrc, tmp_path):
    def run(answers, questions):
        files = save(tmp_path / "mine", answers), save(tmp_path / "dev", questions)
        code, out, err = cmrc("evaluate", *files, "--json", "--strict")
        return json.loads(out) if code == 0 else err

    return run


@pytest.mark.parametrize(
    "key", [["A", "C"], "AC", "C, A", "A、C", "Ａ和Ｃ", [0, 2], ["海星", "螃蟹"], "螃蟹；海星"]
)
def test_several_right_options_need_all_of_them_and_no_other(scores, key):
    answers = ["螃蟹", "C", "ABC", "AB", "", "CA", ["螃蟹", "海星"], "海星；螃蟹"]
    rows = [GUESTS | {"answer": key}]
    assert [scores({0: one}, rows)["accuracy"] for one in answers] == [0] * 5 + [1] * 3


def test_predictions_that_are_numbers_count_as_they_must(scores):
    rows = [GUESTS | {"answer": key} for key in "BC"]
    assert scores({0: 2, 1: 3}, rows)["accuracy"] == 1
    assert scores({0: 0, 1: 2}, rows)["accuracy"] == 0.5
    assert "from 0 or from 1" in scores({0: 1, 1: 2}, rows)


@pytest.mark.parametrize(
    "answers",
    [
        [{"id": 7.0, "answer": "B"}],
        {"question_id": "7", "answer": "鲸鱼"},
        [{"id": "7", "answer": "A", "prediction_text": "(B) 鲸鱼"}],
    ],
)
def test_predictions_may_be_objects(scores, answers):
    assert scores(answers, [GUESTS | {"question_id": 7, "answer": "B"}])["accuracy"] == 1


def cail(*entries):
    qas = [
        {
            "id": str(number),
            "question": question,
            "is_impossible": "false" if answer else "true",
            "answers": [{"text": answer, "answer_start": PASSAGE.find(answer or "?")}],
        }
        for number, (question, answer) in enumerate(entries)
    ]
    return {"data": [{"paragraphs": [{"context": PASSAGE, "qas": qas}]}]}


def test_cail_scores_yes_no_and_no_answer_among_its_spans(scores):
    asked = ("搬进了哪里？", "灯塔"), ("搬家了吗？", "YES"), ("海鸥有伴？", "NO"), ("几岁？", "")
    found = scores({0: "灯塔", 1: "是", 2: "NO", 3: "春天"}, cail(*asked))
    assert {key: (found[key], total) for key, total in found["totals"].items()} == {
        "em": (0.75, 4),
        "f1": (0.75, 4),
        "label_accuracy": (1, 2),
        "refused_unanswerable": (0, 1),
        "refused_answerable": (0, 3),
    }


def test_cail_gets_its_own_words_for_yes_and_no(cmrc, tmp_path, monkeypatch):
    asked = ("海鸥请螃蟹喝茶了吗？", "YES"), ("海鸥会唱歌吗？", ""), ("海鸥搬进了哪里？", "灯塔")
    system, dev = write_scripted(tmp_path / "s", monkeypatch), save(tmp_path / "dev", cail(*asked))
    out = cmrc("predict", dev, "-", "--system", system)[1]
    assert json.loads(out) == {"0": "YES", "1": "", "2": "灯塔"}


def test_a_yes_no_question_that_a_span_answers_is_answerable(scores):
    rows = [
        {"passage": PASSAGE, "question": "海鸥是否搬家了？", "answer": "搬进了灯塔"},
        {"passage": PASSAGE, "question": "海鸥几岁？", "answer": ""},
    ]
    totals = scores({0: "灯塔", 1: ""}, rows)["totals"]
    assert (totals["refused_answerable"], totals["refused_unanswerable"]) == (1, 1)


def test_what_looks_the_same_scores_the_same(scores):
    rows = [{"passage": "Zo\xeb来了。", "question": "谁来了？", "answer": "Zo\u200b\xeb"}]
    assert scores({0: "Zoe\u0308"}, rows)["em"] == 1
    assert "mine:1: holds no answers" in scores({}, rows)


@pytest.mark.parametrize(
    ("answer", "scores"),
    [
        ("灯塔；", (1, 1)),
        ("；灯塔", (0, 0)),
        ("灯塔；船", (0, 0.5)),
        ("船；", (0, 0)),
        ("灯塔", (1, 1)),
    ],
)
def test_an_answer_counts_only_in_its_own_blank(cmrc, tmp_path, answer, scores):
    row = {"id": "q", "context": "海边有灯塔和船。", "question": "海边有____，山上有____。"}
    reference = write(tmp_path / "r.jsonl", json.dumps(row | {"answer": "灯塔；"}))
    given = write(tmp_path / "p.json", json.dumps({"q": answer}))
    found = json.loads(cmrc("evaluate", given, reference, "--json")[1])
    assert (found["em"], found["f1"]) == scores
