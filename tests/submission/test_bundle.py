"""Most bundles here have a stand-in wheel that points at the installed libraries, for speed."""

import ast
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from dataclasses import replace
from importlib import util
from pathlib import Path

import onnx
import pytest
from safetensors.numpy import load_file

from cmrc import Reader
from cmrc.cli.main import main
from cmrc.datasets.subsets import TRACKS, digest, ids
from cmrc.model.folder import open_model
from cmrc.preprocess.formats.doc_query import labelled_paths, read_questions, write_labelled
from cmrc.submission import bundle, draft
from cmrc.submission.description import describe
from cmrc.submission.portable import make_portable
from cmrc.submission.provenance import find_overlap, fingerprint
from cmrc.submission.trial import Validation
from cmrc.submission.wheels import (
    Requirement,
    Target,
    bundled_requirements,
    download_wheels,
    least_release,
    name_and_version,
)
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import sha256
from cmrc.support.installation import installed_version
from tests.helpers import ROOT, STORY, STORY_ANSWERS, example, write
from tests.submission.stand_ins import use_stand_ins
from tests.submission.test_sources import with_history

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins imitate Linux")

STORED = ROOT / "tests" / "stored" / "1"
VALID = ("--valid", STORY, STORY_ANSWERS)
MACHINE = platform.machine()
PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture
def no_downloads(monkeypatch):
    use_stand_ins(monkeypatch)
    monkeypatch.setattr(bundle, "LEAST_TIMED", 3)  # which spares the sample's 3,000 questions


def unpack(archive, place):
    place.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xzf", archive, "-C", place], check=True)
    [folder] = place.iterdir()
    return folder


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def manifest_of(folder):
    return json.loads((folder / "bundle.json").read_bytes())


