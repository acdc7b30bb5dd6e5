from pathlib import Path

from cmrc.preprocess.example import Task
from cmrc.support.errors import Faults
from cmrc.verification.labelled import labelled_examples
from tests.verification.library import CHINESE, records, write_lines


def claim(text, label, *groups):
    evidence = [[[0, 0, *sentence] for sentence in group] for group in groups]
    return {"claim": text, "label": label, "evidence": evidence}


def test_examples_hold_the_gold_sentences_or_else_the_retrieved_ones(capsys):
    write_lines("d.jsonl", records(CHINESE))
    claims = [
        claim("白鹭桥旁可以喝龙井。", "supports", [("lost", 0)], [("bridge", 3), ("bridge", 0)]),
        claim("陆青禾喜欢游泳。", "NOT ENOUGH INFO", [(None, None)]),
        claim("Nothing matches.", "NOT ENOUGH INFO"),
        claim("白鹭桥是木桥。", "REFUTES", [("bridge", 9)]),
        claim("白鹭桥是木桥。", "REFUTES"),
    ]
    path, faults = write_lines("c.jsonl", claims), Faults()
    gold, retrieved = labelled_examples(path, [Path("d.jsonl")], faults)
    assert (gold.qid, gold.task, gold.answer) == ("0", Task.CLAIMS, "SUPPORTS")
    assert gold.passage.source == "白鹭桥是一座石拱桥。桥头有一家茶馆。"
    assert gold.question.source == claims[0]["claim"]
    assert (retrieved.answer, retrieved.place) == ("NOT ENOUGH INFO", "c.jsonl:2")
    assert retrieved.passage.source == "陆青禾是一位画家。他喜欢下棋。"
    err = capsys.readouterr().err
    assert faults.count == 2 and "c.jsonl:4: claim 3 has evidence that the documents lack" in err
    assert 'c.jsonl:5: claim 4 is REFUTES, but has no "evidence"' in err
