import json

import numpy as np
import pytest

from cmrc.evaluation.statistics import f1_intervals, paired_f1_test
from tests.helpers import STORY, STORY_ANSWERS, write
from tests.verification.library import write_lines

TEXT = "林小禾在白沙镇图书馆遇见了陈伯，陈伯说新书架很结实，灯光太暗。"


def at(string, after=0, **fields):
    start = TEXT.index(string, after)
    return {"start": start, "end": start + len(string), **fields}


def said(string, **fields):
    return {"text": string, **fields}


ENTITIES = [
    at("林小禾", type="人"),
    at("白沙镇图书馆", type="地"),
    at("陈伯", type="人"),
    at("陈伯", 15, type="人"),
]


@pytest.fixture
def files(tmp_path):
    def save(right, found):
        """Each is the lists of one text, or a file's lines."""
        right = right if isinstance(right, list) else [{"id": 1, "text": TEXT, **right}]
        found = found if isinstance(found, list) else [{"id": "1", **found}]
        return write_lines(tmp_path / "found", found), write_lines(tmp_path / "right", right)

    return save


@pytest.fixture
def score(cmrc, files):
    def run(right, found, *options):
        code, out, err = cmrc("evaluate", *files(right, found), "--json", *options)
        assert code == 0, err
        return json.loads(out)

    return run


def counts(found, match="hard"):
    return {
        name: tuple(subtask[match][key] for key in ("right", "predicted", "reference"))
        for name, subtask in found["subtasks"].items()
    }


def errors(subtask):
    return {kind: size for kind, size in subtask["errors"].items() if size}


def test_offsets_count_each_mention_and_strings_count_each_name(score):
    again = {"start": "0", "end": "3", "type": "人"}
    found = {"entities": [ENTITIES[0], again, ENTITIES[2], at("新书架", type="人")]}
    by_offsets = score({"entities": ENTITIES}, found)
    hard = by_offsets["subtasks"]["flat_entities"]["hard"]
    assert (hard["precision"], hard["recall"], hard["f1"]) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    by_strings = score({"entities": ENTITIES}, found, "--strings")
    assert (by_offsets["match"], by_strings["match"]) == ("offsets", "strings")
    assert counts(by_strings) == {"flat_entities": (2, 3, 3)}


def test_entities_are_nested_if_the_reference_has_one_inside_another(score):
    right = {"entities": [*ENTITIES, at("白沙镇", type="地")]}
    assert counts(score(right, {"entities": ENTITIES})) == {"nested_entities": (4, 4, 5)}


@pytest.mark.parametrize(
    ("string", "as_entity", "as_tail"),
    [
        ("白沙镇", 1, 1),  # 2 * 3 / 9
        ("白沙", 0, 0),  # 2 * 2 / 8 is not above 0.5
        ("白沙图书馆", 0, 1),  # similar, but neither contains the other
        ("在白沙镇图书馆", 1, 1),
    ],
)
def test_soft_match(score, string, as_entity, as_tail):
    relation = {"head": at("林小禾"), "tail": at("白沙镇图书馆"), "type": "在"}
    found = score(
        {"entities": ENTITIES[:2], "relations": [relation]},
        {"entities": [said(string, type="地")], "relations": [relation | {"tail": string}]},
    )
    assert counts(found)["flat_entities"][0] == counts(found)["relation_triplets"][0] == 0
    assert counts(found, "soft")["flat_entities"][0] == as_entity
    assert counts(found, "soft")["relation_triplets"][0] == as_tail


def test_soft_match_credits_a_span_once_and_only_where_it_stands(score):
    found = [at("白沙镇", type="地"), at("图书馆", type="地"), at("陈伯说", type="人")]
    scores = score({"entities": ENTITIES[:3]}, {"entities": found})
    assert counts(scores, "soft") == {"flat_entities": (1, 3, 3)}


def test_each_kind_of_error(score):
    right = [*ENTITIES[:3], at("新书架", type="物"), at("灯光", type="物")]
    found = [
        said("林小禾", type="地"),
        said("白沙镇", type="地"),
        said("陈伯", type="老人"),
        said("王婶", type="人"),
        said("结实", type="物"),
        said("灯光", type="物"),
        {"type": "人"},
    ]
    subtask = score({"entities": right}, {"entities": found})["subtasks"]["flat_entities"]
    assert list(subtask["errors"].values()) == [1] * 7
    assert subtask["hard"]["precision"] == pytest.approx(1 / 7)
    # 人 and 物 have two each, and 地 one. Of the first two, three were predicted and one is right.
    assert subtask["frequent"]["types"] == ["人", "物"]
    assert subtask["frequent"]["f1"] == pytest.approx(2 / 7)
    assert (subtask["rare"]["types"], subtask["rare"]["predicted"]) == (["地"], 2)


