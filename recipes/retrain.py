"""Train the shipped models from the public data, and put them in model/weights.

    CMRC_DATA=DIR scripts/python.sh train recipes.retrain lite
    CMRC_DATA=DIR scripts/python.sh train recipes.retrain full

Each step is kept in --work, so a stopped run continues where it was. Steps before the last never
train on a story of `tune`, and the last leaves out those of fold 0, on which it validates.
"""

import argparse
import hashlib
import json
import shutil
from dataclasses import asdict, replace
from functools import cache
from itertools import islice
from pathlib import Path

from cmrc.model.recurrent.bert_features.training.stage import tune_encoder
from cmrc.model.recurrent.model import RecurrentModel
from cmrc.model.recurrent.settings import DEFAULT_ENCODER, PRESETS
from cmrc.model.training import Tuning
from cmrc.model.transformer.source import identify
from cmrc.preprocess.candidates import answer_position
from cmrc.preprocess.features.labelled import load_labelled
from cmrc.preprocess.formats.sources import Source
from cmrc.support.errors import Faults
from cmrc.training.curves import PICTURE, TABLE
from recipes.workspace import CHILDREN, NOVELS, PROSE, Workspace, run_recipe

WEIGHTS = Path(__file__).parent.parent / "model" / "weights"


def children_cloze(workspace: Workspace, seed: int, per_passage: int = 30) -> Source:
    name = f"children.cloze.{seed}"
    return workspace.from_stories(name, "make-cloze", CHILDREN, seed=seed, per_passage=per_passage)


def children_asked(workspace: Workspace, seed: int, per_passage: int) -> Source:
    name = f"children.asked.{seed}"
    return workspace.from_stories(
        name, "make-questions", CHILDREN, seed=seed, per_passage=per_passage
    )


@cache
def lite_steps(workspace: Workspace) -> dict[str, RecurrentModel]:
    """From cloze questions alone, add made questions, then real ones, then `tune`."""
    prose = workspace.from_stories("prose.cloze", "make-cloze", PROSE, per_passage=12)
    novels = workspace.from_stories(
        "novels.cloze", "make-cloze", NOVELS, per_passage=3, limit=24_000
    )
    sources = [children_cloze(workspace, 0), children_cloze(workspace, 1), prose, novels]
    cloze = workspace.step("lite.cloze", sources, preset="lite")

    sources = [children_asked(workspace, 0, 6), children_cloze(workspace, 2, 4)]
    made = workspace.step("lite.made", sources, init=cloze)

    real = [workspace.real_questions(name) for name in ("cmrc2018_train", "drcd_dev", "drcd_test")]
    sources = [*real, children_asked(workspace, 1, 3), children_cloze(workspace, 3, 4)]
    with_real = workspace.step("lite.real", sources, init=made)

    kept, held_out = workspace.fold(0)
    sources = [
        *workspace.from_tune("cloze", "make-cloze", per_passage=30),
        *workspace.from_tune("asked", "make-questions", per_passage=4),
        *kept * 4,
        children_cloze(workspace, 4, 2),
    ]
    final = workspace.step(
        "lite", sources, valid=held_out, init=with_real, changes={"learning_rate": 2e-3}
    )
    return {"cloze": cloze, "made": made, "real": with_real, "tune": final}


def word_answers(source: Source, count: int) -> Source:
    """The first questions whose answer is a word of the passage, and not a number or a date."""
    usable = (
        example.qid
        for example in source.examples(Faults())
        if answer_position(example) is not None and (example.answer or "").isalpha()
    )
    return replace(source, only=frozenset(islice(usable, count)))


def tuning(workspace: Workspace) -> Tuning:
    """Fine-tune the encoder, on as much as two cores can take in an hour."""
    sources = [
        workspace.from_stories(
            "tuning.cloze", "make-cloze", CHILDREN, per_passage=16, limit=6600, seed=6
        ),
        workspace.from_stories(
            "tuning.asked", "make-questions", CHILDREN, per_passage=2, limit=1200, seed=6
        ),
        *(
            word_answers(workspace.real_questions(name), 825)
            for name in ("cmrc2018_train", "drcd_test")
        ),
    ]
    changes = {
        "blanks_per_pass": 16,
        "tuning_window": 120,
        "accumulate": 2,
    }
    files = load_labelled(sources, lite_steps(workspace)["real"].inputs())
    settings = PRESETS["full"].changed(changes, "the recipe")
    # The folder is named for all that decides the result, so no other run's is ever taken up.
    run = [[(file.record, file.kept) for file in files], asdict(settings), DEFAULT_ENCODER]
    out = (
        workspace.work / f"full.tuning.{hashlib.sha256(json.dumps(run).encode()).hexdigest()[:12]}"
    )
    out.mkdir(exist_ok=True)
    return tune_encoder(files, identify(DEFAULT_ENCODER)[1], settings, 0, {}, out)


def encoded_questions(workspace: Workspace) -> tuple[Source, Source, Source]:
    """The few thousand questions that go through the encoder, which is the costly part."""
    cloze = workspace.from_stories(
        "full.cloze", "make-cloze", CHILDREN, per_passage=16, limit=3250, seed=5
    )
    asked = workspace.from_stories(
        "full.asked", "make-questions", CHILDREN, per_passage=12, limit=1750, seed=5
    )
    real = workspace.real_questions("drcd_dev")
    usable = (e.qid for e in real.examples(Faults()) if answer_position(e) is not None)
    return cloze, asked, replace(real, only=frozenset(islice(usable, 250)))


def full_steps(workspace: Workspace) -> RecurrentModel:
    """Give `lite` the frozen encoder, then change to the fine-tuned one and adapt to `tune`."""
    cloze, made, real = encoded_questions(workspace)
    # Made user questions are too easy for `lite` to teach much more, so they count once.
    sources = [cloze, cloze, made, real, real]
    frozen = workspace.step("full.real", sources, init=lite_steps(workspace)["real"], preset="full")
    kept, held_out = workspace.fold(0)
    return workspace.step(
        "tuned.fold0",
        kept * 3,
        valid=held_out,
        init=frozen,
        changes={"blanks_per_pass": 1, "learning_rate": 1e-3},
        tuned=tuning(workspace),
    )


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    model = lite_steps(workspace)["tune"] if args.system == "lite" else full_steps(workspace)
    progress = shutil.ignore_patterns(TABLE, PICTURE)
    shutil.copytree(model.path, WEIGHTS / args.system, ignore=progress, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Retrain a shipped model.")
    parser.add_argument("system", choices=["lite", "full"])
    run_recipe(parser, main)
