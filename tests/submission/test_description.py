import pytest

from cmrc.submission.description import describe


def source(name, use="contest", **more):
    unknown = dict.fromkeys(("chinese", "by", "address", "terms"))
    return {"name": name, "use": use, "official": False, "models": ["m"], **unknown, **more}


def manifest(name="m", **changes):
    score = {"track": "cloze", "right": 1, "total": 2, "unseen_right": 0, "unseen_total": 0}
    run = {"model": name, "seconds": 1, "peak_megabytes": 1, "predictions": name, "scores": [score]}
    machine = {"platform": "linux-x86_64", "python": "3.11"}
    encoder = {"source": name, "layers": 2, "width": 16, "heads": 4, "parameters": 1000}
    model = {"name": name, "preset": name, "reader": "pretrained", "encoder": encoder}
    model |= {"settings": {"rank": 16}, "parameters": {"weights.npz": 234}}
    return {
        **machine,
        "cmrc": "1",
        "carries_python": False,
        "wheels": [],
        "least_release": "2.28",
        "tried": True,
        "systems": [name, name],
        "single": name,
        "models": [model],
        "measured_on": {**machine, "processor": "CPU", "cores": 2},
        "timing": None,
        "validation": [{"file": name, "runs": [run], "trained_on": 1, "questions": 2}],
        "sources": [source(name)],
        "training_files": [{"file": name, "outside": True, "for_contest": True, "sha256": "0"}],
    } | changes


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("![ODD](x)<b>*a*", "`![ODD](x)<b>*a*`"),
        ("`ODD``<b>", "``` `ODD``<b> ```"),
        ("ODD\n# heading", "`ODD\\u000a# heading`"),
        ("www.ODD.example", "`www.ODD.example`"),
        ("ODD|x", "`ODD|x`"),
        ("{ODD}$x", "`{ODD}$x`"),
    ],
)
def test_a_name_is_only_ever_text(name, shown):
    for text in describe(manifest(name)).values():
        rows = "".join(line for line in text.splitlines() if line.startswith("|"))
        assert rows.count("ODD") == rows.count(shown.replace("|", "\\|")) == 6
        assert text.count("ODD") == text.replace("\\|", "|").count(shown)


def test_a_model_has_its_architecture_settings_and_parameters():
    english, chinese = describe(manifest()).values()
    assert "low-rank adapters" in english and "2 layers, 16 wide, with 4 heads | 1,000 |" in english
    assert "| In all | 1,234 |" in english and "| 合计 | 1,234 |" in chinese
    assert "`rank=16`" in english and "`rank=16`" in chinese
    assert "The pretrained encoder is outside data too" in english


def test_sources_stand_under_their_use():
    sources = [source("THIRD", "validation"), source("FIRST"), source("SECOND", "other tasks")]
    english, _ = describe(manifest(sources=sources)).values()
    marks = (
        "answer the contest's",
        "FIRST",
        "trained only",
        "SECOND",
        "only validated",
        "THIRD",
    )
    assert sorted(marks, key=english.index) == list(marks)
    assert english.count("Not known to cmrc") == 3


@pytest.mark.parametrize(
    ("outside", "verdicts"),
    [
        ([], ("**No outside data was used.**", "**未使用外部数据。**")),
        (["validation"], ("was used, only to validate.**", "**外部数据仅用于验证。**")),
        (["validation", "contest"], ("**Outside data was used.**", "**使用了外部数据。**")),
    ],
)
def test_the_verdict_on_outside_data(outside, verdicts):
    sources = [source("train", official=True), *(source("x", use) for use in outside)]
    texts = describe(manifest(sources=sources)).values()
    assert all(verdict in text for verdict, text in zip(verdicts, texts, strict=True))


def test_the_times_say_which_was_measured():
    timing = {"questions": 500, "synthetic": False, "start_up_seconds": 6, "seconds": 900}
    timing |= {"core_seconds": 1700, "int8_rate": 370, "slowdown": 10.0, "seconds_on_server": 1800}
    english, chinese = describe(manifest(timing=timing)).values()
    assert "| 15 min | Measured on 500 questions of the validation files" in english
    assert "E5-2650 v3 | 30 min | Computed, and not measured |" in english
    assert "| 30 min | 推算所得，未经实测 |" in chinese
    assert "K40m stays idle" in english and "K40m 不会被使用" in chinese