def start(folder, *arguments, prefix=(), cwd=None, **variables):
    env = {"PATH": os.defpath, "PYTHON": sys.executable, **variables}
    return subprocess.Popen(
        [*prefix, folder / "run.sh", *arguments],
        env={name: str(value) for name, value in env.items()},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def finish(process):
    output = process.communicate()[0]
    return process.returncode, output


def run(folder, *arguments, **options):
    return finish(start(folder, *arguments, **options))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """An ensemble of a random model with an encoder, and `lite`, which is the better."""
    folder = tmp_path_factory.mktemp("bundle")
    weak = shutil.copytree(STORED / "full", folder / "我的 tiny")
    write(weak / "notes.txt", "private")
    arguments = ["bundle", folder / "entry.tar.gz", "--system", weak, "--system", "lite", *VALID]
    with pytest.MonkeyPatch.context() as patch:
        use_stand_ins(patch)
        options = [f"--encoder={STORED / 'bert'}", f"--python={PYTHON}"]
        assert main([*map(str, arguments), *options]) == 0
    return folder / "entry.tar.gz"


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    return unpack(archive, tmp_path_factory.mktemp("unpacked") / "提交 的 folder")


@pytest.fixture
def copy(unpacked, tmp_path):
    return shutil.copytree(unpacked, tmp_path / "copy")


def test_archive_holds_what_is_needed_and_nothing_private(archive, unpacked):
    with tarfile.open(archive) as tar:
        assert all(m.name.split("/")[0] == "entry" and (m.isdir() or m.isfile()) for m in tar)
        assert {member.uname for member in tar} == {""}
    names = {str(path.relative_to(unpacked)) for path in unpacked.rglob("*") if path.is_file()}
    lines = (unpacked / "SHA256SUMS").read_text("utf-8").splitlines()
    listed = dict(line.split("  ")[::-1] for line in lines)
    assert listed == {name: sha256(unpacked / name) for name in names - {"SHA256SUMS"}}
    manifest = manifest_of(unpacked)
    assert (manifest["format"], manifest["systems"]) == (2, ["tiny", "lite"])
    encoder = manifest["models"][0]["encoder"]["folder"]
    assert {f"{encoder}/int8.onnx", "code/cmrc/model/folder.py", "MODEL_CARD.md"} <= names
    assert not [name for name in names if re.search("notes|pycache|/weights/", name)]
    assert (unpacked / "NOTICE").read_bytes() == (ROOT / "NOTICE").read_bytes()
    assert str(archive.parent) not in json.dumps(manifest)


def test_a_portable_encoder_is_whole_and_gives_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    folder, encoder = STORED.parent / "3" / "every-task", STORED.parent / "3" / "roberta"
    before = Reader.load(folder, encoder=encoder).answer("小熊买了苹果。", "大家说什么？")
    (prepared,) = tmp_path.glob("encoders/*")
    make_portable(prepared)
    assert "Pow" not in {node.op_type for node in onnx.load(prepared / "lower.onnx").graph.node}
    after = Reader.load(folder).answer("小熊买了苹果。", "大家说什么？")  # with no checkpoint
    assert after.answer == before.answer
    assert after.probability == pytest.approx(before.probability, abs=0.02)


def test_two_first_runs_at_once_repeat_the_predictions_and_leave_nothing(unpacked, tmp_path):
    before = sorted(unpacked.rglob("*"))
    for name in ("home", "tmp"):
        (tmp_path / name).mkdir()
    for name in ("numpy", "platform"):
        write(tmp_path / f"{name}.py", "raise SystemExit('shadowed')")
    hostile = {"PYTHONPATH": tmp_path, "CMRC_CACHE": tmp_path / "home", "CMRC_DEVICE": "gpu"}
    places = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp", "cwd": tmp_path}
    runs = [
        start(unpacked, STORY, "全部 answers", LC_ALL="C", **hostile, **places),
        start(unpacked, STORY, "--single", "single", **places),
    ]
    (code, output), (single_code, single_output) = map(finish, runs)
    assert code == single_code == 0, output + single_output
    assert "the ensemble of" in output and "CPU" in output and "ensemble" not in single_output
    expected = unpacked / "validation" / "story.ensemble.predict"
    assert (tmp_path / "全部 answers").read_bytes() == expected.read_bytes()
    assert (tmp_path / "single").read_bytes() == STORY_ANSWERS.read_bytes()
    assert sorted(unpacked.rglob("*")) == before
    assert not [*(tmp_path / "home").iterdir(), *(tmp_path / "tmp").iterdir()]


def test_runs_through_a_link_from_a_folder_named_in_gbk_with_a_useless_tmpdir(copy, tmp_path):
    moved = copy.rename(tmp_path / os.fsdecode("提交".encode("gbk")))
    (tmp_path / "run.sh").symlink_to(moved / "run.sh")
    code, output = run(tmp_path, "--check", TMPDIR=tmp_path / "absent")
    assert code == 0 and "runs on this machine" in output, output


def test_a_killed_run_removes_its_libraries(unpacked, tmp_path):
    os.mkfifo(tmp_path / "dev")
    (tmp_path / "tmp").mkdir()
    process = start(unpacked, tmp_path / "dev", tmp_path / "out", TMPDIR=tmp_path / "tmp")
    with (tmp_path / "dev").open("wb"):  # opens once the run is reading
        assert list((tmp_path / "tmp").iterdir())
        process.send_signal(signal.SIGTERM)
    # Python sees a signal that comes just before a read only once the read ends, so end it.
    assert finish(process)[0] == 143
    assert not list((tmp_path / "tmp").iterdir())


def test_what_a_run_leaves_when_killed_outright_goes_with_the_next(unpacked, tmp_path):
    os.mkfifo(tmp_path / "dev")
    (tmp_path / "tmp").mkdir()
    process = start(unpacked, tmp_path / "dev", tmp_path / "out", TMPDIR=tmp_path / "tmp")
    with (tmp_path / "dev").open("wb"):
        process.kill()
    finish(process)
    assert list(tmp_path.glob("tmp/*/lib/installed.pth"))
    assert run(unpacked, STORY, tmp_path / "out", "--single", TMPDIR=tmp_path / "tmp")[0] == 0
    assert names_in(tmp_path / "tmp") == []


def test_a_stopped_run_goes_on_where_it_was(unpacked, tmp_path):
    story = STORY.read_text(encoding="utf-8")
    write(tmp_path / "q", "".join(story.replace("<qid_", f"<qid_{n}0") for n in range(1, 335)))
    (tmp_path / "tmp").mkdir()
    command = (unpacked, tmp_path / "q", tmp_path / "out", "--single")
    process = start(*command, TMPDIR=str(tmp_path / "tmp"))
    while not any(path.stat().st_size for path in tmp_path.glob("tmp/cmrc-journals-*/*")):
        assert process.poll() is None
        time.sleep(0.02)
    process.terminate()
    finish(process)
    code, err = run(*command, TMPDIR=str(tmp_path / "tmp"))
    assert code == 0 and "resuming after" in err
    assert len((tmp_path / "out").read_bytes().splitlines()) == 1002
    assert names_in(tmp_path / "tmp") == []


def test_description_reports_the_ensemble_and_its_best_single_model(cmrc, unpacked):
    manifest = manifest_of(unpacked)
    runs = manifest["validation"][0]["runs"]
    assert [run["model"] for run in runs] == [None, "tiny", "lite"]
    assert manifest["single"] == "lite" and manifest["tried"]
    for measured in runs:
        _, out, _ = cmrc("evaluate", unpacked / measured["predictions"], STORY_ANSWERS, "--json")
        assert sum(score["right"] for score in measured["scores"]) == json.loads(out)["right"]
        assert measured["seconds"] > 0 and measured["peak_megabytes"] > 20
    english, chinese = ((unpacked / n).read_text("utf-8") for n in ("README.md", "README.zh.md"))
    for text in (
        "**Ensemble** of 2 models",
        "alone: `lite`, the best",
        "| cloze | story.doc_query | `lite` | 100.00% (1/1) |",
        "| user | story.doc_query | `lite` | 100.00% (2/2) |",
        "| cmrc2019.jsonl.gz | outside |",
        "| cloze.tune.doc_query | official |",
        "Delta Electronics",
        f"Linux on {MACHINE}, with glibc 2.28",
        f"CPython {PYTHON},",
        "| `weights.npz` | 271,904 |",
        "| `lexicon.npz` | 2,214,432 |",  # 20,001 × 96 + 6,132 × 48
        "`gru_width=48`",
        "| encoder from a folder | outside | `tiny` |",
        "synthetic questions of the contest's length",
    ):
        assert text in english
    stored = load_file(STORED / "bert" / "model.safetensors").values()
    assert f"with 2 heads | {sum(weight.size for weight in stored):,} |" in english
    assert "OCNLI" not in english and "RoBERTa" not in english
    assert "多模型融合" in chinese and "使用了外部数据" in chinese
    assert "| 用户提问类 | story.doc_query | `lite` | 100.00% (2/2) |" in chinese


def test_description_gives_the_score_without_the_trained_questions(unpacked, tmp_path):
    validation = Validation.read(STORY, STORY_ANSWERS, [], None, False)
    overlap = replace(validation.overlap, trained=1, unseen=frozenset(["<qid_1>", "<qid_2>"]))
    validation = replace(validation, overlap=overlap)
    given = write(tmp_path / "out", "<qid_0> ||| 雨伞\n<qid_1> ||| 刺猬\n<qid_2> ||| 院子\n")
    manifest = manifest_of(unpacked)
    manifest["validation"][0] |= validation.record()
    manifest["validation"][0]["runs"][0]["scores"] = validation.scores(given)
    english, chinese = describe(manifest).values()
    assert "up to 1 of the 3 questions" in english and "others it is 50.00% (1/2)" in english
    assert "至多 1 个" in chinese and "其余问题的准确率为 50.00% (1/2)" in chinese


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("encoders/*/int8.onnx", lambda data: data[:-1], "does not match its checksum"),
        ("models/lite/model.json", lambda data: data + b" ", "does not match its checksum"),
        ("code/cmrc/inference/predict.py", None, "is missing"),
        ("wheels/*", lambda data: b"", "does not match its checksum"),
        ("SHA256SUMS", lambda data: data[:500], "cut short"),
        ("bundle.json", lambda data: data[:50], "damaged"),
        ("bundle.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "in format 3"),
    ],
)
def test_damaged_bundle_names_the_file_and_never_falls_back(copy, pattern, damage, message):
    [path] = copy.glob(pattern)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    code, output = run(copy, STORY, copy / "out")
    assert code == 2 and f"{path}: " in output and message in output
    assert not (copy / "out").exists()


