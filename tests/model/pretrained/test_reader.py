import json
import shutil

import numpy as np
import pytest

from cmrc import Reader
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.pretrained import prepare
from cmrc.model.pretrained.reader import Encoder, head_inputs
from cmrc.model.pretrained.sequence import Question
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.runtime.quantise import fill
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.source import EncoderUnavailableError
from tests.helpers import example, toy_examples

PASSAGE = "小熊 买 了 苹果 。\n兔子 画 了 风筝 。\n大家 都 说 小熊 买 了 XXXXX 。"
CLOZE = example(PASSAGE, PASSAGE.splitlines()[-1])


@pytest.fixture(scope="module")
def model(tiny_large):
    return open_model(str(tiny_large))


@pytest.fixture(scope="module")
def network(keras, model, tiny_roberta):
    from cmrc.model.pretrained.in_keras import build_network, set_weights

    network = build_network(model.settings, prepare.TokenTable(model.prepared(None)), tiny_roberta)
    set_weights(network, model.weights())
    return network


def first_window(model, *examples):
    encoder, questions = Encoder.exported(model.prepared(None)), list(map(Question.of, examples))
    window = encoder.sequencer.windows(questions[0])[0]
    sequence = encoder.sequencer.lay_out(questions, window)
    return sequence | encoder.table.look_up(sequence["tokens"]) | head_inputs(questions, window)


def test_the_graphs_with_their_adapters_equal_the_network(model, network, tiny_roberta):
    from cmrc.model.pretrained.reader import _no_lower_adapters, adapter_inputs

    table, inputs = prepare.TokenTable(model.prepared(None)), first_window(model, CLOZE)
    adapters = adapter_inputs(model.weights())
    assert max(abs(x).max() for n, x in adapters.items() if n.endswith("_up")) > 0.01
    arrays = inputs | _no_lower_adapters(table.config) | adapters
    for stage in prepare.STAGES:
        weights = table.weights(tiny_roberta, prepare.stage_shapes(table.config, 2, stage))
        arrays |= Exported(fill(model.graph(stage), weights).SerializeToString())(arrays)
    exported = Exported(model.path / "head.onnx")(arrays)
    for name, expected in network(inputs).items():
        np.testing.assert_allclose(exported[name], expected, atol=1e-4)
        assert exported[name].sum() == pytest.approx(1, abs=1e-5)


def test_a_word_is_scored_by_the_blank_of_its_own_length(keras, model, network):
    inputs, transformer = first_window(model, CLOZE), network.transformer
    states = network.lower(inputs)["states"]
    language = np.array(network.upper(inputs | {"states": states})["language"])[:, 0]
    for index in (1, 2):
        states = transformer.block(index, states, np.where(inputs["visible"], 0, -1e9).astype("f"))[
            0
        ]
    expected = np.array(transformer.expect(states))[inputs["masks"][0]]
    total = np.array(keras.ops.logsumexp(transformer.decode(expected), axis=1))
    scores = inputs["words"] @ expected.T + inputs["biases"][:, None] - total
    # 小熊 is tokens 1 and 2, under the two masks; 苹果 is token 5, under the one.
    assert language[0, 0] == pytest.approx(scores[1, 1] + scores[2, 2], abs=1e-4)
    assert language[3, 0] == pytest.approx(scores[5, 0], abs=1e-4)


def test_a_new_head_ranks_words_as_the_language_model_does(model, network):
    from cmrc.model.pretrained.network import Head

    inputs = first_window(model, CLOZE)
    clues = {n: np.array(x) for n, x in network.upper(inputs | network.lower(inputs)).items()}
    head = Head(network.transformer.config, PretrainedSettings(upper_layers=2))
    firsts = np.unique(inputs["candidates"], return_index=True)[1][1:]
    expected = np.exp(0.3 * clues["language"][firsts, 0, 0])
    actual = head(inputs | clues)["probabilities"][0]
    np.testing.assert_allclose(actual, expected / expected.sum(), rtol=1e-4)


def test_int8_is_close_to_keras_and_no_answer_depends_on_another(keras, model, tiny_roberta):
    examples, system = list(toy_examples(6, seed=3)), System([model])
    in_keras = System([model], tiny_roberta, in_keras=True)
    for asked, together in zip(examples, system.read(examples), strict=True):
        alone = system.answer(asked)
        np.testing.assert_array_equal(alone.probabilities, together.probabilities)
        np.testing.assert_allclose(
            alone.probabilities, in_keras.answer(asked).probabilities, atol=0.1
        )
        assert alone.answer == asked.answer


@pytest.mark.parametrize("place", [0, 60, 120])
def test_the_answer_may_be_in_any_window(model, place):
    lines = ["兔子 画 了 风筝 。"] * 120
    lines.insert(place, "小熊 买 了 苹果 。")
    found = System([model]).answer(example("\n".join(lines), "小熊 买 了 什么 ？"))
    assert len(found.probabilities) == 7 and (found.probabilities > 0).all()
    assert found.probabilities.sum() == pytest.approx(1) and len(found.attention) == 605
    assert found.answer == "苹果"


def test_plain_text_evidence_and_an_ensemble_with_lite(tiny_large):
    passage = "兔子画了风筝。小熊买了苹果。"
    for reader in (Reader.load(tiny_large), Reader.load(tiny_large, "lite")):
        found = reader.answer(passage, "小熊买了什么？")
        assert (found.answer, found.evidence[0].text) == ("苹果", "小熊买了苹果。")
    assert Reader.load(tiny_large).answer("猫", "谁？").probability == 1


def test_a_machine_without_the_room_is_told_before_any_download(tiny_large, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_large, tmp_path / "m")
    manifest = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(manifest | {"encoder_bytes": 10**15}))
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    with pytest.raises(EncoderUnavailableError, match="GB of memory"):
        Reader.load(folder)
    monkeypatch.setattr(prepare, "memory", lambda: 10**16)
    with pytest.raises(EncoderUnavailableError, match=r"GB free.*CMRC_CACHE"):
        Reader.load(folder)
