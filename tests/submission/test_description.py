import pytest

from cmrc.submission.description import describe


def manifest(name):
    score = {"track": "cloze", "right": 1, "total": 2, "unseen_right": 0, "unseen_total": 0}
    run = {"model": name, "seconds": 1, "peak_megabytes": 1, "predictions": name, "scores": [score]}
    machine = {"platform": "linux-x86_64", "python": "3.11"}
    model = {"name": name, "preset": name, "encoder": {"source": name}, "lexicon": False}
    return {
        **machine,
        "cmrc": "1",
        "wheels": [],
        "least_release": "2.28",
        "tried": True,
        "systems": [name, name],
        "single": name,
        "models": [model],
        "measured_on": {**machine, "processor": "CPU", "cores": 2},
        "validation": [{"file": name, "runs": [run], "trained_on": 1, "questions": 2}],
        "training_files": [{"file": name, "outside": True, "sha256": "0" * 64}],
    }


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("![ODD](x)<b>*a*", "`![ODD](x)<b>*a*`"),
        ("`ODD``<b>", "``` `ODD``<b> ```"),
        ("ODD\n# heading", "`ODD\\u000a# heading`"),
        ("www.ODD.example", "`www.ODD.example`"),
        ("ODD|x", "`ODD|x`"),
    ],
)
def test_a_name_is_only_ever_text(name, shown):
    for text in describe(manifest(name), []).values():
        rows = "".join(line for line in text.splitlines() if line.startswith("|"))
        assert rows.count("ODD") == rows.count(shown.replace("|", "\\|")) == 7
        assert text.count("ODD") == text.replace("\\|", "|").count(shown)
