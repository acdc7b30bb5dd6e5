import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cmrc.support.errors import InputError
from cmrc.verification import index as indexing
from cmrc.verification.documents import from_record
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of
from tests.helpers import ROOT, write
from tests.verification.library import CHINESE, WIKI, records, write_lines


def contents(sources):
    return {p.document: [s.text for s in p.sentences] for p in index_of(sources).passages()}


@pytest.fixture
def folder():
    Path("docs/inner").mkdir(parents=True)
    write(Path("docs/甲.txt"), "松鼠住在树上。它爱吃松果。", "gb18030")
    write_lines("docs/inner/more.jsonl", [{"id": 7, "text": "Otters swim."}], "utf-16")
    return Path("docs")


IN_FOLDER = {"docs/甲.txt": ["松鼠住在树上。", "它爱吃松果。"], "7": ["Otters swim."]}


def test_a_folder_is_read_at_any_depth_and_each_file_once(folder):
    write(folder / ".hidden", "秘密。")
    write(folder / "empty.txt", "")
    assert contents([folder, folder / "甲.txt"]) == IN_FOLDER


def test_json_is_told_by_its_content_packed_or_as_an_array():
    Path("a").write_bytes(gzip.compress(b'\n{"id": "a", "text": "One."}\r\n\r\n'))
    write(Path("b"), json.dumps(records({"b": "Two."}), indent=1))
    write(Path("c"), "[1] Three.")
    assert contents(["a", "b", "c"]) == {"a": ["One."], "b": ["Two."], "c": ["[1] Three."]}


def test_wiki_lines_keep_their_numbers_and_have_offsets_in_the_text():
    (passage,) = index_of([{"id": "", "text": "", "lines": ""}, WIKI]).passages()
    assert [(s.number, s.start) for s in passage.sentences] == [(0, 0), (2, 17)]
    assert WIKI["text"][17:].strip() == passage.sentences[1].text


def test_an_unreadable_file_in_a_folder_costs_only_itself_and_is_named_each_time(folder, capsys):
    (folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    write(folder / "cut.jsonl", '{"id": "kept?", "text": "No."}\n{"id": "cu')
    os.mkfifo(folder / "pipe")
    (folder / "linked").symlink_to(ROOT / "examples")
    for _ in range(2):
        assert contents(folder) == IN_FOLDER
        err = capsys.readouterr().err
        assert "photo.png:" in err and "cut.jsonl:2: this is not JSON" in err and "pipe:" in err
        assert "linked: is a link to a folder" in err
    with pytest.raises(InputError, match=r"photo\.png: is a PNG picture"):
        index_of(folder / "photo.png")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"}', 'has no "id"'),
        ('{"id": 2, "body": "a"}', 'has no "text"'),
        ('{"id": 2, "text": ["a"]}', "Give a string"),
        ('{"id": 2, "text": "\\ud83d"}', "not text"),
        ('{"id": 2, "lines": "a"}', "no numbered sentence"),
        ('{"id": "1", "text": "b"}', "the id '1' is also at d.jsonl:1"),
        ('"a"', "not a JSON object"),
    ],
)
def test_a_bad_line_is_named(line, message):
    write(Path("d.jsonl"), f'{{"id": 1, "text": "a"}}\n{line}\n')
    with pytest.raises(InputError, match=f"d.jsonl:2: .*{message}"):
        index_of("d.jsonl")


@pytest.mark.parametrize(
    ("sources", "error", "message"),
    [
        ([], InputError, "no document with any text"),
        ({"a": " …\n"}, InputError, "no document with any text"),
        ({"a": None}, InputError, r"documents\['a'\]: \"text\" is None"),
        ("", InputError, "a path is empty"),
        ("松鼠住在树上。" * 999, InputError, "^.{,99}no such file"),
        (None, TypeError, "of type NoneType"),
        ([{"id": "a", "text": "b"}, "file.txt"], TypeError, "neither all paths"),
    ],
    ids=range(7),
)
def test_what_is_no_documents_is_refused(sources, error, message):
    with pytest.raises(error, match=message):
        index_of(sources)


