from pathlib import Path

from recipes.claims import fever_claims
from tests.helpers import write


def test_offsets_become_groups_of_sentence_numbers():
    rows = ["passage\tclaim\tlabel\tevidence", 'a\t"甲"\tREFUTES\t0-3+7-10|3-8', "a\t乙\tNEI\t"]
    texts = {"a": "一一。“二。”三三。“四。”"}
    first, second = fever_claims(write(Path("c.tsv"), "\n".join(rows)), texts)
    assert [[one[3] for one in group] for group in first["evidence"]] == [[0, 2], [1, 2]]
    assert (first["claim"], second["id"], second["evidence"]) == ('"甲"', 1, [[[None] * 4]])
