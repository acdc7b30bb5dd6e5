import json
from dataclasses import replace

import numpy as np
import pytest

from cmrc.model.folder import open_model
from cmrc.model.recurrent.bert_features.frozen_encoder import _language_scores
from cmrc.model.recurrent.bert_features.prepare import merged_weights, read_tuning
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.training import cache
from cmrc.model.recurrent.bert_features.training.cache import add_encoder_arrays
from cmrc.model.recurrent.settings import DEFAULT_ENCODER
from cmrc.model.runtime.session import Exported
from cmrc.model.transformer.checkpoints import BertConfig, read_weights
from cmrc.model.transformer.source import identify
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.preprocess.query import to_instance
from cmrc.support.arrays import EncodedFile
from tests.helpers import ROOT, STORY, example, write_tiny_bert
from tests.model.recurrent.exports import fill
from tests.training.test_train import assert_loss_is_as_in_training

# Outputs of transformers' BertForMaskedLM, written by recipes/pin_reference.py.
PINNED = json.loads((ROOT / "tests" / "bert_reference.json").read_text(encoding="utf-8"))


def bert_inputs(config, tokens, segments, past=None, first=0):
    empty = np.zeros((config.heads, 0, config.width // config.heads), "float32")
    names = [f"{part}_{layer}" for layer in range(config.layers) for part in ("keys", "values")]
    return {
        **{f"past_{name}": np.array(past[name]) if past else empty for name in names},
        "tokens": np.array(tokens, "int32"),
        "segments": np.array(segments, "int32"),
        "positions": np.arange(first, first + len(tokens), dtype="int32"),
        "rows": np.arange(len(tokens), dtype="int32"),
        "visible": np.ones((len(tokens), first + len(tokens)), bool),
    }


def keras_bert(folder):
    from cmrc.model.recurrent.bert_features.bert import Bert

    config = BertConfig.read(folder / "config.json")
    bert = Bert(config)
    weights = dict(read_weights(folder, config))
    bert.set_weights([weights[weight.name] for weight in bert.weights])
    return bert, config


def assert_matches_reference(run, config, pinned):
    outputs = run(bert_inputs(config, pinned["tokens"], pinned["segments"]))
    last, row = config.layers - 1, pinned["row"]
    for name, actual in {
        "states": np.array(outputs[f"states_{last}"])[:, :4],
        "attention": np.array(outputs[f"attention_{last}"])[1, row],
        "log_probabilities": np.array(outputs["log_probabilities"])[row, pinned["tokens"]],
    }.items():
        np.testing.assert_allclose(actual, pinned[name], atol=5e-4, err_msg=name)


@pytest.fixture(scope="module")
def encoder(tiny_full):
    return open_model(str(tiny_full)).encoder()


@pytest.fixture(scope="module", params=["tiny_full", "tiny_tuned"])
def either_encoder(request):
    return open_model(str(request.getfixturevalue(request.param))).encoder()


@pytest.mark.slow
def test_tiny_bert_and_its_export_match_the_reference(keras, tiny_bert, encoder, tmp_path):
    bert, config = keras_bert(tiny_bert)
    assert_matches_reference(bert, config, PINNED["tiny"])
    filled = fill((encoder.folder / "graph.onnx").read_bytes(), merged_weights(tiny_bert, None))
    assert_matches_reference(Exported(filled.SerializeToString()), config, PINNED["tiny"])


@pytest.mark.download
def test_real_bert_and_the_shipped_graph_match_the_reference(keras, tmp_path):
    source, folder = identify(DEFAULT_ENCODER)
    model = open_model("full")
    assert source == replace(model.encoder_source, tuning_sha256=None)
    bert, config = keras_bert(folder)
    assert_matches_reference(bert, config, PINNED["chinese"])
    # Without the low-rank terms, the shipped graph is the pretrained BERT and a pointer.
    tuning = read_tuning(model.tuning)
    np.savez(tmp_path / "pointer", **{n: x for n, x in tuning.items() if n.startswith("pointer")})
    filled = fill(
        (model.path / "encoder.onnx").read_bytes(), merged_weights(folder, tmp_path / "pointer.npz")
    )
    pinned = PINNED["chinese"]
    inputs = bert_inputs(config, pinned["tokens"], pinned["segments"])
    outputs = Exported(filled.SerializeToString())(
        inputs | {"blanks": np.array([pinned["row"]], "int32")}
    )
    np.testing.assert_allclose(outputs["states_11"][:, :4], pinned["states"], atol=5e-4)
    np.testing.assert_allclose(outputs["language"][0, 0], pinned["log_probabilities"], atol=5e-4)


def test_a_branch_over_stored_keys_equals_one_pass_with_the_same_view(keras, tiny_bert):
    bert, config = keras_bert(tiny_bert)
    tokens, segments = [2, 9, 10, 11, 3, 12, 4, 3], [0] * 5 + [1] * 3
    whole = bert_inputs(config, tokens, segments)
    whole["visible"][:5, 5:] = False
    passage = bert(bert_inputs(config, tokens[:5], segments[:5]))
    branch = bert(bert_inputs(config, tokens[5:], segments[5:], passage, first=5))
    np.testing.assert_allclose(branch["states_1"], bert(whole)["states_1"][5:], atol=1e-5)


def test_words_become_word_pieces(tiny_bert):
    names = (tiny_bert / "vocab.txt").read_text(encoding="utf-8").split()
    tokens = Tokens(tiny_bert / "vocab.txt")
    actual = [[names[token] for token in tokens[word]] for word in ("小熊", "2013年", "2014", ",")]
    assert actual == [["小", "熊"], ["20", "##13", "[UNK]"], ["[UNK]"], ["，"]]


def test_language_scores_use_each_words_own_length():
    table = -np.arange(24, dtype="float32").reshape(6, 4)
    scores = _language_scores([[1], [2, 3], [1, 0, 2]], table[:1], table[1:3], table[3:])
    assert scores[:, 0].tolist() == [-1, -6 - 11, -13 - 16 - 22]


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 10, 11, 12, 60])
@pytest.mark.parametrize("blank", ["first", "middle", "last", "none"])
def test_every_word_of_a_long_passage_is_encoded(either_encoder, repeats, blank):
    encoder = either_encoder
    words = "小熊 买 了 苹果 。".split() * repeats
    question = "小熊 买 了 " * 9 + "什么 " + "苹果 " * 20
    if blank != "none":
        words[{"first": 0, "middle": len(words) // 2, "last": -1}[blank]] = "XXXXX"
        question = question.replace("什么", "XXXXX")
    asked = example(" ".join(words), question)
    windows = encoder._windows(to_instance(asked))
    assert [i for window in sorted(windows) for i in range(*window)] == list(range(len(words)))
    if blank != "none":
        assert words.index("XXXXX") in range(*windows[0])
    (arrays,) = encoder.encode([asked])
    assert arrays["passage_clues"].shape == (len(words), encoder.config.word_features)
    assert arrays["passage_clues"].any(axis=1).all() and arrays["passage_states"].any(axis=1).all()
    assert len(arrays["query_states"]) == len(asked.question.words)


@pytest.mark.slow
def test_user_questions_share_a_pass_at_no_loss_and_cloze_ones_in_groups(encoder):
    story = "小熊 买 了 苹果 。 兔子 画 了 小熊 和 苹果 。"
    asked = [example(story, question) for question in ("谁 买 了 苹果", "兔子 画 了 谁")]
    for together, one in zip(encoder.encode(asked), asked, strict=True):
        for name, alone in encoder.encode([one])[0].items():
            np.testing.assert_array_equal(together[name], alone)
    cloze = []
    for place in (0, 3, 8):
        words = story.split()
        answer, words[place] = words[place], "XXXXX"
        cloze.append(example(" ".join(words), " ".join(words), answer))
    assert list(encoder.share_passes([*map(to_instance, asked + cloze)], 2)) == [
        [0, 1],
        [2, 3],
        [4],
    ]
    assert sorted(encoder.share_passes([*map(to_instance, cloze)], 1)) == [[0], [1], [2]]
    # Neither answer is in the shared pass: other words in those places give the same states.
    other = example(cloze[0].passage.source.replace("了 小熊", "了 老虎"), cloze[0].question.source)
    first, second = (encoder.encode([one, cloze[2]])[0] for one in (cloze[0], other))
    np.testing.assert_array_equal(first["passage_states"], second["passage_states"])


@pytest.mark.slow
def test_encoding_resumes_at_the_missing_shard(encoder, tiny_full, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    (file,) = load_labelled([Source(toy[1], toy[3])], open_model(str(tiny_full)).inputs())
    add_encoder_arrays(file, encoder, 1)
    expected = file[300]["passage_clues"].copy()
    next(tmp_path.glob("states/*/1/passage_states")).unlink()
    encode, encoded = encoder.encode_instances, []
    monkeypatch.setattr(
        encoder, "encode_instances", lambda group: encoded.extend(group) or encode(group)
    )
    add_encoder_arrays(file, encoder, 1)
    assert len(encoded) == 70
    np.testing.assert_array_equal(file[300]["passage_clues"], expected)


@pytest.mark.slow
def test_only_the_held_out_questions_of_a_file_are_encoded(
    encoder, tiny_full, toy, tmp_path, monkeypatch
):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path))
    inputs = open_model(str(tiny_full)).inputs()
    for numbers in ((7, 300), (8, 299)):
        source = Source(toy[1], toy[3], only=frozenset(f"<qid_{n}>" for n in numbers))
        (file,) = load_labelled([source], inputs)
        add_encoder_arrays(file, encoder, 1)
        (expected,) = encoder.encode_instances([file.instance(numbers[1])])
        np.testing.assert_array_equal(file[1]["passage_clues"], expected["passage_clues"])
    assert [len(EncodedFile(shard)) for shard in tmp_path.glob("states/*/*")] == [2, 2]


@pytest.mark.slow
def test_states_that_the_disk_cannot_hold_are_streamed(
    either_encoder, toy, tiny_full, tmp_path, monkeypatch, capsys
):
    inputs, files = open_model(str(tiny_full)).inputs(), []
    for name, spare in (("roomy", 0), ("full", 2**60)):
        monkeypatch.setenv("CMRC_CACHE", str(tmp_path / name))
        monkeypatch.setattr(cache, "_SPARE_BYTES", spare)
        files += load_labelled([Source(toy[5], toy[7])], inputs)
        add_encoder_arrays(files[-1], either_encoder, 4)
    assert "has no room for 48 questions" in capsys.readouterr().err
    assert not list(tmp_path.glob("full/states/*/*"))
    for index in range(48):
        np.testing.assert_equal(files[1][index], files[0][index])


@pytest.mark.slow
def test_full_model_scores_as_in_training(toy, tiny_full):
    assert_loss_is_as_in_training(toy, tiny_full)


@pytest.mark.slow
def test_encoder_folder_is_needed_once_and_must_match(
    cmrc, tiny_full, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    command = ["predict", STORY, tmp_path / "out", "--system", tiny_full]
    assert "Name it with --encoder" in cmrc(*command)[2]
    assert "has no config.json" in cmrc(*command, "--encoder", tmp_path)[2]
    other = write_tiny_bert(tmp_path, seed=1)
    assert "not the file that this model was trained on" in cmrc(*command, "--encoder", other)[2]
    assert cmrc(*command, "--encoder", tiny_bert)[0] == 0
    assert cmrc(*command)[0] == 0
