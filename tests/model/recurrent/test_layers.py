import numpy as np
import pytest


@pytest.fixture
def layers(keras):
    from cmrc.model.recurrent import layers as _layers

    return _layers


def floats(values):
    return np.array(values, "float32")


def ids(values):
    return np.array(values, "int32")


# Three passage words and two query words, each followed by padding that would dominate.
PASSAGE = np.log(floats([[[3], [2], [1], [999]]]))
QUERY = floats([[[1], [2], [9]]])
REAL_PASSAGE = np.array([[True, True, True, False]])
REAL_QUERY = np.array([[True, True, False]])
# exp(match) has the rows [3, 9], [2, 4], [1, 1]. They normalise to [1/4, 3/4], [1/3, 2/3] and
# [1/2, 1/2], whose mean is each query word's importance.
IMPORTANCE = np.array([13 / 36, 23 / 36])


def test_attention_over_attention_matches_hand_computation(layers):
    columns = np.array([[3 / 6, 9 / 14], [2 / 6, 4 / 14], [1 / 6, 1 / 14], [0, 0]])
    actual = layers.AttentionOverAttention()(PASSAGE, QUERY, REAL_PASSAGE, REAL_QUERY)
    np.testing.assert_allclose(actual, [columns @ IMPORTANCE], atol=1e-6)


def test_prior_moves_the_attention_but_not_the_importance(layers):
    prior = np.log(floats([[1, 1, 5, 1]]))
    columns = np.array([[3 / 10, 9 / 18], [2 / 10, 4 / 18], [5 / 10, 5 / 18], [0, 0]])
    actual = layers.AttentionOverAttention()(PASSAGE, QUERY, REAL_PASSAGE, REAL_QUERY, prior)
    np.testing.assert_allclose(actual, [columns @ IMPORTANCE], atol=1e-6)


def test_fully_padded_row_is_finite(layers):
    actual = layers.AttentionOverAttention()(
        PASSAGE, QUERY, REAL_PASSAGE & False, REAL_QUERY & False
    )
    assert np.isfinite(np.array(actual)).all()


def test_plain_attention_matches_hand_computation(layers):
    actual = layers.Attention()(PASSAGE, floats([[2]]), REAL_PASSAGE)
    np.testing.assert_allclose(actual, [[9 / 14, 4 / 14, 1 / 14, 0]], atol=1e-6)


def test_sum_by_word_lets_a_repeated_word_win(layers):
    attention = floats([[0.3, 0.4, 0, 0.3], [0.9, 0.1, 0, 0]])
    actual = layers.SumByWord()(attention, ids([[1, 2, 0, 1], [1, 1, 0, 0]]), ids([[1, 2], [1, 2]]))
    np.testing.assert_allclose(actual, [[0.6, 0.4], [1, 0]], atol=1e-6)


def test_rerank_reorders_only_the_best_and_keeps_their_total(layers):
    probabilities = floats([[0.5, 0.1, 0.4]])
    words = ids([[1, 2, 3]])
    scores = np.log(floats([[[1], [100], [5]]]))
    rerank = layers.Rerank(best=2, width=1)
    arguments = (scores, probabilities, probabilities, words, words)
    np.testing.assert_allclose(rerank(*arguments), probabilities, atol=1e-6)
    rerank.set_weights([floats([[1], [0]]), floats([0]), floats([[1]])])
    # The best two become 0.5 * 1 and 0.4 * 5, and share their 0.9 in that proportion.
    np.testing.assert_allclose(rerank(*arguments), [[0.18, 0.1, 0.72]], atol=1e-5)


def test_word_fit_adds_its_loss_only_in_training_and_survives_a_passage_without_nouns(layers):
    states = np.random.default_rng(0).normal(size=(2, 4, 6)).astype("float32")
    candidates = ids([[1, 2, 1, 0], [1, 2, 3, 0]])
    arguments = (states[:, :1], states * 0, states * 0, candidates, floats([[1, 0, 1, 0], [0] * 4]))
    fit = layers.WordFit(width=6, probes=3)
    assert fit(*arguments).shape == (2, 4)
    assert not fit.losses
    fit(*arguments, training=True)
    # With nothing to go by, a probe splits its attention between the two other words.
    np.testing.assert_allclose(fit.losses, [np.log(2) / 2], atol=1e-5)


def test_layers_are_rebuilt_from_their_config(layers, keras):
    copy = keras.saving.deserialize_keras_object(
        keras.saving.serialize_keras_object(layers.Rerank(best=3, width=7))
    )
    assert (type(copy), copy.best, copy.width) == (layers.Rerank, 3, 7)
