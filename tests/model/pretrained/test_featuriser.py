from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmrc.model.pretrained.featuriser import Featuriser, Window, collate
from cmrc.model.pretrained.lexical import LEXICAL_FEATURES, lexical_features
from cmrc.model.pretrained.tasks import Runtime
from cmrc.model.pretrained.tasks.evidence import cited
from cmrc.model.pretrained.tasks.labels import Choices, Claims
from cmrc.model.pretrained.tasks.spans import LONGEST, Spans
from cmrc.model.pretrained.tasks.words import Question, Words
from cmrc.preprocess.example import Example, Span, Task, Text
from cmrc.vocab.subwords import Subwords, from_wordpieces, prune
from tests.helpers import example


@pytest.fixture(scope="module")
def subwords(tiny_roberta, tmp_path_factory):
    path = tmp_path_factory.mktemp("subwords") / "tokenizer.json"
    whole = (tiny_roberta / "tokenizer.json").read_text(encoding="utf-8")
    path.write_text(prune(whole)[0], encoding="utf-8")
    return Subwords(path)


@pytest.fixture(scope="module")
def featuriser(subwords):
    return Featuriser(subwords, 128, crowding=0.3)


def asking(passage, question, task=Task.SPANS, **fields):
    return Example("", Text(passage), Text(question), task=task, **fields)


def taught(task, examples, most_tokens=512, seed=0):
    return task.for_training(examples, most_tokens, np.random.default_rng(seed))


def spelt(subwords, tokens):
    pieces = map(subwords._tokenizer.id_to_token, map(int, tokens))
    return "".join(pieces).replace("<mask>", "_")


def question(subwords, passage, asked):
    return Question.of(example(passage, asked), Featuriser(subwords, 128))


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
    subwords = SimpleNamespace(stand_ins=lambda text: {})
    assert question(subwords, "这 是 著名 的 著作", "谁 的 著作 ？").words[2:] == [
        "著名",
        "的",
        "著作",
    ]
    assert question(subwords, "这 是 著名 的 著作", "谁 的 著作 ？").after == ["的", "著作", "。"]
    assert question(subwords, "他 看 著 蘋果", "誰 看 蘋果").words == ["他", "看", "着", "苹果"]


def test_a_persons_question_follows_as_a_statement_with_three_branches(subwords):
    asked, words = (
        question(subwords, "小熊 买 了 苹果 。", "小熊 买 了 什么 ？"),
        Words(Featuriser(subwords, 128)),
    )
    arrays = words.encode([asked], words.windows(asked)[0])
    parts = [
        "<s>小熊买了苹果。小熊买了_。</s>",
        "小熊买了__。",
        "小熊买了___。",
        "问:小熊买了什么?答:_。",
    ]
    assert spelt(subwords, arrays["tokens"]) == "".join(parts)
    assert arrays["masks"].tolist() == [11, 18, 19, 25, 26, 27, 40]
    assert arrays["positions"][arrays["masks"][:6]].tolist() == [11, 11, 12, 11, 12, 13]
    assert arrays["word_tokens"][[0, 3]].tolist() == [[1, 2, 2], [5, 5, 5]]
    visible = arrays["attention_mask"]
    assert visible[:14, :14].all() and not visible[:14, 14:].any()
    assert np.flatnonzero(visible[18]).tolist() == [*range(7), 13, *range(14, 21)]


@pytest.mark.parametrize("crowding", [0.0, 0.3])
@settings(max_examples=60)
@given(st.integers(1, 400), st.integers(0, 400), st.booleans(), st.integers(1, 60))
def test_windows_cover_every_word_and_fit_the_encoder(
    subwords, crowding, size, blank, cloze, asked_size
):
    words = [["小熊", "买", "苹果", "兔子" * 9][index % 4] for index in range(size)]
    asked = ["狐狸"] * asked_size + ["XXXXX" if cloze else "什么"] + ["买"] * asked_size
    if cloze:
        words.insert(blank, "XXXXX")
    posed, task = (
        question(subwords, " ".join(words), " ".join(asked)),
        Words(Featuriser(subwords, 128, crowding=crowding)),
    )
    windows = task.windows(posed)
    assert {word for window in windows for word in range(*window)} == set(range(len(words)))
    assert posed.has_blank_in(windows[0]) == cloze
    for window in windows:
        arrays = task.encode([posed], window)
        assert arrays["positions"].max() < 128
        assert (arrays["tokens"][arrays["masks"]] == subwords.mask).all()


