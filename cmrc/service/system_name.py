"""Name the system in a header of each reply: a client never sees the warning of a fallback."""

from collections.abc import Collection
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cmrc.service.routes import Service


class SystemNameMiddleware:
    """Only on the routes: the pages need no token."""

    def __init__(self, app: ASGIApp, service: Service, paths: Collection[str]) -> None:
        self._app, self._service, self._paths = app, service, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_name(message: Message) -> None:
            if message["type"] == "http.response.start" and (served := self._service.served):
                MutableHeaders(scope=message)["Cmrc-System"] = quote(served.reader.name, " +")
            await send(message)

        await self._app(scope, receive, send_with_name if scope["path"] in self._paths else send)
