"""One table of names serves CSV and JSON, and nothing that is asked is dropped in silence."""

import csv
import io

import pytest

from cmrc.preprocess.example import LABELS, Task
from cmrc.preprocess.formats.layouts.detect import holds_questions
from cmrc.support.errors import Faults, InputError
from tests.helpers import write
from tests.preprocess.test_layouts import (
    HOW_MANY,
    OPTIONS,
    PASSAGE,
    WHERE,
    dumps,
    lines,
    read,
    squad,
)

ASKED = {"passage": PASSAGE, "question": WHERE}


def table(*rows):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def nested(*rows):
    return dumps(squad(*({k: v for k, v in row.items() if k != "passage"} for row in rows)))


both = pytest.mark.parametrize("written", [lines, table])
every = pytest.mark.parametrize("written", [lines, table, nested])


def named(names):
    return dict(zip(names.split(), OPTIONS, strict=True))


@every
@pytest.mark.parametrize(
    "fields",
    [
        *(
            named(names) | {"answer": "B"}
            for names in (
                "A B C",
                "option_a option_b option_c",
                "choiceA choiceB choiceC",
                "答案A 答案B 答案C",
                "A项 B项 C项",
                "选择A 选择B 选择C",
                "選項（Ａ） 選項（Ｂ） 選項（Ｃ）",
                "甲 乙 丙",
                "answer1 answer2 answer3",
            )
        ),
        named("answer0 answer1 answer2") | {"label": 1},
        named("选项1 选项2 选项3") | {"正确答案": 2, "答案": "A"},
        {"C": "渔船", "B": "灯塔", "A": "山洞", "D": None, "answer": "B. 灯塔"},
        {"choice": OPTIONS, "answer": None, "label": "(b)"},
        {"options": None, "choices": OPTIONS, "gold": "灯塔"},
        {"options": named("A B C"), "answer": ["B", "灯塔"]},
        {"choices": {"label": ["1", "2", "3"], "text": OPTIONS}, "answerKey": "2"},
        {"选项": [{"label": k, "text": v} for k, v in named("A B C").items()], "答案": "选B"},
    ],
)
def test_options_are_found_under_any_usual_name(tmp_path, written, fields):
    (one,) = read(tmp_path, written(ASKED | fields))
    assert (one.task, list(one.options), one.answer) == (Task.CHOICES, OPTIONS, "灯塔")


@every
@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"options": "A.山洞 B.灯塔"}, "options"),
        ({"distractor1": "山洞", "correct_answer": "灯塔"}, "distractor1"),
        ({"first_option": "山洞", "second_option": "灯塔"}, "first_option"),
        ({"candidates": OPTIONS}, "candidates"),
        ({"sol1": "山洞", "sol2": "灯塔", "label": 1}, "sol2"),
        ({"干扰项": "山洞"}, "干扰项"),
        (named("1 2 3"), "1"),
        (named("G H I"), "I"),
        (named("答案1 答案2 答案3"), "答案1"),
        (named("A B C") | {"options": OPTIONS[::-1]}, "options"),
        (named("A B C") | {"question2": HOW_MANY}, "question2"),
        ({"follow_up_question": HOW_MANY}, "follow_up_question"),
        ({"questions": [HOW_MANY]}, "questions"),
        ({"附加题": HOW_MANY}, "附加题"),
        ({"试题": HOW_MANY}, "试题"),
        ({"question2": HOW_MANY, "answer3": "2只"}, "answer3"),
        ({"passage2": PASSAGE}, "passage2"),
        ({"quiz_id": "x7"}, "quiz_id"),
    ],
)
def test_a_field_that_would_be_lost_is_refused_by_name(tmp_path, written, fields, name):
    with pytest.raises(InputError, match=f"the (column|field) {name}[ .]"):
        read(tmp_path, written(ASKED | fields))


