import json
from dataclasses import replace
from itertools import islice

import pytest

from cmrc.model.folder import open_model
from cmrc.preprocess.example import Task
from cmrc.preprocess.text.sentences import split_sentences
from cmrc.support.errors import InputError
from recipes.large.data import examples, sources
from recipes.large.extracted import read_table, type_names, written_extractions
from recipes.large.generated import generated
from recipes.large.recipe import SHIPPED_RECIPE, Recipe
from recipes.large.shortcuts import accuracy, bag_of_words, claim_alone
from recipes.large.stories import stories
from recipes.large.twins import _row, _rows, twins
from recipes.tasks.training_sets import written_choices, written_misses, written_table
from recipes.workspace import Workspace
from tests.helpers import write

PASSAGE = "{小雨‖阿康}养了一只猫。¦周末↵{阿康‖小雨}也养了一只猫，还养鱼。"
RECIPE = """encoder = {encoder}
[run.claims]
train = [{{ data = "twins", rows = "claim", questions = 20, times = 2 }}]
valid = [{{ data = "twins", rows = "claim", held_out = true, questions = 4 }}]
settings = {{ rank = 2, upper_layers = 1 }}
[run.choices]
train = [{{ data = "twins", rows = "choose", skip = 4, questions = 8 }}]
valid = [{{ data = "twins", rows = "choose", held_out = true, questions = 4 }}]
settings = {{ upper_layers = 3 }}
"""


def test_each_version_of_a_twin_has_its_own_passage_and_answer():
    claim = {"row": "claim", "text": "阿康养鱼。", "answer": "T‖N", "evidence": "3‖"}
    assert [(r["context"], r["label"]) for r in (_row(PASSAGE, claim, v) for v in (0, 1))] == [
        ("小雨养了一只猫。周末\n阿康也养了一只猫，还养鱼。", "SUPPORTS"),
        ("阿康养了一只猫。周末\n小雨也养了一只猫，还养鱼。", "NOT ENOUGH INFO"),
    ]
    assert [_row(PASSAGE, claim, v)["evidences"] for v in (0, 1)] == [
        ["阿康也养了一只猫，还养鱼。"],
        [],
    ]
    ask = {"row": "ask", "text": "阿康养了几只猫？", "answer": "一只", "evidence": "3‖1"}
    assert [_row(PASSAGE, ask, v)["answers"]["answer_start"] for v in (0, 1)] == [[16], [4]]


def test_several_blanks_are_taught_one_at_a_time():
    ask = {"row": "ask", "text": "____养了____和____。", "answer": "小雨；-；猫", "evidence": "1"}
    assert [(row["question"], row["answers"]["text"]) for row in _rows(PASSAGE, ask, 0)] == [
        ("____养了某某和某某。", ["小雨"]),
        ("小雨养了____和某某。", []),
        ("小雨养了某某和____。", ["猫"]),
    ]


def test_a_table_of_extractions_places_each_string(tmp_path):
    lines = 'schema\t{"entities": ["动物"], "relations": ["对手"]}', "text\t猫睡了，狗追猫。"
    lines += "entity\t动物\t猫@2", "relation\t对手\t狗\t猫"
    (row,) = read_table(write(tmp_path / "t.tsv", "\n".join(lines)))
    cat, dog = {"start": 6, "end": 7}, {"start": 4, "end": 5}
    assert row["entities"] == [cat | {"type": "动物"}]
    assert row["relations"] == [{"head": dog, "tail": cat, "type": "对手"}]


def test_no_type_that_measures_extraction_is_trained_on():
    train, tune, report = (list(written_extractions(None, p)) for p in ("train", "tune", "report"))
    assert (len(tune), len(report)) == (150, 100) and len(train) > 900
    train += written_extractions(None, tables="links+happenings+namesakes")
    trained, measured = (
        {n for r in rows for n in type_names(r)} for rows in (train, tune + report)
    )
    assert measured and not trained & measured


@pytest.mark.parametrize("rows", ["claim", "ask", "choose"])
def test_no_held_out_twin_is_trained_on(rows):
    parts = (twins(None, rows, held_out=part) for part in (False, True))
    train, held = ({row["context"] for row in part} for part in parts)
    assert len(train) > 15 * len(held) > 0 and not train & held


def test_no_held_out_story_is_trained_on():
    train, held = ({story.text for story in stories(part)} for part in (False, True))
    assert len(train) > len(held) > 100 and not train & held


def test_each_question_on_a_written_story_has_a_word_of_it_as_its_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_DATA", str(tmp_path))
    asked = examples(sources(Workspace(tmp_path), "story_questions", held_out=True))
    assert len(asked) == sum(len(story.questions) for story in stories(True))
    assert all(one.answer in one.passage.spellings and not one.is_cloze for one in asked)


def test_a_written_choice_has_whole_sentences_of_its_passage_as_evidence():
    rows = [row for row in written_choices(None, "exam_choices") if row["evidences"]]
    assert len(rows) > 1400
    for row in rows:
        sentences = {row["context"][slice(*one)] for one in split_sentences(row["context"])}
        assert sentences.issuperset(row["evidences"])


@pytest.mark.data
def test_a_near_miss_is_asked_of_the_same_excerpt_as_the_persons_question(tmp_path):
    rows = list(written_misses(Workspace(tmp_path).data, "cmrc2018_train", 110))
    assert len(rows) == 2 * len(written_table("misses.train"))
    for asked, missed in zip(rows[::2], rows[1::2], strict=True):
        assert (asked["context"], asked["group"]) == (missed["context"], missed["group"])
        assert asked["question"] != missed["question"]
        assert asked["answers"]["text"] and not missed["answers"]["text"]


def test_a_bag_of_words_finds_a_telling_word_and_nothing_in_generated_twins():
    claims = list(islice(generated(None, "claim"), 300))
    assert accuracy(claims, bag_of_words) < 0.42
    telling = [one | {"claim": one["claim"] + one["label"]} for one in claims]
    assert accuracy(telling, claim_alone) > 0.95


@pytest.mark.slow
def test_a_recipe_runs_as_one_command_and_only_once(tiny_roberta, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CMRC_DATA", str(tmp_path))
    text = RECIPE.format(encoder=json.dumps(str(tiny_roberta)))
    path, workspace = write(tmp_path / "mine.toml", text), Workspace(tmp_path / "runs")
    model = Recipe(path, workspace).train("choices")
    assert model == open_model(str(tmp_path / "runs" / "mine.choices"))
    first, second = model.history_of(Task.CHOICES)
    assert [[file["questions"] for file in run["train"]] for run in (first, second)] == [
        [20, 20],
        [8],
    ]
    capsys.readouterr()
    assert Recipe(path, workspace).train("choices") == model and not capsys.readouterr().err
    write(path, text.replace("rank = 2", "rank = 3"))
    with pytest.raises(InputError, match="was trained by another recipe"):
        Recipe(path, workspace).train("choices")


@pytest.mark.data
@pytest.mark.slow
def test_the_shipped_recipe_names_data_that_exists_and_settings_that_hold(tmp_path):
    recipe = Recipe(SHIPPED_RECIPE, Workspace(tmp_path))
    for run in recipe.runs.values():
        open_model("large").settings.changed(run["settings"], "the recipe")
    runs = map(recipe.runs.get, ("claims", "tasks", "together", "refusals", "lists", "extraction"))
    entries = [entry for run in runs for entry in (*run["train"], *run["valid"])]
    for entry in entries:
        (source,) = sources(recipe.workspace, **entry | {"questions": 5})
        assert len(examples([replace(source, task=Task.SPANS)])) == 5, entry
