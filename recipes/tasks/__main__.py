"""Score the spans, choices and yes/no answers of `large`, through the command line.

    CMRC_DATA=DIR scripts/python.sh predict recipes.tasks tune|report spans claims choices
        [--every N]

Choose on `tune`. `report` is for the published figures only. recipes.claims scores `cmrc verify`.
"""

import argparse
from pathlib import Path

from recipes.tasks.measuring_sets import answerable, sampled, spans_file, unanswerable, yes_no
from recipes.tasks.training_sets import one_sentence
from recipes.workspace import Workspace, run_command, run_recipe


def _files(workspace: Workspace, task: str, part: str, every: int) -> list[Path]:
    data = workspace.data
    if task == "choices":
        return [data / "choice" / f"expmrc.{part}.json.gz"]
    if task == "claims":
        return [workspace.json_lines(f"yes_no.{part}", yes_no(data, part))]
    mixed = [*unanswerable(data, part), *answerable(data, part)][::every]
    refusals = workspace.json_lines(f"refusals.{part}", mixed)
    short = workspace.json_lines(f"one_sentence.{part}", one_sentence(data, part))
    cmrc2018 = sampled(spans_file(data, part), every, workspace.work)
    return [short, cmrc2018, data / "spans" / f"expmrc.{part}.json.gz", refusals]


def score(workspace: Workspace, task: str, part: str, system: str, every: int) -> None:
    for questions in _files(workspace, task, part, every):
        print(f"\n{questions.parent.name}/{questions.name}", flush=True)
        out = workspace.work / f"{task}.{questions.name.removesuffix('.gz')}"
        run_command("predict", questions, out, "--system", system)
        run_command("evaluate", out, questions)


def main(workspace: Workspace, args: argparse.Namespace) -> None:
    for task in args.tasks:
        score(workspace, task, args.part, args.system, args.every)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the later tasks of large.")
    parser.add_argument("part", choices=["tune", "report"])
    parser.add_argument("tasks", nargs="+", choices=["spans", "claims", "choices"])
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    sample = "of CMRC 2018 and the refusals, score only one question in N"
    parser.add_argument("--every", metavar="N", type=int, default=1, help=sample)
    run_recipe(parser, main)
