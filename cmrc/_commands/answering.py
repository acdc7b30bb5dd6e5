"""The commands that answer questions."""

import argparse
from pathlib import Path
from typing import Any

from cmrc._commands.options import add_reading_options, command


def add_commands(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._predict import predict

        predict(args.questions, args.answers, args.system, args.encoder, args.encoding, args.strict)

    parser = command(commands, "predict", "answer a question file", run)
    parser.add_argument("questions", metavar="DEV", type=Path, help="a doc_query file")
    parser.add_argument("answers", metavar="PREDICT", type=Path, help="the answer file to write")
    parser.add_argument(
        "--system",
        metavar="NAME|DIR",
        action="append",
        default=[],
        help="full (default), lite or a model folder; repeat it for an ensemble",
    )
    parser.add_argument(
        "--encoder", metavar="DIR", type=Path, help="the encoder's files, in place of a download"
    )
    add_reading_options(parser)
