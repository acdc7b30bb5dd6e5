import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmrc.model.pretrained.lexical import LEXICAL_FEATURES, lexical_features
from cmrc.model.pretrained.sequence import Question, Sequencer
from cmrc.model.pretrained.training.passes import Labelled, group, teachable
from cmrc.vocab.subwords import Subwords, from_wordpieces, prune
from tests.helpers import example


@pytest.fixture(scope="module")
def subwords(tiny_roberta, tmp_path_factory):
    path = tmp_path_factory.mktemp("subwords") / "tokenizer.json"
    whole = (tiny_roberta / "tokenizer.json").read_text(encoding="utf-8")
    path.write_text(prune(whole)[0], encoding="utf-8")
    return Subwords(path)


def spelt(subwords, tokens):
    pieces = map(subwords._tokenizer.id_to_token, map(int, tokens))
    return "".join(pieces).replace("<mask>", "_")


def question(passage, asked):
    return Question.of(example(passage, asked))


def test_words_are_cut_alone_and_only_latin_ones_get_a_space(subwords):
    assert [len(subwords.cut(word)) for word in ("苹果", "小熊", "Tom", "я", "\u200b")] == [
        1,
        2,
        1,
        1,
        1,
    ]
    assert spelt(subwords, subwords.cut("Tom") + subwords.cut("，")) == "▁Tom,"
    assert subwords.mask not in subwords.cut("<mask>")
    assert subwords._tokenizer.token_to_id("▁привет") is None


def test_a_berts_vocabulary_serves_too(tiny_bert, tmp_path):
    (tmp_path / "t").write_text(from_wordpieces(tiny_bert / "vocab.txt"), encoding="utf-8")
    words = Subwords(tmp_path / "t")
    assert (words.start, words.end, words.mask, words.cut("2013")) == (2, 3, 4, [5, 6])


def test_the_encoder_sees_simplified_text_that_folding_would_damage():
    assert question("这 是 著名 的 著作", "谁 的 著作 ？").words[2:] == ["著名", "的", "著作"]
    assert question("这 是 著名 的 著作", "谁 的 著作 ？").after == ["的", "著作", "。"]
    assert question("他 看 著 蘋果", "誰 看 蘋果").words == ["他", "看", "着", "苹果"]


def test_a_persons_question_follows_as_a_statement_with_three_branches(subwords):
    asked, sequencer = (
        question("小熊 买 了 苹果 。", "小熊 买 了 什么 ？"),
        Sequencer(subwords, 128),
    )
    arrays = sequencer.lay_out([asked], sequencer.windows(asked)[0])
    parts = [
        "<s>小熊买了苹果。小熊买了_。</s>",
        "小熊买了__。",
        "小熊买了___。",
        "问:小熊买了什么?答:_。",
    ]
    assert spelt(subwords, arrays["tokens"]) == "".join(parts)
    assert arrays["masks"].tolist() == [[11, 18, 19, 25, 26, 27, 40]]
    assert arrays["positions"][arrays["masks"][0, :6]].tolist() == [11, 11, 12, 11, 12, 13]
    assert arrays["pieces"][[0, 3]].tolist() == [[1, 2, 2], [5, 5, 5]]
    visible = arrays["visible"]
    assert visible[:14, :14].all() and not visible[:14, 14:].any()
    assert np.flatnonzero(visible[18]).tolist() == [*range(7), 13, *range(14, 21)]


@settings(max_examples=60)
@given(st.integers(1, 400), st.integers(0, 400), st.booleans(), st.integers(1, 60))
def test_windows_cover_every_word_and_fit_the_encoder(subwords, size, blank, cloze, asked_size):
    words = [["小熊", "买", "苹果", "兔子" * 9][index % 4] for index in range(size)]
    asked = ["狐狸"] * asked_size + ["XXXXX" if cloze else "什么"] + ["买"] * asked_size
    if cloze:
        words.insert(blank, "XXXXX")
    posed, sequencer = question(" ".join(words), " ".join(asked)), Sequencer(subwords, 128)
    windows = sequencer.windows(posed)
    assert {word for window in windows for word in range(*window)} == set(range(len(words)))
    assert windows[0].holds_blank(posed) == cloze
    for window in windows:
        arrays = sequencer.lay_out([posed], window)
        assert arrays["positions"].max() < 128
        assert (arrays["tokens"][arrays["masks"]] == subwords.mask).all()


def test_blanks_of_one_passage_share_a_pass_unless_that_hides_their_answer(subwords):
    line = "小熊 买 苹果 ， 小熊 画 苹果 ， 找 苹果".split()

    def blanked(position):
        text = " ".join([*line[:position], "XXXXX", *line[position + 1 :]])
        return Labelled(question(text, text), line[position])

    members = [*map(blanked, (0, 2, 4)), Labelled(question(" ".join(line), "谁 买"), "小熊")]
    assert group([member.story() for member in members], 8) == [[0, 1, 2], [3]]
    assert group([member.story() for member in members], 2) == [[0, 2], [1], [3]]
    assert teachable(Sequencer(subwords, 128), members[:3])[0] == [members[1]]


def test_lexical_features_of_a_word_with_the_blanks_neighbours():
    asked = question("小熊 买 苹果 。\n大家 买 XXXXX 。", "大家 买 XXXXX 。")
    features = lexical_features(asked.keys, [asked.query])
    assert features.shape == (8, 1, LEXICAL_FEATURES)
    # Once in the passage, two characters, first met at 2 of 8, four words before the blank.
    expected = [0.25, 1, 0.25, 0, 1, 0, 1, 0.25, 0, 0, 0, 0]
    np.testing.assert_allclose(features[2, 0, :12], expected)
    near = 1 - np.log(5) / np.log(500)
    np.testing.assert_allclose(features[2, 0, 13:], [near, 0, 1, 1, 1, 1, 0, 0, 0], atol=1e-6)
