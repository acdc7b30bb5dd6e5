from recipes.claims import fever_claims


def test_offsets_become_groups_of_sentence_numbers():
    rows = [
        {"passage": "a", "claim": '"甲"', "label": "REFUTES", "evidence": "0-3+7-10|3-8"},
        {"passage": "a", "claim": "乙", "label": "NEI", "evidence": ""},
    ]
    texts = {"a": "一一。“二。”三三。“四。”"}
    first, second = fever_claims(rows, texts)
    assert [[one[3] for one in group] for group in first["evidence"]] == [[0, 2], [1, 2]]
    assert (first["claim"], second["id"], second["evidence"]) == ('"甲"', 1, [[[None] * 4]])
