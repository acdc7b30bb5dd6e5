import sys

import pytest

from cmrc.support.cache import building


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("CMRC_CACHE", str(folder))
    for name, size in {"questions/a/x": 2, "encoders/b/y": 3, "journals/c": 1, "mine/z": 9}.items():
        (folder / name).parent.mkdir(parents=True)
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
    assert (cache / "mine" / "z").exists()
    code, _, err = cmrc("cache", "--clear", "mine")
    assert code == 2 and "questions" in err


def test_absent_cache_is_empty_and_is_not_made(cmrc, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "absent"))
    assert sizes(cmrc("cache", "--clear")[1])["total"] == "0.0"
    assert not (tmp_path / "absent").exists()


def test_cache_that_is_being_filled_is_not_cleared(cmrc, cache):
    with building(cache / "questions" / "new"):
        code, _, err = cmrc("cache", "--clear")
    assert code == 2 and "another run is filling" in err and (cache / "journals" / "c").exists()
    assert cmrc("cache", "--clear")[0] == 0


def test_clearing_spares_the_running_environment_and_what_a_link_leads_to(cmrc, cache, monkeypatch):
    for name in ("ours", "old"):
        (cache / "environments" / name / ".venv").mkdir(parents=True)
    (cache / "encoders" / "link").symlink_to(cache / "mine")
    monkeypatch.setattr(sys, "prefix", str(cache / "environments" / "ours" / ".venv"))
    assert cmrc("cache", "--clear")[0] == 0
    assert [path.name for path in (cache / "environments").iterdir()] == ["ours"]
    assert (cache / "mine" / "z").exists()
