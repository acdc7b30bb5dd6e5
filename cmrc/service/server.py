"""Run uvicorn in a thread, so that the main one can load the reader and take signals."""

import asyncio
import socket
import threading
import time
from typing import Self

import uvicorn

from cmrc import InputError
from cmrc.service.access import Access
from cmrc.service.app import create_app
from cmrc.service.routes import Service

_POLL_SECONDS = 0.1


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # the second for a name that cannot be encoded
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"{host}, port {port}: cannot be listened on ({reason}). "
            "Choose another --port, or a --host of this machine."
        ) from None
    # Connections inherit this. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    """Serves inside a `with`, and finishes the accepted work as it leaves."""

    def __init__(self, service: Service, access: Access, port: int) -> None:
        self._service = service
        config = uvicorn.Config(
            create_app(service, access),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        self._uvicorn = uvicorn.Server(config)
        self._listener = _listen(access.host, port)
        self._loop = asyncio.new_event_loop()
        self._ended = threading.Event()
        host = f"[{access.host}]" if ":" in access.host else access.host
        self.url = f"http://{host}:{self._listener.getsockname()[1]}"

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._uvicorn.serve([self._listener]))
        finally:
            self._ended.set()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def wait(self) -> None:
        """Until a signal's handler raises."""
        # An exception within `Event.wait` can leave its lock held, and `__exit__` would then hang.
        while not self._ended.is_set():
            time.sleep(_POLL_SECONDS)
        raise RuntimeError("the server's thread ended by itself.")

    def _hang_up(self) -> None:
        for connection in list(self._uvicorn.server_state.connections):
            connection.transport.abort()

    def __exit__(self, *_: object) -> None:
        """Hang up on clients that dawdle once the work is done, or on all at a second signal."""
        self._uvicorn.should_exit = True
        last_busy = time.monotonic()
        try:
            while not self._ended.wait(_POLL_SECONDS):
                if self._service.is_busy:
                    last_busy = time.monotonic()
                elif time.monotonic() - last_busy > self._service.limits.grace_seconds:
                    break
        finally:
            while not self._ended.wait(_POLL_SECONDS):
                self._loop.call_soon_threadsafe(self._hang_up)
            self._loop.close()