def test_relations_with_a_given_pair_and_with_swapped_ends(score):
    def relation(head, tail, kind):
        return {"head": at(head), "tail": at(tail), "type": kind}

    right = [relation("林小禾", "陈伯", "遇见"), relation("林小禾", "白沙镇图书馆", "在")]
    found = [right[1], relation("陈伯", "林小禾", "遇见"), relation("林小禾", "陈伯", "在")]
    scores = score({"relations": right}, {"relations": found})
    assert counts(scores) == {"relation_types": (1, 2, 2), "relation_triplets": (1, 3, 2)}
    triplets = scores["subtasks"]["relation_triplets"]
    assert triplets["swapped"] == 1
    assert errors(triplets) == {"unannotated_span": 1, "incorrect_type": 1}


def test_an_argument_needs_its_trigger_only_where_the_event_is_given(score):
    who, where = at("林小禾", role="谁"), at("白沙镇图书馆", role="地点")
    right = [{"trigger": at("遇见"), "type": "相遇", "arguments": [who, where]}]
    found = [
        right[0] | {"arguments": [who, at("陈伯", role="谁")]},
        {"trigger": at("说"), "type": "相遇", "arguments": [where]},
    ]
    assert counts(score({"events": right}, {"events": found})) == {
        "triggers": (1, 2, 1),
        "given_event_arguments": (1, 2, 2),
        "arguments": (2, 3, 2),
    }


def test_the_seven_subtasks_of_opinions(score):
    right = [
        {"aspect": at("新书架"), "opinion": at("很结实"), "polarity": "positive"},
        {"aspect": at("灯光"), "opinion": at("太暗"), "polarity": "negative"},
    ]
    found = [
        {"aspect": "新书架", "opinion": "很结实", "polarity": "Negative"},
        {"aspect": "灯光", "opinion": "很结实", "polarity": "Negative"},
        {"aspect": "图书馆", "opinion": "太暗", "polarity": "negative"},
    ]
    assert counts(score({"opinions": right}, {"opinions": found})) == {
        "aspects": (2, 3, 2),
        "opinions": (2, 2, 2),
        "given_aspect_polarity": (1, 2, 2),
        "given_aspect_opinions": (1, 2, 2),
        "aspect_polarity": (1, 3, 2),
        "opinion_pairs": (1, 3, 2),
        "opinion_triplets": (0, 3, 2),
    }


def test_a_reference_of_aspects_alone_allows_only_their_subtasks(score):
    given = {"opinions": [{"aspect": at("灯光"), "polarity": "negative"}]}
    found = score(given, given)
    assert list(found["subtasks"]) == ["aspects", "given_aspect_polarity", "aspect_polarity"]


@pytest.mark.parametrize(
    "line",
    [
        '{"id": 0, "entities": [',
        "好的，结果如下：",
        "[1]",
        '{"id": 0}',
        '{"id": 0, "entities": "无"}',
    ],
)
def test_a_malformed_line_is_invalid_and_the_rest_is_scored(cmrc, files, line):
    right = [{"id": n, "text": TEXT, "entities": ENTITIES} for n in range(3)]
    found, reference = files(right, right[1:])
    write(found, f"{line}\n{found.read_text(encoding='utf-8')}")
    code, out, err = cmrc("evaluate", found, reference, "--json")
    scores = json.loads(out)
    assert (code, scores["invalid"], scores["missing"]) == (0, [f"{found}:1"], ["0"])
    assert counts(scores) == {"flat_entities": (8, 8, 12)} and f"{found}:1: " in err
    assert cmrc("evaluate", found, reference, "--strict")[0] == 2


def test_ids_are_matched_or_else_positions(score):
    right = [{"id": name, "text": TEXT, "entities": [ENTITIES[n]]} for n, name in enumerate("ab")]
    found = score(right, [right[1], right[0] | {"id": "b"}, right[0] | {"id": "z"}])
    assert (found["missing"], found["repeated"], found["unknown"]) == (["a"], ["b"], ["z"])
    assert counts(found) == {"flat_entities": (1, 1, 2)}
    without_ids = [{"entities": one["entities"]} for one in right]
    assert counts(score(right, without_ids)) == {"flat_entities": (2, 2, 2)}


@pytest.mark.parametrize(
    ("found", "warning"),
    [
        (
            {"entities": [said("林小禾", start=1, end=4, type="人")]},
            "does not stand at its offsets",
        ),
        (
            {"text": f"前言{TEXT}", "entities": [{"start": 2, "end": 5, "type": "人"}]},
            "another text",
        ),
    ],
)
def test_offsets_that_do_not_fit_give_way_to_strings(cmrc, files, found, warning):
    _, out, err = cmrc("evaluate", *files({"entities": ENTITIES[:1]}, found))
    assert "matched by strings" in out and "hard: precision 100.00%" in out and warning in err


