"""However a file is saved, predict, train and evaluate make of it what they do of the clean one."""

import gzip
import io
import json
import os
import re
import sys
import threading
from pathlib import Path

import pytest

from cmrc.evaluation.evaluate import evaluate
from cmrc.preprocess.features import labelled
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source, pair_sources
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import discard_copies, sha256
from cmrc.vocab.vocabulary import Vocabulary
from tests.helpers import STORY, STORY_ANSWERS, write
from tests.saving import ENCODINGS, LINE_ENDS, SPACING, WORDING

# Both tracks and both scripts, in one file.
QUESTIONS = STORY.read_text(encoding="utf-8")
ANSWERS = STORY_ANSWERS.read_text(encoding="utf-8")
ONE_WRONG = ANSWERS.replace("刺猬", "狐狸")
LITE = ("--system", "lite")
WORDS_ONLY = Inputs(Vocabulary([]), None)


@pytest.fixture(autouse=True)
def _no_copies_left():
    yield
    discard_copies()


@pytest.fixture
def stdin(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def trained_on(questions, answers, encoding=None):
    """All that training sees: the labelled words, and the arrays made of them."""
    sources = pair_sources(questions, answers, "--answers", encoding, True)
    seen = []
    for source, file in zip(sources, load_labelled(sources, WORDS_ONLY), strict=True):
        for index, example in enumerate(source.examples(Faults(strict=True))):
            arrays = {name: array.tolist() for name, array in file[index].items()}
            lengths = [len(sentence) for sentence in example.passage.lines()]
            seen.append(
                (example.passage.keys, lengths, example.question.keys, example.answer, arrays)
            )
    return seen


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_read_as_clean(cmrc, folder, questions, answers, predictions, expected=ANSWERS):
    questions, answers = save(folder / "问 题", questions), save(folder / "答 案", answers)
    assert cmrc("predict", questions, folder / "输 出", *LITE, "--strict")[0] == 0
    assert (folder / "输 出").read_bytes() == expected.encode()
    assert trained_on([questions], [answers]) == trained_on([STORY], [STORY_ANSWERS])
    assert evaluate(folder / "输 出", answers, strict=True).score.marks.count(True) == 3
    score = evaluate(save(folder / "other", predictions), answers, strict=True).score
    assert (sum(score.marks), len(score.marks)) == (2, 3)


FOR_ANY_FILE = {
    **ENCODINGS,
    **LINE_ENDS,
    **SPACING,
    "gbk": lambda text: text.encode("gbk"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("name", FOR_ANY_FILE)
def test_every_file_saved_another_way(cmrc, tmp_path, name):
    assert_read_as_clean(cmrc, tmp_path, *map(FOR_ANY_FILE[name], (QUESTIONS, ANSWERS, ONE_WRONG)))


@pytest.mark.parametrize("name", WORDING)
def test_questions_typed_another_way(cmrc, tmp_path, name):
    assert WORDING[name](QUESTIONS) != QUESTIONS
    assert_read_as_clean(cmrc, tmp_path, WORDING[name](QUESTIONS), ANSWERS, ONE_WRONG)


def test_each_file_has_its_own_encoding(cmrc, tmp_path):
    joined = ONE_WRONG.replace("\n<", "\ufeff<")
    assert_read_as_clean(cmrc, tmp_path, QUESTIONS.encode("gbk"), ANSWERS.encode("utf-16"), joined)


@pytest.mark.parametrize("form", [r"<QID_\1>", r"<qid_甲\1>", r"story-\1"])
def test_ids_are_written_back_as_given(cmrc, tmp_path, form):
    texts = [re.sub(r"<qid_(\d)>", form, text) for text in (QUESTIONS, ANSWERS, ONE_WRONG)]
    assert_read_as_clean(cmrc, tmp_path, *texts, expected=texts[1])


def test_questions_after_one_passage_are_as_if_each_had_a_copy(cmrc, tmp_path):
    passage = QUESTIONS[QUESTIONS.rindex("1 ||| ") : QUESTIONS.rindex("<qid")]
    answers = write(tmp_path / "a", f"{ANSWERS}<b> ||| 小貓\n")
    results = []
    for copy in (passage, ""):
        path = write(tmp_path / "q", f"{QUESTIONS}{copy}<b> ||| 谁 在 树 下 睡觉 ？\n")
        results.append((cmrc("predict", path, "-", *LITE)[:2], trained_on([path], [answers])))
    assert results[0] == results[1] and results[0][0][1].endswith("<b> ||| 小貓\n")


def with_answer_fields(label):
    answers = iter(line.split()[-1] for line in ANSWERS.splitlines())
    return re.sub(
        r"(?m)^(<\w+>)(.*)", lambda m: f"{label or m[1]}{m[2]} ||| {next(answers)}", QUESTIONS
    )


@pytest.mark.parametrize("label", ["6", None], ids=["PD&CFT", "with ids"])
def test_answer_fields_are_labels_and_nothing_more(cmrc, tmp_path, label):
    text = with_answer_fields(label)
    assert_read_as_clean(cmrc, tmp_path, text, text, ONE_WRONG)
    assert trained_on([tmp_path / "问 题"], []) == trained_on([STORY], [STORY_ANSWERS])
    misleading = re.sub(r"(?m)( \|\|\| .* \|\|\| ).*", r"\1青蛙", text)
    assert_read_as_clean(cmrc, tmp_path, misleading, ANSWERS, ONE_WRONG)


def test_pd_cft_queries_need_no_answer_field(cmrc, tmp_path):
    cloze = QUESTIONS[: QUESTIONS.index("\n1 |") + 1].replace("<qid_0>", "6")
    code, out, _ = cmrc("predict", write(tmp_path / "q", cloze * 2), "-", *LITE, "--strict")
    assert (code, out) == (0, "<qid_0> ||| 雨伞\n<qid_1> ||| 雨伞\n")
    with pytest.raises(InputError, match="got 0 answer files for 1"):
        trained_on([tmp_path / "q"], [])


def test_a_shared_answer_file_is_not_applied_to_a_pd_cft_file(tmp_path):
    path = write(tmp_path / "q", "1 ||| 小熊 有 雨伞\n2 ||| XXXXX 有 雨伞 ||| 小熊\n")
    labels = [seen[3] for seen in trained_on([path, STORY], [STORY_ANSWERS])]
    assert labels == ["小熊", "雨伞", "刺猬", "蘋果樹"]


def test_standard_input_and_output(cmrc, stdin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    stdin(gzip.compress(QUESTIONS.encode("gbk")))
    assert cmrc("predict", "-", "-", *LITE)[:2] == (0, ANSWERS)
    for files in (("-", STORY_ANSWERS), (STORY_ANSWERS, "-")):
        stdin(ONE_WRONG.encode())
        assert json.loads(cmrc("evaluate", *files, "--json")[1])["right"] == 2
    stdin(b"")
    assert cmrc("predict", "-", "-")[2].startswith("cmrc: -:1: holds no questions")
    assert not list(tmp_path.iterdir())


def test_training_reads_standard_input_even_in_worker_processes(stdin, tmp_path, monkeypatch):
    clean = trained_on([STORY], [STORY_ANSWERS])
    stdin(ANSWERS.encode())
    assert trained_on([STORY], [Path("-")]) == clean
    discard_copies()
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    monkeypatch.setattr(labelled, "_WORTH_PROCESSES", 1)
    stdin(QUESTIONS.encode("gbk"))
    assert trained_on([Path("-"), STORY], [STORY_ANSWERS]) == clean * 2
    (source,) = pair_sources([Path("-")], [STORY_ANSWERS], "--answers", None, True)
    assert next(source.examples(Faults())).place == "-:6"


def test_a_named_pipe_is_read_once_and_hashed_as_its_content(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[STORY.read_bytes()], daemon=True).start()
    assert trained_on([pipe], [STORY_ANSWERS]) == trained_on([STORY], [STORY_ANSWERS])
    assert sha256(pipe) == sha256(STORY)


TRADITIONAL = "1 ||| 爺爺 種 了 一 棵 蘋果樹 。\n<qid_2> ||| 爺爺 種 了 什麼 ？\n"


def test_a_named_encoding_does_not_cover_our_own_answers(cmrc, tmp_path):
    questions = write(tmp_path / "q", TRADITIONAL, "big5")
    answers = write(tmp_path / "a", "<qid_2> ||| 蘋果樹\n", "big5")
    assert cmrc("predict", questions, tmp_path / "out", *LITE, "--encoding", "big5")[0] == 0
    assert evaluate(tmp_path / "out", answers, encoding="big5").score.marks.count(True) == 1
    clean = trained_on([write(tmp_path / "clean", TRADITIONAL)], [STORY_ANSWERS])
    assert trained_on([questions], [answers], "big5") == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, ": cannot be read"),
        (b"", ":1: holds no"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", ": is a PNG picture"),
        (b"\x7fELF\2\1\1" + bytes(57), ": is a program"),
        (QUESTIONS.encode().replace(b"\xb0", b"", 1), ":1: .*--encoding"),
        (b"<qid_0> ||| " + b"a" * 1_000_000, ":1: this line is over"),
    ],
    ids=["missing", "empty", "picture", "program", "damaged", "long line"],
)
def test_an_unusable_file_stops_every_command_before_any_model(cmrc, tmp_path, content, message):
    bad, out = tmp_path / "bad", write(tmp_path / "out", "<a> ||| earlier\n")
    if content is not None:
        save(bad, content)
    for command in (
        ["predict", bad, out, "--system", "no-such-system"],
        ["evaluate", bad, STORY_ANSWERS],
        ["evaluate", STORY_ANSWERS, bad],
    ):
        code, _, err = cmrc(*command)
        assert code == 2 and re.search(f"bad{message}", err)
    assert out.read_bytes() == b"<a> ||| earlier\n"
    for files in (([bad], [STORY_ANSWERS]), ([STORY], [bad])):
        with pytest.raises(InputError, match=f"bad{message}"):
            trained_on(*files)


def test_a_file_of_the_other_kind_is_named_as_such(cmrc, tmp_path):
    assert "like an answer file" in cmrc("predict", STORY_ANSWERS, tmp_path / "out")[2]
    assert "as in a question file" in cmrc("evaluate", STORY_ANSWERS, STORY)[2]
    with pytest.raises(InputError, match="as in a question file"):
        trained_on([STORY_ANSWERS], [STORY])


@pytest.mark.parametrize(
    "content",
    [
        TRADITIONAL.encode("big5"),
        f"標題\n{TRADITIONAL}".encode("big5"),
        QUESTIONS.encode("utf-16-le"),
        gzip.compress(QUESTIONS.encode("gbk")),
        with_answer_fields("6").encode(),
        b"\n" * 500 + QUESTIONS.encode(),
    ],
    ids=["big5", "big5 with a title", "utf-16", "gzip", "PD&CFT", "blank lines"],
)
def test_no_kind_of_question_file_is_overwritten(cmrc, tmp_path, content):
    code, _, err = cmrc("predict", STORY, save(tmp_path / "q", content), *LITE)
    assert code == 2 and "holds questions" in err
    assert (tmp_path / "q").read_bytes() == content


@pytest.mark.parametrize(
    ("faulty", "lines", "message"),
    [
        (
            "1 ||| 狗\n<a> ||| 猫 吃 XXXXX\n<b> ||| 鸟 叫 XXXXX\n",
            ["<a> ||| 狗", "<b> ||| 无"],
            "no passage",
        ),
        ("1 ||| 。 ，\n<a> ||| 谁\n", ["<a> ||| 无"], "could be an answer"),
        ("1 ||| 狗\n<a> ||| XXXXX 和 XXXXX\n", ["<a> ||| 狗"], "several blanks"),
        (f"1 ||| {'狗 ' * 20_001}\n<a> ||| 谁\n", ["<a> ||| 无"], "over 20,000 words"),
        ("1 ||| 小熊 在 河边\n2 ||| 他 问", [], "passage has no question"),
    ],
    ids=["no passage", "no answer", "blanks", "too long", "cut off"],
)
def test_a_faulty_question_leaves_the_others_intact(cmrc, tmp_path, faulty, lines, message):
    path = write(tmp_path / "q", QUESTIONS + faulty)
    code, out, err = cmrc("predict", path, "-", *LITE)
    assert (code, out.splitlines()) == (0, ANSWERS.splitlines() + lines) and message in err
    assert evaluate(write(tmp_path / "out", out), STORY_ANSWERS).score.marks.count(True) == 3
    labels = [example.answer for example in Source(path, STORY_ANSWERS).examples(Faults())]
    assert labels == ["雨伞", "刺猬", "蘋果樹"]


def test_repeated_ids_are_answered_in_order_but_not_trained_on_or_scored(cmrc, tmp_path):
    path = write(tmp_path / "q", QUESTIONS * 2)
    code, out, err = cmrc("predict", path, "-", *LITE)
    assert (code, out) == (0, ANSWERS * 2) and "two files are joined" in err
    with pytest.raises(InputError, match="its answer is ambiguous"):
        list(Source(path, STORY_ANSWERS).examples(Faults()))
    code, _, err = cmrc("evaluate", STORY_ANSWERS, write(tmp_path / "a", ANSWERS + ONE_WRONG))
    assert code == 2 and "a:5: <qid_1> has two answers" in err


def test_the_rest_of_a_pipe_that_was_refused_is_not_answered(cmrc, stdin, monkeypatch):
    lost = b"\n" * 5_000
    monkeypatch.setattr("cmrc.support.files._CHUNK", len(lost))
    monkeypatch.setattr("cmrc.support.files.MOST_UNPACKED_BYTES", len(lost) - 1)
    stdin(lost + QUESTIONS.encode())
    code, out, err = cmrc("predict", "-", "-", *LITE)
    assert (code, out) == (2, "") and "holds over 4,999 bytes" in err
