"""Plain text in, an answer and its evidence out: `cmrc ask`, `Reader`, and what they rest on."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import cmrc as package
from cmrc import Alternative, Answer, Evidence, InputError, Reader
from cmrc.inference.answers import explain
from cmrc.inference.ask import for_system, to_example
from cmrc.inference.evidence import offsets, sentences, word_evidence
from cmrc.inference.system import _with_joins_and_parts
from cmrc.model.prediction import Prediction
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.model.recurrent.model import RecurrentModel
from cmrc.model.transformer.source import EncoderUnavailableError
from cmrc.preprocess.example import Example, Text, Word
from cmrc.preprocess.segmentation.boundaries import Boundaries
from recipes.evidence import ALIKE, EVIDENCE, RANDOM, trials
from tests.helpers import ROOT, STORY, example, write

FILE = ROOT / "examples" / "passage.txt"
PASSAGE = FILE.read_text(encoding="utf-8")
QUESTION = "谁帮小狐狸摘桃子？"
SUPPORT = Evidence("小狐狸够不着，就请长颈鹿来帮忙。", 44, 60)
LITE = ("--system", "lite")


@pytest.fixture(scope="module")
def reader():
    return Reader.load("lite")


def test_the_public_names_are_few_and_import_nothing_heavy():
    names = "Alternative Answer Citation Documents Evidence InputError Problem Reader Verdict"
    assert package.__all__ == [*names.split(), "extract_text"]
    names = [name for name in dir(Reader) if name[0] != "_"]
    assert " ".join(names) == (
        "answer answer_file answer_many extract load load_default name tasks verify"
    )
    script = "import sys, cmrc; print({'numpy', 'opencc', 'jieba', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"set()\n"


def test_reader_answers_plain_text_with_evidence(reader):
    found = reader.answer(PASSAGE, QUESTION)
    assert (found.answer, found.evidence) == ("长颈鹿", (SUPPORT,))
    chances = [found.probability, *(other.probability for other in found.alternatives)]
    assert len(chances) == 5 and chances == sorted(chances, reverse=True)
    assert 0.9 < sum(chances) <= 1.0003


@pytest.mark.parametrize("blank", ["XXXXX", "ｘｘｘｘｘ", "____", "＿＿"])
def test_a_blank_is_filled_whether_or_not_the_passage_has_it(reader, blank):
    assert reader.answer(PASSAGE, f"小狐狸提着{blank}去打水。").answer == "木桶"
    sentence = f"忽然下雨了，小熊赶紧撑开{blank}，送兔子回家。"
    story = f"小熊在河边捡到一把红色的雨伞。这时，兔子提着一篮蘑菇走了过来。{sentence}"
    assert reader.answer(story, sentence).answer == "雨伞"


@pytest.mark.parametrize("question", ["他在做____。", "____问谁来了。"])
def test_a_blank_stays_where_a_question_word_would_be_misread(reader, question):
    assert for_system(to_example(PASSAGE, question), reader._system, None).is_cloze


def test_offsets_count_every_character_of_the_users_text(reader):
    passage = (
        "\ufeff 🐻\r\n\r\n\t爺爺在院子裡種了一棵蘋果樹。\u3000每天早上，小貓都在樹下睡覺。\r\n"
    )
    found = reader.answer(passage, "爷爷在院子里种了什么？")
    assert (found.answer, found.evidence) == ("蘋果樹", (Evidence(passage[8:22], 8, 22),))


def test_a_batch_equals_its_single_answers(reader):
    pairs = [(PASSAGE, QUESTION), ("冬天 ， 松鼠 请 刺猬 来 做客 。", "松鼠请谁来做客？")]
    found = reader.answer_many(iter(pairs))
    assert found == [reader.answer(*pair) for pair in pairs] and found[1].answer == "刺猬"
    assert reader.answer_many([]) == []
    with pytest.raises(InputError, match=r"pairs\[2\]: the passage has no words"):
        reader.answer_many([*pairs, ("", QUESTION)])
    with pytest.raises(TypeError, match=r"not a \(passage, question\) pair"):
        reader.answer_many(["猫狗", "谁呀"])


@pytest.mark.parametrize(
    ("passage", "question", "message"),
    [
        ("。\n", QUESTION, "the passage has no words"),
        (PASSAGE, " ？", "the question has no words"),
        ("小熊\udcb0", QUESTION, "bytes that are not text"),
        ("小熊睡觉" * 8000, QUESTION, "passage is unsegmented and over 30,000 characters"),
        (PASSAGE, "谁在睡觉" * 400, "question is unsegmented and over 1,500 characters"),
        ("熊 " * 20_001, QUESTION, "over 20,000 words"),
        (" " * 200_001, QUESTION, "over 200,000 characters"),
    ],
    ids=range(7),
)
def test_text_that_cannot_be_answered_is_refused(reader, cmrc, passage, question, message):
    with pytest.raises(InputError, match=message):
        reader.answer(passage, question)
    code, out, err = cmrc("ask", "--passage", passage, "--question", question, "--system", "absent")
    assert (code, out) == (2, "") and message in err


def test_wrong_arguments_name_the_right_ones(reader):
    with pytest.raises(TypeError, match="of type bytes"):
        reader.answer(PASSAGE.encode(), QUESTION)
    with pytest.raises(TypeError, match=r"Reader\.load"):
        Reader()
    with pytest.raises(InputError, match="lite: is neither a shipped system"):
        Reader.load(Path("lite"))


def test_the_command_falls_back_but_a_reader_does_not(cmrc, monkeypatch, tmp_path):
    def encoder(self, *_):
        if self.encoder_source:
            raise EncoderUnavailableError("No network.")

    monkeypatch.setattr(RecurrentModel, "encoder", encoder)
    monkeypatch.setattr(PretrainedModel, "prepared", encoder)
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    code, out, err = cmrc("ask", "--file", FILE, "--question", QUESTION)
    assert code == 0 and "长颈鹿" in out and "answered with lite" in err.splitlines()[-1]
    with pytest.raises(InputError, match="No network"):
        Reader.load()


def test_ask_prints_what_the_reader_returns(cmrc, reader, tmp_path):
    found = reader.answer(PASSAGE, QUESTION)
    _, out, err = cmrc("ask", "--passage", PASSAGE, "--question", QUESTION, *LITE)
    answer, others, support = out.splitlines()
    assert answer == f"answer:     长颈鹿 ({found.probability:.1%})" and not err
    assert others.startswith(f"runners-up: {found.alternatives[0].answer} (")
    assert support == f"evidence:   [44:60] {SUPPORT.text}"
    for encoding in ("utf-8-sig", "gbk"):
        path = write(tmp_path / encoding, PASSAGE.replace("\n", "\r\n"), encoding)
        _, out, _ = cmrc("ask", "--file", path, "--question", QUESTION, "--json", *LITE)
        assert out == json.dumps(asdict(found), ensure_ascii=False) + "\n"


def test_ask_names_a_file_that_it_cannot_use(cmrc, tmp_path):
    for path, message in [
        (tmp_path / "absent", "absent: cannot be read"),
        (write(tmp_path / "empty", ""), "empty: the passage has no words"),
        (write(tmp_path / "binary", "\0\1\2"), "binary:1: this is binary data"),
        (STORY, "Answer it with 'cmrc predict'"),
    ]:
        code, _, err = cmrc("ask", "--file", path, "--question", QUESTION)
        assert code == 2 and message in err


def doubtful(question):
    """小 | 白兔 | 跑 。, where only the cut before 跑 is sure."""
    words = Word("小", 0, 1), Word("白兔", 1, 3), Word("跑", 3, 4), Word("。", 4, 5)
    found = Example("", Text("小白兔跑。", words), Text(question))
    return found, Boundaries(found, {1: 0.1, 2: -1.0, 3: 9.0})


def test_joins_and_parts_are_possible_answers():
    found, boundaries = doubtful("谁 来 了")
    spellings = [found.passage.source[start:end] for start, end in boundaries.spans(1)]
    assert spellings == ["白兔", "小白兔", "白兔跑", "小白兔跑", "白", "兔"]
    by_word = np.array([0.1, 0.9, 0])
    shared = _with_joins_and_parts(Prediction(found, by_word, np.append(by_word, 0)), boundaries)
    assert shared.answer == "小白兔" and shared.probabilities.sum() == pytest.approx(1)
    assert word_evidence(shared) == [(0, 5)]


def test_an_answer_does_not_repeat_what_stands_beside_the_blank():
    shares = doubtful("小 XXXXX 来 了")[1].shares(1)
    assert max(shares, key=shares.get) == (1, 3)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("他说：“走吧！”猫走了？！好", ["他说：“走吧！”", "猫走了？！", "好"]),
        ("他 问 ： 「 谁 ？\n」 猫 摇头 。\n」", ["他 问 ： 「 谁 ？", "猫 摇头 。"]),
        ('猫来了。"走吧。"狗有3.5元', ["猫来了。", '"走吧。"', "狗有3.5元"]),
        ("他 说 ： “ 走 ！ ” 猫 走 了 ？ ！ 好", ["他 说 ： “ 走 ！ ”", "猫 走 了 ？ ！", "好"]),
        ('" 走 ！ " 猫 走 了 。 " 好 "', ['" 走 ！ "', "猫 走 了 。", '" 好 "']),
        ("Dr. Li came. He sat.", ["Dr. Li came.", "He sat."]),
        ("标题\n\n……\n猫来了", ["标题", "猫来了"]),
    ],
)
def test_sentences_keep_their_own_quotes(source, expected):
    text = Text(source)
    assert [source[slice(*offsets(text, words))] for words in sentences(text)] == expected


@pytest.mark.parametrize(
    ("on_cats", "expected"),
    [
        ((0.05, 0.05, 0.5), [(18, 23)]),
        ((0.2, 0.0, 0.4), [(0, 5), (18, 23)]),
        ((0.2, 0.2, 0.2), [(0, 5), (12, 17)]),
    ],
)
def test_evidence_is_where_the_answer_was_attended_to(on_cats, expected):
    attention = np.zeros(12)
    attention[[0, 6, 9, 3]] = *on_cats, 0.4  # the last is 狗, whose sentence is no evidence for 猫
    question = example("猫 来 。 狗 来 。 猫 来 。 猫 来 。", "谁")
    prediction = Prediction(question, np.array([0.6, 0, 0.4]), attention)
    spans = tuple(Evidence("猫 来 。", *span) for span in expected)
    start = (0, 12, 18)[np.argmax(on_cats)]
    assert explain(prediction) == Answer(
        "猫", 0.6, (Alternative("狗", 0.4), Alternative("来", 0)), spans, start, start + 1
    )


def test_faithfulness_keeps_and_removes_the_chosen_sentences():
    class Counting:
        """Gives each word its share of the passage's words."""

        def answer(self, question):
            keys = [key for key in question.passage.keys if key not in ("。", "xxxxx")]
            shares = np.array([keys.count(key) / len(keys) for key in dict.fromkeys(keys)])
            attention = 0.5 ** (4 * np.arange(len(question.passage.keys)))
            return Prediction(question, shares, attention)

    question = example("猫 猫 猫 。\n狗 狗 猫 。\n鱼 跳 。\nXXXXX 跳 。", "XXXXX 跳 。")
    found = trials(Counting(), Counting().answer(question))
    # 猫 is 4 of 9 words; without each of the first three lines, 1 of 6, 3 of 6 and 4 of 7.
    assert found[EVIDENCE] == (1, True, pytest.approx(4 / 9 - 1 / 6))
    assert found[RANDOM] == (1, False, pytest.approx(4 / 9 - 3 / 6))
    assert found[ALIKE] == (1, False, pytest.approx(4 / 9 - 4 / 7))
