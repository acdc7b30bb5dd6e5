"""The command that checks claims against documents."""

import argparse
from pathlib import Path
from typing import Any

from cmrc.cli.answering import one_thread_for_numpy
from cmrc.cli.options import (
    Once,
    add_force_option,
    add_reading_options,
    add_system_options,
    command,
)
from cmrc.support.errors import InputError


def _run(args: argparse.Namespace) -> None:
    if args.claims and (args.json or not args.out):
        raise InputError("--claims writes FEVER's JSON Lines. Pass --out FILE, and no --json.")
    if args.claim and args.out:
        raise InputError("--out goes with --claims. The verdict on --claim is printed.")
    if args.claim and not args.documents:
        raise InputError("there are no documents. Name files or folders with --documents.")
    one_thread_for_numpy()
    from cmrc.verification.verify import verify, verify_file

    options = args.documents, args.system, args.encoder, args.encoding
    if args.claims:
        verify_file(args.claims, args.out, *options, strict=args.strict, force=args.force)
    else:
        verify(args.claim, *options, as_json=args.json, strict=args.strict)


def add_commands(commands: Any) -> None:
    parser = command(commands, "verify", "check claims against documents, with evidence", _run)
    add, source = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    add(
        "--documents",
        metavar="PATH",
        nargs="+",
        action="extend",
        default=[],
        help="plain, Word, PDF, HTML or Markdown files, JSON Lines with id and text, or folders",
    )
    source.add_argument(
        "--claim", metavar="TEXT", action="append", help="a statement; repeat it to check several"
    )
    source.add_argument(
        "--claims", metavar="FILE", type=Path, action=Once, help="claims in FEVER's JSON Lines"
    )
    add("--out", metavar="FILE", type=Path, action=Once, help="where to write their predictions")
    add("--json", action="store_true", help="print a line of JSON for each --claim")
    add_system_options(parser, "large (default) or a model folder")
    add_force_option(parser)
    add_reading_options(parser, ", and a document that cannot be read")
