import numpy as np
import pytest

from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.features.columns import PASSAGE_FEATURES, QUERY_FEATURES
from cmrc.preprocess.features.inputs import Inputs
from cmrc.preprocess.query import to_query
from cmrc.vocab.lexicon import Lexicon, shipped_lexicon
from cmrc.vocab.vocabulary import UNKNOWN, Vocabulary
from tests.helpers import example


@pytest.mark.parametrize(
    ("question", "expected", "kind"),
    [
        ("谁 修 好 了 桥 ？", "_ 修 好 了 桥 ?", "who"),
        ("誰 修 好 了 橋 ？", "_ 修 好 了 桥 ?", "who"),
        ("他 住 在 谁家 ？", "他 住 在 _ 家 ?", "who"),
        ("熊 捡 到 什麼", "熊 捡 到 _", "what"),
        ("熊 爱 吃 啥 ？", "熊 爱 吃 _ ?", "what"),
        ("熊 去 了 哪里 ？", "熊 去 了 _ ?", "where"),
        ("熊 去 了 哪儿 ？", "熊 去 了 _ ?", "where"),
        ("熊 在 什么 地方 睡觉", "熊 在 _ 睡觉", "where"),
        ("熊 什么 时候 搬家", "熊 _ 搬家", "when"),
        ("哪个 季节 最 冷", "_ 季节 最 冷", "which"),
        ("哪 只 羊 最 胖", "_ 羊 最 胖", "which"),
        ("熊 有 多少 蜂蜜", "熊 有 _ 蜂蜜", "number"),
        ("熊 今年 几 岁", "熊 今年 _ 岁", "number"),
        ("熊 在 干 嘛 ？", "熊 在 _ ?", "do"),
        ("熊 觉得 怎么样", "熊 觉得 _", "how"),
        ("好几 只 鸟 在 等 谁", "好几 只 鸟 在 等 _", "who"),
        ("熊 因为 什么 哭", "熊 因为 _ 哭", "what"),
        ("熊 成为 什么 了", "熊 成为 _ 了", "what"),
        ("熊 为什么 哭", "熊 _ 哭", "how"),
        ("谁 什么 都 不 怕", "_ 什么 都 不 怕", "who"),
        ("熊 的 朋友 是 ？", "熊 的 朋友 是 _ ?", "none"),
        ("？", "_ ?", "none"),
        ("谁 拿 了 XXXXX ？", "谁 拿 了 _ ?", "cloze"),
    ],
)
def test_question_becomes_a_blank(question, expected, kind):
    query = to_query(example("熊", question))
    assert (" ".join(query.keys).replace("xxxxx", "_"), query.kind) == (expected, kind)
    assert query.keys[query.blank] == "xxxxx"


def test_the_passages_blank_is_the_one_that_matches_the_query():
    assert to_query(example("猫 吃 XXXXX 。 狗 啃 XXXXX 。", "狗 啃 XXXXX 。")).passage_blank == 6
    assert to_query(example("猫 吃 鱼 。", "狗 啃 XXXXX 。")).passage_blank is None


def test_numbers_and_verbs_are_candidates_and_scripts_are_one():
    keys = example("2013年 ， 貓 跑 XXXXX 猫", "谁").passage.keys
    assert number_candidates(keys).tolist() == [1, 0, 2, 3, 0, 2]


def test_vocabulary_keeps_frequent_words_in_a_fixed_order():
    vocabulary = Vocabulary.build({"b": 2, "a": 2, "c": 9, "once": 1, "d": 2}, size=3)
    assert [vocabulary[word] for word in ("c", "a", "b", "d", "once")] == [
        2,
        3,
        4,
        UNKNOWN,
        UNKNOWN,
    ]


@pytest.fixture(scope="module")
def inputs():
    return Inputs(Vocabulary([]), Lexicon(shipped_lexicon()))


def test_unlisted_compound_borrows_its_heads_vector(inputs):
    assert inputs.lexicon["咕噜狐狸"].vector == inputs.lexicon["狐狸"].vector != 0


@pytest.mark.parametrize(
    ("passage", "question"),
    [
        ("熊", "？"),
        ("熊", "XXXXX"),
        ("XXXXX 熊", "XXXXX"),
        ("熊 𠮷 😀", "𠮷 是 谁"),
        ("熊 。", "。 。"),
    ],
)
def test_features_of_degenerate_questions(inputs, passage, question):
    with np.errstate(all="raise"):
        arrays = inputs.encode(example(passage, question))
    assert arrays["passage_features"].shape == (len(passage.split()), PASSAGE_FEATURES)
    assert arrays["query_features"].shape[1] == QUERY_FEATURES


def test_traditional_passage_has_the_features_of_the_simplified_one(inputs):
    question = "爷爷 种 了 什么 ？"
    simplified = inputs.encode(example("爷爷 在 院子 里 种 着 苹果树 。", question))
    traditional = inputs.encode(example("爺爺 在 院子 裡 種 著 蘋果樹 。", question))
    for name, array in simplified.items():
        np.testing.assert_array_equal(traditional[name], array)
