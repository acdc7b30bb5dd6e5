"""What the commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

Run = Callable[[argparse.Namespace], None]


class Once(argparse.Action):
    """Refuse a repeated option, of which argparse would keep only the last."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            raise argparse.ArgumentError(self, "is given twice; run the command once for each")
        setattr(namespace, self.dest, values)


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**32):
            raise argparse.ArgumentTypeError(f"got {text!r}; use a whole number from {least} up")
        return int(text)

    return parse


def encoding_name(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"got {name!r}; try gb18030, big5 or utf-16-le") from None
    return name


def command(commands: Any, name: str, summary: str, run: Run) -> argparse.ArgumentParser:
    def run_and_tidy(args: argparse.Namespace) -> None:
        from cmrc.support.origins import forget_deleted

        try:
            run(args)
        finally:
            forget_deleted()

    # Abbreviated flags would stop working whenever a flag was added.
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    parser.set_defaults(run=run_and_tidy)
    return parser


def add_system_options(
    parser: argparse.ArgumentParser,
    summary: str = "large (default), full, lite or a model folder",
) -> None:
    parser.add_argument(
        "--system",
        metavar="NAME|DIR",
        action="append",
        default=[],
        help=f"{summary}; repeat it for an ensemble",
    )
    parser.add_argument(
        "--encoder", metavar="DIR", type=Path, help="the encoder's files, in place of a download"
    )


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace a file that is not this command's own output"
    )


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=encoding_name,
        help="of the input files, such as big5, in place of detecting it",
    )


def add_reading_options(parser: argparse.ArgumentParser, also_strict: str = "") -> None:
    add_encoding_option(parser)
    parser.add_argument(
        "--strict", action="store_true", help=f"refuse a fault in any question{also_strict}"
    )