@every
def test_other_fields_are_skipped(tmp_path, written):
    extra = {
        **dict.fromkeys(["title", "题目", "标题", "解析", "question_type", "问题类型"], "为什么？"),
        **dict.fromkeys(["question_en", "original_question"], "Where did it move?"),
        **dict.fromkeys(["passage_id", "docId", "文章编号", "num_options", "选项数", "e"], 4),
        **dict.fromkeys(["optional", "valid", "choice_format", "选项解析", "label", ""], "易"),
        "is_multiple_choice": False,
        "options": None,
        "query": "海鸥 灯塔",
        "question_tokens": list(WHERE),
        "meta": {"url": "a?b=c"},
        "quiz_id": 3,
    }
    found = read(tmp_path, written(*[ASKED | extra | {"answer": "灯塔"}] * 2))
    assert [(one.qid, one.question.source, one.references, one.evidences) for one in found] == [
        (qid, WHERE, ("灯塔",), ()) for qid in "01"
    ]
    assert {one.task for one in found} == {Task.SPANS}


@every
@pytest.mark.parametrize("name", ["question_id", "questionId", "_id", "题号", "uid", "No."])
def test_ids_are_kept(tmp_path, written, name):
    rows = ASKED | {name: 5.0, "group": "a"}, ASKED | {name: 0}
    found = read(tmp_path, written(*rows))
    assert [(one.qid, one.group) for one in found] == [("5", "a"), ("0", None)]


@both
def test_a_name_that_may_be_a_passages_id_is_no_id_if_it_repeats(tmp_path, written):
    rows = [ASKED | {"example_id": "high7.txt"}] * 2
    assert [one.qid for one in read(tmp_path, written(*rows))] == ["0", "1"]


@both
@pytest.mark.parametrize(
    "names",
    [
        "问题 答案 问题2 答案2",
        "问题一 答案一 问题二 答案二",
        "第1题 答案1 第2题 答案2",
        "q1 ans1 q2 ans2",
    ],
)
def test_every_question_of_a_row_is_asked(tmp_path, written, names):
    row = {"文章": PASSAGE} | dict(
        zip(names.split(), [WHERE, "灯塔", HOW_MANY, "2只"], strict=True)
    )
    shorter = dict(list(row.items())[:3])
    found = read(tmp_path, written(row | {"id": "a"}, shorter | {"id": "b"}))
    assert [(one.qid, one.question.source, one.answer) for one in found] == [
        ("a-0", WHERE, "灯塔"),
        ("a-1", HOW_MANY, "2只"),
        ("b-0", WHERE, "灯塔"),
    ]
    assert holds_questions(tmp_path / "questions")


@both
@pytest.mark.parametrize(
    "row",
    [
        {"题目": "海鸥", "文章": PASSAGE, "试题": WHERE, "答案": "灯塔"},
        {"题目": "海鸥", "文章": PASSAGE, "问题1": WHERE, "答案": "灯塔"},
        {"文章": "海鸥", "正文": PASSAGE, "题目": WHERE, "答案": "灯塔"},
        {"text": PASSAGE, "Q": WHERE, "A": "灯塔"},
        ASKED | {"answers": {"text": ["灯塔"], "answer_start": [10]}},
        ASKED | {"answer": "灯塔", "answer2": "搬进灯塔", "is_impossible": "False"},
    ],
)
def test_a_title_is_neither_the_question_nor_the_passage(tmp_path, written, row):
    (one,) = read(tmp_path, written(row))
    assert (one.passage.source, one.question.source, one.answer) == (PASSAGE, WHERE, "灯塔")


@both
def test_a_title_is_not_asked_beside_a_question_under_an_unknown_name(tmp_path, written):
    with pytest.raises(InputError, match="练一练 seems to hold a question"):
        read(tmp_path, written({"题目": "海鸥", "文章": PASSAGE, "练一练": WHERE}))
    with pytest.raises(InputError, match="题目 seems to hold a question"):
        read(tmp_path, written({"题干": "读短文。", "文章": PASSAGE, "题目": WHERE}))


