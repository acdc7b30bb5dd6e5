"""The options that choose where a command runs."""

import argparse
import math

from cmrc.model.runtime.devices import DEFAULT_GPU_MEMORY, DEVICES, Device, choose_device


def _gibibytes(text: str) -> float:
    try:
        size = float(text)
    except ValueError:
        size = math.nan
    if not 0 < size < 1024:
        raise argparse.ArgumentTypeError(f"got {text!r}; use a number of GiB, such as 7.5")
    return size


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, help="default: CMRC_DEVICE, or auto")
    parser.add_argument(
        "--gpu-memory",
        metavar="GIB",
        type=_gibibytes,
        default=DEFAULT_GPU_MEMORY,
        help=f"the most to take (default: {DEFAULT_GPU_MEMORY}, what a 12 GB card has free)",
    )


def chosen_device(args: argparse.Namespace) -> Device:
    return choose_device(args.device, args.gpu_memory)
