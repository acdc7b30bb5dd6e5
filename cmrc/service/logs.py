"""A line for each request for work, with nothing in it that the client wrote."""

import logging
import time
import traceback
from collections.abc import Collection

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cmrc import Problem
from cmrc.service.responses import refusal

log = logging.getLogger("cmrc.service")
FAILED = Problem(
    "the service failed on this request. Its log says where; please report that.", code="failed"
)


def log_failure(error: Exception) -> None:
    """Leave out the exception's message, which may quote the passage."""
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    log.error("a request failed with %s:\n%s", type(error).__name__, frames)


class LogMiddleware:
    """Also the last handler of exceptions, since uvicorn would log their messages."""

    def __init__(self, app: ASGIApp, paths: Collection[str]) -> None:
        self._app, self._paths = app, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, path, status = time.perf_counter(), scope["path"], None

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except ClientDisconnect:
            pass
        except Exception as error:
            log_failure(error)
            if status is None:
                await refusal(path, 500, FAILED)(scope, receive, send_and_note)
        if path in self._paths and scope["method"] == "POST":
            seconds = time.perf_counter() - start
            log.info("POST %s %s %.3f s", path, status or "abandoned", seconds)
