"""No command replaces a file but its own kind of output, unless it is forced to."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, STORY, STORY_ANSWERS, write
from tests.scripted import PASSAGE, write_scripted

STORIES = ROOT / "examples" / "stories.txt"
LITE = ("--system", "lite")
PERTURB = ("data", "perturb", STORY, "--answers", STORY_ANSWERS, "--out", "out", "--kind")
PAIR = ("out.doc_query", "out.answer", "out.sources.json")
# Each with the files that it writes.
COMMANDS = {
    "predict": (("predict", STORY, "out", *LITE), ["out"]),
    "details": (("predict", STORY, "-", "--details", "out", *LITE), ["out"]),
    "verify": (("verify", "--claims", "claims", "--system", "scripted", "--out", "out"), ["out"]),
    "report": (("report", STORY_ANSWERS, "--questions", STORY, "--out", "out"), ["out"]),
    "make-cloze": (("data", "make-cloze", STORIES, "--out", "out"), PAIR),
    "make-questions": (("data", "make-questions", STORIES, "--out", "out"), PAIR),
    "perturb": ((*PERTURB, "traditional"), PAIR),
}
THEIRS = [
    "周五之前改完作文。\n".encode(),
    "周五之前改完作文。\n".encode("gbk"),
    "1 ||| 海鸥 来 了 。\n<qid_0> ||| 谁 来 了 ？\n".encode(),
    "<qid_0> ||| 谁 来 了 ？ ||| 海鸥\n".encode(),
    "文章,问题,答案\n海鸥来了。,谁来了？,海鸥\n".encode(),
    b"\xef\xbb\xbfid,question,answer,probability,evidence,mark\r\n0,Who?,Gull,0.9,,right\r\n",
    b'{"id": "a", "text": "A gull came."}\n',
    b'{"id": 1, "label": "SUPPORTS", "predicted_label": "REFUTES", "predicted_evidence": []}\n',
    b'{"qid": "a", "answer": "Gull", "probability": 0.9, "checked": true}\n',
    b"<!doctype html>\n<title>My page</title>\n",
    b"[" * 100_000,
    b"PK\3\4\0\0",
]
WRONG = "<qid_0> ||| 帽子\n<qid_1> ||| 乌鸦\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scripted(tmp_path / "scripted", monkeypatch)
    write(Path("claims"), json.dumps({"claim": "海鸥搬进了山洞。", "evidence": PASSAGE}))


def contents(pattern="out*"):
    return {path.name: path.read_bytes() for path in Path().glob(pattern)}


@pytest.mark.parametrize(("command", "outputs"), COMMANDS.values(), ids=COMMANDS)
def test_a_users_file_is_replaced_only_by_force(cmrc, command, outputs):
    for name in outputs:
        for content in THEIRS:
            Path(name).write_bytes(content)
            code, _, err = cmrc(*command)
            assert (code, contents()) == (2, {name: content})
            assert err.splitlines()[-1].startswith(f"cmrc: {name}:") and "--force" in err
        Path(name).unlink()
    for name in outputs:
        Path(name).write_bytes(THEIRS[2])
    assert cmrc(*command, "--force")[0] == 0
    written = contents()
    assert set(written) == set(outputs) and THEIRS[2] not in written.values()
    assert cmrc(*command)[0] == 0 and contents() == written
    Path(outputs[0]).write_bytes(b"")  # as mktemp leaves it
    assert cmrc(*command)[0] == 0 and contents() == written
    assert not contents(".*")


@pytest.mark.parametrize("name", ["predict", "details", "verify", "make-cloze", "perturb"])
def test_an_output_that_the_user_has_added_to_is_theirs(cmrc, name):
    command, outputs = COMMANDS[name]
    cmrc(*command)
    for path in map(Path, outputs[:2]):
        own = path.read_bytes()
        path.write_bytes(own + "第二题要再看看。\n".encode())
        edited = contents()
        assert cmrc(*command)[0] == 2 and contents() == edited
        path.write_bytes(own)


def test_made_questions_give_way_to_others_of_their_kind(cmrc):
    make = COMMANDS["make-cloze"][0]
    cmrc(*make)
    first = contents()
    assert cmrc(*make, "--seed", 1)[0] == 0 and contents() != first
    assert cmrc(*PERTURB, "rename")[0] == 2
    assert [cmrc(*PERTURB, "rename", "--force")[0], cmrc(*PERTURB, "traditional")[0]] == [0, 0]
    Path("out.sources.json").unlink()  # then only the very same files are known for its own
    assert [cmrc(*PERTURB, kind)[0] for kind in ("rename", "traditional")] == [2, 0]


def test_force_never_replaces_an_input(cmrc):
    shutil.copy(STORY, "q")
    code, _, err = cmrc("predict", "q", "q", *LITE, "--force")
    assert code == 2 and "is also an input" in err and Path("q").read_bytes() == STORY.read_bytes()


def test_reference_answers_are_kept_and_no_copy_is_ever_overwritten(cmrc):
    shutil.copy(STORY, "dev.doc_query")
    command, right = ("predict", "dev.doc_query", "dev.answer", *LITE), STORY_ANSWERS.read_bytes()
    for _ in range(2):
        assert "kept" not in cmrc(*command)[2] and contents("dev.a*") == {"dev.answer": right}
    write(Path("dev.answer"), WRONG, "gbk").chmod(0o640)
    code, _, err = cmrc(*command)
    assert code == 0 and "earlier dev.answer is kept as dev.answer.bak." in err.splitlines()[-1]
    assert Path("dev.answer.bak").stat().st_mode & 0o777 == 0o640
    for _ in range(2):
        write(Path("dev.answer"), WRONG)
        assert "kept as dev.answer.bak2." in cmrc(*command, "--force")[2]
    assert cmrc("predict", "dev.doc_query", "dev.answer.bak2", *LITE)[0] == 2
    assert cmrc("predict", "dev.doc_query", "-", "--details", "dev.answer", *LITE)[0] == 2
    copies = {"dev.answer.bak": WRONG.encode("gbk"), "dev.answer.bak2": WRONG.encode()}
    assert contents("dev.a*") == {"dev.answer": right, **copies}


@pytest.mark.parametrize(
    ("questions", "beside", "output", "is_kept"),
    [
        ("dev.txt", None, "dev.answer", True),
        ("dev.doc_query.gz", None, "scripted/../dev.answer", True),
        ("other.doc_query", "dev.doc_query", "dev.answer", True),
        ("dev.doc_query", None, "link", True),
        ("dev2.doc_query", None, "dev.answer", False),
    ],
)
def test_a_twin_is_known_by_where_it_lies(cmrc, questions, beside, output, is_kept):
    for name in filter(None, [questions, beside]):
        shutil.copy(STORY, name)
    Path("link").symlink_to(write(Path("dev.answer"), WRONG))
    assert cmrc("predict", questions, output, *LITE)[0] == 0
    assert contents("*.bak*") == ({"dev.answer.bak": WRONG.encode()} if is_kept else {})