def test_documents_in_memory_touch_no_file(indexes):
    assert contents({"id": "a", "text": "One."}) == contents({"a": "One."}) == {"a": ["One."]}
    assert not indexes.parent.exists()


@pytest.fixture
def cut(monkeypatch):
    """The texts that are cut into terms."""
    seen, terms = [], indexing.terms
    monkeypatch.setattr(indexing, "terms", lambda text, **o: seen.append(text) or terms(text, **o))
    return seen


def test_the_index_follows_changes_and_cuts_only_what_is_new(indexes, cut):
    folder = Path("docs")
    folder.mkdir()
    write_lines(folder / "a.jsonl", records(CHINESE))
    note = write(folder / "note.txt", "企鹅怕热。")
    before = index_of(folder)
    cut.clear()
    assert index_of(folder).documents == 6 and not cut

    status = note.stat()
    write(note, "骆驼怕冷。")
    while note.stat().st_ctime_ns == status.st_ctime_ns:  # the file system's clock is coarse
        note.touch()
    os.utime(note, ns=(status.st_atime_ns, status.st_mtime_ns))
    (folder / "a.jsonl").unlink()
    write_lines(folder / "b.jsonl", records(CHINESE | {"bridge": "桥塌了。"})[1:])
    after = index_of(folder)
    assert sorted(cut) == ["bridge", "note", "桥塌了。", "骆驼怕冷。"]
    assert [select(after, gone) for gone in ("企鹅", "茶馆", "剧情片")] == [[], [], []]
    assert select(after, "骆驼")[0].sentence.text == "骆驼怕冷。"
    assert select(before, "企鹅")[0].sentence.text == "企鹅怕热。"
    assert after.documents == 5 and len(list(indexes.iterdir())) == 1


@pytest.mark.parametrize("damage", [lambda b: b[:999], lambda b: b.replace(b"swim", b"sink")])
@pytest.mark.parametrize("changes", [False, True])
def test_a_damaged_index_is_made_again(folder, indexes, damage, changes, capsys):
    index_of(folder)
    (database,) = indexes.glob("*/index.sqlite")
    database.write_bytes(damage(database.read_bytes()))
    if changes:
        write(folder / "new.txt", "")
    assert contents(folder) == IN_FOLDER and "is damaged" in capsys.readouterr().err


def python(script, **options):
    script = f"from cmrc.verification import sources, storage\n{script}"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, **options)


def test_a_kill_and_two_runs_at_once_leave_one_whole_index(indexes):
    write_lines("d.jsonl", records({"a": "One.", "b": "Two."}))
    index_of("d.jsonl")
    write_lines("d.jsonl", records({"a": "Three.", "c": "Four.", "d": "Five."}))
    kill = "import os; storage.remove = lambda *_: os.kill(os.getpid(), 9)"
    assert python(f"{kill}; sources.index_of('d.jsonl')").wait() == -9
    script = "print(sources.index_of('d.jsonl').documents)"
    runs = [python(script, stdout=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [b"3\n", b"3\n"]
    assert len(list(indexes.iterdir())) == 1
    assert contents("d.jsonl") == {"a": ["Three."], "c": ["Four."], "d": ["Five."]}


def test_threads_may_index_and_search_at_once():
    path = write_lines("d.jsonl", records(CHINESE))
    shared = index_of(CHINESE)

    def work(number):
        return select(shared if number % 3 else index_of(path), "白鹭桥全长 300 metres")

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(work, range(18)))
    assert found == [found[0]] * 18 and found[0][0].document == "bridge"


def test_a_cache_that_cannot_be_written_is_explained(folder, indexes):
    write(indexes.parent, "a file")
    with pytest.raises(InputError, match="the cache cannot be written"):
        index_of(folder)


def test_a_wiki_page_is_cited_as_fevers_evidence_spells_it():
    page = from_record({"id": "Zo\xeb", "lines": "0\tZo\xeb sings ."}, "pages")
    assert (page.id, page.title) == ("Zoe\u0308", "Zo\xeb")
    assert from_record({"id": "Zo\xeb", "text": "Zo\xeb sings."}, "own").id == "Zo\xeb"
