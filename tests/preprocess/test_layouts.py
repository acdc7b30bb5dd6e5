import gzip
import json

import pytest

from cmrc.preprocess.example import LABELS, Task
from cmrc.preprocess.formats.as_words import read_as_words
from cmrc.preprocess.formats.examples import layout_of, read_examples
from cmrc.preprocess.formats.fever import read_claims
from cmrc.preprocess.formats.layouts.record import Layout
from cmrc.support.errors import Faults, InputError
from tests.helpers import STORY, write

PASSAGE = "2012年，海鸥搬进灯塔。海鸥养了2只螃蟹。"
WHERE, HOW_MANY = "海鸥搬进了哪里？", "海鸥养了几只螃蟹？"
OPTIONS = ["山洞", "灯塔", "渔船"]


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def lines(*rows):
    return "\n".join(map(dumps, rows)) + "\n"


def squad(*entries, **top):
    return {**top, "data": [{"paragraphs": [{"context": PASSAGE, "qas": list(entries)}]}]}


def read(tmp_path, text, faults=None, encoding="utf-8"):
    path = write(tmp_path / "questions", text, encoding)
    return list(read_examples(path, faults or Faults(strict=True)))


ENTRY = {"id": "a", "question": WHERE, "answers": [{"text": "灯塔", "answer_start": 10}]}
ROW = {"id": "a", "context": PASSAGE, "question": WHERE}
ORIGINAL = {"query_id": "a", "query_text": WHERE, "answers": ["灯塔"]}
SPAN_FILES = [
    (Layout.SQUAD_1, dumps(squad(ENTRY))),
    (Layout.SQUAD_1, dumps(squad(ENTRY, version="1.1"), indent=2)),
    (Layout.SQUAD_2, dumps(squad(ENTRY, version="v2.0"))),
    (Layout.SQUAD_2, dumps(squad(ENTRY | {"is_impossible": False}))),
    (Layout.EXPMRC_SPANS, dumps(squad(ENTRY | {"evidences": ["海鸥搬进灯塔"]}))),
    (Layout.CMRC_2018, dumps([{"context_text": PASSAGE, "qas": [ORIGINAL]}])),
    (Layout.JSON_LINES, lines(ROW | {"answers": {"text": ["灯塔"], "answer_start": [10]}})),
    (Layout.JSON_LINES, dumps([ROW | {"answer": "灯塔"}], indent=1)),
    (Layout.JSON_LINES, dumps({"data": [ROW | {"answers": ["灯塔"]}]})),
    (Layout.CSV, f"id,Passage,Question,Answer\na,{PASSAGE},{WHERE},灯塔\n"),
    (Layout.CSV, f"练习一;;\r\n\r\n題號;文章;問題 ;答案;\r\na;{PASSAGE};{WHERE};灯塔;\r\n;;;;\r\n"),
    (Layout.CSV, f"答案\t题目\t问题\t原文\t编号\n灯塔\t海鸥\t{WHERE}\t{PASSAGE}\ta"),
]


@pytest.mark.parametrize(("layout", "text"), SPAN_FILES)
def test_every_span_layout_gives_the_same_example(tmp_path, layout, text):
    path = tmp_path / "questions"
    for data in (text.encode(), text.encode("utf-16"), gzip.compress(text.encode("utf-8-sig"))):
        path.write_bytes(data)
        assert layout_of(path) is layout
        (one,) = read_examples(path, Faults(strict=True))
        assert (one.qid, one.passage.source, one.question.source) == ("a", PASSAGE, WHERE)
        assert (one.task, one.answer, one.answer_span) == (Task.SPANS, "灯塔", (10, 12))
    assert [(one.qid, one.answer) for one in read_as_words(path)] == [("<a>", "灯塔")]


def test_a_doc_query_file_is_still_one_under_a_title_like_a_header(tmp_path):
    path = write(tmp_path / "q.csv", "passage,question\n" + STORY.read_text(encoding="utf-8"))
    assert layout_of(path) is Layout.DOC_QUERY


