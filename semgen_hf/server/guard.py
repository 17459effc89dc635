"""What is refused before any work is done: other hosts' names, other pages, and bodies too long or too slow."""

import asyncio
import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .schemas import MAX_TEXT

MAX_BODY = 256_000
BODY_SECONDS = 10
REFUSALS = {
    400: "The server does not answer to this host name. Whoever runs it can add the name with --allow-host.",
    403: "The request came from a page whose origin is not allowed.",
    408: f"The request did not arrive whole within {BODY_SECONDS} seconds.",
    411: "The request does not give its Content-Length.",
    413: f"The request is over {MAX_BODY:,} bytes, or has a text of over {MAX_TEXT:,} characters. Split it.",
    422: "The request cannot be used.",
    429: "Too many requests are waiting. Try again shortly.",
    503: "A model that the server needs cannot be reached. Its log says why.",
}


def refusal(status: int, detail: str | None = None) -> Response:
    return JSONResponse({"detail": detail or REFUSALS[status]}, status)


class HostGuard:
    """Middleware that refuses a request whose Host header names an unknown host.

    A web page could point a name of its own at this computer, and so pass for the same origin. It cannot do that with
    an IP address or with localhost, so those are always answered.
    """

    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self.app, self.hosts = app, {"localhost", *(host.lower().removesuffix(".") for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = scope["type"] == "http" and not self._answers_to(Headers(scope=scope).get("host", ""))
        await (refusal(400) if is_refused else self.app)(scope, receive, send)

    def _answers_to(self, host: str) -> bool:
        with suppress(ValueError):
            name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
            return name in self.hosts or ipaddress.ip_address(name) is not None
        return False


class RequestGuard:
    """Middleware that refuses a request from a page that is not allowed, or whose body is too long or too slow.

    CORS only hides the answer from a page. This keeps the work from being done, and the body from being read.
    """

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self.app, self.origins = app, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if status := self._fault(scope):
            return await refusal(status)(scope, receive, send)
        try:
            arrived = await asyncio.wait_for(_whole_body(receive), BODY_SECONDS)
        except TimeoutError:
            return await refusal(408)(scope, receive, send)

        async def replay() -> Message:
            return arrived.pop(0) if arrived else await receive()

        return await self.app(scope, replay, send)

    def _fault(self, scope: Scope) -> int | None:
        """Return the status with which to refuse the request for its headers, or None if they are fine."""
        headers = Headers(scope=scope)
        server_origin = f"{scope['scheme']}://{headers.get('host')}"
        if "*" not in self.origins and headers.get("origin", server_origin) not in (server_origin, *self.origins):
            return 403
        if "transfer-encoding" in headers:
            return 411
        return 413 if int(headers.get("content-length", 0)) > MAX_BODY else None


async def _whole_body(receive: Receive) -> list[Message]:
    messages = [await receive()]
    while messages[-1].get("more_body"):
        messages.append(await receive())
    return messages
