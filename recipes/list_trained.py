"""Write the hashes by which `cmrc evaluate` knows the public questions behind the shipped weights.

    CMRC_DATA=DIR scripts/python.sh predict recipes.list_trained

Run it again when a shipped model has trained on another set.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from cmrc.datasets.subsets import TRACKS
from cmrc.evaluation.trained import HASHES, question_hash, text_hash
from cmrc.preprocess.formats.examples import read_examples
from cmrc.support.errors import Faults
from cmrc.support.files import write_atomically
from recipes.workspace import Workspace, run_recipe

SETS = (
    "questions/cmrc2018_train.json.gz",
    "questions/drcd_dev.json.gz",
    "questions/drcd_test.json.gz",
    "english/mc_boolq.jsonl.gz",
    "english/mc_nyu_protocols.jsonl.gz",
    "english/nli_cad_snli.jsonl.gz",
    "english/nli_fm2.jsonl.gz",
    "english/nli_vitaminc.jsonl.gz",
    "english/span_fairytaleqa.json.gz",
    "english/span_squad2_dev_half.json.gz",
)


def hashes(workspace: Workspace) -> Iterator[bytes]:
    faults = Faults(silent=True)
    for track, source in zip(TRACKS, workspace.official("tune"), strict=True):
        for example in source.examples(faults):
            yield question_hash(example)
            yield text_hash(track, example.qid, example.answer or "")
    for name in SETS:
        yield from map(question_hash, read_examples(workspace.data / name, faults))


def main(workspace: Workspace, _: argparse.Namespace) -> None:
    with write_atomically(Path(str(HASHES))) as stream:
        stream.writelines(sorted(set(hashes(workspace))))


if __name__ == "__main__":
    run_recipe(argparse.ArgumentParser(description="List the questions trained on."), main)
