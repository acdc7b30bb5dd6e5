"""Extraction from `Reader` and `cmrc extract`, with a reader that gives written-down spans."""

import json

import pytest

from cmrc import InputError, Reader
from cmrc.inference import extract_file
from tests.helpers import write
from tests.scripted import PASSAGE, SCRIPT, write_scripted

SCHEMA = {
    "entities": ["地点", "动物", "乐器"],
    "relations": ["住处"],
    "events": {"搬家": ["新居", "时间"]},
    "opinions": True,
}


def span(text, probability, **more):
    start = PASSAGE.index(text)
    return {
        "start": start,
        "end": start + len(text),
        "text": text,
        "probability": probability,
    } | more


FOUND = {
    "entities": [
        span("海鸥", 0.9, type="动物"),
        span("灯塔", 0.7, type="地点"),
        span("螃蟹", 0.8, type="动物"),
    ],
    # 螃蟹 is a head with no tail, and 海鸥 is not its own.
    "relations": [{"head": span("海鸥", 0.9), "tail": span("灯塔", 0.8), "type": "住处"}],
    "events": [
        {
            "trigger": span("搬进", 0.9),
            "type": "搬家",
            "arguments": [span("灯塔", 0.6, role="新居")],
        }
    ],
    "opinions": [
        {"aspect": span("灯塔", 0.9), "opinion": span("很安静", 0.8), "polarity": "positive"}
    ],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return write_scripted(tmp_path / "scripted", monkeypatch)


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def texts_file(path, *rows, encoding="utf-8"):
    return write(path, "\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding)


def test_both_levels_give_items_in_the_texts_order(folder):
    assert Reader.load(folder).extract(PASSAGE, SCHEMA) == FOUND


@pytest.mark.parametrize("text", ["", " 。", "今天下雨。"])
def test_every_key_that_is_asked_is_there_and_no_other(folder, text):
    schema = {"entities": [], "events": ["搬家"], "opinions": False}
    assert Reader.load(folder).extract(text, schema) == {"entities": [], "events": []}


def test_an_ensemble_keeps_what_its_mean_makes_likelier_than_not(folder, tmp_path, monkeypatch):
    other = write_scripted(tmp_path / "other", monkeypatch, SCRIPT | {"动物": {"海鸥": 0.7}})
    found = Reader.load(folder, other).extract(PASSAGE, {"entities": ["动物"]})
    assert found == {"entities": [span("海鸥", 0.8, type="动物")]}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (["人物"], "is not an object"),
        ({}, "asks for nothing"),
        ({"entity": ["人物"]}, "has 'entity'. Use: entities"),
        ({"entities": "人物"}, "entities is '人物'. Give a list"),
        ({"entities": [" "]}, "Make each name a word"),
        ({"relations": ["长" * 61]}, "at most 60 characters"),
        ({"entities": list(map(str, range(201)))}, "over 200 names"),
        ({"events": {"搬家": "新居"}}, "events: 搬家 is '新居'"),
        ({"opinions": ["价格"]}, "true or false"),
    ],
)
def test_a_malformed_schema_is_refused_by_its_fault(folder, schema, message):
    with pytest.raises(InputError, match=message):
        Reader.load(folder).extract(PASSAGE, schema)


def test_a_system_that_cannot_extract_and_too_long_a_text_are_refused(folder):
    with pytest.raises(InputError, match="lite cannot extract"):
        Reader.load("lite").extract("", SCHEMA)
    with pytest.raises(InputError, match="over 200,000 characters"):
        Reader.load(folder).extract("字" * 200_001, SCHEMA)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_the_command_writes_a_line_for_each_text_that_evaluate_reads(
    cmrc, folder, tmp_path, encoding
):
    rows = {"id": 7, "text": PASSAGE, "note": "x"}, {"text": ""}
    texts, out = texts_file(tmp_path / "t.jsonl", *rows, encoding=encoding), tmp_path / "o.jsonl"
    schema = texts_file(tmp_path / "s.json", SCHEMA | {"entities": ["地点"]})
    for _ in range(2):  # its own output is replaced
        options = "--schema", schema, "--entity", "动物", "--system", folder
        assert cmrc("extract", texts, out, *options)[0] == 0
    empty = {"id": 1, "text": ""} | {key: [] for key in SCHEMA}
    assert lines_of(out) == [{"id": 7, "text": PASSAGE} | FOUND, empty]
    code, printed, _ = cmrc("evaluate", out, out)
    assert code == 0 and "F1 100.00%" in printed