ARTICLE = {"id": "m", "article": PASSAGE, "questions": [WHERE], "options": [OPTIONS]}
CHOICE = ROW | {"id": "m-0", "options": OPTIONS}
C3 = {"question": WHERE, "choice": OPTIONS, "answer": "灯塔"}


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        (Layout.EXPMRC_CHOICES, dumps({"data": [ARTICLE | {"answers": ["B"]}]})),
        (Layout.C3, dumps([[[PASSAGE], [C3], "m"]], indent=1)),
        *((Layout.JSON_LINES, lines(CHOICE | {"answer": one})) for one in (1, 1.0, "B", "灯塔")),
        *(
            (Layout.CSV, f"id,文章,问题,{names},答案\nm-0,{PASSAGE},{WHERE},山洞,灯塔,渔船,,b\n")
            for names in (
                "A,B,C,D",
                "选项A,选项B,选项C,选项D",
                "option_1,option_2,option_3,option_4",
                "option_0,option_1,option_2,option_3",
                "选项一,选项二,选项三,选项四",
            )
        ),
    ],
)
def test_every_choice_layout_gives_the_same_example(tmp_path, layout, text):
    (one,) = read(tmp_path, text)
    assert layout_of(tmp_path / "questions") is layout
    assert (one.qid, one.task, one.answer) == ("m-0", Task.CHOICES, "灯塔")
    assert (one.passage.source, list(one.options)) == (PASSAGE, OPTIONS)


@pytest.mark.parametrize("kind", [str, int])
@pytest.mark.parametrize(
    ("rows", "expected", "fault_count"),
    [
        ([([3, 2, 1], 1)], ["2"], 1),
        ([([3, 2, 1], "1")], ["1"], 0),
        ([([0, 1, 2], 1)], ["1"], 0),  # both ways agree
        ([([3, 2, 1], 1), ([7, 8], 0)], ["2", "7"], 0),  # this file counts
        ([([3, 2, 1], 1), ([7, 8], 8)], ["1", "8"], 0),  # this one does not
        ([([3, 2, 1], 1), ([7, 8], 0), ([7, 8], 8)], ["2", "7", "8"], 1),
    ],
)
def test_a_number_among_numeric_options(tmp_path, kind, rows, expected, fault_count):
    asked, faults = {"context": PASSAGE, "question": HOW_MANY}, Faults()
    text = lines(*(asked | {"options": list(map(kind, o)), "answer": a} for o, a in rows))
    assert [one.answer for one in read(tmp_path, text, faults)] == expected
    assert faults.count == fault_count


def test_claims_and_yes_no_questions_get_labels(tmp_path):
    asked = {"passage": PASSAGE, "question": "海鸥养了螃蟹吗？"}
    rows = [
        {"evidence": PASSAGE, "claim": "海鸥住在山洞里。", "label": "refutes"},
        asked | {"options": ["no", "yes", "don't know"], "answer": 1},
        asked | {"answers": ["否"]},
        asked | {"answers": []},
        asked,
    ]
    found = read(tmp_path, lines(*rows))
    assert {one.task for one in found} == {Task.CLAIMS}
    assert [one.answer for one in found] == [LABELS[1], LABELS[0], LABELS[1], LABELS[2], None]
    assert [one.qid for one in found] == list("01234")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["1", "", "3"], ["1", "1_1", "3"]),
        (["", "0", "0_1"], ["0_2", "0", "0_1"]),
        (["a", "", ""], ["a", "1", "2"]),
        (["", "", ""], ["0", "1", "2"]),
    ],
)
def test_a_missing_id_is_none_of_those_given(tmp_path, given, expected):
    table = "id,文章,问题\n" + "".join(f"{qid},{PASSAGE},{WHERE}\n" for qid in given)
    assert [one.qid for one in read(tmp_path, table)] == expected
    assert [one.qid[1:-1] for one in read_as_words(tmp_path / "questions")] == expected
    c3 = [[[PASSAGE], [C3], qid] for qid in given]
    for choices in (c3, {"data": [ARTICLE | {"id": qid} for qid in given]}):
        assert [one.qid for one in read(tmp_path, dumps(choices))] == [f"{q}-0" for q in expected]
    claims = lines(*({"claim": "海鸥会飞。"} | ({"id": qid} if qid else {}) for qid in given))
    assert [str(one.id) for one in read_claims(write(tmp_path / "claims", claims))] == expected


def test_unanswerable_is_told_from_unlabelled(tmp_path):
    asked = {"question": WHERE}
    entries = asked | {"answers": [], "is_impossible": True}, asked | {"answers": []}, asked
    assert [one.answer for one in read(tmp_path, dumps(squad(*entries)))] == ["", "", None]
    assert [one.answer for one in read(tmp_path, dumps(squad(*entries[1:])))] == [None, None]
    table = f"文章,问题,答案\n{PASSAGE},{WHERE},\n,{HOW_MANY},"
    assert [one.answer for one in read(tmp_path, table)] == [None, None]
    first, second = read(tmp_path, table + "2.0")
    assert (first.answer, second.answer, second.passage.source) == ("", "2", PASSAGE)


