import numpy as np


def test_training_path_has_the_outputs_and_gradients_of_the_keras_gru(keras, monkeypatch):
    import tensorflow as tf

    from cmrc.model.recurrent import cpu_gru
    from cmrc.model.recurrent.layers import BiGRU

    generator = np.random.default_rng(0)
    words = tf.constant(generator.normal(size=(3, 7, 5)), "float32")
    real = tf.constant(np.arange(7) < np.array([[7], [4], [1]]))
    upstream = generator.normal(size=(3, 7, 8)).astype("float32")
    layer = BiGRU(keras.layers.GRU(4, return_sequences=True))
    layer.build(words.shape)
    layer.set_weights([generator.normal(0, 0.6, weight.shape) for weight in layer.weights])

    calls, forward, results = [], cpu_gru._forward, []
    monkeypatch.setattr(cpu_gru, "_forward", lambda *x: calls.append(1) or forward(*x))
    for training in (False, True):
        with tf.GradientTape() as tape:
            tape.watch(words)
            states = layer(words, mask=real, training=training)
            loss = tf.reduce_sum(states * upstream)
        results.append([states, *tape.gradient(loss, [words, *layer.trainable_weights])])
        assert len(calls) == training
    for expected, actual in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5)
