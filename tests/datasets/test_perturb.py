import random
import re
import shutil

import pytest

from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.synthesis.rewrite import rename, to_traditional
from cmrc.support.errors import Faults
from tests.helpers import STORY, STORY_ANSWERS, example, write

OWN = "狐狸 在 河边 捡 到 一 把 雨伞 。"
SAME_STORY = "后来 天 晴 了 ， 大家 都 回家 了 。"
FINE = ["山羊 在 坡 上 慢慢 地 吃 草 。", "乌鸦 站 在 电线杆 上 唱歌 。"]
BARRED = [
    "奶奶 买 了 一 把 小雨傘 送 人 。",
    "外面 下 着 雨 伞 却 找 不 到 了 。",
    "狐狸 昨天 捡 到 一 只 皮球 。",
    "青蛙 跳 进 了 深深 的 XXXXX 。",
    "熊猫 说 ： “ 今天 天气 真 好 。",
]


@pytest.fixture
def perturb(cmrc, tmp_path):
    def run(questions, answers, *options):
        out = tmp_path / "out"
        code, _, err = cmrc(
            "data", "perturb", questions, "--answers", answers, "--out", out, *options
        )
        assert code == 0, err
        return list(Source(*labelled_paths(out)).examples(Faults(silent=True))), err

    return run


@pytest.mark.parametrize("spaces", [" ", ""])
def test_distractors_come_from_other_stories_and_avoid_the_answer(tmp_path, perturb, spaces):
    text = ""
    for qid, lines in enumerate([[OWN], [OWN, SAME_STORY], FINE + BARRED]):
        text += "".join(f"{n} ||| {line}\n" for n, line in enumerate(lines, 1))
        text += f"<qid_{qid}> ||| 狐狸 捡 到 什么 ？\n"
    files = (
        write(tmp_path / "questions", text.replace(" ", spaces)),
        write(tmp_path / "answers", "".join(f"<qid_{n}> ||| 雨伞\n" for n in range(3))),
    )
    (first, *_), _ = perturb(*files, "--kind", "distract", "--sentences", 1)
    before, own, after = first.passage.source.split("\n")
    assert own == OWN.replace(" ", spaces) and first.answer == "雨伞"
    assert {before, after} == {line.replace(" ", spaces) for line in FINE}
    # Our own sentences make up the number, until they too run out.
    (first, *_), err = perturb(*files, "--kind", "distract", "--sentences", 50)
    lines = first.passage.source.replace(" ", "").split("\n")
    assert len(set(lines)) == len(lines) == 1 + 2 + 16
    assert not {line.replace(" ", "") for line in [*BARRED, SAME_STORY]} & set(lines)
    assert "3 of the passages got under 50 sentences" in err


def test_our_own_sentences_avoid_the_answer_too(tmp_path, perturb):
    questions = write(tmp_path / "questions", "1 ||| 他 有 地图 。\n<qid_0> ||| 他 有 什么 ？\n")
    answers = write(tmp_path / "answers", "<qid_0> ||| 地图\n")
    (only,), _ = perturb(questions, answers, "--kind", "distract", "--sentences", 8)
    assert only.passage.source.count("地图") == 1 and only.passage.source.count("\n") == 15


def test_the_seed_decides(perturb):
    first, again, other = (
        perturb(STORY, STORY_ANSWERS, "--kind", "distract", "--seed", seed)[0] for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("spaces", [" ", ""])
def test_names_change_everywhere_alike(spaces):
    story = "{0} 说 ： 小白兔 病 了 。\n{1} 问 ： 顾客 呢 ？\n{0} 和 {1} 笑 了 。"
    story += "\n小白兔 说 好 ， 顾客 说 好 。"
    texts = [text.replace(" ", spaces) for text in (story, "{1} 问 了 谁 ？")]
    old = example(*(text.format("莉莉", "杰米") for text in texts), answer="莉莉")
    new = rename(old, random.Random(0))
    names = new.answer, new.question.source[:2]
    assert len({*names, "莉莉", "杰米"}) == 4
    assert [new.passage.source, new.question.source] == [text.format(*names) for text in texts]


def test_a_name_counts_its_blank_and_changes_in_any_script_or_cut():
    old = example("丽丽 说 好 。\nXXXXX 走 了 。", "麗 麗 的 妹妹 说 XXXXX 走 了", "丽丽")
    new = rename(old, random.Random(0))
    assert new.answer != "丽丽" and new.passage.source == f"{new.answer} 说 好 。\nXXXXX 走 了 。"
    assert new.question.source == f"{' '.join(new.answer)} 的 妹妹 说 XXXXX 走 了"


def test_a_name_that_holds_the_answer_stays():
    old = example("杰米 说 好 。\n杰米 买 了 米 。", "杰米 买 了 什么 ？", "米")
    assert rename(old, random.Random(0)) == old


def test_traditional_characters_follow_the_context():
    new = to_traditional(example("一 只 猫 只 有 头发 。\nXXXXX 发现 了", "谁 发现 了 ？", "猫"))
    assert new.passage.source == "一 隻 貓 只 有 頭髮 。\nXXXXX 發現 了"
    assert (new.question.source, new.answer) == ("誰 發現 了 ？", "貓")


def test_the_answer_keeps_one_traditional_spelling():
    new = to_traditional(example("他 吃 面 ， 面 很 香 ， 就 在 前面 。", "他 吃 什么 ？", "面"))
    assert (new.passage.source, new.answer) == ("他 吃 麵 ， 麵 很 香 ， 就 在 前面 。", "麵")


def test_says_how_many_questions_changed(perturb):
    examples, err = perturb(STORY, STORY_ANSWERS, "--kind", "traditional")
    assert [e.answer for e in examples] == ["雨傘", "刺蝟", "蘋果樹"] and "3 of 3 questions" in err
    assert "0 of 3 questions changed" in perturb(STORY, STORY_ANSWERS, "--kind", "rename")[1]


def test_inputs_are_not_overwritten_and_must_match(tmp_path, cmrc):
    questions = shutil.copy(STORY, tmp_path)
    command = "data", "perturb", questions, "--kind", "traditional", "--answers"
    code, _, err = cmrc(*command, STORY_ANSWERS, "--out", tmp_path / "story")
    assert code == 2 and "is also an input" in err
    other = write(tmp_path / "other", "<qid_9> ||| 熊\n")
    code, _, err = cmrc(*command, other, "--out", tmp_path / "out")
    assert code == 2 and re.search("other:1: has no id of .*story.doc_query", err)
    assert not list(tmp_path.glob("out*"))
