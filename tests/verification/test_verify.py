"""`cmrc verify` and `Reader.verify`, with a reader that looks for words."""

import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path

import pytest

from cmrc import Citation, Documents, InputError, Reader, Verdict
from cmrc.preprocess.example import LABELS, Task
from tests.helpers import ROOT, write
from tests.scripted import ScriptedReader, write_scripted
from tests.verification.library import CHINESE, WIKI, records, write_lines

SUPPORTS, REFUTES, NEITHER = LABELS


def scores(self, example):
    """A birthplace is right if the premise has it, and the rest is unknown."""
    assert example.task is Task.CLAIMS
    born = re.search("出生在..", example.question.source)
    label = (SUPPORTS if born[0] in example.passage.source else REFUTES) if born else NEITHER
    return {one: 0.8 if one == label else 0.1 for one in LABELS}


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(ScriptedReader, "scores", scores)
    write_lines("d.jsonl", records(CHINESE))
    return write_scripted(tmp_path / "scripted", monkeypatch)


@pytest.fixture
def verify(cmrc, system):
    return lambda *arguments: cmrc("verify", *arguments, "--system", system)


def test_every_way_to_give_documents_gives_the_same_verdict(system, verify):
    reader, claim = Reader.load(system), "陆青禾出生在宁波。"
    evidence = (
        Citation("painter", 0, 0, 9, "陆青禾是一位画家。"),
        Citation("painter", 2, 15, 22, "他出生在兰州。"),
    )
    for documents in (CHINESE, records(CHINESE), "d.jsonl", [Path("d.jsonl")], Documents(CHINESE)):
        assert reader.verify(claim, documents) == Verdict(REFUTES, 0.8, evidence)
    _, out, _ = verify("--documents", "d.jsonl", "--claim", claim, "--json")
    expected = {"label": REFUTES, "probability": 0.8, "evidence": list(map(asdict, evidence))}
    assert json.loads(out) == expected


def test_with_nothing_found_there_is_not_enough_information(system):
    assert Reader.load(system).verify("Zebras sing.", CHINESE) == Verdict(NEITHER, 1.0, ())


def test_offsets_hold_in_a_file_whose_text_stays_text(verify):
    write(Path("a.txt"), "\ufeff  😀开头\r\n\r\n他\x1b[2J出生在蘭州。")
    _, out, _ = verify("--documents", "a.txt", "--claim", "他出生在蘭州", "--claim", "他高")
    evidence = [
        "evidence: a.txt, sentence 0 [2:5] 😀开头",
        "evidence: a.txt, sentence 1 [7:18] 他\\u001b[2J出生在蘭州。",
    ]
    assert out.splitlines() == [
        *("claim:    他出生在蘭州", "label:    SUPPORTS (80.0%)", *evidence, ""),
        *(
            "claim:    他高",
            "label:    NOT ENOUGH INFO (80.0%)",
            "evidence: none: no sentence decides it",
        ),
    ]


def test_a_file_of_claims_gets_predictions_in_order_and_a_faulty_one_costs_only_itself(verify):
    write_lines("wiki.jsonl", [WIKI])
    claims = [{"id": "b", "claim": "It opened in 1931."}, {"id": 5, "claim": " "}]
    write_lines("c.jsonl", [*claims, {"claim": "陆青禾出生在兰州。"}])
    arguments = "--documents", "d.jsonl", "wiki.jsonl", "--claims", "c.jsonl", "--out", "-"
    code, out, err = verify(*arguments)
    assert [list(json.loads(line).values()) for line in out.splitlines()] == [
        ["b", NEITHER, []],
        [5, NEITHER, []],
        [2, SUPPORTS, [["painter", 0], ["painter", 2]]],
    ]
    assert code == 0 and "warning: c.jsonl:2: the claim has no words" in err
    assert verify(*arguments, "--strict")[:2] == (2, "")