@pytest.mark.parametrize(
    ("right", "finding"),
    [
        ({"entities": [{"start": 0, "end": 99, "type": "人"}]}, "is no span of the text"),
        ({"entities": [at("陈伯")]}, 'has no "type"'),
        ({"entities": []}, "holds nothing to find"),
        ({"entities": ENTITIES * 251}, "has 1,004 entities"),
        ([{"id": 1, "entities": ENTITIES}], 'has no "text"'),
        ([{"id": 1, "text": TEXT, "entities": ENTITIES}] * 2, "its id is also at"),
    ],
)
def test_a_faulty_reference_is_refused(cmrc, files, right, finding):
    found, reference = files(right, {"entities": []})
    code, _, err = cmrc("evaluate", found, reference)
    assert code == 2 and f"{reference}:" in err and finding in err


def test_strings_is_refused_for_other_files(cmrc):
    code, _, err = cmrc("evaluate", STORY_ANSWERS, STORY_ANSWERS, "--strings")
    assert code == 2 and "--strings" in err


def test_two_systems_are_matched_alike_and_compared(score, tmp_path):
    right = [{"id": n, "text": TEXT, "entities": ENTITIES} for n in range(12)]
    rows = [{"id": n, "entities": [said("陈伯", type="人")]} for n in range(12)]
    found = score(right, right, "--against", write_lines(tmp_path / "other", rows))
    assert counts(found) == {"flat_entities": (36, 36, 36)}
    assert counts(found["against"]) == {"flat_entities": (12, 12, 36)}
    assert found["against"]["leads"] == {"flat_entities": pytest.approx(0.5)}
    assert "found leads by 50.00 points, which is unlikely" in found["against"]["verdicts"][0]


def test_intervals_and_the_paired_test_agree_with_the_binomial():
    half = np.array([[1, 1, 1], [0, 1, 1]] * 200)
    np.testing.assert_allclose(f1_intervals(half), [[0.451, 0.549]] * 3, atol=0.006)
    assert paired_f1_test(half, half) == 1
    # Only swapping none of the four, or all, gives so large a difference: 2 of 16.
    assert paired_f1_test(half[:8:2], half[1:8:2]) == pytest.approx(2 / 16, abs=0.02)


def test_irrelevant_context_keeps_every_label_and_brings_no_item(cmrc, files, score, tmp_path):
    other = "赵大娘一早就去了集市。山坡上的积雪慢慢化开了。"
    event = {"trigger": at("遇见"), "type": "相遇", "arguments": [at("陈伯", role="谁")]}
    rows = [
        {"id": 1, "text": TEXT, "entities": ENTITIES, "events": [event]},
        {"id": 2, "text": other, "entities": [{"start": 0, "end": 3, "type": "人"}]},
    ]
    reference, out = files(rows, rows)[1], tmp_path / "longer"
    command = "data", "perturb", reference, "--kind", "distract", "--out", out
    assert cmrc(*command)[0] == cmrc(*command)[0] == 0
    written = out.with_suffix(".jsonl")
    longer = [json.loads(line) for line in written.read_text(encoding="utf-8").splitlines()]
    assert [side.count("。") for side in longer[0]["text"].split(TEXT)] == [3, 3]
    assert "积雪" in longer[0]["text"] and "赵大娘" not in longer[0]["text"]
    assert {subtask["hard"]["f1"] for subtask in score(longer, rows)["subtasks"].values()} == {1}

    write_lines(written, rows)
    assert "is not overwritten" in cmrc(*command)[2]


def test_irrelevant_context_moves_offsets_that_are_written_as_strings(cmrc, files, tmp_path):
    reference = files({"entities": [{"start": "0", "end": "3", "type": "人"}]}, {})[1]
    assert cmrc("data", "perturb", reference, "--kind", "distract", "--out", tmp_path / "p")[0] == 0
    row = json.loads((tmp_path / "p.jsonl").read_bytes())
    (span,) = row["entities"]
    assert row["text"][int(span["start"]) : int(span["end"])] == "林小禾"


def test_perturb_names_what_each_kind_of_file_needs(cmrc, files, tmp_path):
    reference = files({"entities": ENTITIES}, {})[1]
    for path, finding in ((reference, "--kind distract"), (STORY, "--answers")):
        code, _, err = cmrc("data", "perturb", path, "--kind", "rename", "--out", tmp_path / "out")
        assert code == 2 and finding in err