def test_a_text_file_is_one_text_whose_offsets_hold(cmrc, folder, tmp_path):
    texts = write(tmp_path / "日记.txt", "[一]\r\n海鸥来了。\r\n海鸥走了。")
    code, out, _ = cmrc("extract", texts, "-", "--entity", "动物", "--system", folder)
    row = json.loads(out)
    assert (code, row["id"]) == (0, "日记.txt")
    assert [row["text"][one["start"] : one["end"]] for one in row["entities"]] == ["海鸥"] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.jsonl:1: has no text"),
        ('// exported\n{"id": 1, "text": "甲"}', "t.jsonl:1: this is not JSON"),
        ('{"id": 1, "text": "甲"}\n{"id": 2, "body": "乙"}', 't.jsonl:2: has no "text"'),
        ('{"id": 1, "text": "甲"}\n{"id": 1, "text": "乙"}', "t.jsonl:2: its id is also at"),
        ('{"id": 1, "text": "\\ud83d"}', "t.jsonl:1: the text has half of a character"),
    ],
)
def test_a_bad_file_of_texts_is_refused_at_its_place(cmrc, folder, tmp_path, content, message):
    texts = write(tmp_path / "t.jsonl", content)
    code, _, err = cmrc("extract", texts, tmp_path / "o", "--entity", "动物", "--system", folder)
    assert code == 2 and message in err and not (tmp_path / "o").exists()


def test_labels_texts_and_the_schema_are_not_overwritten(cmrc, folder, tmp_path):
    texts = texts_file(tmp_path / "t.jsonl", {"id": 1, "text": PASSAGE})
    entities = [{"start": 5, "end": 7, "type": "动物"}]
    labelled = texts_file(tmp_path / "l.jsonl", {"id": 1, "text": PASSAGE, "entities": entities})
    schema = texts_file(tmp_path / "s.json", SCHEMA)
    waiting = texts_file(tmp_path / "w.jsonl", {"id": 1, "text": "还没标注。", "entities": []})
    outs = labelled, texts, schema, waiting
    for given, out in ((labelled, texts), *((texts, out) for out in outs)):
        before = out.read_bytes()
        assert cmrc("extract", given, out, "--schema", schema, "--system", folder)[0] == 2
        assert out.read_bytes() == before


def test_a_run_that_found_nothing_can_be_made_again(cmrc, folder, tmp_path):
    row = {"id": 1, "text": PASSAGE}
    texts = texts_file(tmp_path / "t.jsonl", row)
    out = texts_file(tmp_path / "o.jsonl", row | {"entities": []})
    assert cmrc("extract", texts, out, "--entity", "动物", "--system", folder)[0] == 0
    assert lines_of(out)[0]["entities"]


def test_an_interrupted_run_resumes_only_for_its_own_schema(cmrc, folder, tmp_path, monkeypatch):
    texts = texts_file(tmp_path / "t.jsonl", *({"text": PASSAGE + "。" * n} for n in range(3)))
    command = "extract", texts, tmp_path / "o.jsonl", "--system", folder, "--entity"
    extract = extract_file.extract

    def stopping(system, text, schema):
        if text.endswith("。。。"):
            raise KeyboardInterrupt
        return extract(system, text, schema)

    with monkeypatch.context() as patch:
        patch.setattr(extract_file, "extract", stopping)
        assert cmrc(*command, "动物")[0] == 130
    assert "resuming" not in cmrc(*command, "地点")[2]
    assert "resuming after 2 of 3 texts" in cmrc(*command, "动物")[2]
    assert [len(row["entities"]) for row in lines_of(tmp_path / "o.jsonl")] == [2, 2, 2]