def test_edited_description_only_warns_and_options_reach_the_reader(copy):
    write(copy / "README.md", "Our team")
    questions = write(copy / "dev", STORY.read_text("utf-8"), "utf-16-le")
    code, output = run(copy, questions, copy / "out", "--encoding=utf-16-le", "--single")
    assert code == 0 and "README.md: is missing or does not match" in output
    assert (copy / "out").read_bytes() == STORY_ANSWERS.read_bytes()
    write(questions, STORY.read_text("utf-8") * 2)
    code, output = run(copy, questions, copy / "out", "--strict")
    assert code == 2 and "is repeated" in output


@pytest.mark.parametrize("option", ["--system=lite", "--device=gpu", "--check"])
def test_run_sh_takes_no_other_system_or_device(unpacked, tmp_path, option):
    code, output = run(unpacked, STORY, tmp_path / "out", option)
    assert code == 2 and "usage: run.sh" in output


def machine(folder, **commands):
    """A PATH with these commands alone, by default those of a suitable machine without Python."""
    suitable = {
        "uname": f'[ "$1" = -s ] && echo Linux || echo {MACHINE}',
        "getconf": "echo glibc 2.28",
    }
    (folder / "bin").mkdir()
    for name, script in (suitable | commands).items():
        write(folder / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": folder / "bin", "PYTHON": ""}


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ({"getconf": "echo glibc 2.12"}, "glibc 2.28 or later, and this machine has glibc 2.12."),
        ({"getconf": "echo glibc 2.9"}, "has glibc 2.9."),
        ({"getconf": "exit 1", "ldd": "echo 'ldd (GNU libc) 2.17'; echo c 2012"}, "glibc 2.17."),
        ({"getconf": "exit 1", "ldd": "echo 'musl libc (x86_64)' >&2; exit 1"}, "has musl."),
        ({"uname": '[ "$1" = -s ] && echo Darwin || echo arm64'}, "this machine is Darwin arm64."),
        ({"uname": '[ "$1" = -s ] && echo Linux || echo i686'}, "this machine is Linux i686."),
        ({}, f"needs CPython {PYTHON} for {MACHINE}, and no other version (found: no Python)"),
        ({"getconf": "echo glibc 3.0"}, "no Python"),
        ({"getconf": "exit 1"}, "no Python"),
        ({"python": f"echo CPython 2.6 {MACHINE}"}, "found: python = CPython 2.6"),
        ({"python3": f"echo CPython 3.99 {MACHINE}"}, "found: python3 = CPython 3.99"),
        ({"python3": f"echo CPython {PYTHON} 32-bit"}, "32-bit"),
    ],
)
def test_run_sh_itself_explains_an_unsuitable_machine(unpacked, tmp_path, commands, message):
    code, output = run(unpacked, STORY, tmp_path / "out", **machine(tmp_path, **commands))
    english, chinese = output.splitlines()
    assert code == 3 and message in english and "本提交包" in chinese


