"""Checks a request's token, its host name and its origin."""

import hashlib
import hmac
import ipaddress
from collections.abc import Iterable

from starlette.datastructures import Headers

from perdure.lazy_regex import lazily
from perdure.web.errors import HttpError

_AUTHORITY = lazily(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+?)\.?)(?::(?P<port>[0-9]{1,5}))?")


class AccessPolicy:
    """The server's token, and the `hosts` under which it may be reached besides loopback's names."""

    def __init__(self, token: str, hosts: Iterable[str] = ()) -> None:
        if not token:
            raise ValueError("the token is empty")
        self._digest = _digest(token.encode(errors="surrogateescape"))
        self.hosts = frozenset(_name(host) or host.lower() for host in hosts)

    def is_token(self, given: bytes) -> bool:
        """Digests are compared, so that the time taken does not tell the token's length either."""
        return hmac.compare_digest(_digest(given), self._digest)

    def allows(self, authority: str) -> bool:
        name = _name(authority)
        return name is not None and (name in self.hosts or _is_loopback(name))


def check_host(access: AccessPolicy, headers: Headers) -> None:
    """Keeps out a page whose own name has been pointed at this machine."""
    if not access.allows(headers.get("host", "")):
        advice = "start it with --allow-host NAME if it should"
        raise HttpError(421, "request.host", f"the server does not answer to this host name; {advice}")


def check_origin(access: AccessPolicy, headers: Headers, *, by_cookie: bool) -> None:
    """Refuses a request that changes something and comes from another site.

    Another port of this host is another origin too, although a browser sends it the cookie.
    """
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    if origin is None:
        is_ours = site == "same-origin" or (site is None and not by_cookie)
    else:
        authority = origin.partition("://")[2].lower()
        # Behind a proxy that rewrites Host, only the browser can say that the two are one.
        is_same = site == "same-origin" or (site is None and authority == headers.get("host", "").lower())
        is_ours = is_same and access.allows(authority)
    if not is_ours:
        raise HttpError(403, "request.origin", "a change must come from the server's own page, or a program")


def bearer(headers: Headers) -> bytes | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip(" ").encode("latin-1") if scheme.lower() == "bearer" else None


def port(headers: Headers) -> str | None:
    found = _AUTHORITY.fullmatch(headers.get("host", "").lower())
    return found["port"] if found else None


def _name(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found["six"] or found["name"] if found else None


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
