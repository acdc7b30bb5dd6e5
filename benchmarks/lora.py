"""Tokens trained on in a second, with adapters on every kernel of all 24 layers.

    python -m benchmarks.lora [--precision float32|bfloat16] [--rounds N]

The baseline is `transformers` on PyTorch with the same adapters, precision, batches and optimiser.
Needs the `benchmarks` extra.
"""

import argparse
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import numpy as np

from benchmarks.speed import Work, compare
from cmrc.model.folder import open_model
from cmrc.model.pretrained.featuriser import PackedSequence, collate
from cmrc.model.pretrained.prepare import TokenTable
from cmrc.model.pretrained.settings import DEFAULT_ENCODER, PretrainedSettings
from cmrc.model.runtime.backend import load_keras
from cmrc.model.transformer.source import identify
from cmrc.preprocess.example import Task

_SHAPES = [(6, 85), (1, 450)]  # two triples of short twins, and one story
_TIMED = 8  # batches
_RANK = 16

Step = Callable[[Any], object]  # trains on a batch of tokens


def ours(precision: str) -> Step:
    load_keras()
    from cmrc.model.pretrained.network import Network
    from cmrc.model.pretrained.training.learner import Optimisation

    encoder = open_model("large").resources(None).encoder
    assert encoder is not None
    settings = PretrainedSettings(upper_layers=24, rank=_RANK, accumulate=2, precision=precision)
    table = TokenTable(encoder.folder)
    network = Network(settings, table, [Task.CLAIMS], identify(DEFAULT_ENCODER)[1])
    optimisation = Optimisation(network, settings, 100)

    def step(tokens: Any) -> float:
        batch = collate([PackedSequence(row, [[0]]).arrays([1]) for row in tokens.tolist()])
        batch |= table.look_up(tokens) | {"sentence_ids": np.ones(tokens.shape, np.int32)}
        batch |= dict.fromkeys(["answers", "is_evidence"], np.ones((len(tokens), 1), np.int32))
        return optimisation.step(Task.CLAIMS, batch)

    return step


def theirs(precision: str) -> Step:
    import torch
    import transformers

    folder, linear = identify(DEFAULT_ENCODER)[1], torch.nn.Linear
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    head = linear(model.config.hidden_size, 3)
    learned = [head.eval()]
    for layer in model.eval().requires_grad_(False).encoder.modules():
        if isinstance(layer, linear):
            sizes = (layer.in_features, _RANK), (_RANK, layer.out_features)
            learned.append(lora := torch.nn.Sequential(*(linear(*s, bias=False) for s in sizes)))
            torch.nn.init.zeros_(lora[1].weight)
            layer.to(getattr(torch, precision))  # once, and not by autocast in every step
            layer.register_forward_hook(lambda _, x, y, lora=lora: y + lora(x[0]))
    weights = list(torch.nn.ModuleList(learned).parameters())
    optimizer, updates = torch.optim.Adam(weights, 2e-4, fused=True), cycle([False, True])

    def step(tokens: Any) -> None:
        with torch.autocast("cpu", enabled=precision == "bfloat16"):
            logits = head(model(torch.tensor(tokens)).last_hidden_state[:, 1])
        logits.float().log_softmax(1)[:, 0].sum().neg().backward()
        if next(updates):
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()

    return step


def rate(step: Step) -> float:
    batches = [np.random.default_rng(0).integers(5, 9_000, shape) for shape in _SHAPES]
    for tokens in batches:  # in which the graph is traced, and the kernels are chosen
        step(tokens)
    start, timed = time.perf_counter(), list(islice(cycle(batches), _TIMED))
    for tokens in timed:
        step(tokens)
    return sum(tokens.size for tokens in timed) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure training with LoRA beside PyTorch.")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="N")
    parser.add_argument("--side", choices=["ours", "theirs"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.side:
        print(rate((ours if args.side == "ours" else theirs)(args.precision)))
        return
    command = "-m", "benchmarks.lora", "--precision", args.precision, "--side"
    title = f"Tokens, in {args.precision}"
    work = Work(title, {"PyTorch": (*command, "theirs")}, (*command, "ours"), prints_rate=True)
    compare(work, args.rounds)


if __name__ == "__main__":
    main()
