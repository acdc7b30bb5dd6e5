"""Score the spans, choices and yes/no answers of `large`, through the command line.

    CMRC_DATA=DIR scripts/python.sh predict recipes.tasks tune|report spans claims choices

Choose on `tune`. `report` is for the published figures only. recipes.claims scores `cmrc verify`.
"""

import argparse
from pathlib import Path

from cmrc.cli.main import main as cmrc
from recipes.tasks.measuring_sets import answerable, spans_file, unanswerable, yes_no
from recipes.tasks.training_sets import one_sentence
from recipes.workspace import Workspace, run_recipe


def _files(workspace: Workspace, task: str, part: str) -> list[Path]:
    data = workspace.data
    if task == "choices":
        return [data / "choice" / f"expmrc.{part}.json.gz"]
    if task == "claims":
        return [workspace.json_lines(f"yes_no.{part}", yes_no(data, part))]
    mixed = [*unanswerable(data, part), *answerable(data, part)]
    refusals = workspace.json_lines(f"refusals.{part}", mixed)
    short = workspace.json_lines(f"one_sentence.{part}", one_sentence(data, part))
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
        score(workspace, task, args.part, args.system)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the later tasks of large.")
    parser.add_argument("part", choices=["tune", "report"])
    parser.add_argument("tasks", nargs="+", choices=["spans", "claims", "choices"])
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    run_recipe(parser, main)
