"""The commands that train."""

import argparse
import json
from pathlib import Path
from typing import Any

from cmrc.cli.devices import add_device_options, chosen_device
from cmrc.cli.options import add_reading_options, command, whole_number
from cmrc.model.presets import PRESETS
from cmrc.support.errors import InputError


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"got {text!r}; write NAME=VALUE, as in epochs=5")
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        return name, value


def add_commands(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.preprocess.formats.sources import pair_sources
        from cmrc.training.train import train

        if args.valid_answers and not args.valid:
            raise InputError("--valid-answers: has no questions. Add --valid, or leave it out.")
        reading = (args.encoding, args.strict)
        if args.documents:
            from cmrc.verification.labelled import as_pairs

            args.train, args.valid = (
                [as_pairs(path, args.documents, *reading) for path in paths]
                for paths in (args.train, args.valid)
            )
            reading = ("utf-8", args.strict)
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
            finetune=args.finetune,
            device=chosen_device(args),
        )

    parser = command(commands, "train", "train a reader and write its model folder", run)
    add = parser.add_argument
    many: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": []}
    add(
        "--train", metavar="DOC_QUERY", required=True, help="or labelled JSON, CSV or .xlsx", **many
    )
    add("--answers", metavar="FILE", help="one for all --train files, or one for each", **many)
    picks = "picks the best epoch; default: some stories held out of --train"
    add("--valid", metavar="DOC_QUERY", help=picks, **many)
    add("--valid-answers", metavar="FILE", help="likewise, for --valid", **many)
    add("--documents", metavar="PATH", help="for files of claims in FEVER's layout", **many)
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder for the model")
    add("--preset", choices=list(PRESETS), help="default: lite, or that of --init")
    add("--init", metavar="NAME|DIR", help="start from this trained model")
    add("--encoder", metavar="REPO[@REVISION]|DIR", help="a BERT, or for large an XLM-RoBERTa")
    add("--finetune", action="store_true", help="for full: train its BERT too, first")
    add("--resume", action="store_true", help="continue from the checkpoint in --out")
    add("--seed", type=whole_number(0), default=0, help="default: 0")
    add(
        "--set",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="change a setting of the preset, such as epochs=5; may be repeated",
    )
    add_device_options(parser)
    add_reading_options(parser)
