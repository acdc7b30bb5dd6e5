import numpy as np
import pytest


@pytest.fixture
def layers(keras):
    from cmrc.model import attention

    return attention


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


def test_sum_by_word_lets_a_repeated_word_win(layers):
    attention = floats([[0.3, 0.4, 0, 0.3], [0.9, 0.1, 0, 0]])
    actual = layers.SumByWord()(attention, ids([[1, 2, 0, 1], [1, 1, 0, 0]]), ids([[1, 2], [1, 2]]))
    np.testing.assert_allclose(actual, [[0.6, 0.4], [1, 0]], atol=1e-6)
