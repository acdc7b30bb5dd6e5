"""Adapters that bring an encoder close to a fully fine-tuned copy of it."""

from pathlib import Path

import numpy as np

from cmrc.model.transformer.checkpoints import CONFIG, BertConfig, read_weights
from cmrc.support.arrays import Arrays
from cmrc.support.errors import InputError
from cmrc.support.progress import tracked


def extract_adapters(pretrained: Path, tuned: Path, rank: int) -> Arrays:
    """For each kernel, the truncated singular value decomposition of its change.

    The changes to biases, norms and embeddings are left out.
    """
    config = BertConfig.read(pretrained / CONFIG)
    if BertConfig.read(tuned / CONFIG) != config:
        raise InputError(
            f"{tuned / CONFIG}: is not of the encoder's size. Name a fine-tuned copy of that."
        )
    names = [n for n in config.shapes() if n.startswith("encoder.") and n.endswith(".kernel")]
    pairs = zip(*(read_weights(one, config, names) for one in (pretrained, tuned)), strict=True)
    adapters = Arrays()
    for (name, before), (_, after) in tracked(pairs, "extracting adapters", len(names), "kernels"):
        change = after - before
        # The Gram matrix of the shorter side has the same singular vectors, at far less cost.
        if len(change) <= change.shape[1]:
            down = np.linalg.eigh(change @ change.T)[1][:, -rank:]
        else:
            down = np.linalg.qr(change @ np.linalg.eigh(change.T @ change)[1][:, -rank:])[0]
        adapters |= {f"{name}.down": down, f"{name}.up": down.T @ change}
    return adapters
