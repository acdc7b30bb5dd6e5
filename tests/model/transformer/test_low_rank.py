import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from cmrc import InputError
from cmrc.model.transformer.checkpoints import WEIGHTS
from cmrc.model.transformer.low_rank import extract_adapters
from cmrc.model.transformer.source import find_weights


@pytest.mark.parametrize("part", ["attention.self.query", "intermediate.dense", "output.dense"])
def test_the_adapters_are_the_largest_part_of_what_fine_tuning_changed(
    tiny_roberta, tmp_path, part
):
    tuned, name = shutil.copytree(tiny_roberta, tmp_path / "tuned"), f"encoder.layer.1.{part}"
    (tuned / "tokenizer.json").unlink()
    weights = load_file(tuned / WEIGHTS)
    for output, given, change in ((0, 3, 0.5), (2, 1, -2.0), (5, 4, 0.1)):
        weights[f"roberta.{name}.weight"][output, given] += change
    save_file(weights, tuned / WEIGHTS)
    adapters = extract_adapters(tiny_roberta, find_weights(str(tuned)), rank=2)
    product = adapters[f"{name}.kernel.down"] @ adapters.pop(f"{name}.kernel.up")
    expected = np.zeros_like(product)
    expected[3, 0], expected[1, 2] = 0.5, -2.0
    np.testing.assert_allclose(product, expected, atol=1e-5)
    assert not any(values.any() for key, values in adapters.items() if key.endswith(".up"))


def test_a_checkpoint_of_another_size_is_refused(tiny_roberta, tiny_bert):
    with pytest.raises(InputError, match="is not of the encoder's size"):
        extract_adapters(tiny_roberta, tiny_bert, rank=2)
