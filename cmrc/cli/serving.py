"""The command that serves the reader over HTTP."""

import argparse
import os
import re
from importlib import util
from typing import TYPE_CHECKING, Any

from cmrc import Documents, Reader
from cmrc.cli.answering import one_thread_for_numpy
from cmrc.cli.options import add_system_options, command, encoding_name, whole_number
from cmrc.support.errors import InputError, counted, tell, warn

if TYPE_CHECKING:
    from cmrc.service.access import Access
    from cmrc.service.routes import Served

_MOST_WORKERS = 8
_MAKE_TOKEN = 'Make one with: export CMRC_TOKEN=$(python -c "import uuid; print(uuid.uuid4())")'


def _check_libraries() -> None:
    """`run.sh` does without them in an environment of the user's own."""
    from cmrc.support.installation import SERVING_LIBRARIES

    if missing := [
        name for name in SERVING_LIBRARIES if not util.find_spec(name.replace("-", "_"))
    ]:
        raise InputError(f"this Python cannot serve. Run: pip install {' '.join(missing)}")


def _access(host: str) -> "Access":
    from cmrc.service.access import Access, is_loopback

    token = os.environ.get("CMRC_TOKEN") or None
    if token and not re.fullmatch("[!-~]{16,}", token):
        raise InputError(
            f"CMRC_TOKEN: needs 16 or more ASCII characters, and no space. {_MAKE_TOKEN}"
        )
    if not is_loopback(host):
        if not token:
            raise InputError(
                f"--host {host}: other machines could call it, so it needs a token. {_MAKE_TOKEN}"
            )
        warn("the traffic is not encrypted. Off a trusted network, put an HTTPS proxy before it.")
    return Access(host, token)


def _systems(args: argparse.Namespace) -> list[str]:
    """Refuse before the slow work. With documents `large` is named, so nothing falls back."""
    from cmrc.model.folder import open_model

    names: list[str] = args.system or (["large"] if args.documents else [])
    for name in names:
        open_model(name)
    return names


def _load(names: list[str], args: argparse.Namespace) -> "Served":
    from cmrc.service.routes import Served

    documents = Documents(args.documents, encoding=args.encoding) if args.documents else None
    if names:
        reader = Reader.load(*names, encoder=args.encoder)
    else:
        reader = Reader.load_default(encoder=args.encoder)
    if "words" in reader.tasks:  # the first question loads the dictionaries
        reader.answer("松鼠请刺猬来做客。", "松鼠请谁来做客？", unit="words")
    return Served(reader, documents)


def _run(args: argparse.Namespace) -> None:
    if args.port > 65535:
        raise InputError(f"--port {args.port}: is no port. Choose one up to 65535.")
    _check_libraries()
    one_thread_for_numpy()
    import logging

    from cmrc.inference.uploads import remove_abandoned
    from cmrc.service.limits import Limits
    from cmrc.service.logs import log
    from cmrc.service.routes import Service
    from cmrc.service.server import Server
    from cmrc.support.processes import cores

    remove_abandoned()
    access, names = _access(args.host), _systems(args)
    logging.basicConfig(format="cmrc: %(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    service = Service(Limits(workers=min(cores(), _MOST_WORKERS)))
    with Server(service, access, args.port) as server:
        print(server.url, flush=True)
        served = _load(names, args)
        try:
            service.served = served
            held = f" and {counted(len(served.documents), 'document')}" if served.documents else ""
            tell(
                f"cmrc: ready with {served.reader.name}{held}. Open that address; Ctrl-C stops it."
            )
            server.wait()
        except KeyboardInterrupt:
            tell("cmrc: stopping once the accepted requests are answered. Ctrl-C drops them.")


def add_commands(commands: Any) -> None:
    parser = command(commands, "serve", "answer over HTTP, with a page to ask from", _run)
    add_system_options(parser)
    add = parser.add_argument
    add(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: %(default)s); any but loopback needs CMRC_TOKEN",
    )
    add(
        "--port",
        type=whole_number(0),
        default=8000,
        help="the port to listen on, or 0 for any free one (default: %(default)s)",
    )
    add(
        "--documents",
        metavar="PATH",
        nargs="+",
        action="extend",
        help="files and folders to answer from and to check claims against, as for ask",
    )
    add("--encoding", type=encoding_name, help="of the documents, such as big5")
