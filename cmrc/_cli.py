"""The command line: the one place that turns errors into exit codes."""

import argparse
import io
import sys
from collections.abc import Sequence

from cmrc import __version__
from cmrc._commands import answering, data, scoring, submission, training
from cmrc.preprocess._errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cmrc", description="Chinese reading comprehension for CMRC 2017.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cmrc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (answering, training, scoring, data, submission):
        group.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except InputError as error:
        print(f"cmrc: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cmrc: interrupted.", file=sys.stderr)
        return 130
    return 0
