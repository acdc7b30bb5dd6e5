"""What the cache holds of a user's text is theirs alone, and goes when their file does."""

import os
import shutil
from pathlib import Path

import pytest

from cmrc.inference import predict
from cmrc.inference.system import System
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import InputError
from cmrc.support.origins import forget_deleted
from cmrc.verification import index as indexing
from cmrc.verification.labelled import as_pairs
from cmrc.verification.sources import index_of
from cmrc.vocab.vocabulary import Vocabulary
from tests.helpers import STORY, STORY_ANSWERS, write
from tests.verification.library import CHINESE, records, write_lines
from tests.verification.test_documents import contents, python

SECRET = "The zzquokka owes 7741905 pounds."


def holders(*words):
    """FTS5 stores only the end of a term that starts like the one before it."""
    words = [word.encode() for word in words or ("uokka", "41905")]
    files = filter(Path.is_file, Path("cache").rglob("*"))
    return [path for path in files if any(word in path.read_bytes() for word in words)]


def is_private(path):
    """Nobody else can read it, or can reach it from the cache."""
    inside = [path, *path.parents][:-1]
    return any(not one.stat().st_mode & 0o077 for one in inside)


@pytest.fixture
def secret():
    Path("docs").mkdir()
    filler = {str(n): f"Otter number {n} swims in river {n * 7}." for n in range(300)}
    write_lines("docs/many.jsonl", records(filler))
    umask = os.umask(0)
    yield write(Path("docs/note.txt"), SECRET * 200)
    os.umask(umask)


@pytest.mark.parametrize("change", [Path.unlink, lambda path: write(path, "All is paid.")])
def test_the_index_is_private_and_keeps_no_trace_of_deleted_text(secret, change):
    index_of("docs")
    assert holders() and all(path.stat().st_mode & 0o777 == 0o600 for path in holders())
    change(secret)
    assert contents("docs")["7"] == ["Otter number 7 swims in river 49."] and not holders()


def test_a_document_goes_from_indexes_that_are_never_asked_for_again(secret, indexes, monkeypatch):
    for sources in ("docs", secret, [secret, "docs/many.jsonl"]):
        index_of(sources)
    secret.unlink()
    elsewhere = write(Path("other.txt"), "Seals dive.").absolute()
    with monkeypatch.context() as patch:
        patch.chdir("docs")
        index_of(elsewhere)
    assert not holders() and len(list(indexes.iterdir())) == 3
    monkeypatch.setattr(indexing, "terms", lambda *_, **__: pytest.fail("it is indexed again"))
    assert index_of("docs").documents == 300


def test_it_goes_when_the_run_fails_for_want_of_it_or_the_cache_is_listed(secret, cmrc):
    index_of(secret)
    secret.unlink()
    with pytest.raises(InputError, match="no such file"):
        index_of(secret)
    assert not holders()
    index_of(write(secret, SECRET))
    shutil.rmtree("docs")
    assert holders() and cmrc("cache")[0] == 0 and not holders()


def test_what_a_killed_run_had_indexed_goes_too(secret, indexes):
    kill = "import os; f = storage._update; storage._update = lambda *a: f(*a) or os._exit(9)"
    assert python(f"{kill}; sources.index_of('docs')").wait() == 9
    assert holders() and all(map(is_private, holders()))
    index_of("docs/many.jsonl")
    assert not holders() and len(list(indexes.iterdir())) == 1


def test_an_index_that_does_not_list_its_files_is_removed(secret, indexes):
    index_of("docs")
    next(indexes.glob("*/origins.json")).unlink()
    index_of("docs/many.jsonl")
    assert not holders()


def test_an_interrupted_runs_answers_go_with_its_questions(cmrc, monkeypatch):
    answer = System.answer

    def stop_at_the_last(self, question):
        if question.qid == "<qid_2>":
            raise KeyboardInterrupt
        return answer(self, question)

    monkeypatch.setattr(System, "answer", stop_at_the_last)
    monkeypatch.setattr(predict, "_WORTH_RESUMING", 1)
    questions = Path(shutil.copy(STORY, "q"))
    assert cmrc("predict", questions, "-", "--system", "lite")[0] == 130
    assert holders("刺猬") and all(map(is_private, holders("刺猬")))
    questions.unlink()
    assert cmrc("evaluate", STORY_ANSWERS, STORY_ANSWERS)[0] == 0 and not holders("刺猬", "/q")


def test_training_files_go_but_not_under_a_run_that_reads_them():
    questions = Path(shutil.copy(STORY, "q"))
    (file,) = load_labelled([Source(questions, STORY_ANSWERS)], Inputs(Vocabulary([]), None))
    states = Path("cache/states", f"{file.key}-encoder")
    states.mkdir(parents=True)
    questions.unlink()
    assert python("from cmrc.support import origins; origins.forget_deleted()").wait() == 0
    assert holders("刺猬") and all(map(is_private, holders("刺猬")))
    forget_deleted()
    assert not holders("刺猬") and not states.exists()


def test_sentences_taken_for_training_go_with_their_document():
    documents = write_lines("d.jsonl", records(CHINESE))
    claims = write_lines("c.jsonl", [{"claim": "陆青禾喜欢游泳。", "label": "NOT ENOUGH INFO"}])
    pairs = as_pairs(claims, [documents], None, strict=False)
    forget_deleted()
    assert "下棋" in pairs.read_text("utf-8")
    write_lines(documents, records(CHINESE)[:1])
    forget_deleted()
    assert not pairs.exists()
