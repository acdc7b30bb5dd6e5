"""The commands that get a system ready for another machine."""

import argparse
import re
from pathlib import Path
from typing import Any

from cmrc.cli.options import add_force_option, add_reading_options, command


def _python_version(text: str) -> str:
    match = re.fullmatch(r"3\.([1-9][0-9])", text)
    if not match or int(match[1]) < 11:
        raise argparse.ArgumentTypeError(f"got {text!r}; use 3.11, 3.12 or a later one")
    return text


def _add_model_options(parser: argparse.ArgumentParser, summary: str) -> None:
    add = parser.add_argument
    add("--system", metavar="NAME|DIR", action="append", default=[], help=summary)
    add("--encoder", metavar="DIR", type=Path, help="the encoder's files, in place of a download")


def add_commands(commands: Any) -> None:
    def run_bundle(args: argparse.Namespace) -> None:
        from cmrc.submission.bundle import bundle

        names = ("platform", "python", "encoding", "strict", "force")
        options = {name: getattr(args, name) for name in names}
        bundle(args.out, args.system, args.valid, encoder_folder=args.encoder, **options)

    def run_doctor(args: argparse.Namespace) -> None:
        from cmrc.submission.doctor import doctor

        doctor(args.system, args.encoder)

    parser = command(commands, "bundle", "pack a submission that runs offline", run_bundle)
    add = parser.add_argument
    add("out", metavar="OUT.tar.gz", type=Path, help="the archive to write")
    _add_model_options(
        parser, "large (default), full, lite or a model folder; repeat it for an ensemble"
    )
    add(
        "--valid",
        metavar=("DOC_QUERY", "ANSWERS"),
        type=Path,
        nargs=2,
        action="append",
        default=[],
        help="score the bundle on these; repeat it for each track",
    )
    add(
        "--python",
        metavar="3.N",
        type=_python_version,
        help="run on the machine's Python of this version, for a smaller bundle "
        "(default: carry one for linux-x86_64, and elsewhere this version)",
    )
    add(
        "--platform",
        metavar="NAME",
        help="linux-x86_64, linux-aarch64, macos-arm64 or macos-x86_64 (default: this one)",
    )
    add_force_option(parser)
    add_reading_options(parser)

    parser = command(commands, "doctor", "check the installation and the weights", run_doctor)
    _add_model_options(parser, "a model to check (default: the shipped ones); may be repeated")
