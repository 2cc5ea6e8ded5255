"""Tells the routes who has sent a request and what is in its body, and signs browsers in and out."""

from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from perdure import limits
from perdure.web import urls
from perdure.web.auth import checks
from perdure.web.auth.checks import AccessPolicy
from perdure.web.auth.sessions import Sessions
from perdure.web.errors import HttpError, invalid

SCOPE_KEY = "perdure.visit"


class Visit:
    """What the middleware has found out about one request."""

    def __init__(self, request: Request, access: AccessPolicy, sessions: Sessions) -> None:
        self.access = access
        self.sessions = sessions
        self.headers = request.headers
        self.changes = request.method not in ("GET", "HEAD")
        # A browser keeps cookies by host, whatever the port.
        self.cookie = "-".join(filter(None, ["perdure", checks.port(self.headers)]))
        self.key = request.cookies.get(self.cookie, "")
        self.token = checks.bearer(self.headers)
        self.session = sessions.find(self.key) if self.token is None else None
        self.body = b""

    def check_source(self) -> None:
        checks.check_host(self.access, self.headers)
        if self.changes:
            checks.check_origin(self.access, self.headers, by_cookie=self.session is not None)

    def admit(self) -> None:
        self.check_source()
        if self.session is None and not self.access.is_token(self.token or b""):
            raise _unauthorized(
                "that is not the server's token"
                if self.token
                else "give the server's token, as the header Authorization: Bearer TOKEN"
            )


def visit(request: Request) -> Visit:
    found: Visit = request.scope[SCOPE_KEY]
    return found


def body(request: Request) -> bytes:
    """Returns the body, which the middleware has read so that routes need not be async."""
    return visit(request).body


def form(request: Request) -> ImmutableMultiDict[str, str]:
    try:
        return ImmutableMultiDict(parse_qsl(body(request).decode(), keep_blank_values=True, errors="strict"))
    except ValueError:
        raise invalid("the form is not in UTF-8") from None


def name(request: Request) -> str | None:
    """Returns the name that was given at sign-in."""
    session = visit(request).session
    return session.name if session else None


def actor(request: Request, given: str | None = None) -> str:
    """Returns the actor to record. A name is only claimed, so it must not pass for an account on the
    machine."""
    return f"{_checked_name(request, given) or name(request) or 'anonymous'} (via server)"


def sign_in(request: Request, token: str, given: str | None, then: str | None = None) -> Response:
    """Redirects to `then` with a new cookie, or raises if the token is wrong.

    A browser that is signed in may leave the token empty, in order to give another name.
    """
    current = visit(request)
    if (token or not current.session) and not current.access.is_token(token.strip().encode(errors="replace")):
        raise _unauthorized("that is not the server's token")
    key = current.sessions.open(_checked_name(request, given))
    current.sessions.close(current.key)
    response = RedirectResponse(urls.local(then), 303)
    # Lax, so that a link to a run works from a chat or a ticket. No GET changes a run.
    response.set_cookie(
        current.cookie, key, limits.SESSION_SECONDS, httponly=True, samesite="lax", secure=_is_https(request)
    )
    return response


def sign_out(request: Request) -> Response:
    current = visit(request)
    current.sessions.close(current.key)
    response = RedirectResponse(urls.SIGN_IN, 303)
    response.delete_cookie(current.cookie, httponly=True, secure=_is_https(request))
    return response


def _is_https(request: Request) -> bool:
    """Whether the browser uses HTTPS, which it may do through a proxy."""
    scheme = (
        request.headers.get("origin") or request.headers.get("x-forwarded-proto") or request.scope["scheme"]
    )
    return scheme.startswith("https")


def _checked_name(request: Request, given: str | None) -> str | None:
    given = " ".join((given or "").split())
    if len(given) > limits.NAME_CHARACTERS or not given.isprintable():
        raise invalid(f"a name is printable text of at most {limits.NAME_CHARACTERS} characters")
    if visit(request).access.is_token(given.encode()):
        raise invalid("that is the token, which a name would put into every record")
    return given or None


def _unauthorized(message: str) -> HttpError:
    return HttpError(401, "request.token", message, headers={"WWW-Authenticate": "Bearer"})
