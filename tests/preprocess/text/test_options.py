import pytest

from cmrc.preprocess.text.options import spelt_out


@pytest.mark.parametrize(
    ("option", "spelt"),
    [
        ("A和C", "米和盐"),
        ("Ａ、Ｂ都对", "米、油都对"),
        ("BC两项都正确", "油、盐两项都正确"),
        ("Both A and B", "Both 米 and 油"),
        ("以上都对", "油、盐、米都对"),
        ("上述三项均不正确", "油、盐、米均不正确"),
        ("None of the above", "None of 油、盐、米"),
    ],
)
def test_an_option_gets_the_texts_of_those_that_it_names(option, spelt):
    assert spelt_out(["米", "油。", "盐", option]) == ["米", "油。", "盐", spelt]
    assert spelt_out(["A. 米", "B、油", "（C）盐", f"D.{option}"])[-1] == spelt


@pytest.mark.parametrize(
    "options",
    [
        ["AB", "BC", "CD"],
        ["米", "油", "A和D"],
        ["米", "油", "ABS"],
        ["米", "油", "A Bear", "十岁以上"],
        ["米", "油", "60岁以上的人都免费", "桌子上面的书都是他的", "AB两地相距5千米", "AB", "2³"],
        ["以上都对", "以上都错"],
    ],
)
def test_other_options_stay_as_they_are(options):
    assert spelt_out(options) == options