def test_a_passage_a_little_too_long_for_a_persons_question_is_read_at_once(featuriser):
    task, subwords = Words(featuriser), featuriser.subwords
    posed = question(subwords, "小熊 买 苹果 。 " * 27, "小熊 买 了 什么 ？")
    (window,) = task.windows(posed)
    arrays = task.encode([posed], window)
    steps = np.diff(arrays["positions"][: 1 + 135 + 6 + 1])
    assert arrays["positions"].max() < 128 and set(steps) == {0, 1}
    assert steps[135:].all() and (steps[1:] + steps[:-1]).all()  # no three share a position
    blank = arrays["positions"][arrays["masks"][0]]
    assert (arrays["positions"][arrays["masks"][:6]] - blank).tolist() == [0, 0, 1, 0, 1, 2]
    assert len(task.windows(question(subwords, "小熊 买 苹果 。 " * 30, "小熊 买 了 什么 ？"))) == 2


def test_words_that_the_encoder_lacks_stay_different(featuriser):
    posed = question(featuriser.subwords, "蝈 买 了 鸬 。", "蝈 买 了 什么 ？")
    tokens = Words(featuriser).encode([posed], Window(0, 5))["tokens"]
    assert tokens[1] == tokens[6] != tokens[4] and posed.keys[0] == "蝈"


def test_blanks_share_a_sequence_unless_that_hides_their_answer(featuriser):
    line = "小熊 买 苹果 ， 小熊 画 苹果 ， 找 苹果".split()

    def blanked(position):
        text = " ".join([*line[:position], "XXXXX", *line[position + 1 :]])
        return example(text, text, line[position])

    (arrays,) = taught(Words(featuriser), list(map(blanked, (0, 2, 4))))
    assert spelt(featuriser.subwords, arrays["tokens"]).startswith("<s>小熊买_,小熊画苹果")
    assert arrays["answers"].tolist() == [4]  # 小熊, 买, 画, 苹果
    assert taught(Words(featuriser), list(map(blanked, (0, 4)))) == []


