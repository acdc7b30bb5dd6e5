"""The commands that score answers."""

import argparse
import json
from pathlib import Path
from typing import Any

from cmrc.cli.options import add_force_option, add_reading_options, add_system_options, command
from cmrc.support.errors import printable


def _add_scoring_arguments(parser: argparse.ArgumentParser, needs_reference: bool) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS", type=Path, help="a system's answers")
    parser.add_argument(
        "reference",
        metavar="REFERENCE",
        type=Path,
        nargs=None if needs_reference else "?",
        help="the right answers: an answer file, a JSON, CSV or .xlsx question file, "
        "or labelled texts",
    )
    parser.add_argument(
        "--questions",
        metavar="FILE",
        type=Path,
        help="the doc_query file, for accuracy by kind of question and the kinds of error",
    )
    parser.add_argument(
        "--against", metavar="OTHER", type=Path, help="another system's answers, to compare with"
    )
    parser.add_argument(
        "--subset",
        choices=["report", "unseen"],
        help="of an official validation file: the questions behind our published figures, "
        "or all that the shipped weights were not trained on",
    )
    parser.add_argument(
        "--strings",
        action="store_true",
        help="for extraction: match by strings, even where there are offsets",
    )


def _add_evaluate(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.evaluation.evaluate import evaluate

        options = ("questions", "against", "subset", "encoding", "strict", "strings")
        found = evaluate(args.predictions, args.reference, **{o: getattr(args, o) for o in options})
        text = json.dumps(found.as_json()) if args.json else found.as_text()
        print("\n".join(map(printable, text.split("\n"))))

    parser = command(commands, "evaluate", "score an answer file, as its contest does", run)
    _add_scoring_arguments(parser, needs_reference=True)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_options(parser)


def _add_report(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.evaluation.report import report

        names = ("against", "system", "encoder", "subset", "encoding", "strict", "force", "strings")
        options = {name: getattr(args, name) for name in names}
        report(args.predictions, args.reference, args.questions, args.out, **options)

    parser = command(commands, "report", "show an answer file's results as a web page", run)
    _add_scoring_arguments(parser, needs_reference=False)
    add = parser.add_argument
    add("--out", metavar="FILE", type=Path, required=True, help="the HTML file to write")
    add_system_options(
        parser,
        "the system of ours that gave these answers, to show its attention and evidence: "
        "large, full, lite or a model folder",
    )
    add_force_option(parser)
    add_reading_options(parser)


def add_commands(commands: Any) -> None:
    _add_evaluate(commands)
    _add_report(commands)
