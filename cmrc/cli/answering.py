"""The commands that answer questions."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from cmrc.cli.devices import add_device_options, chosen_device
from cmrc.cli.options import (
    Once,
    add_force_option,
    add_reading_options,
    add_system_options,
    command,
    encoding_name,
    whole_number,
)


def one_thread_for_numpy() -> None:
    """Each question has a core of its own, and a sum split among threads can round differently."""
    if "numpy" not in sys.modules:  # it reads these as it is imported
        for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ[name] = "1"


def _add_answering_options(parser: argparse.ArgumentParser) -> None:
    add_system_options(parser)
    parser.add_argument(
        "--unit",
        choices=["words", "spans"],
        help="answer with one word, or with any span or none (default: spans, if the system has "
        "them; a doc_query file always gets words)",
    )
    parser.add_argument(
        "--top-k",
        metavar="N",
        type=whole_number(0),
        help="how many runners-up to give (default: 4, or all the other options)",
    )


def _add_predict(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        one_thread_for_numpy()
        from cmrc.inference.predict import predict

        options = args.system, args.encoder, args.encoding, args.strict
        wanted = {
            "details": args.details,
            "unit": args.unit,
            "top_k": args.top_k,
            "force": args.force,
        }
        predict(args.questions, args.answers, *options, device=chosen_device(args), **wanted)

    parser = command(commands, "predict", "answer a question file", run)
    parser.add_argument(
        "questions",
        metavar="DEV",
        type=Path,
        help="a doc_query, JSON, CSV or .xlsx file, or - for standard input",
    )
    parser.add_argument(
        "answers",
        metavar="PREDICT",
        type=Path,
        help="the answer file to write, or - for standard output",
    )
    _add_answering_options(parser)
    parser.add_argument(
        "--details",
        metavar="FILE",
        type=Path,
        help="also write each answer's probability, runners-up and evidence, as JSON Lines",
    )
    add_force_option(parser)
    add_device_options(parser)
    add_reading_options(parser, ", and never fall back to another system")


def _add_ask(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        one_thread_for_numpy()
        reading = args.question, args.system, args.encoder, args.encoding, args.json
        wanted = {"options": args.option, "unit": args.unit, "top_k": args.top_k}
        if args.documents:
            from cmrc.verification.ask import ask_documents

            ask_documents(args.documents, *reading, **wanted)
        else:
            from cmrc.inference.ask import ask

            ask(args.file or args.passage, *reading, **wanted)

    parser = command(commands, "ask", "answer from a text or documents, with evidence", run)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--passage", metavar="TEXT", action=Once, help="Chinese text, as people write it"
    )
    source.add_argument(
        "--file",
        metavar="PATH",
        type=Path,
        action=Once,
        help="a plain, Word, PDF, HTML or Markdown file, or - for standard input",
    )
    source.add_argument(
        "--documents",
        metavar="PATH",
        nargs="+",
        action="extend",
        help="such files, JSON Lines with id and text, or folders, in which to find the answer",
    )
    parser.add_argument(
        "--question",
        metavar="TEXT",
        required=True,
        action="append",
        help="a question, or a sentence with blanks such as ____; repeat it to ask several",
    )
    parser.add_argument(
        "--option", metavar="TEXT", action="append", help="an answer to choose from; give 2 to 8"
    )
    parser.add_argument(
        "--json", action="store_true", help="print a line of JSON for each question"
    )
    _add_answering_options(parser)
    parser.add_argument("--encoding", type=encoding_name, help="of the files, such as big5")


def add_commands(commands: Any) -> None:
    _add_predict(commands)
    _add_ask(commands)