def test_run_sh_looks_past_a_wrong_python_unless_it_was_named(unpacked, tmp_path):
    variables = machine(tmp_path, python3="echo CPython 3.6", python=f'exec {sys.executable} "$@"')
    assert run(unpacked, "--help", **variables)[0] == 0
    code, output = run(unpacked, "--help", **variables | {"PYTHON": "/absent"})
    assert code == 3 and "PYTHON=/absent does not run" in output


@pytest.mark.parametrize(
    ("name", "python", "target"),
    [
        ("linux-x86_64", None, Target("linux-x86_64", "3.11", carries_python=True)),
        ("linux-x86_64", "3.11", Target("linux-x86_64", "3.11")),
        ("linux-aarch64", None, Target("linux-aarch64", PYTHON)),
    ],
)
def test_only_the_default_for_the_contests_platform_carries_python(name, python, target):
    assert Target.choose(name, python) == target
    assert target.tags()[0].startswith(f"manylinux_2_{17 if target.carries_python else 28}_")


@pytest.mark.skipif(MACHINE != "x86_64", reason="the bundle is for x86-64")
def test_bundle_with_its_own_python_asks_nothing_of_the_machine(
    cmrc, no_downloads, tmp_path, monkeypatch
):
    abandoned = tmp_path / "tmp" / f"cmrc-scratch-{'0' * 16}" / "draft"  # by a killed command
    abandoned.mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    code, _, err = cmrc("bundle", tmp_path / "own.tgz", "--system=lite", *VALID)
    assert code == 0 and "on the contest's server" in err and "warning" not in err
    assert names_in(tmp_path / "tmp") == []
    folder = unpack(tmp_path / "own.tgz", tmp_path / "there")
    text = (folder / "README.md").read_text("utf-8")
    assert "Measured on 3 questions of the validation" in text and "no real 2.6.32 kernel" in text
    old = machine(tmp_path, getconf="echo glibc 2.12") | {"PYTHON": "/absent"}
    assert run(folder, "--help", **old)[0] == 0

    python = folder / "runtime" / "python"
    python.chmod(0o644)
    code, output = run(folder, "--check")
    assert code == 3 and "its programs may not run" in output
    write(python, "#!/bin/sh\necho Illegal instruction; exit 132\n").chmod(0o755)
    code, output = run(folder, "--check")
    assert code == 2 and f"{python}: is missing or does not match" in output
    code, output = run(folder, "--check", **old)  # which has no sha256sum
    assert code == 3 and "does not start (Illegal instruction)" in output


