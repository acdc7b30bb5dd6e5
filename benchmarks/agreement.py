"""Compare the ONNX export on the CPU, whose encoder is int8, with Keras in float32.

python -m benchmarks.agreement DOC_QUERY... [--system NAME|DIR] [--limit N] [--device gpu]
"""

import argparse
import random
from pathlib import Path

import numpy as np

from benchmarks.measure import row
from cmrc.inference.system import System
from cmrc.model.folder import open_model
from cmrc.model.runtime.backend import load_keras
from cmrc.model.runtime.devices import choose_device
from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.support.errors import Faults
from cmrc.support.processes import map_in_order


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the agreement between runtimes.")
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--system", default="large")
    parser.add_argument("--limit", type=int, default=1000, help="questions, drawn at random")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="of Keras")
    args = parser.parse_args()
    examples = [e for path in args.questions for e in read_questions(path, Faults()) if e.readable]
    examples = random.Random(0).sample(examples, min(args.limit, len(examples)))
    load_keras(choose_device(args.device))
    exported, in_keras = (
        list(map_in_order(System([open_model(args.system)], in_keras=flag).answer, examples))
        for flag in (False, True)
    )
    pairs = list(zip(exported, in_keras, strict=True))
    gaps = [np.abs(one.probabilities - other.probabilities).max() for one, other in pairs]
    same = sum(one.answer == other.answer for one, other in pairs)
    row("System", "Questions", "Same answer", "Largest gap in probability: mean", "Most")
    row(args.system, len(pairs), same, f"{np.mean(gaps):.1e}", f"{max(gaps):.1e}")


if __name__ == "__main__":
    main()
