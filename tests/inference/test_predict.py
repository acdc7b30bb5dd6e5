import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from cmrc.inference import predict
from cmrc.inference.journal import open_journal
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.prediction import Prediction, with_temperature
from cmrc.preprocess.formats.doc_query import write_labelled
from cmrc.support import processes
from cmrc.support.cache import cache_folder
from cmrc.training.calibration import calibration_error, fit_temperature
from tests.helpers import ROOT, STORY, STORY_ANSWERS, example, toy_examples, write

LITE = ("--system", "lite")
EARLIER = "<qid_0> ||| earlier\n"
STORED = ROOT / "tests" / "stored" / "1"
WITH_ENCODER = ("--system", STORED / "full", "--encoder", STORED / "bert")


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def without_spaces(text):
    return text.replace(" ", "").replace("|||", " ||| ")


def test_lite_answers_the_example_without_tensorflow_or_noise(tmp_path):
    script = (
        "import sys; from cmrc.cli.main import main; code = main(sys.argv[1:]);"
        "print(code, {'tensorflow', 'keras', 'jieba', 'huggingface_hub'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "predict", STORY, tmp_path / "答 案", *LITE]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    assert result.stdout == "0 set()\n"
    assert all(line.startswith("cmrc: ") for line in result.stderr.splitlines())
    assert (tmp_path / "答 案").read_bytes() == STORY_ANSWERS.read_bytes()


@pytest.mark.parametrize(
    ("passage", "question", "answer"),
    [
        (
            "小桥 在 2013年 修 好 了 。\n山羊 每天 过 桥 。",
            "小桥 在 什么 时候 修 好 了 ？",
            "2013年",
        ),
        ("晚上 ， 小猫 喜欢 跳舞 。\n月亮 很 圆 。", "小猫 喜欢 干嘛 ？", "跳舞"),
        ("小猪 的 朋友 是 青蛙 。\n天气 很 好 。", "小猪 的 朋友 是 ？", "青蛙"),
    ],
)
def test_lite_can_answer_with_dates_and_verbs(passage, question, answer):
    assert System([open_model("lite")]).answer(example(passage, question)).answer == answer


def test_answer_is_spelt_as_where_the_reader_looked():
    prediction = Prediction(
        example("发 和 髮", "谁"), np.array([0.9, 0.1]), np.array([0.2, 0.1, 0.7])
    )
    assert prediction.answer == "髮"


def test_faulty_questions_get_an_answer_and_a_count(cmrc, tmp_path):
    story = STORY.read_text(encoding="utf-8")
    path = write(tmp_path / "q", f"<a> ||| 谁\n{story}1 ||| 「 小熊 」\n<b> |||\n")
    out = write(tmp_path / "out", EARLIER)
    code, _, err = cmrc("predict", path, out, *LITE, "--strict")
    assert (code, out.read_bytes()) == (2, EARLIER.encode()) and "q:1: <a> has no passage" in err

    code, _, err = cmrc("predict", path, out, *LITE, "--details", tmp_path / "details")
    assert code == 0 and "2 faults" in err.splitlines()[-1] and err.count("warning") == 2
    assert records(tmp_path / "details")[0] == {
        "qid": "<a>",
        "answer": "无",
        "probability": 0,
        "alternatives": [],
        "evidence": [],
        "start": None,
        "end": None,
        "parts": [],
        "system": "lite",
        "document": None,
        "page": None,
    }
    right = STORY_ANSWERS.read_text(encoding="utf-8")
    assert out.read_text(encoding="utf-8") == f"<a> ||| 无\n{right}<b> ||| 无\n"


@pytest.mark.parametrize("question", ["", "？", "…… 。", "很 " * 1001], ids=range(4))
@pytest.mark.parametrize("in_processes", [False, True])
def test_no_unreadable_question_gets_a_word(cmrc, tmp_path, monkeypatch, question, in_processes):
    monkeypatch.setattr("cmrc.inference.records._WORTH_PROCESSES", 1 if in_processes else 9)
    monkeypatch.setattr(processes, "cores", lambda: 1)
    path = write(tmp_path / "q", f"1 ||| 小熊 睡 了 。\n<a> ||| {question}\n")
    code, out, err = cmrc("predict", path, "-", *LITE)
    assert (code, out) == (0, "<a> ||| 无\n") and "1 fault" in err
    write(path, json.dumps([{"context_text": "小熊睡了。", "qas": [{"query_text": question}]}]))
    assert json.loads(cmrc("predict", path, "-", *LITE)[1]) == {"0": "无"}


def test_bad_arguments_leave_every_file_as_it_was(cmrc, tmp_path):
    questions = write(tmp_path / "q", STORY.read_text(encoding="utf-8"))
    answers = write(tmp_path / "a", "<qid_0> ||| 旧\n")
    for arguments, message in [
        ((questions, questions), "is also an input"),
        ((answers, questions), "holds questions"),
        ((STORY, questions), "holds questions"),
        ((tmp_path / "absent", answers), "absent: cannot be read"),
        ((tmp_path, answers), "cannot be read"),
        ((questions, tmp_path), "is a folder"),
        ((questions, tmp_path / "absent" / "a"), "its folder does not exist"),
        ((questions, answers, "--details", questions), "is also an input"),
        ((STORY, answers, "--details", questions), "holds questions"),
        ((questions, tmp_path / "new", "--details", tmp_path / "new"), "is also the answer file"),
        ((questions, "-", "--details", "-"), "is also the answer file"),
        ((questions, answers, "--details", tmp_path), "is a folder"),
        ((questions, answers, "--system", "huge"), "neither a shipped system (large, full, lite)"),
        ((questions, answers, "--encoding", "klingon"), "try gb18030"),
    ]:
        code, _, err = cmrc("predict", *arguments)
        assert code == 2 and message in err
    assert questions.read_bytes() == STORY.read_bytes()
    assert answers.read_text(encoding="utf-8") == "<qid_0> ||| 旧\n"


def test_ensemble_averages_its_members(cmrc, tiny_lite, tmp_path):
    models = [open_model("lite"), open_model(str(tiny_lite))]
    question = example("小熊 和 兔子 买 了 苹果 和 雨伞 。", "谁 很 高兴 ？")
    first, second = (System([model]).answer(question).probabilities for model in models)
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_allclose(System(models).answer(question).probabilities, (first + second) / 2)
    code, _, err = cmrc("predict", STORY, tmp_path / "out", *LITE, "--system", tiny_lite)
    assert code == 0 and f"the ensemble of lite and {tiny_lite}" in err


def test_temperature_undoes_overconfidence():
    # Nine to one, but right only three times in four: the square root gives three to one.
    rows, answers = [np.array([0.9, 0.1, 0])] * 200, [0, 0, 0, 1] * 50
    assert fit_temperature(rows, answers) == pytest.approx(2, abs=0.06)
    np.testing.assert_allclose(with_temperature(rows[0], 2), [0.75, 0.25, 0])
    assert fit_temperature(rows[:8], answers[:8]) == 1


def test_calibration_error_matches_hand_computation():
    # Two answers at 1.0, one of them right, and one right answer at 0.3: (1 + 0.7) / 3.
    assert calibration_error([1.0, 1.0, 0.3], [True, False, True]) == pytest.approx(1.7 / 3)


def test_standard_output_redirected_to_a_file_is_written_and_not_replaced(tmp_path):
    log = write(tmp_path / "log", "earlier\n")
    command = [sys.executable, "-m", "cmrc", "predict", STORY, "/dev/stdout", *LITE]
    with log.open("ab") as stream:
        subprocess.run(command, cwd=ROOT, stdout=stream, check=True)
    assert log.read_bytes() == b"earlier\n" + STORY_ANSWERS.read_bytes()


def test_details_give_offsets_into_the_passage_and_leave_the_answers_alone(cmrc, tmp_path):
    assert cmrc("predict", STORY, tmp_path / "a", *LITE, "--details", tmp_path / "d")[0] == 0
    assert (tmp_path / "a").read_bytes() == STORY_ANSWERS.read_bytes()
    found = records(tmp_path / "d")
    assert [r["qid"] for r in found] == ["<qid_0>", "<qid_1>", "<qid_2>"]
    assert list(found[1])[:5] == ["qid", "answer", "probability", "alternatives", "evidence"]
    assert (found[1]["start"], found[1]["end"]) == (90, 92)
    # The three lines before it have 27, 21 and 29 characters, and a line feed each.
    sentence = "冬天 ， 松鼠 请 刺猬 来 做客 ， 一起 吃 松果 。"
    cited = {"text": sentence, "start": 80, "end": 109, "document": None, "page": None}
    assert found[1]["evidence"] == [cited]


def test_each_passage_of_a_file_may_be_segmented_or_not(cmrc, tmp_path):
    story = STORY.read_text(encoding="utf-8")
    path = write(tmp_path / "q", without_spaces(story).replace("qid", "raw") + story)
    code, out, _ = cmrc("predict", path, "-", *LITE, "--strict")
    right = STORY_ANSWERS.read_text(encoding="utf-8")
    assert (code, out) == (0, right.replace("qid", "raw") + right)


def test_an_unsegmented_passage_over_the_limit_costs_only_its_own_answer(cmrc, tmp_path):
    long = f"1 ||| 小熊，{'睡了很久很久' * 5000}\n<a> ||| 谁睡了？\n"
    path = write(tmp_path / "q", long + STORY.read_text(encoding="utf-8"))
    code, out, err = cmrc("predict", path, "-", *LITE)
    assert (code, out) == (0, "<a> ||| 无\n" + STORY_ANSWERS.read_text(encoding="utf-8"))
    assert "q:2: in <a>, the passage is unsegmented and over 30,000 characters" in err


def test_threads_hash_seed_locale_and_order_change_nothing(tmp_path):
    story = STORY.read_text(encoding="utf-8")
    text = story + without_spaces(story).replace("qid", "raw")
    questions = [f"1 |||{part}" for part in text.split("1 |||")[1:]]
    script = (
        "import sys; from cmrc.cli.main import main;"
        "from cmrc.support import processes;"
        "processes.cores = lambda: int(sys.argv[1]);"
        "sys.exit(main(sys.argv[2:]))"
    )
    results = []
    for threads, locale, step in (("1", "C", 1), ("4", "C.UTF-8", -1)):
        path = write(tmp_path / "q", "".join(questions[::step]))
        settings = {"PYTHONHASHSEED": threads, "OPENBLAS_NUM_THREADS": threads, "LC_ALL": locale}
        outputs = tmp_path / "a", tmp_path / "d"
        arguments = [threads, "predict", path, outputs[0], "--details", outputs[1], *LITE]
        environment = os.environ | settings | {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        command = [sys.executable, "-c", script, *arguments]
        subprocess.run(command, cwd=ROOT, env=environment, check=True)
        results.append([output.read_bytes().splitlines(True)[::step] for output in outputs])
    assert results[0] == results[1] and len(results[0][0]) == 6


def test_a_tie_goes_to_the_first_position():
    tied = Prediction(example("和 髮 猫 发", "谁"), np.array([0.2, 0.4, 0.4]), np.full(4, 0.25))
    assert tied.answer == "髮"


def test_a_large_file_is_read_only_a_little_ahead_of_its_answers(cmrc, tmp_path, monkeypatch):
    write_labelled(tmp_path / "q", toy_examples(30, seed=0))
    read, ahead, reading, answering = [], [], predict.read_questions, System.answer

    def read_questions(*arguments):
        read.clear()
        return (read.append(e.qid) or e for e in reading(*arguments))

    def answer(self, question):
        ahead.append(len(read) - read.index(question.qid))
        return answering(self, question)

    monkeypatch.setattr(predict, "_MOST_CHARACTERS_HELD", 500)
    monkeypatch.setattr(predict, "read_questions", read_questions)
    monkeypatch.setattr(System, "answer", answer)
    monkeypatch.setattr(processes, "cores", lambda: 1)
    assert cmrc("predict", tmp_path / "q.doc_query", "-", *LITE)[0] == 0
    assert len(ahead) == 30 and max(ahead) <= 3


def test_a_large_file_that_changes_between_its_readings_is_refused(cmrc, tmp_path, monkeypatch):
    story, loading = STORY.read_text(encoding="utf-8"), predict.load_system
    path = write(tmp_path / "q", story)

    def load_system(*arguments):
        write(path, story.replace("刺猬", "山羊"))
        return loading(*arguments)

    monkeypatch.setattr(predict, "_MOST_CHARACTERS_HELD", 10)
    monkeypatch.setattr(predict, "load_system", load_system)
    code, out, err = cmrc("predict", path, "-", *LITE)
    assert (code, out) == (2, "") and "q: changed during the run" in err


@pytest.fixture
def journals():
    folder = cache_folder() / "journals"
    shutil.rmtree(folder, ignore_errors=True)
    return folder


@pytest.fixture
def asked(monkeypatch):
    """The ids that reach the model. Ctrl-C comes at the first <qid_2>."""
    ids, answering = [], System.answer

    def answer(self, question):
        ids.append(question.qid)
        if question.qid == "<qid_2>" and ids.count("<qid_2>") == 1:
            raise KeyboardInterrupt
        return answering(self, question)

    monkeypatch.setattr(System, "answer", answer)
    return ids


def test_an_interrupted_run_resumes_with_its_details(cmrc, tmp_path, journals, asked):
    out = write(tmp_path / "a", EARLIER)
    assert cmrc("predict", STORY, out, *WITH_ENCODER)[0] == 130
    assert out.read_bytes() == EARLIER.encode()
    (journal,) = journals.iterdir()
    journal.write_bytes(journal.read_bytes() + '{"qid": "<qid_2>", "answer": "树'.encode()[:-1])

    # The same questions, though under another name and in another encoding.
    copy = write(tmp_path / "copy", STORY.read_text(encoding="utf-8"), "utf-16")
    code, _, err = cmrc("predict", copy, out, *WITH_ENCODER, "--details", tmp_path / "d")
    assert code == 0 and "resuming after 2 of 3" in err and asked[3:] == ["<qid_2>"]
    assert not list(journals.iterdir())

    _, whole, err = cmrc("predict", STORY, "-", *WITH_ENCODER, "--details", tmp_path / "whole")
    assert "resuming" not in err and out.read_text(encoding="utf-8") == whole
    assert (tmp_path / "d").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize(
    ("damage", "kept"),
    [
        (lambda first, second: [first, second.replace(b"<qid_1>", b"<qid_7>")], 1),
        (lambda first, second: [second], 0),
        (lambda first, second: [first, first, second], 1),
        (lambda first, second: [b"[" * 100_000 + b"\n", second], 0),
    ],
    ids=["changed", "lost", "repeated", "overwritten"],
)
def test_a_damaged_journal_counts_only_up_to_the_damage(journals, damage, kept):
    records = [{"qid": f"<qid_{number}>", "answer": "猫"} for number in range(2)]
    with open_journal("work") as journal:
        for record in records:
            journal.add(record)
    (path,) = journals.iterdir()
    path.write_bytes(b"".join(damage(*path.read_bytes().splitlines(keepends=True))))
    with open_journal("work") as journal:
        assert list(map(json.loads, journal.lines())) == records[:kept]


def test_other_questions_or_another_model_start_afresh(cmrc, tmp_path, journals, asked):
    assert cmrc("predict", STORY, "-", *WITH_ENCODER)[0] == 130
    edited = write(tmp_path / "q", STORY.read_text(encoding="utf-8").replace("池塘", "小河"))
    folder = shutil.copytree(STORED / "full", tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_bytes())
    write(folder / "model.json", json.dumps(manifest | {"temperature": 2.5}))
    for questions, model in ((edited, STORED / "full"), (STORY, folder)):
        code, _, err = cmrc("predict", questions, "-", "--system", model, *WITH_ENCODER[2:])
        assert code == 0 and "resuming" not in err
    assert len(asked) == 9 and len(list(journals.iterdir())) == 1


def test_two_runs_at_once_keep_their_own_journals(journals):
    first, second, third = ({"qid": str(number), "answer": "猫"} for number in range(3))
    with open_journal("work") as slow:
        slow.add(first)
        with open_journal("work") as quick:
            quick.add(second)
            slow.add(second)
            quick.add(third)
            with open_journal("work") as late:
                assert late.count == 3
            assert list(map(json.loads, quick.lines())) == [first, second, third]
            quick.discard()
        slow.add(third)
        assert list(map(json.loads, slow.lines())) == [first, second, third]
    assert not list(journals.iterdir())


def test_abandoned_journals_are_removed(journals):
    journals.mkdir(parents=True)
    old, recent, foreign = (write(journals / f"{n}.jsonl", "") for n in ("a" * 32, "b" * 32, "my"))
    for path in (old, foreign):
        os.utime(path, (0, 0))
    with open_journal("work"):
        assert recent.exists() and foreign.exists() and not old.exists()


def test_a_cache_that_cannot_be_written_costs_only_the_resuming(cmrc, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(write(tmp_path / "file", "")))
    monkeypatch.setattr(predict, "_WORTH_RESUMING", 3)
    code, out, err = cmrc("predict", STORY, "-", *LITE)
    assert (code, out) == (0, STORY_ANSWERS.read_text(encoding="utf-8")) and "cannot resume" in err


def test_processes_give_the_same_files_as_threads(cmrc, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "cores", lambda: 2)
    results = []
    for least in (1, 1000):
        monkeypatch.setattr("cmrc.inference.records._WORTH_PROCESSES", least)
        options = ["--system", "lite", "--details", tmp_path / "details"]
        code, out, _ = cmrc("predict", toy[5], "-", *options)
        results.append((code, out, (tmp_path / "details").read_bytes()))
    assert results[0] == results[1] and len(results[0][1].splitlines()) == 48
