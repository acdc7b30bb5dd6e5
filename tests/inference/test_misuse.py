"""Calls that look right get their answers, and a user's text stays text."""

import json

import pytest

from cmrc import Reader
from tests.helpers import write

PASSAGE = "青蛙请蜗牛来家里喝茶。"
QUESTIONS = ("--question", "青蛙请谁来喝茶？", "--question", "谁请蜗牛来喝茶？")
LITE = ("--system", "lite")


def test_answer_many_takes_mappings():
    reader, question = Reader.load("lite"), QUESTIONS[1]
    rows = [{"question": question, "passage": PASSAGE}, [PASSAGE, question]]
    rows.append({"id": 7, **rows[0]})
    assert [found.answer for found in reader.answer_many(rows)] == ["蜗牛"] * 3
    with pytest.raises(TypeError, match=r"pairs\[0\] has no key 'passage'"):
        reader.answer_many([{"context": PASSAGE, "question": question}])
    for wrong in ([{PASSAGE, question}], rows[0], [None]):
        with pytest.raises(TypeError, match=r"not a \(passage, question\) pair"):
            reader.answer_many(wrong)


def test_every_question_is_answered(cmrc):
    _, out, _ = cmrc("ask", "--passage", PASSAGE, *QUESTIONS, "--json", *LITE)
    assert [json.loads(line)["answer"] for line in out.splitlines()] == ["蜗牛", "青蛙"]
    first, second = cmrc("ask", "--passage", PASSAGE, *QUESTIONS, *LITE)[1].split("\n\n")
    assert first.startswith(f"question:   {QUESTIONS[1]}\nanswer:     蜗牛")
    assert second.startswith(f"question:   {QUESTIONS[3]}\nanswer:     青蛙")


def test_none_is_answered_if_one_is_bad_or_the_passage_is_repeated(cmrc):
    code, out, err = cmrc("ask", "--passage", PASSAGE, *QUESTIONS, "--question", "？", *LITE)
    assert (code, out) == (2, "") and "--question 3: the question has no words" in err
    code, out, err = cmrc("ask", "--passage", PASSAGE, "--passage", PASSAGE, *QUESTIONS, *LITE)
    assert (code, out) == (2, "") and "is given twice" in err


def test_no_control_sequence_reaches_the_terminal(cmrc, tmp_path):
    title = "\x1b]0;title\x07\x9b2J\u202e"
    questions = write(tmp_path / f"q{title}\r\n", f"1 ||| 猫\n<a{title}> ||| 谁\n" * 2)
    answers = write(tmp_path / "a", f"<a{title}> ||| 猫\n<b> ||| 猫\n")
    ask = ("ask", "--passage", PASSAGE.replace("家里", f"家里{title}"), *QUESTIONS, *LITE)
    for command in (
        ("predict", questions, tmp_path / f"out{title}", *LITE),
        ("predict", questions, "-", "--strict"),
        ("evaluate", write(tmp_path / "b", "<b> ||| 猫\n"), answers),
        ask,
        (*ask, "--json"),
    ):
        _, out, err = cmrc(*command)
        assert (out + err).replace("\n", "").isprintable() and "title" in out + err
    assert title in json.loads(out.splitlines()[0])["evidence"][0]["text"]
