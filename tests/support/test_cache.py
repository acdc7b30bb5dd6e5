import hashlib
import os
import sys

import pytest

from cmrc.inference.journal import open_journal
from cmrc.support.cache import building, in_use, is_built

A, B = "0a" * 16, "1b" * 8
THEIRS = [
    "mine/z",
    "questions/term 1.csv",
    "questions/2026/a.txt",
    "downloads/film",
    "journals/may",
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("CMRC_CACHE", str(folder))
    ours = {f"questions/{A}/x": 2, f"encoders/{B}/y": 3, f"journals/{A}.c.jsonl": 1}
    for name, size in (ours | dict.fromkeys(THEIRS, 9)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bytes(size * 100_000))
    return folder


def sizes(out):
    return {line.split()[0]: line.split()[1] for line in out.splitlines()}


def test_cache_is_listed_and_cleared_by_kind_and_other_files_stay(cmrc, cache):
    listed = sizes(cmrc("cache")[1])
    assert (listed["questions"], listed["states"], listed["total"]) == ("0.2", "0.0", "0.6")
    listed = sizes(cmrc("cache", "--clear", "questions")[1])
    assert (listed["freed"], listed["encoders"], listed["total"]) == ("0.2", "0.3", "0.4")
    assert sizes(cmrc("cache", "--clear")[1])["total"] == "0.0"
    assert all((cache / name).exists() for name in THEIRS)
    code, _, err = cmrc("cache", "--clear", "mine")
    assert code == 2 and "questions" in err


def test_absent_cache_is_empty_and_is_not_made(cmrc, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "absent"))
    assert sizes(cmrc("cache", "--clear")[1])["total"] == "0.0"
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    "use", [lambda cache: building(cache / "questions" / B), lambda _: in_use()]
)
def test_cache_that_is_in_use_is_not_cleared(cmrc, cache, use):
    with use(cache):
        code, _, err = cmrc("cache", "--clear")
    assert code == 2 and "another run is using" in err and (cache / "questions" / A).exists()
    assert cmrc("cache", "--clear")[0] == 0


def test_clearing_spares_the_running_environment_and_what_a_link_leads_to(cmrc, cache, monkeypatch):
    for name in (A, B):
        (cache / "environments" / name / ".venv").mkdir(parents=True)
    (cache / "encoders" / A).symlink_to(cache / "mine")
    monkeypatch.setattr(sys, "prefix", str(cache / "environments" / A / ".venv"))
    assert cmrc("cache", "--clear")[0] == 0
    assert [path.name for path in (cache / "environments").iterdir()] == [A]
    assert (cache / "mine" / "z").exists()


def test_answering_keeps_the_users_old_files_and_leaves_only_what_can_be_cleared(cmrc, cache):
    os.utime(cache / "journals" / "may", (0, 0))
    with open_journal(hashlib.sha256().hexdigest()) as journal:
        journal.add({"qid": "1"})
    assert cmrc("cache", "--clear")[0] == 0
    assert [path.name for path in (cache / "journals").iterdir()] == ["may"]


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


@pytest.fixture
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.usefixtures("_usual_umask")
@pytest.mark.parametrize("name", [f"questions/{B}", f"states/{B}/0", f"indexes/{B}-{B}"])
def test_what_is_built_of_a_users_text_is_private(cache, name):
    with building(cache / name) as partial:
        (partial / "text").write_bytes(b"secret")
    assert not open_to_others(cache / name) and is_built(cache / name)


@pytest.mark.usefixtures("_usual_umask")
@pytest.mark.parametrize("use", ["encoder", "journal"])
def test_older_entries_become_private_but_not_encoders_or_the_users_own_files(cache, use):
    (cache / "questions" / B).symlink_to(cache / "mine")
    with building(cache / "encoders" / A) as partial:
        (partial / "weights").write_bytes(b"public")
    if use == "encoder":
        assert is_built(cache / "encoders" / A)
    else:
        with open_journal(B):
            assert not open_to_others(next(cache.glob(f"journals/{B}.*")))
    assert not open_to_others(cache / "questions" / A)
    assert not open_to_others(cache / "journals" / f"{A}.c.jsonl")
    public = [*THEIRS, "questions", f"encoders/{A}", f"encoders/{A}/weights"]
    assert all((cache / name).stat().st_mode & 0o004 for name in public)