def test_lexical_features_of_a_word_with_the_blanks_neighbours(subwords):
    asked = question(subwords, "小熊 买 苹果 。\n大家 买 XXXXX 。", "大家 买 XXXXX 。")
    features = lexical_features(asked.keys, [asked.query])
    assert features.shape == (8, 1, LEXICAL_FEATURES)
    # Once in the passage, two characters, first met at 2 of 8, four words before the blank.
    expected = [0.25, 1, 0.25, 0, 1, 0, 1, 0.25, 0, 0, 0, 0]
    np.testing.assert_allclose(features[2, 0, :12], expected)
    near = 1 - np.log(5) / np.log(500)
    np.testing.assert_allclose(features[2, 0, 13:], [near, 0, 1, 1, 1, 1, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("asked", "options", "expected"),
    [
        ("什么画了风筝？", (), "什么画了风筝?_</s>"),
        ("兔子画了风筝。", (), "兔子画了风筝。?_</s>"),
        ("兔子画了____。", (), "兔子画了_。</s>"),
        ("画了什么？", ("风筝", "苹果"), "画了什么?</s>苹果?_风筝?_"),
    ],
)
def test_what_is_asked_follows_the_passage_with_its_masks(featuriser, asked, options, expected):
    pair = featuriser.pair(asking("兔子画了风筝。", asked), sorted(options))
    arrays = featuriser.encode(pair, next(pair.passage.windows(pair.room)))
    assert spelt(featuriser.subwords, arrays["tokens"]) == f"<s>兔子画了风筝。</s></s>{expected}"
    masks = np.flatnonzero(arrays["tokens"] == featuriser.subwords.mask)
    assert arrays["masks"].tolist() == masks.tolist()


def test_options_share_their_positions_and_see_all_but_each_other(featuriser):
    choice = asking(
        "兔子画了风筝。", "什么？", Task.CHOICES, options=("小熊", "兔子"), answer="小熊"
    )
    (arrays,) = taught(Choices(featuriser), [choice])
    (one, other), mask = arrays["masks"], arrays["attention_mask"]
    assert arrays["positions"][one] == arrays["positions"][other]
    assert mask[: one - 3].all() and mask[:, : one - 3].all()
    assert not mask[one, one + 1 :].any() and not mask[other, one - 3 : one + 1].any()
    assert arrays["answers"].tolist() == [2]  # 兔子 sorts first


@pytest.mark.parametrize("sentences", [1, 15, 16, 17, 40, 300])
def test_windows_fit_the_encoder_and_overlap_to_cover_the_passage(featuriser, sentences):
    pair = featuriser.pair(asking("兔子画了风筝。" * sentences, "谁画了风筝？"))
    windows = list(pair.passage.windows(pair.room))
    assert max(len(featuriser.encode(pair, window)["tokens"]) for window in windows) <= 128
    starts, ends = zip(*windows, strict=True)
    assert (starts[0], ends[-1]) == (0, len(pair.passage.pieces))
    assert all(end - start >= 14 for start, end in zip(starts[1:], ends, strict=False))
    assert len(windows) <= 1 + sentences // 10


@pytest.mark.parametrize("options", [(), ("兔子" * 30, "小熊" * 30)])
def test_too_long_a_question_has_an_excess_and_still_fits_with_its_masks(featuriser, options):
    short = featuriser.pair(asking("兔子画了风筝。", "____" + "画了风筝。" * 19))
    assert short.excess == 0 and len(short.asked) == 96
    pair = featuriser.pair(asking("兔子画了风筝。" * 30, "____" + "画了风筝。" * 20), options)
    assert pair.excess == 101 + 62 * len(options) - 96
    for window in pair.passage.windows(pair.room):
        arrays = featuriser.encode(pair, window)
        assert len(arrays["tokens"]) <= 128 and len(arrays["masks"]) == max(len(options), 1)
        assert (arrays["tokens"][arrays["masks"]] == featuriser.subwords.mask).all()


def answer_tokens(featuriser, arrays):
    start, length = divmod(arrays["answers"].item() - 2, LONGEST)
    first, last = arrays["word_tokens"][[start, start + length]]
    return spelt(featuriser.subwords, arrays["tokens"][first[0] : last[2] + 1])


@pytest.mark.parametrize("before", [0, 20, 49])
def test_a_training_window_points_at_its_answer(featuriser, before):
    passage = "兔子画了风筝。" * before + "小熊买了苹果。" + "兔子画了风筝。" * (49 - before)
    asked = asking(passage, "什么？", answer_span=Span(7 * before + 1, 7 * before + 7))
    sizes = []
    for seed in range(5):
        (arrays,) = taught(Spans(featuriser), [asked], 40, seed)
        # The last stop is left out, and a start inside a word takes the whole word.
        assert answer_tokens(featuriser, arrays) in ("小熊买了苹果", "熊买了苹果")
        sizes.append(np.count_nonzero(arrays["word_ids"]))
    assert 36 <= np.median(sizes) <= 40


def test_an_answer_longer_than_the_window_is_still_taught_and_none_is_the_first(subwords):
    task, passage = Spans(Featuriser(subwords, 256)), "兔子画了风筝。" * 50
    asked = [asking(passage, "什么？", answer_span=span) for span in (Span(14, 63), None)]
    long, none = taught(task, asked, 16)
    assert answer_tokens(task.featuriser, long) == ("兔子画了风筝。" * 7)[:-1]
    assert none["answers"].tolist() == [[1]]
    assert [one["further_answers"].tolist() for one in (long, none)] == [[1], [0]]


def test_each_item_of_a_list_is_taught_with_the_others_taken(featuriser):
    asked = asking("小熊 画了 兔子", "谁 ？", answer_parts=(Span(0, 2), Span(6, 8)))
    (arrays,) = taught(Spans(featuriser), [asked])
    items = [2, 2 + 2 * LONGEST]
    assert arrays["answers"].tolist() == [items]
    assert arrays["further_answers"].tolist() == [1, *items]
    assert arrays["taken"].tolist() == [[1, 0, 1], [0, 0, 1], [1, 0, 0]]


def head_that_gives(words, odds, further, evidence=((1, 1),)):
    """`odds` are by a span's first and last word. Times `further`, they are against stopping."""
    table = np.zeros((words, LONGEST))
    for (first, last), value in odds.items():
        table[first, last - first] = value
    rows = (np.append(1, table * factor) for factor in (1, further))
    first, second = (row[None, None] / row.sum() for row in rows)
    outputs = {"probabilities": first, "further": second, "evidence": np.array([evidence])}
    return Runtime(lambda batch: {}, lambda batch: outputs)


def test_spans_that_read_alike_are_pooled_and_count_against_no_answer(featuriser):
    runtime = head_that_gives(3, {(0, 0): 2, (2, 2): 3, (0, 2): 6}, further=0)
    found = Spans(featuriser).predict(asking("小熊 兔子 小熊", "谁 ？"), runtime).ranked()
    assert [(one.text, one.span) for one in found] == [
        ("小熊 兔子 小熊", (0, 8)),
        ("小熊", (6, 8)),
        ("", None),
    ]
    assert [one.probability for one in found] == pytest.approx([6 / 12, 5 / 12, 1 / 12])


def test_a_list_takes_its_share_of_the_odds_and_cites_the_sentence_of_each_item(featuriser):
    evidence = [[0.9, 0.1], [0.1, 0.9], [0.9, 0.1]]
    runtime = head_that_gives(5, {(0, 0): 3, (4, 4): 3}, 1, evidence)
    found = Spans(featuriser).predict(asking("小熊 。\n大家 。\n兔子", "谁 ？"), runtime)
    best, _, one, _ = found.ranked()
    # Either comes first at odds of 3, and the other follows three times in four.
    assert best == ("小熊；兔子", pytest.approx(4.5 / 7), None, ((0, 2), (10, 12)))
    assert found.evidence(best) == [(0, 4), (10, 12)]
    assert (one.text, one.probability) == ("小熊", pytest.approx(0.75 / 7))
    assert found.evidence(one) == [(0, 4), (5, 9)]


def test_too_long_a_list_gives_as_many_items_as_it_can(featuriser):
    runtime = head_that_gives(30, {(n, n): 100 for n in range(30)}, 1)
    asked = asking(" ".join(map(str, range(30))), "谁 ？")
    assert len(Spans(featuriser).predict(asked, runtime).ranked()[0].parts) == 20


def test_a_list_names_nothing_twice(featuriser):
    runtime = head_that_gives(3, {(0, 0): 9, (1, 1): 9, (2, 2): 9}, 1)
    found = Spans(featuriser).predict(asking("小熊 兔子 小熊", "谁 ？"), runtime)
    assert found.ranked()[0].parts == ((0, 2), (3, 5))


def test_a_cell_follows_its_columns_name_and_starts_at_its_own_token(featuriser):
    pair = featuriser.pair(asking("大家\t苹果\t风筝\n兔子\t12\t95", "什么？"))
    arrays = featuriser.encode(pair, Window(0, len(pair.passage.pieces)))
    assert pair.example.passage.spellings[-2:] == ["12", "95"]
    first, _, last = arrays["word_tokens"][-1]
    lead = arrays["tokens"][first - pair.leads[-1] : first]
    assert arrays["tokens"][first : last + 1].tolist() == featuriser.subwords.cut("95")
    assert "风筝" in spelt(featuriser.subwords, lead)


@pytest.mark.parametrize(
    ("evidences", "labels"), [(("小熊买了",), [1, 2, 1]), (("大家",), [0, 0, 0]), ((), [0, 0, 0])]
)
def test_a_sentence_is_evidence_if_it_holds_some_of_that(featuriser, evidences, labels):
    passage = "兔子画了。小熊买了。兔子。"
    claim = asking(passage, "什么", Task.CLAIMS, answer="REFUTES", evidences=evidences)
    (arrays,) = taught(Claims(featuriser), [claim])
    assert arrays["is_evidence"].tolist() == labels
    assert spelt(featuriser.subwords, arrays["tokens"][arrays["sentence_ids"] == 2]) == "小熊买了。"


def test_an_evidence_head_that_has_learnt_nothing_cites_only_the_answers_sentence():
    scored = dict.fromkeys([Span(0, 5), Span(5, 9), Span(9, 12)], 0.5)
    assert (cited(scored), cited(scored, [Span(6, 7)])) == ([], [(5, 9)])


def test_a_blank_in_a_claim_is_not_where_its_verdict_is_read(featuriser):
    asked = featuriser.pair(asking("兔子画了风筝。", "____画了风筝", Task.CLAIMS)).asked
    assert asked.index(featuriser.subwords.mask) == len(asked) - 1


def test_characters_that_the_encoder_lacks_stay_apart_and_alike(featuriser):
    pair = featuriser.pair(asking("蝈蝈 画了 鸬鹚", "鸬鹚 蝈"), ["鹚"])
    cricket, _, bird = pair.passage.pieces
    assert cricket[0] == cricket[1] and len({*cricket, *bird, *pair.passage.pieces[1]}) == 5
    assert pair.asked == [*bird, cricket[0]] and pair.options[0][0] == bird[1]


def test_a_span_may_end_inside_a_date_and_numbers_and_lines_stay_apart(featuriser):
    passage = "题目\n\n1949年5月下了雨，比分是12 95。"
    pair = featuriser.pair(asking(passage, "什么？"))
    words, space = pair.example.passage.spellings, featuriser.subwords.space_before("，")
    spaced = [w for w, piece in zip(words, pair.passage.pieces, strict=True) if piece[:1] == space]
    assert spaced == ["1949年", "95"] and "5月" in words


def test_a_long_passage_teaches_a_claim_by_the_window_most_like_it(featuriser):
    passage = "兔子画了风筝。" * 40 + "小熊买了苹果。"
    claim = asking(passage, "小熊买了苹果", Task.CLAIMS, answer="REFUTES")
    (arrays,) = taught(Claims(featuriser), [claim])
    assert spelt(featuriser.subwords, arrays["tokens"]).count("苹果") == 2
    assert arrays["answers"].tolist() == [2]


def test_a_batch_is_padded_with_zeros():
    batch = collate([{"x": np.array([[1, 2]])}, {"x": np.array([[3], [4]])}])
    assert batch["x"].tolist() == [[[1, 2], [0, 0]], [[3, 0], [4, 0]]]
