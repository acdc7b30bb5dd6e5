from collections import Counter
from itertools import groupby, islice
from pathlib import Path

import pytest

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.text.grids import named_cells
from recipes.large.generated import KINDS, generated
from recipes.large.generated.figures import figures
from recipes.large.generated.numerals import chinese, written


def groups(rows, count=440, seed=0):
    stream = groupby(generated(Path(), rows, seed), lambda row: row["group"])
    return [list(group) for _, group in islice(stream, count)]


def test_chinese_numerals():
    assert [chinese(n) for n in (10, 15, 20, 105, 110, 1005, 1050, 10010, 30500)] == (
        "十 十五 二十 一百零五 一百一十 一千零五 一千零五十 一万零一十 三万零五百".split()
    )
    assert [chinese(n, liang=True, short=True) for n in (22, 150, 205, 2200, 2020, 12000)] == (
        "二十二 一百五 两百零五 两千二 两千零二十 一万二".split()
    )


@pytest.mark.parametrize(
    ("number", "unit", "digits", "spoken"),
    [
        (312, "date", "3月12日", "三月十二号"),
        (205, "clock", "2:05", "两点零五分"),
        (1030, "clock", "10:30", "十点半"),
        (35, "%", "35%", "百分之三十五"),
        (3500, "元", "3500元", "三千五"),
        (3500, "米", "3500米", "三千五百米"),
    ],
)
def test_a_number_in_both_scripts(number, unit, digits, spoken):
    assert (written(number, unit, True), written(number, unit, False, True)) == (digits, spoken)


def test_the_seed_decides_the_rows():
    assert groups("claim", 22) == groups("claim", 22)
    assert groups("claim", 1)[0][0]["context"] != groups("claim", 1, seed=1)[0][0]["context"]
    with pytest.raises(ValueError, match="claim, ask"):
        groups("choose")


def test_each_passage_has_one_claim_of_each_label():
    made = groups("claim")
    assert Counter(group[0]["kind"] for group in made) == dict.fromkeys(KINDS, 40)
    for group in made:
        assert sorted(row["label"] for row in group) == sorted(LABELS)
        assert len({row["claim"] for row in group}) == 3
        (context,) = {row["context"] for row in group}
        assert 20 <= len(context) <= (60 if group[0]["kind"] == "tables" else 45)
        for row in group:
            assert bool(row["evidences"]) == (row["label"] != "NOT ENOUGH INFO")
            assert all(sentence in context for sentence in row["evidences"])


def test_answers_stand_in_the_evidence_where_they_are_said_to():
    made = groups("ask")
    assert all(2 <= len({row["question"] for row in group}) == len(group) <= 3 for group in made)
    rows = [row for group in made for row in group]
    answered = [row for row in rows if row["answers"]["text"]]
    assert 0.6 < len(answered) / len(rows) < 0.8
    assert answered == [row for row in rows if row["evidences"]]
    for row in answered:
        (text,), (start,) = row["answers"].values()
        assert row["context"].startswith(text, start)
        assert any(text in sentence for sentence in row["evidences"])


def test_a_figure_is_the_cell_of_the_column_that_is_asked_for():
    rows = [row for row in islice(figures(Path()), 200) if row["answers"]["text"]]
    assert 150 < len(rows) < 200
    for row in rows:
        names = {cell.start: name for cell, name, _ in named_cells(row["context"])}
        assert names[row["answers"]["answer_start"][0]] in row["question"]
