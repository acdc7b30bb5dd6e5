"""Print the table of docs/diagnosis.md: how accuracy falls when questions are perturbed.

    CMRC_DATA=DIR scripts/python.sh predict recipes.robustness --system lite --part report

Each row scores only questions that its change alters, before and after, from both tracks.
"""

import argparse
import random
from collections.abc import Sequence

from cmrc.cli.options import whole_number
from cmrc.datasets.perturb import KINDS, perturbed
from cmrc.datasets.subsets import PARTS
from cmrc.evaluation.compare import number_stories
from cmrc.evaluation.statistics import paired_test
from cmrc.inference.loading import load_system
from cmrc.inference.system import System
from cmrc.preprocess.example import Example
from cmrc.support.errors import Faults
from cmrc.support.processes import map_in_order
from cmrc.support.progress import tracked
from recipes.workspace import Workspace, row, run_recipe


def mark(system: System, examples: Sequence[Example], known: dict[Example, bool]) -> list[bool]:
    """Whether each answer is right. `known` spares answering an original question twice."""
    new = [example for example in examples if example not in known]
    predictions = tracked(map_in_order(system.answer, new), "answering", len(new))
    for example, prediction in zip(new, predictions, strict=True):
        known[example] = prediction.answer == example.answer
    return [known[example] for example in examples]


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    files = [list(source.examples(Faults())) for source in workspace.official(args.part)]
    originals = [example for file in files for example in file]
    stories = number_stories([example.passage.source for example in originals])
    order = random.Random(0).sample(range(len(originals)), len(originals))
    system = load_system([args.system]).system
    known: dict[Example, bool] = {}
    row("System", "Change", "Questions", "Before", "After", "Difference")
    row(*["---"] * 6)
    for kind in KINDS:
        changed = [example for file in files for example in perturbed(file, kind)]
        chosen = [index for index in order if changed[index] != originals[index]][: args.limit]
        before = mark(system, [originals[index] for index in chosen], known)
        after = mark(system, [changed[index] for index in chosen], known)
        p = paired_test(after, before, [stories[index] for index in chosen])
        old, new = (100 * sum(marks) / len(chosen) for marks in (before, after))
        cells = (len(chosen), f"{old:.1f}", f"{new:.1f}", f"{new - old:+.1f}, p = {p:.2g}")
        row(f"`{args.system}`", f"`{kind}`", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure a system on perturbed questions.")
    parser.add_argument("--system", metavar="NAME|DIR", required=True)
    parser.add_argument("--part", choices=PARTS, required=True)
    parser.add_argument(
        "--limit",
        metavar="N",
        type=whole_number(1),
        help="most questions in a row, drawn at random",
    )
    run_recipe(parser, main)