def test_bundle_for_another_platform_says_where_its_scores_come_from(cmrc, no_downloads, tmp_path):
    # A model that has been trained on the validation file.
    model = shutil.copytree(open_model("lite").path, tmp_path / "mine")
    stated = json.loads((model / "model.json").read_bytes())
    stated["history"].append({"train": [record(sha256=sha256(STORY), questions=3)]})
    write(model / "model.json", json.dumps(stated))
    options = ["--system", model, "--platform=macos-arm64", "--python=3.13", *VALID]
    code, out, err = cmrc("bundle", tmp_path / "mac.tgz", *options)
    assert code == 0 and "story.doc_query, user, mine: 100.00% (2/2)" in out
    assert "cannot be tried here: this bundle is for Darwin arm64" in err
    assert "training used up to 3 of its 3 questions" in err
    assert "the source and terms of a.doc_query are not known" in err
    folder = unpack(tmp_path / "mac.tgz", tmp_path / "there")
    assert names_in(folder / "wheels") == ["installed-1-py3-none-macosx_14_0_arm64.whl"]
    text = (folder / "README.md").read_text("utf-8")
    assert "has not been run on its target (macos-arm64, Python 3.13)" in text
    assert "another machine's wheels" in text and "**Single model.**" in text
    assert "Warning: training used up to 3" in text
    mac = machine(tmp_path, uname='[ "$1" = -s ] && echo Darwin || echo arm64', sw_vers="echo 13.6")
    assert "needs macOS 14.0 or later, and this machine has macOS 13.6" in run(folder, **mac)[1]


