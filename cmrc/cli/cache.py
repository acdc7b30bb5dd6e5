"""The command that shows and clears the cache."""

import argparse
from typing import Any

from cmrc.cli.options import command
from cmrc.support.cache import KINDS, cache_folder, clear, size_of


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _list() -> None:
    sizes = {kind: size_of(kind) for kind in KINDS}
    for kind, size in sizes.items():
        print(f"{kind:12} {_size(size):>9}  {KINDS[kind]}")
    print(f"{'total':12} {_size(sum(sizes.values())):>9}  in {cache_folder().absolute()}")


def add_commands(commands: Any) -> None:
    def run(args: argparse.Namespace) -> None:
        from cmrc.support.origins import forget_deleted
        from cmrc.verification.storage import prune_indexes

        if args.clear is not None:
            print(f"freed {_size(clear(args.clear or list(KINDS)))}.")
        forget_deleted()
        prune_indexes()
        _list()

    parser = command(commands, "cache", "list what the cache holds, or clear it", run)
    parser.add_argument(
        "--clear",
        metavar="KIND",
        nargs="*",
        choices=list(KINDS),
        help=f"delete these, or with none named all: {', '.join(KINDS)}",
    )
