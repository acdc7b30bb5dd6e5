"""Let a client finish sending a body that has been refused, so that it reads the refusal.

Closing a socket with unread data resets it, and the reset can overtake the response
(RFC 9112, section 9.6). uvicorn closes as soon as a response to `Connection: close` ends.
"""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class LingeringMiddleware:
    """The whole response goes at once. Only its end waits, while the body is thrown away."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_arriving = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        is_held = False

        async def receive_and_note() -> Message:
            nonlocal is_arriving
            message = await receive()
            is_arriving = message.get("more_body", False)
            return message

        async def send_but_the_end(message: Message) -> None:
            nonlocal is_held
            is_end = message["type"] == "http.response.body" and not message.get("more_body")
            is_held = is_end and is_arriving
            await send({**message, "more_body": True} if is_held else message)

        await self._app(scope, receive_and_note, send_but_the_end)
        if is_held:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds):
                    while is_arriving:
                        await receive_and_note()
            await send({"type": "http.response.body"})
