"""JSON and CSV question files get their answers in the layouts that scorers read."""

import csv
import gzip
import io
import json

import pytest

from cmrc import InputError, Reader
from cmrc.inference.system import System
from cmrc.preprocess.formats.predictions import read_predictions
from tests.helpers import ROOT, STORY, STORY_ANSWERS, write
from tests.inference.test_tasks import AGE, MOVED, TEA, WHERE, WHY
from tests.scripted import PASSAGE, write_scripted

QUIET, OPTIONS = "因为那里很安静", ["山洞", "灯塔"]
QAS = [{"id": "a", "question": WHY}, {"id": "b", "question": AGE}]
ROWS = [
    {"id": "z", "context": PASSAGE, "question": AGE},
    {"id": "y", "context": PASSAGE, "question": TEA},
    {"id": "x", "context": PASSAGE, "question": WHERE, "options": OPTIONS, "answer": "?"},
    {"id": "w", "evidence": PASSAGE, "claim": "海鸥搬进了山洞。"},
]


@pytest.fixture
def system(tmp_path, monkeypatch):
    return write_scripted(tmp_path / "scripted", monkeypatch)


def squad(version, qas=QAS):
    return json.dumps(
        {"version": version, "data": [{"paragraphs": [{"context": PASSAGE, "qas": qas}]}]}
    )


ORIGINAL = [{"context_text": PASSAGE, "qas": [{"query_id": "b", "query_text": AGE}]}]
ARTICLE = {"id": "m", "article": PASSAGE, "questions": [WHY], "options": [["很安静", QUIET]]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (squad("1.1"), {"a": QUIET, "b": "春天"}),
        (squad("v2.0"), {"a": QUIET, "b": ""}),
        (json.dumps(ORIGINAL), {"b": "春天"}),
        (squad("expmrc-dev", QAS[:1]), {"a": {"answer": QUIET, "evidence": MOVED.text}}),
        (json.dumps({"data": [ARTICLE]}), {"m-0": {"answer": "B", "evidence": MOVED.text}}),
        (json.dumps([[[PASSAGE], [{"question": WHERE, "choice": OPTIONS}], "m"]]), {"m-0": "灯塔"}),
        ("\n".join(map(json.dumps, ROWS)), {"z": "", "y": "是", "x": "灯塔", "w": "REFUTES"}),
    ],
    ids=range(7),
)
def test_each_layout_gets_its_own_answer_file(cmrc, system, tmp_path, text, expected):
    questions, out, details = write(tmp_path / "q", text), tmp_path / "out", tmp_path / "details"
    for _ in range(2):  # its own outputs are not taken for questions
        options = "--system", system, "--details", details, "--strict"
        assert cmrc("predict", questions, out, *options)[0] == 0
    assert json.loads(out.read_bytes()) == expected
    assert [one.qid for one in read_predictions(details)] == list(expected)
    assert Reader.load(system).answer_file(text.encode()) == (out.read_bytes(), ".json")
    code, _, err = cmrc("predict", STORY, questions, "--system", "lite")
    assert code == 2 and "holds questions, and is not overwritten" in err


@pytest.mark.parametrize(
    "content",
    [
        "文章,问题\n海鸥来了,又走了,谁来了？\n".encode(),
        '练习\n文章;问题\n"海鸥来了。;谁来了？\n'.encode("utf-16"),
        "故事,问题\n海鸥来了。,谁来了？\n".encode(),
        "文章,问题,选项\n海鸥来了。,谁来了？,海鸥\n".encode() + b"\xff\0",
        b'{"context": "A gull came.", "question": "Who?"}\n{"context"',
        b'// mine\n{"data": [{"paragraphs": [',
        b'{"id": 1, "claim": "Gulls fly.", "evidence": [[[null, null, "Gull", 0]]]}\n',
        b'{"id": 1, "claim": "Gulls fly."}\n',
        b'[[["' + b"A gull came. " * 3000 + b'"], [{"question": "Who?"}]]]',
        gzip.compress(b"passage,question\nA gull came.,Who?\n")[:-9],
    ],
    ids=range(10),
)
def test_a_faulty_question_file_is_not_overwritten(cmrc, tmp_path, content):
    (other := tmp_path / "other").write_bytes(content)
    for outputs in ([other], [other, "--encoding", "utf-8"], ["-", "--details", other]):
        code, _, err = cmrc("predict", STORY, *outputs, "--system", "lite")
        assert code == 2 and ", and is not overwritten" in err
    assert other.read_bytes() == content


