"""Who may call the service, and what a browser may do with its responses."""

import ipaddress
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cmrc import Problem
from cmrc.service.responses import refusal

# The pages hold nothing of the user's, and must load in order to say why a call is refused.
_PAGES = re.compile(r"/|/docs|/openapi\.json|/(page|static-offline-docs)/.*")
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[^:]+))(?::[0-9]+)?")
_PROXY = "To serve through a proxy, start the service with CMRC_TOKEN set."
_POLICY = "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # where it listens
    token: str | None = None


def _names_loopback(header: str) -> bool:
    match = _HOST.fullmatch(header)
    return match is not None and is_loopback(match["v6"] or match["name"])


def _why_foreign(headers: Headers) -> Problem | None:
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    if not _names_loopback(host):
        cause = f"the Host header names another machine. Call localhost. {_PROXY}"
        return Problem(cause, code="foreign_address")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        cause = "the Origin header names another site. Use the page at /, or call from a program."
        return Problem(f"{cause} {_PROXY}", code="foreign_address")
    return None


class AccessMiddleware:
    """With no token, only this machine's own pages and programs may call.

    A token takes the place of that rule, since a proxy's names cannot be known here. A browser
    never sends it unasked, and lets no page of another origin send it, as we allow no CORS.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._token = app, access.token

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(given.strip().encode(), (self._token or "").encode())
        return scheme.lower() == "bearer" and is_right

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"], Headers(scope=scope)
        if _PAGES.fullmatch(path):
            return None
        if not self._token:
            return refusal(path, 403, problem) if (problem := _why_foreign(headers)) else None
        if self._has_token(headers):
            return None
        cause = "the token is missing or wrong. Send 'Authorization: Bearer TOKEN'."
        return refusal(
            path, 401, Problem(cause, code="wrong_token"), {"WWW-Authenticate": "Bearer"}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                inline = " 'unsafe-inline'" if scope["path"] == "/docs" else ""  # for Swagger UI
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = f"default-src 'self'{inline}; {_POLICY}"
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Cache-Control"] = "no-cache"
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_policy)
