"""Builds the addresses of the server's pages and of its API.

A run ID is any text, so it is percent-encoded into one segment, slashes too, and routes match the path as it
was sent. A route names such a segment `{run_id:text}`, and finds it decoded in `path_params`.
"""

import re
from urllib.parse import quote, unquote, urlencode

from starlette.convertors import Convertor, register_url_convertor

from perdure.lazy_regex import lazily

HOME = "/"
API = "/api"
HOOKS = "/hooks"
SIGN_IN = "/sign-in"
SIGN_IN_STYLE = "/sign-in.css"
"""The one stylesheet that is served without the token, since the sign-in page needs it."""
SIGN_OUT = "/sign-out"

RUN = "/runs/{run_id:text}"
WORKFLOW = "/workflows/{file:text}"

_DOTS = lazily(r"~*\.\.?")


def segment(text: str) -> str:
    """Clients resolve `.` and `..` however they are encoded, so those get a `~` in front."""
    return ("~" if _DOTS.fullmatch(text) else "") + quote(text, safe="")


def run(run_id: str, *below: str, **query: object) -> str:
    return with_query("/".join(["/runs", *map(segment, (run_id, *below))]), **query)


def workflow(file: str, *below: str, **query: object) -> str:
    return with_query("/".join(["/workflows", *map(segment, (file, *below))]), **query)


def api_run(run_id: str, *below: str, **query: object) -> str:
    return API + run(run_id, *below, **query)


def hook(path: str) -> str:
    return f"{HOOKS}/{quote(path.lstrip('/'))}"


def hook_path(address: str) -> str:
    return unquote(address.removeprefix(HOOKS))


def sign_in_link(token: str) -> str:
    return with_query(SIGN_IN, token=token)


def with_query(path: str, /, **query: object) -> str:
    """Leaves out what is None, and repeats the name for each item of a list."""
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return f"{path}?{given}" if given else path


def local(address: str | None) -> str:
    """Returns `address` if a redirect to it stays on this server, and otherwise the home page."""
    return address if address and re.fullmatch(r"/(?!/)[!-\[\]-~]*", address) else HOME


class _Text(Convertor[str]):
    regex = "[^/]+"

    def convert(self, value: str) -> str:
        text = unquote(value, errors="surrogateescape")
        return text.removeprefix("~") if _DOTS.fullmatch(text) else text

    def to_string(self, value: str) -> str:
        return segment(value)


register_url_convertor("text", _Text())