@both
@pytest.mark.parametrize("kind", [int, str, float])
@pytest.mark.parametrize(("keys", "expected"), [((1, 3), (0, 2)), ((1, 0), (1, 0))])
def test_numbers_count_as_the_whole_file_shows(tmp_path, written, kind, keys, expected):
    rows = [ASKED | named("A B C") | {"answer": kind(key)} for key in keys]
    assert [one.answer for one in read(tmp_path, written(*rows))] == [OPTIONS[i] for i in expected]


def test_numbers_that_do_not_show_it_are_not_guessed(tmp_path):
    rows = [ASKED | named("A B C") | {"answer": key} for key in (0, 3, 2)]
    with pytest.raises(InputError, match=r":2: the answer 3 counts .* from 1, but that at .*:1 "):
        read(tmp_path, lines(*rows))
    with pytest.raises(InputError, match="2, is none of its options"):
        read(tmp_path, table(rows[2]))


def test_training_leaves_out_a_choice_with_several_right_options(tmp_path):
    faults = Faults(silent=True)
    (one,) = read(tmp_path, lines(ASKED | {"options": OPTIONS, "answer": "AB"}), faults)
    assert (one.task, one.answer, faults.count) == (Task.CHOICES, None, 1)


@every
@pytest.mark.parametrize("flag", [True, "true", "TRUE", 1, "是"])
def test_a_flag_may_be_spelt_in_any_way(tmp_path, written, flag):
    rows = ASKED | {"is_impossible": flag}, ASKED | {"is_impossible": "false", "answer": "灯塔"}
    assert [one.answer for one in read(tmp_path, written(*rows))] == ["", "灯塔"]
    with pytest.raises(InputError, match="'maybe', and neither true nor false"):
        read(tmp_path, written(ASKED | {"is_impossible": "maybe"}))


@both
@pytest.mark.parametrize("names", [("evidence", "claim"), ("premise", "hypothesis")])
def test_claims_take_the_labels_of_inference(tmp_path, written, names):
    claim = dict(zip(names, [PASSAGE, "海鸥有家。"], strict=True))
    labels = "entailment", "Contradiction", "neutral"
    found = read(tmp_path, written(*(claim | {"label": one, "article": "海鸥"} for one in labels)))
    assert [(one.passage.source, one.answer) for one in found] == [(PASSAGE, x) for x in LABELS]
    with pytest.raises(InputError, match="0, is none of its options"):
        read(tmp_path, written(claim | {"label": 0}))


def test_a_key_with_two_values_is_refused(tmp_path):
    with pytest.raises(InputError, match=":1: an object has two values for 'question'"):
        read(tmp_path, f'{dumps(ASKED)[:-1]}, "question": "{HOW_MANY}"}}')


@pytest.mark.parametrize("text", ['{"q1": {"answer": "", "evidence": ""}}', "id,answer\nq1,灯塔"])
def test_ids_like_headings_do_not_make_answers_questions(tmp_path, text):
    assert not holds_questions(write(tmp_path / "answers", text))


def test_a_label_answers_only_a_question_with_no_answer_field(tmp_path):
    asked = {"passage": PASSAGE, "question": "海鸥搬家了吗？"}
    rows = asked | {"label": True}, asked | {"answer": 0}, ASKED | {"answer": "", "label": False}
    assert [one.answer for one in read(tmp_path, lines(*rows))] == [*LABELS[:2], ""]


@pytest.mark.parametrize(("name", "key"), [("places", {"answer": "B"}), ("answers", {"label": 1})])
def test_a_list_beside_a_choices_answer_is_not_skipped(tmp_path, name, key):
    with pytest.raises(InputError, match=f"which option the field {name} holds"):
        read(tmp_path, lines(ASKED | key | {name: OPTIONS}))
    (one,) = read(tmp_path, lines(ASKED | {name: OPTIONS, "answer": "灯塔", "level": 1}), Faults())
    assert one.task is Task.SPANS
