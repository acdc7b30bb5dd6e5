"""The commands that make and prepare question files."""

import argparse
from pathlib import Path
from typing import Any

from cmrc.cli.options import add_force_option, add_reading_options, command, whole_number


def _add_maker(commands: Any, name: str, summary: str) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.datasets.make import make

        names = ("answers", "exclude", "per_passage", "limit", "seed", "encoding", "strict")
        options = {o: getattr(args, o) for o in names}
        statistics = make(name, args.stories, args.out, force=args.force, **options)
        print("\n".join(f"{label:40}{value:>10,}" for label, value in statistics.items()))

    parser = command(commands, name, summary, run)
    add = parser.add_argument
    add("stories", metavar="STORIES", type=Path, nargs="+", help="text, JSON Lines or doc_query")
    add("--out", metavar="PREFIX", type=Path, required=True, help="for PREFIX.doc_query, .answer")
    add("--answers", metavar="FILE", type=Path, help="fills the blanks of doc_query STORIES")
    add(
        "--exclude",
        metavar="FILE",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="leave out stories that overlap these question or story files",
    )
    count: dict[str, Any] = {"metavar": "N", "type": whole_number(1)}
    add("--per-passage", default=10, help="most questions from a passage (default: 10)", **count)
    add("--limit", help="stop at N questions, taking the stories in random order", **count)
    add("--seed", type=whole_number(0), default=0, help="default: 0")
    add_force_option(parser)
    add_reading_options(parser)


def _add_perturb(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.datasets.perturb import perturb

        options = {o: getattr(args, o) for o in ("sentences", "seed", "encoding", "strict")}
        perturb(args.questions, args.answers, args.kind, args.out, force=args.force, **options)

    parser = command(commands, "perturb", "change questions in ways that should not matter", run)
    add = parser.add_argument
    add("questions", metavar="FILE", type=Path, help="a doc_query file, or labelled texts")
    add("--answers", metavar="FILE", type=Path, help="the doc_query file's right answers")
    add(
        "--kind",
        choices=["distract", "rename", "traditional"],
        required=True,
        help="add irrelevant sentences, swap recurring names, or write traditional characters",
    )
    written = "for PREFIX.doc_query and .answer, or PREFIX.jsonl"
    add("--out", metavar="PREFIX", type=Path, required=True, help=written)
    add(
        "--sentences",
        metavar="N",
        type=whole_number(1),
        default=3,
        help="for distract: how many go before the passage, and how many after (default: 3)",
    )
    add("--seed", type=whole_number(0), default=0, help="default: 0")
    add_force_option(parser)
    add_reading_options(parser)


def add_commands(commands: Any) -> None:
    def run_split(args: argparse.Namespace) -> None:
        from cmrc.datasets.subsets import split

        split(args.validation, args.out, args.force)

    def run_fetch(args: argparse.Namespace) -> None:
        from cmrc.datasets.fetch import fetch

        fetch(args.folder, args.origin)

    data = commands.add_parser("data", help="make and prepare question files")
    commands = data.add_subparsers(required=True, metavar="COMMAND")
    parser = command(commands, "fetch", "download and verify the official files", run_fetch)
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to put them")
    parser.add_argument("--from", dest="origin", metavar="URL|DIR", help="a mirror or a copy")
    _add_maker(commands, "make-cloze", "make cloze questions from stories")
    _add_maker(commands, "make-questions", "make questions as people ask them from stories")
    _add_perturb(commands)
    parser = command(
        commands, "split", "rebuild tune and report from the official files", run_split
    )
    parser.add_argument("validation", metavar="DIR", type=Path, help="holds *.valid.*")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True)
    add_force_option(parser)
