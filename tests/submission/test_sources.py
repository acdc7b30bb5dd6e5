from dataclasses import replace

import pytest

from cmrc.model.folder import SHIPPED, open_model
from cmrc.submission.draft import MODEL_CARD
from cmrc.submission.sources import Use, declared_sources, training_files


def record(name, **more):
    return {"file": name, "sha256": "a", "answers_sha256": "b", "questions": 2} | more


def with_history(*runs):
    return replace(open_model("lite"), history=list(runs))


def parts(name, encoder=None, lexicon=False):
    return {"name": name, "encoder": encoder, "lexicon": lexicon}


def shipped(*names):
    """Their sources, without preparing an encoder."""
    models = [open_model(name) for name in names]
    encoders = [m.encoder_source and {"source": m.encoder_source.origin} for m in models]
    members = [parts(n, e, n != "large") for n, e in zip(names, encoders, strict=True)]
    return declared_sources(models, members)


def test_lite_declares_only_what_is_behind_it():
    sources = shipped("lite")
    assert {source["use"] for source in sources} == {Use.CONTEST}
    text = str(sources)
    assert all(name in text for name in ("CMRC 2019", "DRCD", "Word vectors", "Ming and Qing"))
    assert not any(name in text for name in ("OCNLI", "C3", "RoBERTa", "encoder", "Model-written"))


def test_large_declares_its_encoder_and_keeps_apart_what_only_validated():
    uses = {source["name"].partition(",")[0]: source["use"] for source in shipped("large")}
    assert uses["The encoder XLM-RoBERTa large"] == uses["Model-written examples"] == Use.CONTEST
    assert uses["OCNLI"] == Use.VALIDATION and "Word vectors" not in uses
    # The fine-tuned one: the user track's lower adapters come from it, through those of spans.
    assert uses["XLM-RoBERTa large"] == Use.CONTEST
    assert uses["FinRE"] == Use.OTHER_TASKS


@pytest.mark.parametrize("validating", [False, True])
def test_the_model_card_credits_the_sources_of_the_shipped_models(validating):
    """A file that no entry of sources.toml matches shows here with None for its terms."""
    sources = shipped(*SHIPPED)
    trained = {source["name"] for source in sources if source["use"] != Use.VALIDATION}
    rows = {
        "| {name} | {by} | {address} | {terms} |".format(**source)
        for source in sources
        if (source["name"] not in trained) == validating
    }
    credits = MODEL_CARD.read_text("utf-8").partition("## Licence and credits")[2]
    section = credits.split("### Only for validation")[validating]
    assert set([line for line in section.splitlines() if line.startswith("|")][2:]) == rows


def test_each_member_of_an_ensemble_answers_for_its_own_record():
    tales = record("x.doc_query", made={"from": {"tales.txt": "c"}})
    official = record("train.doc_query.part.0.zip")
    first = with_history({"train": [official], "valid": [official, record("ocnli.dev.json")]})
    second = with_history({"train": [tales, tales, official], "valid": [record("mine.csv")]})
    members = [parts("a"), parts("b", {"source": "someone/bert@1"})]
    sources = declared_sources([first, second], members)
    assert [(s["name"], s["use"], s["models"], s["terms"], s["official"]) for s in sources] == [
        ("CMRC 2017 training set", "contest", ["a", "b"], "CC BY-SA 4.0", True),
        ("OCNLI", "validation", ["a"], "CC BY-NC 2.0", False),
        ("someone/bert@1", "contest", ["b"], None, False),
        ("tales.txt", "contest", ["b"], None, False),
        ("mine.csv", "validation", ["b"], None, False),
    ]
    assert training_files([first, second]) == [
        {"file": official["file"], "sha256": "a", "outside": False, "for_contest": True},
        {"file": "tales.txt", "sha256": "c", "outside": True, "for_contest": True},
    ]
