"""The command that extracts entities, relations, events and opinions."""

import argparse
from pathlib import Path
from typing import Any

from cmrc.cli.answering import one_thread_for_numpy
from cmrc.cli.devices import add_device_options, chosen_device
from cmrc.cli.options import (
    Once,
    add_encoding_option,
    add_force_option,
    add_system_options,
    command,
)
from cmrc.support.errors import InputError


def _run(args: argparse.Namespace) -> None:
    if not (args.schema or args.entity or args.relation):
        raise InputError("there is nothing to extract. Pass --schema FILE, or try --entity 人物.")
    one_thread_for_numpy()
    from cmrc.inference.extract_file import extract_file, read_schema
    from cmrc.support.files import check_output

    check_output(args.out, filter(None, [args.schema]))
    names = {"entities": args.entity, "relations": args.relation}
    options = args.system, args.encoder, args.encoding, chosen_device(args), args.force
    extract_file(args.texts, args.out, read_schema(args.schema, names), *options)


def add_commands(commands: Any) -> None:
    parser = command(commands, "extract", "find entities, relations, events and opinions", _run)
    add = parser.add_argument
    add("texts", metavar="TEXTS", type=Path, help="JSON Lines with id and text, or a text file")
    add("out", metavar="OUT", type=Path, help="the JSON Lines to write, or - to print them")
    add("--schema", metavar="FILE", type=Path, action=Once, help="JSON that names what to find")
    for name, example in (("entity", "人物"), ("relation", "父亲")):
        summary = f"a type of {name}, such as {example}; may be repeated"
        add(f"--{name}", metavar="NAME", action="append", default=[], help=summary)
    add_system_options(parser, "large (default) or a model folder")
    add_device_options(parser)
    add_force_option(parser)
    add_encoding_option(parser)
