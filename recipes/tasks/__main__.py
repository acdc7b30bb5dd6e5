"""Train the later tasks of the shipped `large`, or score them through the command line.

    CMRC_DATA=DIR scripts/python.sh train recipes.tasks ship spans claims choices
    CMRC_DATA=DIR scripts/python.sh predict recipes.tasks tune|report spans claims choices

Choose on `tune`. `report` is for the published figures only. recipes.claims scores `cmrc verify`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from cmrc.cli.main import main as cmrc
from cmrc.model.folder import open_model, save_model, shipped_folder
from cmrc.model.pretrained.model import PretrainedModel
from cmrc.preprocess.example import Task
from recipes.large.shipping import ship_task
from recipes.tasks import steps
from recipes.tasks.measuring_sets import answerable, spans_file, unanswerable, yes_no
from recipes.tasks.training_sets import one_sentence
from recipes.workspace import Workspace, run_recipe

_STEPS = {"spans": steps.spans, "claims": steps.claims, "choices": steps.choices}


def ship(workspace: Workspace, task: str) -> None:
    """Each task starts afresh. Claims and choices share their first steps, which run once."""
    shipped = open_model(str(shipped_folder("large")))
    assert isinstance(shipped, PretrainedModel)
    start = replace(shipped, later_tasks={}, path=workspace.work / f"large.before_{task}")
    start.path.mkdir(exist_ok=True)
    save_model(start, {name: (shipped.path / name).read_bytes() for name in start.files()})
    ship_task(_STEPS[task](workspace, start), Task(task))


def _files(workspace: Workspace, task: str, part: str) -> list[Path]:
    data = workspace.data
    if task == "choices":
        return [data / "choice" / f"expmrc.{part}.json.gz"]
    if task == "claims":
        return [workspace.json_lines(f"yes_no.{part}", yes_no(data, part))]
    mixed = [*unanswerable(data, part), *answerable(data, part)]
    refusals = workspace.json_lines(f"refusals.{part}", mixed)
    short = workspace.json_lines(f"one_sentence.{part}", one_sentence(part))
    return [short, spans_file(data, part), data / "spans" / f"expmrc.{part}.json.gz", refusals]


def score(workspace: Workspace, task: str, part: str, system: str) -> None:
    for questions in _files(workspace, task, part):
        print(f"\n{questions.parent.name}/{questions.name}", flush=True)
        out = workspace.work / f"{task}.{questions.name.removesuffix('.gz')}"
        for command in (
            ["predict", questions, out, "--system", system],
            ["evaluate", out, questions],
        ):
            if code := cmrc(list(map(str, command))):
                raise SystemExit(code)


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for task in args.tasks:
        if args.work_name == "ship":
            ship(workspace, task)
        else:
            score(workspace, task, args.work_name, args.system)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train or score the later tasks of large.")
    parser.add_argument("work_name", choices=["ship", "tune", "report"])
    parser.add_argument("tasks", nargs="+", choices=list(_STEPS))
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    run_recipe(parser, main)
