import numpy as np
import pytest

from tests.model.test_attention import PASSAGE, REAL_PASSAGE, floats, ids


@pytest.fixture
def layers(keras):
    from cmrc.model.recurrent import layers

    return layers


def test_plain_attention_matches_hand_computation(layers):
    actual = layers.Attention()(PASSAGE, floats([[2]]), REAL_PASSAGE)
    np.testing.assert_allclose(actual, [[9 / 14, 4 / 14, 1 / 14, 0]], atol=1e-6)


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
