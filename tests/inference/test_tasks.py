"""Spans, options, yes or no, and several blanks, from `Reader` and `cmrc ask`."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from cmrc import Alternative, Answer, Evidence, InputError, Reader
from cmrc.inference.ask import to_example
from cmrc.inference.tasks import assign
from cmrc.preprocess.example import Task
from tests.scripted import PASSAGE, ScriptedModel, write_scripted

WHY, AGE, WHERE = "海鸥为什么搬进灯塔？", "海鸥几岁了？", "海鸥搬进了哪里？"
TEA, SINGS = "海鸥请螃蟹喝茶了吗？", "海鸥会唱歌吗？"
MOVED = Evidence("海鸥搬进了灯塔，因为那里很安静。", 5, 21)


@pytest.fixture
def system(tmp_path, monkeypatch):
    return write_scripted(tmp_path / "scripted", monkeypatch)


@pytest.fixture
def reader(system):
    return Reader.load(system)


def test_a_span_has_its_offsets_runners_up_and_evidence(reader):
    others = Alternative("", 0.2), Alternative("很安静", 0.1)
    assert reader.answer(PASSAGE, WHY) == Answer("因为那里很安静", 0.7, others, (MOVED,), 13, 20)
    assert reader.answer(PASSAGE, WHY, top_k=1).alternatives == others[:1]
    assert reader.tasks == {"spans", "choices", "claims", "extraction"}


def test_no_answer_is_empty_and_said_in_words(reader, system, cmrc):
    assert reader.answer(PASSAGE, AGE, top_k=0) == Answer("", 0.8, (), ())
    _, out, _ = cmrc("ask", "--passage", PASSAGE, "--question", AGE, "--system", system)
    assert out.splitlines() == [
        "answer:     none: no answer was found in the passage (80.0%)",
        "runners-up: 春天 (15.0%), 灯塔 (5.0%)",
    ]


def test_every_option_gets_its_probability(reader, system, cmrc):
    options = ["渔船", "山洞", "灯塔", *"甲乙丙丁戊"]
    found = reader.answer(PASSAGE, WHERE, options=options)
    assert (found.answer, found.probability, found.start) == ("灯塔", 0.6, None)
    assert len(found.alternatives) == 7 and found.evidence[0].text.startswith("海鸥搬进了灯塔")
    rows = [{"passage": PASSAGE, "question": WHERE, "options": options}, (PASSAGE, WHY)]
    assert reader.answer_many(rows) == [found, reader.answer(PASSAGE, WHY)]
    flags = ("--option", "山洞", "--option", "渔船", "--system", system)
    assert "answer:     山洞" in cmrc("ask", "--passage", PASSAGE, "--question", WHERE, *flags)[1]


def test_a_yes_no_question_gets_yes_no_or_nothing(reader):
    found = reader.answer(PASSAGE, TEA)
    assert (found.answer, found.alternatives) == (
        "是",
        (Alternative("否", 0.06), Alternative("", 0.04)),
    )
    assert found.evidence[0].text.startswith("它请螃蟹")
    assert reader.answer(PASSAGE, SINGS, top_k=0) == Answer("", 0.8, (), ())
    # With only these two, the answer is one of them: 0.15 of 0.15 + 0.05.
    found = reader.answer(PASSAGE, SINGS, options=["对", "错"])
    assert (found.answer, found.probability) == ("错", 0.75)
    found = reader.answer(PASSAGE, "海鸥搬进了山洞。", options=["A. 正确", "（B）错误"])
    assert found.answer == "（B）错误"


def test_several_blanks_are_filled_from_left_to_right(reader):
    found = reader.answer(PASSAGE, "海鸥请____、（ ）和乌龟喝茶。")
    assert (found.answer, found.probability, found.start) == ("螃蟹；海星", 0.2, None)
    assert found.parts == (Evidence("螃蟹", 23, 25), Evidence("海星", 26, 28))
    assert [one.start for one in found.evidence] == [21]
    assert reader.answer(PASSAGE, "____岁的海鸥有____。") == Answer("", 0.63, (), ())
    assert reader.answer(PASSAGE, "它请____、____喝茶。").answer == "螃蟹；海星"
    found = reader.answer(PASSAGE, "____岁的海鸥住进____。")
    assert (found.answer, found.parts) == ("；灯塔", (Evidence("灯塔", 10, 12),))
    with pytest.raises(InputError, match="over 20 blanks"):
        reader.answer(PASSAGE, "____和" * 21)


def test_an_ensemble_averages_candidates_that_read_alike(system, tmp_path, monkeypatch):
    other = write_scripted(tmp_path / "other", monkeypatch, {WHY: {"很安静": 0.9, "灯塔": 0.1}})
    found = Reader.load(system, other).answer(PASSAGE, WHY, top_k=1)
    assert (found.answer, found.probability, found.start) == ("很安静", 0.5, 17)
    assert found.alternatives == (Alternative("因为那里很安静", 0.35),)
    assert Reader.load(system, "lite").tasks == frozenset()


@pytest.mark.parametrize(
    ("passage", "question", "unit", "task"),
    [
        (PASSAGE, "海鸥搬进了____。", None, Task.SPANS),
        (f"{PASSAGE}海鸥喜欢____。", "海鸥喜欢____。", None, Task.WORDS),
        (f"{PASSAGE}海鸥喜欢____。", "海鸥喜欢____。", Task.SPANS, Task.SPANS),
        (PASSAGE, WHY, Task.WORDS, Task.WORDS),
        (PASSAGE, TEA, None, Task.CLAIMS),
        (PASSAGE, TEA, Task.SPANS, Task.SPANS),
    ],
)
def test_a_system_with_every_task_uses_the_right_one(passage, question, unit, task):
    capabilities = replace(ScriptedModel.capabilities, tasks=frozenset(Task))
    system = SimpleNamespace(capabilities=capabilities, require=lambda *_: None)
    assert assign(to_example(passage, question), system, unit).task is task


def test_a_system_names_the_one_that_can_do_what_it_cannot(reader, cmrc):
    lite = Reader.load("lite")
    for wanted, message in [
        ({"unit": "spans"}, "lite cannot answer with spans. Use the system large"),
        ({"options": ["山洞", "灯塔"]}, "lite cannot choose among options. Use the system large"),
    ]:
        with pytest.raises(InputError, match=message):
            lite.answer(PASSAGE, WHERE, **wanted)
    with pytest.raises(InputError, match=r"several blanks.*large"):
        lite.answer(PASSAGE, "____请____来喝茶。")
    with pytest.raises(InputError, match="scripted cannot answer with single words"):
        reader.answer(PASSAGE, WHERE, unit="words")
    asked = "ask", "--passage", PASSAGE, "--question", TEA, "--system", "lite"
    code, out, err = cmrc(*asked)
    assert (code, out) == (2, "") and "asks for yes or no, and lite cannot" in err
    assert cmrc(*asked, "--unit", "words")[1].startswith("answer:")
    found = lite.answer(PASSAGE, WHERE, top_k=7)
    assert (found.answer, found.start, found.end, len(found.alternatives)) == ("灯塔", 10, 12, 7)


@pytest.mark.parametrize(
    ("wanted", "error", "message"),
    [
        ({"options": ["灯塔"]}, InputError, "has 1 option. Give 2 to 8"),
        ({"options": []}, InputError, "has 0 options"),
        ({"options": list("一二三四五六七八九")}, InputError, "has 9 options"),
        ({"options": ["灯塔", " "]}, InputError, "nothing as its option B"),
        ({"options": ["灯塔", "塔" * 1001]}, InputError, "over 1,000 characters in option B"),
        ({"options": "灯塔"}, TypeError, "Pass a list"),
        ({"options": [1, 2]}, TypeError, "of type int"),
        ({"top_k": -1}, InputError, "from 0 up"),
        ({"unit": "choices"}, InputError, "'words' or 'spans'"),
    ],
)
def test_bad_arguments_are_refused(reader, wanted, error, message):
    with pytest.raises(error, match=message):
        reader.answer(PASSAGE, WHERE, **wanted)
