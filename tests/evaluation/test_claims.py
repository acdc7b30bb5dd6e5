import pytest

from cmrc.evaluation.claims import evaluate_claims
from cmrc.preprocess.formats.fever import page_id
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
        ([predicted(1, "MAYBE")], REFERENCE, "p:1: \"predicted_label\" is 'MAYBE'. Give one of"),
        ([predicted(1, "REFUTES", ("a", "0"))], REFERENCE, 'p:1: "predicted_evidence" is'),
        ([predicted(1, "REFUTES")] * 2, REFERENCE, "p:2: claim 1 is repeated"),
        ([predicted(7, "REFUTES")], REFERENCE, "p:1: the reference has no claim 7"),
        (PREDICTIONS, REFERENCE, "p:1: has no prediction for 5"),
        ([], [{"id": 1, "claim": "c"}], 'r:1: "label" is missing'),
        ([], [gold(1, "REFUTES", [("a",)])], 'r:1: "evidence" is'),
        ([], REFERENCE[:2] * 2, "r:3: the id 1 is also at"),
        ([predicted(1, "REFUTES")], REFERENCE[:1] * 2, "p:1: has 1 prediction for 2 claims"),
        ([], REFERENCE, "p:1: holds no predictions"),
    ],
)
def test_faults_are_named(score, predictions, reference, message):
    with pytest.raises(InputError, match=message):
        score(predictions, reference, strict=True)


@pytest.mark.parametrize(
    "evidence",
    [[[7, None, None, None]], [[[7, None, None, None]]], [], None, [[{"page_title": None}]]],
)
def test_not_enough_info_may_have_any_evidence(score, evidence):
    found = {"id": 1.0, "claim": "c", "label": "Entailment"}
    found["evidence"] = [[{"annotation_id": 3, "page_title": "灯塔", "sentence_id": 2.0}]]
    reference = [found, {"id": 2, "claim": "c", "label": "neutral", "evidence": evidence}]
    predictions = [predicted(2.0, NEITHER), predicted(1, "SUPPORTS", ("灯塔", 2))]
    assert score(predictions, reference, strict=True).rights == [True, True]


@pytest.mark.parametrize(("mine", "right"), [((0, 0), (0, 0)), ((0, 0), (5, 6)), ((1, 0), (9, 9))])
def test_with_one_id_on_every_line_claims_go_by_position(score, mine, right):
    labels = "SUPPORTS", "REFUTES"
    reference = [gold(n, label, [("a", 0)]) for n, label in zip(right, labels, strict=True)]
    predictions = [predicted(n, "REFUTES", ("a", 0)) for n in mine]
    assert score(predictions, reference, strict=True).rights == [False, True]


def test_a_title_that_fevers_scorer_would_miss_is_named(score, capsys):
    reference = [gold(1, "SUPPORTS", [("Zoe\u0308", 0)])]
    for title, is_named in ((page_id("Zo\xeb"), False), ("Zo\xeb", True)):
        assert score([predicted(1, "SUPPORTS", (title, 0))], reference).rights == [True]
        assert ("FEVER's own scorer" in capsys.readouterr().err) is is_named
