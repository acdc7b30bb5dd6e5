import dataclasses

import numpy as np
import pytest

from cmrc.model.folder import open_model
from cmrc.model.recurrent.settings import PRESETS
from cmrc.model.runtime.session import Exported
from cmrc.preprocess.features.inputs import Inputs
from cmrc.vocab.lexicon import Lexicon, shipped_lexicon
from cmrc.vocab.vocabulary import Vocabulary
from tests.helpers import example

SHORT = example("咕噜 和 嘟嘟 吃 XXXXX ， 咕噜 笑 了", "吃 XXXXX")
LONG = example("小熊 在 河边 捡 到 一 把 红色 的 雨伞 。\n小熊 很 高兴 。", "小熊 捡 到 了 什么 ？")


def build(preset, **changes):
    from cmrc.model.recurrent.network import build_network

    settings = dataclasses.replace(PRESETS[preset], gru_width=5, embedding_width=4, **changes)
    lexicon = Lexicon(shipped_lexicon()) if settings.uses_lexicon else None
    inputs = Inputs(Vocabulary(["小熊", "吃", "xxxxx"]), lexicon)
    network = build_network(settings, inputs)
    generator = np.random.default_rng(0)
    network.set_weights([generator.normal(0, 0.5, w.shape) for w in network.get_weights()])
    return network, inputs


def run(network, inputs, *examples):
    from cmrc.model.recurrent.network import feed

    batch = inputs.batch([inputs.encode(one) for one in examples])
    return {name: np.array(value) for name, value in network(feed(network, batch)).items()}


@pytest.mark.parametrize("preset", ["paper", "lite"])
@pytest.mark.parametrize("attention", ["over-attention", "sum", "none"])
def test_padding_changes_nothing_and_dropout_is_off(keras, preset, attention):
    network, inputs = build(preset, attention=attention)
    alone = run(network, inputs, SHORT)["probabilities"][0]
    padded = run(network, inputs, LONG, SHORT)["probabilities"][1]
    np.testing.assert_allclose(padded[: len(alone)], alone, atol=1e-5)
    np.testing.assert_allclose([alone.sum(), padded.sum()], 1, atol=1e-5)


def test_unknown_words_stay_separate_candidates(keras):
    outputs = run(*build("paper"), SHORT)
    a = outputs["attention"][0]
    assert a[4] == a[5] == 0  # the blank and the comma
    expected = [a[0] + a[6], a[1], a[2], a[3], a[7], a[8]]
    np.testing.assert_allclose(outputs["probabilities"][0], expected, atol=1e-6)


def test_paper_preset_has_the_papers_size_and_nothing_more(keras):
    from cmrc.model.recurrent.network import build_network

    network = build_network(PRESETS["paper"], Inputs(Vocabulary(["a", "b"]), None))
    one_gru = 3 * 256 * (384 + 256 + 2)
    assert network.count_params() == 4 * 384 + 4 * one_gru


def test_export_agrees_with_keras_and_uses_the_fused_gru(keras):
    import onnx

    from cmrc.model.recurrent.export import export_network

    network, inputs = build("paper")
    data = export_network(network, [])
    kinds = [node.op_type for node in onnx.load_from_string(data).graph.node]
    assert (kinds.count("GRU"), kinds.count("Loop")) == (2, 0)
    actual = Exported(data)(inputs.batch([inputs.encode(LONG), inputs.encode(SHORT)]))
    for name, expected in run(network, inputs, LONG, SHORT).items():
        np.testing.assert_allclose(actual[name], expected, atol=1e-5)


def test_export_that_disagrees_is_refused(keras, monkeypatch):
    from cmrc.model.recurrent import export

    network, inputs = build("paper")
    fuse = export._fuse

    def fuse_then_change(graph, node, gru):
        fuse(graph, node, gru)
        gru.set_weights([-weight for weight in gru.get_weights()])

    monkeypatch.setattr(export, "_fuse", fuse_then_change)
    with pytest.raises(RuntimeError, match="differ from Keras"):
        export.export_network(network, [inputs.batch([inputs.encode(LONG)])])


@pytest.mark.parametrize("system", ["lite", pytest.param("full", marks=pytest.mark.download)])
def test_shipped_keras_weights_agree_with_the_shipped_export(keras, system):
    from cmrc.model.recurrent.network import build_network, feed, set_weights, weights_of

    model = open_model(system)
    inputs, encoder = model.inputs(), model.encoder()
    network = build_network(model.settings, inputs, encoder and encoder.config)
    assert weights_of(network).keys() == model.weights().keys()
    set_weights(network, model.weights())
    batch = inputs.batch(
        [inputs.encode(e) | (encoder.encode([e])[0] if encoder else {}) for e in (LONG, SHORT)]
    )
    expected = network(feed(network, batch))["probabilities"]
    np.testing.assert_allclose(Exported(model.export)(batch)["probabilities"], expected, atol=1e-4)
