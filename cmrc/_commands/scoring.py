"""The commands that score answers."""

import argparse
import json
from pathlib import Path
from typing import Any

from cmrc._commands.options import add_reading_options, command


def add_commands(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._evaluate import evaluate

        score = evaluate(args.predictions, args.reference, args.subset, args.encoding, args.strict)
        print(json.dumps(score.as_json()) if args.json else score.as_text())

    parser = command(commands, "evaluate", "score an answer file by exact match", run)
    parser.add_argument("predictions", metavar="PREDICTIONS", type=Path, help="a system's answers")
    parser.add_argument("reference", metavar="REFERENCE", type=Path, help="the right answers")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--subset",
        choices=["report", "unseen"],
        help="of an official validation file: the questions behind our published figures, "
        "or all that the shipped weights were not trained on",
    )
    add_reading_options(parser)