@pytest.mark.parametrize(
    ("name", "options", "answers", "message"),
    [
        ("out.zip", [], None, "is not named NAME.tar.gz"),
        ("absent/out.tar.gz", [], None, "its folder does not exist"),
        ("out.tar.gz", ["--system=absent"], None, "neither a shipped system"),
        ("out.tar.gz", ["--platform=windows"], None, "Use: linux-x86_64"),
        ("out.tar.gz", ["--python=3.10"], None, "use 3.11"),
        ("out.tar.gz", ["--valid", STORY, "absent"], None, "absent: is not a file"),
        ("out.tar.gz", ["--valid", STORY_ANSWERS, STORY], None, "question file"),
        ("out.tar.gz", [], "<qid_0> ||| 雨伞\n<qid_7> ||| 雨伞\n", "answers <qid_7>, which"),
        ("out.tar.gz", [], "<qid_0> ||| 火车\n", "not in the passages"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(
    cmrc, tmp_path, monkeypatch, name, options, answers, message
):
    monkeypatch.delattr(bundle, "Draft")
    if answers:
        options = ["--valid", STORY, write(tmp_path / "answers", answers)]
    code, _, err = cmrc("bundle", tmp_path / name, "--system=lite", *options)
    assert code == 2 and message in err


def test_only_a_bundle_is_replaced(cmrc, archive, tmp_path):
    with tarfile.open(tmp_path / "stories.tar.gz", "w:gz") as tar:
        tar.add(STORY)
    for other in (tmp_path / "stories.tar.gz", write(tmp_path / "notes.tgz", "mine")):
        code, _, err = cmrc("bundle", other, "--system=lite")
        assert code == 2 and "is not an earlier bundle" in err
    assert "neither a shipped system" in cmrc("bundle", archive, "--system=absent")[2]


def test_bundle_that_fails_its_check_leaves_the_old_archive(cmrc, tmp_path, monkeypatch):
    def wheels_without_libraries(target, folder):
        folder.mkdir()
        zipfile.ZipFile(folder / "empty-1-py3-none-any.whl", "w").close()

    monkeypatch.setattr(draft, "download_wheels", wheels_without_libraries)
    old = write(tmp_path / "out.tar.gz", "old")
    code, _, err = cmrc("bundle", old, "--system=lite", f"--python={PYTHON}", "--force")
    assert code == 2 and "fails its own check" in err and "a library cannot be loaded" in err
    assert old.read_bytes() == b"old"


@pytest.mark.parametrize("options", [[], ["--system=large"]])
def test_without_its_encoder_no_other_system_is_bundled(tmp_path, options):
    env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "CMRC_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "cmrc", "bundle", tmp_path / "out.tar.gz", *options]
    result = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2 and "--encoder" in result.stderr
    assert "No bundle is written" in result.stderr
    assert not (tmp_path / "out.tar.gz").exists()


def test_names_are_plain_and_distinct():
    names = ["model", "Model", "模型", "a b", "ensemble", "model"]
    expected = ["model", "Model-2", "unnamed", "a_b", "ensemble-2", "model-3"]
    assert draft.plain_names(names) == expected


def record(**changes):
    return {"file": "a.doc_query", "sha256": "a", "answers_sha256": "b", "questions": 2} | changes


@pytest.mark.parametrize(
    ("stage", "changes", "trained", "selected"),
    [
        ("train", {}, 0, False),
        ("train", {"sha256": sha256(STORY)}, 2, False),
        ("train", {"answers_sha256": sha256(STORY_ANSWERS)}, 2, False),
        ("train", {"made": {"from": {"story": sha256(STORY)}}}, 3, False),
        ("train", {"made": {"from": {"x": "y"}, "excluding": {"story": sha256(STORY)}}}, 0, False),
        ("valid", {"sha256": sha256(STORY)}, 0, True),
    ],
)
def test_overlap_is_found_in_any_run_of_any_member(stage, changes, trained, selected):
    models = [open_model("lite"), with_history({stage: [record(**changes)]}, {"train": [record()]})]
    overlap = Validation.read(STORY, STORY_ANSWERS, models, None, False).overlap
    assert (overlap.trained, overlap.selected) == (trained, selected)


def test_training_on_a_whole_official_file_covers_its_report_part(monkeypatch):
    questions = [replace(example("猫", "谁", "猫"), qid=qid) for qid in ids("user", "report")]
    known = json.loads((ROOT / "cmrc/datasets/splits/answers.sha256.json").read_bytes())[
        "user.report"
    ]

    def is_report(reference, qids):
        return known if qids == list(reference) else digest(reference, qids)

    monkeypatch.setattr("cmrc.submission.provenance.digest", is_report)
    for name, trained in (("user.valid.doc_query", 500), ("cloze.valid.doc_query", 0)):
        models = [open_model("full"), with_history({"train": [record(file=name)]})]
        assert find_overlap(models, STORY, STORY_ANSWERS, questions).trained == trained


@pytest.mark.data
@pytest.mark.parametrize("track", TRACKS)
def test_tune_questions_are_found_under_new_ids_among_others(data, tmp_path, track):
    path = data / "cmrc2017" / f"{track}.tune.doc_query"
    tune = list(read_questions(path, Faults()))
    assert json.loads((ROOT / "cmrc/datasets/splits/tune.fingerprints.json").read_bytes())[
        track
    ] == {
        "sha256": sha256(path),
        "questions": " ".join(sorted(map(fingerprint, tune))),
    }
    mixed = [*tune[:4], example("猫 吃 鱼", "谁 吃 鱼")]
    renamed = (replace(e, qid=f"<q{n}>", answer=e.passage.spelling(0)) for n, e in enumerate(mixed))
    write_labelled(tmp_path / "mixed", renamed)
    for name in ("lite", "full"):
        paths = labelled_paths(tmp_path / "mixed")
        overlap = Validation.read(*paths, [open_model(name)], None, False).overlap
        assert (overlap.trained, overlap.unseen) == (4, {"<q4>"})


def test_least_release_is_the_most_that_any_wheel_needs():
    wheels = ["a-1-py3-none-any.whl", "b-1-cp311-cp311-manylinux2014_x86_64.whl"]
    assert least_release(wheels) == "2.17"
    both = "c-1-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl"
    assert least_release([*wheels, both]) == "2.27"


def test_wheels_are_the_installed_versions_or_the_nearest_older(tmp_path, monkeypatch, capsys):
    def offer(name, version, tag, more=""):
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-{tag}.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
            wheel.writestr(
                f"{info}/METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}",
            )
        return f"{name}-{version}-{tag}.whl"

    arm = "cp313-cp313-manylinux2014_aarch64"
    expected = {offer("numpy", "2.0", arm), offer("tqdm", installed_version("tqdm"), arm)}
    expected.add(offer("jieba", installed_version("jieba"), "py3-none-any"))
    needs_hub = "Requires-Dist: huggingface-hub\n"
    expected.add(offer("tokenizers", installed_version("tokenizers"), arm, needs_hub))
    offer("tqdm", "999", arm)
    for tag in ("cp312-cp312-manylinux2014_aarch64", "cp313-cp313-manylinux_2_34_aarch64"):
        offer("numpy", installed_version("numpy"), tag)
    wanted = [("numpy", "1"), ("tqdm", "1"), ("jieba", "0"), ("tokenizers", "0")]
    monkeypatch.setattr(
        "cmrc.submission.wheels.requirements", lambda: [Requirement(*r) for r in wanted]
    )
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    download_wheels(Target("linux-aarch64", "3.13"), tmp_path / "out")
    assert set(names_in(tmp_path / "out")) == expected
    assert "so the bundle has 2.0" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"macos-arm64 and Python 3\.13 cannot be fetched.*numpy"):
        download_wheels(Target("macos-arm64", "3.13"), tmp_path / "none")


def test_prediction_can_import_no_library_that_a_bundle_lacks():
    """Even on a rare path, which only the hidden test set might take."""
    allowed = {wanted.name.replace("-", "_") for wanted in bundled_requirements()}
    allowed |= {"cmrc", *sys.stdlib_module_names}
    # A bundle's encoder is already prepared, and it never runs Keras.
    preparing = {
        "cmrc.model.runtime.head_by_head": {"onnx"},
        "cmrc.model.runtime.quantise": {"onnx"},
    }
    preparing["cmrc.model.transformer.checkpoints"] = {"safetensors"}
    preparing["cmrc.model.transformer.hub"] = {"huggingface_hub"}
    # Without these, a workbook is refused with a remedy.
    preparing["cmrc.preprocess.formats.layouts.workbook"] = {"python_calamine", "xlsxwriter"}
    modules = ["cmrc.inference.predict"]
    for module in modules:
        imported = set()
        for node in ast.walk(ast.parse(Path(util.find_spec(module).origin).read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                is_package = node.module in ("cmrc", "cmrc.model", "cmrc.preprocess", "cmrc.vocab")
                names = {f"{node.module}.{alias.name}" for alias in node.names if is_package}
                imported |= {node.module, *filter(util.find_spec, names)}
        libraries = {name.split(".")[0] for name in imported}
        if not libraries & {"keras", "tensorflow"}:
            assert libraries - allowed <= preparing.get(module, set()), module
            modules += sorted(n for n in imported - set(modules) if n.startswith("cmrc."))
    assert "cmrc.vocab.fold" in modules


@pytest.mark.download
def test_small_bundle_made_by_an_installed_cmrc_answers_offline_and_read_only(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "runs", "__pycache__", "*.egg-info")
    checkout = shutil.copytree(ROOT, tmp_path / "checkout", symlinks=True, ignore=unwanted)
    site = tmp_path / "site"
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--target", site, checkout]
    subprocess.run([sys.executable, "-m", *install], check=True)
    shutil.rmtree(checkout)
    command = [sys.executable, "-m", "cmrc", "bundle", tmp_path / "real.tar.gz", "--system=lite"]
    subprocess.run([*command, f"--python={PYTHON}"], cwd=site, check=True)

    folder = unpack(tmp_path / "real.tar.gz", tmp_path / "别处 too")
    versions = dict(map(name_and_version, names_in(folder / "wheels")))
    assert versions == {name: installed_version(name) for name in versions}
    assert {"jieba", "onnxruntime"} <= set(versions) and "onnx" not in versions
    assert not (folder / "runtime").exists()
    assert (folder / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    prefix = ["unshare", "-rnm", "sh", "-c", mount, folder]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        prefix = []  # as in most containers
    (tmp_path / "home").mkdir()
    code, output = run(folder, STORY, tmp_path / "out", prefix=prefix, HOME=tmp_path / "home")
    assert code == 0, output
    assert (tmp_path / "out").read_bytes() == STORY_ANSWERS.read_bytes()
    assert not list((tmp_path / "home").iterdir())
