import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

from cmrc import Reader
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.pretrained import prepare
from cmrc.model.pretrained.featuriser import collate
from cmrc.model.pretrained.reader import TASKS, Encoder
from cmrc.model.pretrained.settings import PRESETS
from cmrc.model.runtime.session import Exported, input_name
from cmrc.model.transformer.source import EncoderUnavailableError
from cmrc.preprocess.example import Prompt, Span, Task
from tests.helpers import example, toy_examples

PASSAGE = "小熊 买 了 苹果 。\n兔子 画 了 风筝 。\n大家 都 说 小熊 买 了 XXXXX 。"
CLOZE = example(PASSAGE, PASSAGE.splitlines()[-1], "苹果")
ASKED = example("狐狸 找 了 苹果 。", "狐狸 找 了 什么 ？", "苹果")


@pytest.fixture(scope="module")
def model(tiny_large):
    return open_model(str(tiny_large))


@pytest.fixture(scope="module")
def encoder(model):
    return Encoder.exported(model.prepared(None))


@pytest.fixture(scope="module")
def network(keras, model, encoder, tiny_roberta):
    """With the trained adapters and head for words, and random heads for the other tasks."""
    from cmrc.model.pretrained.network import Network

    network = Network(
        replace(model.settings, precision="float32"), encoder.table, Task, tiny_roberta
    )
    generator = np.random.default_rng(0)
    network.assign({name: generator.normal(size=x.shape) for name, x in network.arrays().items()})
    network.assign(model.weights(Task.WORDS))
    return network


def batch_of(encoder, task, *groups):
    reader, generator = TASKS[task](encoder.featuriser(PRESETS["large"])), np.random.default_rng(0)
    batch = collate([one for group in groups for one in reader.for_training(group, 512, generator)])
    return batch | encoder.table.look_up(batch["tokens"])


def test_the_graphs_with_their_adapters_equal_the_network(model, encoder, network, tiny_roberta):
    graph = onnx.load(model.path / "encoder.onnx")
    frozen = encoder.table.weights(tiny_roberta, prepare.frozen_shapes(encoder.table.config))
    frozen, run = {input_name(name): x for name, x in frozen}, Exported(graph.SerializeToString())
    in_float32 = Encoder.exported(model.prepared(None), lambda inputs: run(inputs | frozen))
    runtime = model.load_task(in_float32, None, Task.WORDS)[1]
    assert max(abs(x).max() for n, x in model.weights(Task.WORDS).items() if ".up" in n) > 0.01
    batch = batch_of(encoder, Task.WORDS, [CLOZE], [ASKED])
    exported = runtime.head(batch | runtime.features(batch))
    for name, expected in network(batch, task="words").items():
        np.testing.assert_allclose(exported[name], expected, atol=1e-4)
        np.testing.assert_allclose(exported[name].sum(axis=2), 1, atol=1e-5)


@pytest.mark.parametrize("task", Task)
def test_a_batch_gives_each_sequence_what_it_gets_alone(encoder, network, task):
    groups = [[replace(one, task=task)] for one in (ASKED, CLOZE)]
    if task is Task.WORDS:
        other = PASSAGE.replace("XXXXX", "苹果").replace("小熊", "XXXXX", 1)
        groups[1].append(example(other, other.splitlines()[0], "小熊"))
        groups[1][0] = example(f"苹果 {PASSAGE}", CLOZE.question.source, "苹果")
        groups[1][1] = replace(groups[1][1], passage=replace(CLOZE.passage, source=f"苹果 {other}"))
    else:
        options = ("苹果", "SUPPORTS"), ("苹果", "SUPPORTS", "小熊买了")
        given = {"answer": "SUPPORTS", "answer_span": Span(0, 2), "prompts": (Prompt("问"),)}
        groups = [[replace(g[0], options=o, **given)] for g, o in zip(groups, options, strict=True)]
    together = np.array(network(batch_of(encoder, task, *groups), task=task)["probabilities"])
    shapes = set()
    for row, group in zip(together, groups, strict=True):
        (alone,) = np.array(network(batch_of(encoder, task, group), task=task)["probabilities"])
        np.testing.assert_allclose(row[: len(alone), : alone.shape[1]], alone, atol=1e-4)
        shapes.add(alone.shape)
    assert np.isfinite(together).all() and len(shapes) == (1 if task is Task.CLAIMS else 2)


def test_a_word_is_scored_by_the_blank_of_its_own_length(encoder, network):
    batch = batch_of(encoder, Task.WORDS, [CLOZE])
    encoded = {name: np.array(x) for name, x in network.encoder(batch).items()}
    language = np.array(network.heads["words"].features(batch | encoded)["language"])[0, :, 0]
    scores = batch["token_embeddings"][0] @ encoded["predicted"][0].T
    scores += batch["token_biases"][0, :, None] - encoded["log_total"]
    # 小熊 is tokens 1 and 2, under the two masks; 苹果 is token 5, under the one.
    assert language[0, 0] == pytest.approx(scores[1, 1] + scores[2, 2], abs=1e-4)
    assert language[3, 0] == pytest.approx(scores[5, 0], abs=1e-4)


def test_a_new_head_ranks_words_as_the_language_model_does(model, encoder, network):
    from cmrc.model.pretrained.heads.words import WordHead

    batch, head = batch_of(encoder, Task.WORDS, [CLOZE]), WordHead(encoder.table, model.settings)
    features = {n: np.array(x) for n, x in head.features(batch | network.encoder(batch)).items()}
    firsts = np.unique(batch["candidates"][0], return_index=True)[1][1:]
    expected = np.exp(0.3 * features["language"][0, firsts, 0, 0])
    actual = head(batch | features)["probabilities"][0, 0]
    np.testing.assert_allclose(actual, expected / expected.sum(), rtol=1e-4)


def test_an_edit_to_the_encoder_is_exported_and_nothing_else_is(keras, model, encoder, monkeypatch):
    from cmrc.model.pretrained.export import export_encoder
    from cmrc.model.transformer import encoder as layers

    arguments = model.encoder_source, encoder.table.config, model.settings.feature_layers
    graph = (model.path / "encoder.onnx").read_bytes()
    assert export_encoder(*arguments) == (graph, model.encoder_graph)
    monkeypatch.setattr(layers, "_gelu", keras.ops.relu)
    edited, digest = export_encoder(*arguments)
    assert digest != model.encoder_graph and b"Relu" in edited and b"Relu" not in graph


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
