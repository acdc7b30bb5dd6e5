import argparse
import gzip
import json

from recipes import documents
from recipes.workspace import Workspace


def test_only_questions_that_hold_their_title_are_asked(tmp_path, monkeypatch, capsys):
    questions = [
        {"question": question, "answers": [{"text": "刺猬"}]}
        for question in ("松鼠请谁来做客？", "它请谁来做客？")
    ]
    for name, title, text, asked in (
        ("spans/cmrc2018.tune", "松鼠", "冬天，松鼠请刺猬来做客。", questions),
        ("spans/cmrc2018.report", "乌鸦", "乌鸦不该被读到。", []),
        ("questions/other", "狐狸", "狐狸住在山上。", []),
    ):
        (path := tmp_path / f"{name}.json.gz").parent.mkdir(exist_ok=True)
        article = {"title": title, "paragraphs": [{"context": text, "qas": asked}]}
        path.write_bytes(gzip.compress(json.dumps({"data": [article]}).encode()))
    monkeypatch.setenv("CMRC_DATA", str(tmp_path))
    options = argparse.Namespace(titles=True, sample=5, system="lite")
    documents.main(Workspace(tmp_path / "work"), options)
    assert {
        "| Documents and questions | 2 and 1 |",
        "| The first window also has an answer | 100.0% |",
        "| F1 from the folder | 100.0 |",
        "| Windows read for a question | 1.00 |",
    } <= set(capsys.readouterr().out.splitlines())
