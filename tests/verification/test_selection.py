import pytest

from cmrc.verification.premise import premise
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of
from tests.verification.library import CHINESE, ENGLISH, WIKI, records


@pytest.fixture(scope="module")
def index():
    return index_of([*records(CHINESE | ENGLISH), WIKI])


def cited(index, claim):
    return [(one.document, one.sentence.number) for one in select(index, claim)]


@pytest.mark.parametrize(
    ("claim", "wanted"),
    [
        ("白鹭桥全长五百米。", {("bridge", 0), ("bridge", 2)}),
        ("白鷺橋全長五百米。", {("bridge", 0), ("bridge", 2)}),
        ("陆青禾出生在宁波。", {("painter", 0), ("painter", 2)}),
        ("An OTTER hunts fish.", {("d", 1)}),
        ("Elm Hall opened in 1950.", {(WIKI["id"], 2)}),
        # Only the name in a sentence found first tells whose birthplace matters.
        ("《雾港灯火》的导演出生在宁波。", {("film", 1), ("director", 0), ("director", 2)}),
        ("《雾港灯火》的导演出生在北京。", {("film", 1), ("director", 0), ("director", 2)}),
        (
            "Harbour Lights was directed by someone born in Paris.",
            {("Harbour_Lights", 1), ("b", 0), ("b", 2)},
        ),
        ("黑松隧道的全长超过白鹭桥。", {("tunnel", 2), ("bridge", 0), ("bridge", 2)}),
    ],
)
def test_the_needed_sentences_are_selected_and_no_other_document(index, claim, wanted):
    found = cited(index, claim)
    assert wanted <= set(found) and len(found) <= 5
    assert {document for document, _ in found} == {document for document, _ in wanted}


def test_a_document_that_matches_as_well_as_the_best_is_heard_too():
    index = index_of(CHINESE | {"old": "白鹭桥全长两百米。", "new": "白鹭桥全长四百米。"})
    assert sorted(cited(index, "白鹭桥全长一千米。")) == [("new", 0), ("old", 0)]


def test_a_claim_is_never_query_syntax(index):
    for claim in ('otters" OR "x', "NOT otters", "NEAR(otters dusk, 1)", "terms: ^otters* AND -"):
        assert cited(index, claim)[0] == ("d", 0)
    assert cited(index, "zebr*") == cited(index, "ott*") == []


def test_a_few_sentences_all_go_to_the_reader_whatever_their_words():
    index = index_of({"a": "天黑了。路灯亮了。", "b": "It rained."})
    assert premise(select(index, "现在是晚上"), "现在是晚上") == [
        "天黑了。",
        "路灯亮了。",
        "\nIt rained.",
    ]


def test_a_late_sentence_of_a_long_document_is_found_with_its_subject():
    filler = "这一带的风景四季不同，游人很多。" * 300
    texts = {name: f"{name}是一座山。{filler}山顶有一口古井。" for name in ("翠屏山", "落霞山")}
    index = index_of({str(number): text for number, text in enumerate(texts.values())})
    found = cited(index, "落霞山的山顶有古井。")
    assert (found[0], found[-1]) == (("1", 0), ("1", 301))


def test_long_sentences_leave_out_the_least_needed():
    long = "，".join(["这里有很多别的事情"] * 30)
    index = index_of({"a": f"熊猫{long}。竹子{long}。熊猫吃竹子{long}。" + "完。" * 3})
    assert [number for _, number in cited(index, "熊猫吃竹子") if number < 3] == [2]


@pytest.mark.parametrize(
    ("name", "claim", "expected"),
    [
        (WIKI["id"], "Elm Hall opened.", "Elm Hall (museum): It is a museum . It opened ( late )"),
        (WIKI["id"], "A museum opened.", "It is a museum . It opened ( late )"),
        ("12", "It opened on May 12.", "It is a museum . It opened ( late )"),
    ],
)
def test_a_title_is_read_only_if_it_names_what_the_sentences_omit(name, claim, expected):
    chosen = select(index_of([WIKI | {"id": name}]), claim)
    assert "".join(premise(chosen, claim)) == f"{expected} in 1931 ."