def test_answers_are_found_in_the_text_and_wrong_offsets_are_counted(tmp_path, capsys):
    entries = [
        {"question": HOW_MANY, "answers": [2.0]},  # not that of 2012
        {"question": WHERE, "answers": [{"text": "海鸥", "answer_start": 14}]},
        {"question": WHERE, "answers": [{"text": "燈塔"}]},
        {"question": WHERE, "answers": ["山洞", "灯塔"]},
        {"question": WHERE, "answers": ["山洞"]},
    ]
    faults = Faults()
    found = read(tmp_path, dumps(squad(*entries)), faults)
    assert [one.answer_span for one in found] == [(17, 18), (13, 15), (10, 12), (10, 12), None]
    assert (found[0].answer, found[3].references, faults.count) == ("2", ("山洞", "灯塔"), 2)
    assert "qas[1]: the answer_start of question 1 is 14" in capsys.readouterr().err


def test_training_says_why_it_leaves_out_several_blanks(tmp_path):
    row = ROW | {"question": "____养了____。", "answer": "海鸥；螃蟹"}
    with pytest.raises(InputError, match="question a has several blanks, so training leaves"):
        read(tmp_path, lines(row))


def test_offsets_hold_in_a_passage_with_invisible_marks(tmp_path):
    (one,) = read(tmp_path, lines(ROW | {"context": f"\u200b{PASSAGE}", "answer": "灯塔"}))
    assert one.answer_span == (11, 13)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dumps(squad({"id": 1})), r"qas\[0\] is not in the SQuAD layout: it has no 'question'"),
        (dumps(squad(ENTRY, ENTRY)), r"qas\[1\]: the id a is repeated"),
        (dumps(squad()), "holds no questions"),
        ("// 练习\n" + dumps(squad(ENTRY)), "no comment or title above it"),
        ("[]", "holds no questions"),
        (dumps(squad(ENTRY))[:-3], ":1: this is not JSON"),
        (lines(ROW, {"question": WHERE}), ":2: this is not in the JSON Lines layout.*'context'"),
        (lines(ROW, ROW | {"id": "b"}) + '{"id"', ":3: this is not JSON"),
        (lines(ROW | {"question": [WHERE]}), ":1:question is not .* it is not text"),
        (json.dumps(ROW | {"question": "\ud800"}), "half of a character"),
        (lines(ROW | {"options": ["灯塔"]}), "has 1 option. Give 2 to 8"),
        (lines(CHOICE | {"answer": "D"}), "D, is none of its options"),
        (lines(ROW | {"context": None}), "question a has no passage"),
        (lines({"claim": "海鸥会飞。", "evidence": [[]]}), "cmrc verify"),
        (dumps({"data": [ARTICLE | {"options": []}]}), "not all as long"),
        (f"故事,问题\n{PASSAGE},{WHERE}", ":1: .* none headed passage or 文章"),
        (f"文章,问题\n海鸥来了,又走了,{WHERE}", ":2: this row has more cells"),
        (f'文章,问题\n"{PASSAGE},{WHERE}\n', ":2: this row is not CSV"),
        (f"文章,问题,问题\n{PASSAGE},{WHERE},{WHERE}", "two columns are headed 问题"),
        *(
            (f"文章,问题,A,{name}\n{PASSAGE},{WHERE},山洞,灯塔", f":1: .* the column {name} holds")
            for name in ("选项", "Options", "choice_9", "选项甲")
        ),
        (f"文章,问题,选项A,选项1\n{PASSAGE},{WHERE},山洞,灯塔", "the column 选项1 holds"),
    ],
)
def test_a_bad_file_is_refused_by_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "row",
    [
        {
            "context": "海鸥住在灯塔。",
            "question": "哪里？",
            "options": ["灯塔", "船"],
            "answer": "灯塔",
        },
        {"evidence": "海鸥住在灯塔。", "claim": "海鸥有家。", "label": "SUPPORTS"},
    ],
)
def test_choices_and_claims_are_not_taken_for_words(row, tmp_path):
    path = write(tmp_path / "rows.jsonl", json.dumps(row))
    with pytest.raises(InputError, match=r"rows\.jsonl.*--init large"):
        list(read_as_words(path))
