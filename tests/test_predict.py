import subprocess
import sys

import numpy as np
import pytest

from cmrc._calibration import calibration_error, fit_temperature, soften
from cmrc._system import Prediction, System
from cmrc.model._folder import open_model
from tests.helpers import ROOT, STORY, STORY_ANSWERS, example, write

LITE = ("--system", "lite")


def test_lite_answers_the_example_without_tensorflow_or_noise(tmp_path):
    script = (
        "import sys; from cmrc._cli import main; code = main(sys.argv[1:]);"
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
    out = write(tmp_path / "out", "earlier")
    code, _, err = cmrc("predict", path, out, *LITE, "--strict")
    assert (code, out.read_bytes()) == (2, b"earlier") and "q:1: <a> has no passage" in err

    code, _, err = cmrc("predict", path, out, *LITE)
    assert code == 0 and "2 faults" in err.splitlines()[-1]
    right = STORY_ANSWERS.read_text(encoding="utf-8")
    assert out.read_text(encoding="utf-8") == f"<a> ||| 无\n{right}<b> ||| 小熊\n"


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
        ((questions, answers, "--system", "huge"), "neither a shipped system (full, lite)"),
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
    np.testing.assert_allclose(soften(rows[0], 2), [0.75, 0.25, 0])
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