def test_a_claim_with_its_own_evidence_needs_no_documents(verify, cmrc):
    pairs = [
        {"id": n, "claim": "他出生在兰州", "evidence": f"他出生在{town}", "label": SUPPORTS}
        for n, town in enumerate(["兰州", "宁波"])
    ]
    verify("--claims", write_lines("c.jsonl", pairs), "--out", "p.jsonl")
    assert cmrc("evaluate", "p.jsonl", "c.jsonl")[1].startswith("label accuracy 50.00% on 2 claims")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--claim 甲", "there are no documents"),
        ("--claim 甲 --documents absent", "absent: there is no such file"),
        ("--claim ' ？' --documents d.jsonl", "the claim has no words"),
        (f"--claim 甲 --claim {'甲' * 1001} --documents d.jsonl", "--claim 2: the claim is over"),
        ("--claim 甲 --documents d.jsonl --out o", "--out goes with --claims"),
        ("--claims c.jsonl --documents d.jsonl", "Pass --out"),
        ("--claims c.jsonl --out o", "c.jsonl:1: there is nothing to check this claim against"),
        ("--claims c.jsonl --documents d.jsonl --out d.jsonl", "is also an input"),
        ("--claims c.jsonl --documents . --out d.jsonl", "is also an input"),
        ("--claims d.jsonl --documents d.jsonl --out o", 'd.jsonl:1: has no "claim"'),
        ("--claim 甲 --documents d.jsonl --system lite", "lite cannot check claims. Use .* large"),
    ],
    ids=range(11),
)
def test_misuse_is_explained_before_any_indexing(verify, indexes, arguments, message):
    write_lines("c.jsonl", [{"id": 1, "claim": "甲"}])
    code, out, err = verify(*shlex.split(arguments))
    assert (code, out) == (2, "") and re.search(message, err) and not indexes.exists()


def test_a_reader_without_the_task_refuses_even_if_nothing_is_found():
    with pytest.raises(InputError, match="lite cannot check claims"):
        Reader.load("lite").verify("Zebras sing.", CHINESE)


def test_the_manuals_examples_run(cmrc, system, capsys):
    Path("examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "claims.md").read_text(encoding="utf-8")
    commands = [shlex.split(line) for line in re.findall("^cmrc (.*)", page, re.MULTILINE)]
    one, _, scores = (cmrc(*c, *(["--system", system] * (c[0] == "verify")))[1] for c in commands)
    assert one.splitlines() == [  # this reader cites all that it reads
        "label:    SUPPORTS (80.0%)",
        "evidence: examples/documents/film.txt, sentence 0 [0:13] 《雾港灯火》是一部剧情片。",
        "evidence: examples/documents/film.txt, sentence 1 [13:22] 影片由岑望舒执导。",
        "evidence: 岑望舒, sentence 2 [16:23] 她出生在宁波。",
    ]
    assert scores.startswith("FEVER score 100.00% on 3 claims")
    exec(re.search("```python\n([^`]*)", page)[1].replace('"large"', repr(str(system))), {})
    assert (
        capsys.readouterr().out
        == f"REFUTES 0.8 ['陆青禾是一位画家。', '他出生在兰州。']\n{NEITHER}\n"
    )


@pytest.mark.parametrize(
    "add",
    [
        lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
        lambda path: path.symlink_to("nowhere"),
        lambda path: path.symlink_to(ROOT / "examples" / "documents"),
    ],
    ids=["binary", "broken link", "linked folder"],
)
def test_a_document_that_cannot_be_read_is_counted_or_if_strict_refused(verify, add):
    Path("docs").mkdir()
    Path("d.jsonl").rename("docs/d.jsonl")
    add(Path("docs/bad"))
    write_lines("c.jsonl", [{"claim": "陆青禾出生在兰州。"}])
    for asked in (["--claim", "陆青禾出生在兰州。"], ["--claims", "c.jsonl", "--out", "-"]):
        code, out, err = verify("--documents", "docs", *asked, "--strict")
        assert (code, out) == (2, "") and "cmrc: docs/bad:" in err and "left out" not in err
        code, out, err = verify("--documents", "docs", *asked)
        assert code == 0 and SUPPORTS in out and "1 fault" in err.splitlines()[-1]


def test_a_linked_folder_that_is_named_too_is_no_fault(verify):
    Path("docs").mkdir()
    Path("docs/link").symlink_to(ROOT / "examples" / "documents")
    code, _, err = verify("--documents", "docs", "docs/link", "--claim", "岑望舒养猫", "--strict")
    assert code == 0 and "fault" not in err
