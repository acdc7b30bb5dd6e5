import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from cmrc.model.transformer.checkpoints import BertConfig, read_weights
from cmrc.model.transformer.source import identify
from cmrc.support.errors import InputError
from tests.helpers import ROBERTA_BASE, ROOT, write

# Outputs of transformers' XLMRobertaForMaskedLM, written by recipes/pin_reference.py.
PINNED = json.loads((ROOT / "tests" / "roberta_reference.json").read_bytes())


def assert_matches_reference(keras, folder, pinned):
    from cmrc.model.transformer.encoder import Transformer

    config = BertConfig.read(folder / "config.json")
    transformer, tokens, row = Transformer(config), pinned["tokens"], pinned["row"]
    transformer.load(read_weights(folder, config))
    # The reference's tokens come second in a batch, after another sequence, and are padded.
    size, batch = len(tokens), np.array([[5] * (len(tokens) + 2), [*tokens, 5, 5]])
    table = transformer.named["embeddings.word_embeddings.weight"]
    inputs = {
        "token_embeddings": keras.ops.take(table, batch, axis=0),
        "positions": np.tile(np.arange(size + 2, dtype="int32"), (2, 1)),
        "attention_mask": np.tile(np.arange(size + 2) < [[[size + 2]], [[size]]], (1, size + 2, 1)),
        "masks": np.array([[0], [row]], "int32"),
    }
    outputs = {name: np.array(values)[1] for name, values in transformer(inputs).items()}
    logits = np.array(transformer.decode(outputs["predicted"]))[0]
    for name, actual in {
        "states": outputs["states"][:size, -1, :4],
        "attention": outputs["mask_attention"][:size, 0, 1],
        "log_probabilities": logits[tokens] - outputs["log_total"],
    }.items():
        np.testing.assert_allclose(actual, pinned[name], atol=1e-3, err_msg=name)


def test_tiny_roberta_matches_the_reference(keras, tiny_roberta):
    assert_matches_reference(keras, tiny_roberta, PINNED["tiny"])


@pytest.mark.download
def test_real_roberta_matches_the_reference(keras):
    assert_matches_reference(keras, identify(ROBERTA_BASE)[1], PINNED["base"])


def test_sharded_checkpoint_gives_the_same_outputs(keras, tiny_roberta, tmp_path):
    folder = shutil.copytree(tiny_roberta, tmp_path / "sharded")
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    shards = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({n: w for n, w in weights.items() if shards[n] == shard}, folder / shard)
    write(folder / "model.safetensors.index.json", json.dumps({"weight_map": shards}))
    assert set(identify(str(folder))[0].sha256) >= set(shards.values())
    assert_matches_reference(keras, folder, PINNED["tiny"])
    (folder / "model-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no model-1\.safetensors"):
        identify(str(folder))


def test_pickled_checkpoint_gets_the_command_that_converts_it(tiny_roberta, tmp_path):
    folder = shutil.copytree(tiny_roberta, tmp_path / "old one")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"save_pretrained.*old one' converted"):
        identify(str(folder))
