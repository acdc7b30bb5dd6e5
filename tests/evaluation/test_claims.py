import pytest

from cmrc.evaluation.claims import evaluate_claims
from cmrc.support.errors import Faults, InputError
from tests.verification.library import write_lines

NEITHER = "NOT ENOUGH INFO"


def gold(name, label, *groups):
    evidence = [[[9, 9, *sentence] for sentence in group] for group in groups]
    return {"id": name, "claim": "c", "label": label, "evidence": evidence}


def predicted(name, label, *evidence):
    return {"id": name, "predicted_label": label, "predicted_evidence": evidence}


REFERENCE = [
    gold(1, "SUPPORTS", [("a", 0), ("b", 1)], [("Cafe\u0301", 2)]),
    gold(2, "REFUTES", [("a", 0), ("b", 1)]),
    gold(3, "REFUTES", [("a", 5)]),
    gold(4, "SUPPORTS", [("a", 1)]),
    gold(5, "SUPPORTS", [("a", 1)]),
    gold(6, NEITHER, [(None, None)]),
]
PREDICTIONS = [
    predicted(6, "not enough info", ("z", 0)),  # right, whatever its evidence
    predicted("1", "supports", ("a", 0), ("Caf\xe9", 2), ("z", 0)),  # right; precision 2/3
    predicted(2, "REFUTES", ("b", 1)),  # half a group; precision 1
    predicted(3, "REFUTES", *(("a", n) for n in range(6))),  # the sixth is ignored; precision 0
    predicted(4, "REFUTES", ("a", 1), ("a", 2)),  # a whole group, but the wrong label; 1/2
]  # 5 is missing; precision 1


@pytest.fixture
def score(tmp_path):
    def run(predictions, reference=REFERENCE, strict=False, **options):
        paths = write_lines(tmp_path / "p", predictions), write_lines(tmp_path / "r", reference)
        return evaluate_claims(*paths, Faults(strict), **options)

    return run


def test_scores_match_hand_computation(score):
    found = score(PREDICTIONS)
    precision, recall = (2 / 3 + 1 + 0 + 1 / 2 + 1) / 5, 2 / 5
    assert {name: one["score"] for name, one in found.scores.items()} == pytest.approx(
        {
            "fever_score": 2 / 6,
            "label_accuracy": 4 / 6,
            "evidence_precision": precision,
            "evidence_recall": recall,
            "evidence_f1": 2 * precision * recall / (precision + recall),
        }
    )
    assert all(o["interval"][0] < o["score"] < o["interval"][1] for o in found.scores.values())
    lines = found.as_text().split("\n")
    assert lines[0] == "FEVER score 33.33% on 6 claims, 95% interval 9.7% to 70.0%"
    assert lines[-1] == "1 missing, counted as wrong: 5"


def test_predictions_without_ids_go_by_position(score):
    predictions = [{"predicted_label": label} for label in ("SUPPORTS", "REFUTES", "SUPPORTS")]
    assert score(predictions).scores["label_accuracy"]["right"] == 2


def test_a_reference_whose_evidence_is_text_scores_only_labels(score):
    reference = [{"id": n, "claim": "c", "evidence": "e", "label": "REFUTES"} for n in (1, 2)]
    found = score([predicted(1, "REFUTES"), predicted(2, NEITHER)], reference)
    assert {name: one["score"] for name, one in found.scores.items()} == {"label_accuracy": 0.5}


def test_two_systems_are_compared_claim_by_claim(score, tmp_path):
    other = write_lines(tmp_path / "o", [predicted(5, "SUPPORTS", ("a", 1))])
    found = score(PREDICTIONS, against=other).as_json()["against"]
    assert (found["wins"], found["losses"], found["fever_score"]["right"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("predictions", "reference", "message"),
    [
        ([predicted(1, "TRUE")], REFERENCE, "p:1: \"predicted_label\" is 'TRUE'. Give one of"),
        ([predicted(1, "REFUTES", ("a", "0"))], REFERENCE, 'p:1: "predicted_evidence" is'),
        ([predicted(1, "REFUTES")] * 2, REFERENCE, "p:2: claim 1 is repeated"),
        ([predicted(7, "REFUTES")], REFERENCE, "p:1: the reference has no claim 7"),
        (PREDICTIONS, REFERENCE, "p:1: has no prediction for 5"),
        ([], [{"id": 1, "claim": "c"}], 'r:1: "label" is missing'),
        ([], [gold(1, "REFUTES", [("a",)])], 'r:1: "evidence" is'),
        ([], REFERENCE[:1] * 2, "r:2: the id 1 is also at"),
    ],
)
def test_faults_are_named(score, predictions, reference, message):
    with pytest.raises(InputError, match=message):
        score(predictions, reference, strict=True)
