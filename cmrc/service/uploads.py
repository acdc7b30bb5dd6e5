"""Receive a whole body, within the limits, before its request takes a place in any queue."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cmrc import Problem
from cmrc.service.limits import Limits
from cmrc.service.responses import refusal


def check_size(size: int, most: int, what: str = "the body") -> None:
    if size > most:
        cause = f"{what} is over {most:,} bytes. Send it in smaller parts."
        raise HTTPException(413, Problem(cause, code="too_large", megabytes=most / 1e6))


class UploadMiddleware:
    """Starlette's own limit has no deadline, and gives no cause in JSON."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._arriving = 0  # bytes, of all the bodies that are not yet whole

    def _check_room(self, size: int) -> None:
        """Large files may fill no more memory than their queue would. Questions always pass."""
        limits = self._limits
        room = (1 + limits.waiting_files) * limits.file_bytes
        if size > limits.json_bytes and self._arriving > room:
            cause = Problem("too many files are arriving at once. Try again soon.", code="busy")
            raise HTTPException(429, cause, {"Retry-After": "1", "Connection": "close"})

    async def _body(self, request: Request) -> bytes:
        limits, body = self._limits, bytearray()
        is_file = request.scope["path"] in ("/answer-file", "/text")
        most = limits.file_bytes if is_file else limits.json_bytes
        check_size(int(request.headers.get("content-length", 0)), most)
        try:
            async with asyncio.timeout(limits.upload_seconds):
                async for chunk in request.stream():
                    body += chunk
                    self._arriving += len(chunk)
                    check_size(len(body), most)
                    self._check_room(len(body))
        except TimeoutError:
            cause = (
                f"the body took over {limits.upload_seconds:g} seconds to arrive. Send it again."
            )
            raise HTTPException(
                408, Problem(cause, code="slow_upload"), {"Connection": "close"}
            ) from None
        finally:
            self._arriving -= len(body)
        return bytes(body)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            unread = [{"type": "http.request", "body": await self._body(Request(scope, receive))}]
        except HTTPException as error:
            response = refusal(scope["path"], error.status_code, error.detail, error.headers)
            return await response(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)
