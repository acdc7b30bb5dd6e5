"""Prove a card with a small real computation, in a child process.

A card that Keras lists may still lack a kernel or a library, and such a failure can abort the
whole process. Nor can a back end go over to the CPU once it has started.
"""

import os
import signal
import subprocess
import sys

from cmrc.model.runtime.devices import Card

_COMMAND = [sys.executable, "-P", "-m", "cmrc.model.runtime.probe"]
_MOST_SECONDS = 600  # the driver may have to compile the kernels first


def probe(card: Card) -> str:
    """Why Keras cannot compute on this card, or nothing if it can."""
    environment = {"CUDA_VISIBLE_DEVICES": card.number, "PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        child = subprocess.run(
            _COMMAND,
            stdin=subprocess.DEVNULL,  # ours may hold the user's questions
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | environment,
            timeout=_MOST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"a trial did not end in {_MOST_SECONDS} seconds"
    if child.returncode < 0:
        return f"a trial crashed: {signal.strsignal(-child.returncode)}"
    if child.returncode:
        return (child.stdout.strip() or child.stderr.strip() or "a trial failed").splitlines()[-1]
    return ""


def compute() -> None:
    """Use what the readers use: cuBLAS, cuDNN's GRU, the back end's own kernels, and gradients."""
    import keras
    import numpy as np

    generator = np.random.default_rng(0)
    left, right = generator.random((2, 64, 64), np.float32)
    product = keras.ops.convert_to_numpy(keras.ops.matmul(left, right))
    if not np.allclose(product, left @ right, rtol=0.01):  # TF32 keeps three digits
        raise ArithmeticError("a matrix product came out wrong")

    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential(
        [layers.Embedding(8, 8), layers.GRU(8), layers.LayerNormalization(), layers.Softmax()]
    )
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", jit_compile=False)
    words = generator.integers(8, size=(16, 4))
    losses = [float(model.train_on_batch(words, words[:, -1])) for _ in range(5)]
    if not losses[-1] < losses[0]:
        raise ArithmeticError("a small network did not learn")


def _main() -> int:
    from cmrc.model.runtime.backend import start_on_card
    from cmrc.model.runtime.devices import DEFAULT_GPU_MEMORY

    try:
        if not start_on_card(DEFAULT_GPU_MEMORY):
            raise OSError("its CUDA libraries are missing, or do not see the card")
        compute()
    except Exception as error:  # the back ends' errors share no other base
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        # TensorFlow puts the cause last, but for a line that names the operation.
        causes = [line for line in lines if not line.startswith("[[")]
        print((causes[-1] if causes else type(error).__name__).rstrip("."))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main())
