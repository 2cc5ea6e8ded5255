"""The middleware before every route. It checks the request, reads its body, and adds the security headers."""

import asyncio
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from perdure import limits
from perdure.web import urls
from perdure.web.auth.checks import AccessPolicy
from perdure.web.auth.request import SCOPE_KEY, Visit, sign_in
from perdure.web.auth.sessions import Sessions
from perdure.web.errors import HttpError

_PUBLIC_PATHS = (urls.SIGN_IN, urls.SIGN_IN_STYLE)

# These are defaults, which a route may override.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # Under no-referrer, a browser would post the page's own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class AuthMiddleware:
    def __init__(
        self, app: ASGIApp, access: AccessPolicy, refuse: Callable[[Request, HttpError], Response]
    ) -> None:
        self._app = app
        self._access = access
        self._refuse = refuse
        self._sessions = Sessions()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # Routes match the raw path, since a decoded slash in a run's ID would look like one in the route.
        scope["path"] = scope["raw_path"].decode("latin-1")
        request = Request(scope, receive)
        visit = scope[SCOPE_KEY] = Visit(request, self._access, self._sessions)
        try:
            answer = await self._admit(request, visit)
        except HttpError as refusal:
            answer = await run_in_threadpool(self._refuse, request, refusal)
        except ClientDisconnect:
            return None
        return await answer(scope, _replaying(visit.body, receive), send_with_headers)

    async def _admit(self, request: Request, visit: Visit) -> ASGIApp:
        path, query = request.scope["path"], request.query_params
        if path in _PUBLIC_PATHS:
            visit.check_source()
        elif not (request.method == "POST" and path.startswith(f"{urls.HOOKS}/")):
            # A webhook's route admits the visit itself, unless the hook asks for a signature instead.
            visit.admit()
        visit.body = await _read_body(request)
        if path == urls.SIGN_IN and not visit.changes and query.get("token"):
            return sign_in(request, query["token"], query.get("name"), query.get("next"))
        return self._app


async def _read_body(request: Request) -> bytes:
    """Counts the bytes that arrive, whatever Content-Length says."""
    closing = {"Connection": "close"}
    most = f"a request's body may have at most {limits.size(limits.REQUEST_BYTES)}"
    too_large = HttpError(413, "request.too_large", most, headers=closing)
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    data = bytearray()
    try:
        async with asyncio.timeout(limits.REQUEST_SECONDS):
            async for chunk in request.stream():
                data += chunk
                if len(data) > limits.REQUEST_BYTES:
                    raise too_large
    except TimeoutError:
        late = f"the request's body did not arrive within {limits.REQUEST_SECONDS} seconds"
        raise HttpError(408, "request.timeout", late, headers=closing) from None
    return bytes(data)


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Returns a `receive` that gives the route the body which has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
