"""The command line. Each command imports its own modules, so that `--help` is instant."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cmrc import __version__
from cmrc.model._settings import PRESETS
from cmrc.preprocess._errors import InputError

Run = Callable[[argparse.Namespace], None]


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**32):
            raise argparse.ArgumentTypeError(f"got {text!r}; use a whole number from {least} up")
        return int(text)

    return parse


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"got {name!r}; try gb18030, big5 or utf-16-le") from None
    return name


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"got {text!r}; write NAME=VALUE, as in epochs=5")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _command(commands: Any, name: str, summary: str, run: Run) -> argparse.ArgumentParser:
    # Abbreviated flags would stop working whenever a flag was added.
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    parser.set_defaults(run=run)
    return parser


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", type=_encoding, help="of the input files (default: UTF-8, or marked UTF-16)"
    )
    parser.add_argument("--strict", action="store_true", help="refuse a fault in any question")


def _add_predict(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._predict import predict

        predict(args.questions, args.answers, args.system, args.encoder, args.encoding, args.strict)

    parser = _command(commands, "predict", "answer a question file", run)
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
    _add_reading_options(parser)


def _add_train(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._train import train
        from cmrc.preprocess._labelled import pair_sources

        reading = (args.encoding, args.strict)
        train(
            pair_sources(args.train, args.answers, "--answers", *reading),
            pair_sources(args.valid, args.valid_answers, "--valid-answers", *reading),
            args.out,
            preset=args.preset,
            init=args.init,
            encoder_name=args.encoder,
            changes=dict(args.set),
            seed=args.seed,
            resume=args.resume,
        )

    parser = _command(commands, "train", "train a reader and write its model folder", run)
    add = parser.add_argument
    many: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": []}
    add("--train", metavar="DOC_QUERY", required=True, help="or SQuAD-layout .json", **many)
    add("--answers", metavar="FILE", help="one for all --train files, or one for each", **many)
    add("--valid", metavar="DOC_QUERY", required=True, help="picks the best epoch", **many)
    add("--valid-answers", metavar="FILE", help="likewise, for --valid", **many)
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder for the model")
    add("--preset", choices=list(PRESETS), help="default: lite, or that of --init")
    add("--init", metavar="NAME|DIR", help="start from this trained model")
    add("--encoder", metavar="REPO[@REVISION]|DIR", help="the BERT under --preset full")
    add("--resume", action="store_true", help="continue from the checkpoint in --out")
    add("--seed", type=_whole_number(0), default=0, help="default: 0")
    add(
        "--set",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="change a setting of the preset, such as epochs=5; may be repeated",
    )
    _add_reading_options(parser)


def _add_evaluate(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._evaluate import evaluate

        score = evaluate(args.predictions, args.reference, args.subset, args.encoding, args.strict)
        print(json.dumps(score.as_json()) if args.json else score.as_text())

    parser = _command(commands, "evaluate", "score an answer file by exact match", run)
    parser.add_argument("predictions", metavar="PREDICTIONS", type=Path, help="a system's answers")
    parser.add_argument("reference", metavar="REFERENCE", type=Path, help="the right answers")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--subset",
        choices=["report", "unseen"],
        help="of an official validation file: the questions behind our published figures, "
        "or all that the shipped weights were not trained on",
    )
    _add_reading_options(parser)


def _add_maker(commands: Any, name: str, summary: str) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc._make import make

        options = ("answers", "exclude", "per_passage", "limit", "seed", "encoding", "strict")
        statistics = make(name, args.stories, args.out, **{o: getattr(args, o) for o in options})
        print("\n".join(f"{label:40}{value:>10,}" for label, value in statistics.items()))

    parser = _command(commands, name, summary, run)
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
    count: dict[str, Any] = {"metavar": "N", "type": _whole_number(1)}
    add("--per-passage", default=10, help="most questions from a passage (default: 10)", **count)
    add("--limit", help="stop at N questions, taking the stories in random order", **count)
    add("--seed", type=_whole_number(0), default=0, help="default: 0")
    _add_reading_options(parser)


def _add_data(commands: Any) -> None:
    def run_split(args: argparse.Namespace) -> None:
        from cmrc._subsets import split

        split(args.validation, args.out)

    def run_fetch(args: argparse.Namespace) -> None:
        from cmrc._fetch import fetch

        fetch(args.folder, args.origin)

    data = commands.add_parser("data", help="make and prepare question files")
    commands = data.add_subparsers(required=True, metavar="COMMAND")
    parser = _command(commands, "fetch", "download and verify the official files", run_fetch)
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to put them")
    parser.add_argument("--from", dest="origin", metavar="URL|DIR", help="a mirror or a copy")
    _add_maker(commands, "make-cloze", "make cloze questions from stories")
    _add_maker(commands, "make-questions", "make questions as people ask them from stories")
    parser = _command(
        commands, "split", "rebuild tune and report from the official files", run_split
    )
    parser.add_argument("validation", metavar="DIR", type=Path, help="holds *.valid.*")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cmrc", description="Chinese reading comprehension for CMRC 2017.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cmrc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_add_predict, _add_train, _add_evaluate, _add_data):
        add(commands)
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
