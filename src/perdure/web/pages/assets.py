"""Serves the static files. An address contains its file's digest, so a browser may cache the file for
ever."""

import functools
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response

from perdure.definition.canonical_json import sha256
from perdure.web import templating

MEDIA_TYPES = {"page.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}


def address(name: str, path: str | None = None) -> str:
    return f"{path or f'/static/{name}'}?{_digest(name)}"


def serve(name: str, request: Request) -> Response:
    is_current = request.url.query == _digest(name)
    caching = {"Cache-Control": "private, max-age=31536000, immutable"} if is_current else None
    return Response(_content(name), headers=caching, media_type=MEDIA_TYPES[name])


@functools.cache
def _content(name: str) -> bytes:
    shared = templating.stylesheet().encode() if name == "page.css" else b""
    return shared + (files("perdure.web.pages") / "static" / name).read_bytes()


@functools.cache
def _digest(name: str) -> str:
    return sha256(_content(name))[:12]