def test_answers_in_csv_are_overwritten(cmrc, system, tmp_path):
    questions = write(tmp_path / "q", f"文章,问题\n{PASSAGE},{TEA}\n")
    for _ in range(2):
        assert cmrc("predict", questions, tmp_path / "out", "--system", system)[0] == 0


def test_no_cell_of_a_csv_answer_file_is_a_formula(tmp_path, monkeypatch):
    system = write_scripted(tmp_path / "s", monkeypatch, {"@多冷？": {"-5度": 0.9, "": 0.1}})
    content, suffix = Reader.load(system).answer_file(
        "编号,文章,问题\n=1+1,+今天-5度。,@多冷？".encode()
    )
    assert suffix == ".csv" and content.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == [
        [
            "id",
            "question",
            "answer",
            "probability",
            "evidence",
            "answer_offsets",
            "evidence_offsets",
        ],
        ["'=1+1", "'@多冷？", "'-5度", "0.9", "'+今天-5度。", "[3:6]", "[0:7]"],
    ]
    (tmp_path / "out").write_bytes(content)
    assert [one[:2] for one in read_predictions(tmp_path / "out")] == [("=1+1", "-5度")]


def test_a_file_in_memory_reports_its_progress_and_faults(system):
    steps, faults, lite = [], [], Reader.load("lite")
    found = lite.answer_file(STORY.read_bytes(), on_progress=lambda *step: steps.append(step))
    assert found == (STORY_ANSWERS.read_bytes(), ".txt")
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]
    content = squad("v2.0", [{"question": WHERE}, {"question": ""}]).encode()
    assert json.loads(lite.answer_file(content, on_fault=faults.append)[0]) == {
        "0": "灯塔",
        "1": "",
    }
    assert faults == [
        "questions:data[0].paragraphs[0].qas[1]: question 1 has no text. Write the question."
    ]
    with pytest.raises(InputError, match="question 1 has no text"):
        lite.answer_file(content)


def test_what_a_system_cannot_do_is_refused_before_any_answer(cmrc, system, tmp_path):
    rows = write(tmp_path / "rows", "\n".join(map(json.dumps, ROWS)))
    for arguments, message in [
        ((rows, "--system", "lite"), "rows:2: the question asks for yes or no, and lite cannot"),
        ((rows, "--system", "lite", "--unit", "words"), "rows:3: lite cannot choose among options"),
        ((STORY, "--system", system), "scripted cannot answer with single words"),
        ((STORY, "--unit", "spans"), "a doc_query file gets one word"),
    ]:
        code, out, err = cmrc("predict", arguments[0], "-", *arguments[1:])
        assert (code, out) == (2, "") and message in err


def test_a_journal_serves_only_the_same_layout(cmrc, system, tmp_path, monkeypatch):
    answer = System.answer

    def stop_at_why(self, example):
        if example.question.source == WHY:
            raise KeyboardInterrupt
        return answer(self, example)

    def run(version):
        questions = write(tmp_path / version, squad(version, QAS[::-1]))
        return cmrc("predict", questions, "-", "--system", system)

    with monkeypatch.context() as patch:
        patch.setattr(System, "answer", stop_at_why)
        assert run("1.1")[0] == 130
    assert json.loads(run("v2.0")[1])["b"] == ""
    _, out, err = run("1.1")
    assert "resuming after 1 of 2" in err and json.loads(out) == {"b": "春天", "a": QUIET}


def test_the_manuals_spreadsheet_is_answered_and_scored(cmrc, tmp_path):
    questions, out = ROOT / "examples" / "questions.csv", tmp_path / "answers.csv"
    assert cmrc("predict", questions, out, "--system", "lite", "--strict")[0] == 0
    assert next(read_predictions(out))[:2] == ("0", "长颈鹿")
    assert json.loads(cmrc("evaluate", out, questions, "--json", "--strict")[1])["em"] >= 0.5
