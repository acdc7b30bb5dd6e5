import gzip
import json
import random

import pytest

from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.formats.stories import LONGEST_PASSAGE, passages, read_stories
from cmrc.preprocess.query import to_query
from cmrc.preprocess.segmentation.segment import segment
from cmrc.preprocess.synthesis.questions import make_questions
from cmrc.preprocess.text.overlap import group_by_story
from cmrc.support.errors import Faults
from cmrc.vocab.vocabulary import Vocabulary
from recipes.workspace import CHILDREN
from tests.helpers import ROOT, write, write_parts

STORIES = ROOT / "examples" / "stories.txt"
TEXTS = [story.text for story in read_stories(STORIES, Faults())]


@pytest.fixture
def make(cmrc, tmp_path):
    def run(command, *arguments, name="made"):
        code, _, err = cmrc("data", command, *arguments, "--out", tmp_path / name)
        assert code == 0, err
        return list(Source(*labelled_paths(tmp_path / name)).examples(Faults(strict=True)))

    return run


def joined(example):
    return "".join(example.passage.source.split()).replace("XXXXX", example.answer)


def test_a_title_belongs_to_its_story():
    assert [text.split("\n")[0] for text in TEXTS] == ["灯塔上的海鸥", "刺猬的邮包"]


def test_cloze_questions_are_the_story_with_one_recurring_word_blanked(make):
    examples = make("make-cloze", STORIES, "--per-passage", 5)
    assert [example.qid for example in examples] == [f"<qid_{n}>" for n in range(10)]
    for example in examples:
        assert joined(example) in [text.replace("\n", "") for text in TEXTS]
        assert example.passage.keys.count("xxxxx") == example.question.keys.count("xxxxx") == 1
        assert example.answer in example.passage.keys
        assert example.question.source in example.passage.source


def test_seed_decides_the_questions_whatever_the_file_format(make, tmp_path):
    lines = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in TEXTS)
    (tmp_path / "s.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    first = make("make-cloze", STORIES)
    assert make("make-cloze", tmp_path / "s.jsonl.gz") == first
    assert make("make-cloze", STORIES, "--seed", 1) != first
    assert len(make("make-cloze", STORIES, "--limit", 3)) == 3


def test_excluded_story_is_recognised_in_a_question_file(make, tmp_path):
    excerpt = " ".join(segment(TEXTS[1])[2] + segment(TEXTS[1])[3]).replace("邮", "郵")
    other = write(tmp_path / "dev", f"1 ||| {excerpt}\n<qid_0> ||| 谁 ？\n")
    examples = make("make-cloze", STORIES, "--exclude", other)
    assert {joined(example)[:6] for example in examples} == {"灯塔上的海鸥"}


def test_parts_are_one_file_of_stories_or_of_exclusions(make, tmp_path):
    inside_a_character = len(TEXTS[0].encode()) // 6 * 3 + 1
    parts = write_parts(tmp_path, TEXTS[0].encode(), inside_a_character)
    assert make("make-cloze", *parts) == make("make-cloze", write(tmp_path / "whole", TEXTS[0]))
    examples = make("make-cloze", STORIES, "--exclude", *parts)
    assert {joined(example)[:5] for example in examples} == {"刺猬的邮包"}


def test_training_records_the_stories_behind_made_questions(make, tmp_path):
    make("make-cloze", STORIES)
    source = Source(*labelled_paths(tmp_path / "made"))
    (file,) = load_labelled([source], Inputs(Vocabulary([]), None))
    assert list(file.record["made"]["from"]) == ["stories.txt"]


def test_made_questions_ask_without_giving_the_answer_away(make, tmp_path):
    make("make-cloze", STORIES, name="cloze")
    cloze = labelled_paths(tmp_path / "cloze")
    for arguments in ([STORIES], [cloze[0], "--answers", cloze[1]]):
        examples = make("make-questions", *arguments)
        assert len(examples) >= 10
        for example in examples:
            assert to_query(example).kind not in ("cloze", "none")
            assert example.answer in example.passage.keys
            assert example.answer not in example.question.source
            assert "xxxxx" not in example.passage.keys


def test_made_questions_resolve_pronouns_and_join_clauses():
    passage = [line.split() for line in ("狐狸 来到 河边 。", "它 捡 到 一 把 雨伞 。")]
    asked = {
        (example.question.source.replace(" ", ""), example.answer)
        for seed in range(300)
        for example in make_questions(passage, 9, random.Random(seed))
    }
    assert {
        ("狐狸捡到什么?", "雨伞"),
        ("狐狸拾到一把什么?", "雨伞"),
        ("谁捡到一把雨伞?", "狐狸"),
    } <= asked


def test_long_story_is_cut_at_sentences_and_nothing_is_lost():
    sentences = [[str(number)] * 17 for number in range(200)]
    cut = list(passages(sentences, random.Random(0)))
    assert [sentence for passage in cut for sentence in passage] == sentences
    assert all(170 < 17 * len(passage) <= LONGEST_PASSAGE for passage in cut)


def test_stories_are_grouped_through_a_text_that_joins_them():
    head, tail = TEXTS[0][:80], TEXTS[0][-80:]
    assert group_by_story([head, TEXTS[1], tail, TEXTS[0]]) == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "s:1: holds no story"),
        ('{"text": "好"}\n{"body": "好"}\n', "s:2: this is not a story"),
        ("太短了。", "no question could be made"),
    ],
)
def test_unusable_stories_leave_earlier_output(cmrc, tmp_path, text, message):
    earlier = write(tmp_path / "made.answer", "earlier")
    code, _, err = cmrc(
        "data", "make-cloze", write(tmp_path / "s", text), "--out", tmp_path / "made", "--force"
    )
    assert code == 2 and message in err
    assert earlier.read_bytes() == b"earlier"


@pytest.mark.data
def test_made_cloze_resembles_the_official_questions(data, tmp_path):
    from cmrc.datasets.make import make

    # The files behind the table in docs/training.md.
    paths = [data / "stories" / f"{name}.jsonl.gz" for name in CHILDREN]
    made = make("make-cloze", paths, tmp_path / "m")
    assert made["longest passage, words"] <= 481
    assert made["passage words"] == pytest.approx(322, rel=0.1)
    for name, official in [
        ("answer occurs once, %", 12.8),
        ("answer is in the question, %", 12.6),
        ("answer of 1 character, %", 8),
        ("answer of 2 characters, %", 78),
        ("answer is a noun or name, %", 82),
    ]:
        assert made[name] == pytest.approx(official, abs=7), name
