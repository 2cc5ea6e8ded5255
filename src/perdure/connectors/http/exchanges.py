"""Makes one HTTP exchange for any form, and tells whether a write that got no answer can have happened.

Only a request's `method` and `url` are always there:

    method, url    `url` is absolute, or goes after `base`
    base           {text} or {env}
    query, form    pairs, not yet encoded
    headers, body
    body_file      the path of a file whose bytes are the body
    save_to        the path of a file that the body of a 2xx response replaces
    auth           {scheme, variables, name?, prefix?}, which goes only to the origin of `base`
    key_header     the header that carries the idempotency key

A response is {status, headers, body, retry_after?, unusable?}. A body that was saved is empty. So is one that
is not text, and `unusable` is then {body: why}. What a status means is for the caller to say.
"""

import base64
import contextlib
import email.utils
import math
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx

from perdure.connectors.http import bodies, transfers
from perdure.connectors.http.client import HttpChannel
from perdure.connectors.http.transfers import Download, UnusableFile, Upload
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Cause, Done, Failed, Outcome, Unknown
from perdure.lazy_regex import lazily
from perdure.secrets.masking import Secrets
from perdure.version import VERSION

DEFAULT_SECONDS = 60

_REDIRECTS = 20
_OWN_HEADERS = {"accept": "*/*", "user-agent": f"perdure/{VERSION}", "connection": "close"} | bodies.ENCODINGS
_TOKEN = lazily(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = lazily(r"[\x00-\x08\x0a-\x1f\x7f]")


def exchange(
    request: JsonObject,
    *,
    writes: bool,
    key: str,
    environment: Mapping[str, str],
    timeout: float | None,
    is_wanted: Callable[[], bool],
    directory: Path | None = None,
) -> Outcome:
    """Blocks, until `timeout` at most. `directory` is where the request's files are."""
    seconds, silence = DEFAULT_SECONDS if timeout is None else timeout, None
    if timeout is None and request.keys() & {"save_to", "body_file"}:
        # A file may have any size, so it may take any time while it keeps moving.
        seconds, silence = math.inf, DEFAULT_SECONDS
    channel, place = HttpChannel(environment, seconds, silence), "the server"
    cause: Cause = "lost"
    try:
        with transfers.opened(request, directory, key) as (upload, download):
            first, query_credential = _prepared(request, key, environment, upload)
            place = f"{first.url.scheme}://{first.url.netloc.decode()}"
            ending = channel.run(
                lambda: _follow_redirects(channel, first, query_credential, writes, download), is_wanted
            )
            if not isinstance(ending, str):
                if download and 200 <= ending["status"] < 300:
                    download.keep()
                return Done(ending)
        cause, why = ending, f"timed out after {seconds:g}s" if ending == "timeout" else "cancelled"
    except (bodies.TooLarge, httpx.DecodingError, UnusableFile) as error:
        why = str(error)
        if not (writes and channel.has_sent):
            return Failed("file.failed" if isinstance(error, UnusableFile) else "http.body", why)
    # httpx lets errors of the layers below it through.
    except Exception as error:
        why = masked(str(error) or type(error).__name__, request, environment)
    if writes and channel.has_sent:
        return Unknown(cause, {"reason": why} if cause == "lost" else {})
    what = "No answer from" if channel.has_sent else "Nothing was sent to"
    return Failed("http.transport", f"{what} {place}: {why}")


def masked(text: str, request: JsonObject, environment: Mapping[str, str]) -> str:
    """The text without the request's credentials, which the other side may have echoed."""
    names = request.get("auth", {}).get("variables", ())
    return Secrets({name: environment.get(name, "") for name in names}, guessing=False).mask(text)


def _prepared(
    request: JsonObject, key: str, environment: Mapping[str, str], upload: Upload | None
) -> tuple[httpx.Request, str]:
    """The first request, and the credential in its query. Raises ValueError, quoting no value."""
    url, base = _located(request, environment)
    headers = {request["key_header"].lower(): key} if "key_header" in request else {}
    if "save_to" in request:
        headers["accept-encoding"] = "identity"
    query_credential = ""
    if url.userinfo:
        headers["authorization"] = _basic(url.username, url.password)
    if (auth := request.get("auth")) and base and _origin(url) == _origin(base):
        secret, *others = (_variable(name, environment) for name in auth["variables"])
        if auth["scheme"] == "query":
            query_credential = _encoded([[auth["name"], secret]])
        elif auth["scheme"] == "header":
            headers[auth["name"].lower()] = auth.get("prefix", "") + secret
        else:
            is_basic = auth["scheme"] == "basic"
            headers["authorization"] = _basic(secret, "".join(others)) if is_basic else f"Bearer {secret}"
    headers = (
        _OWN_HEADERS | headers | {name.lower(): value for name, value in request.get("headers", {}).items()}
    )
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name):
            raise ValueError("a header's name has a character that it cannot")
        if _CONTROL.search(value):
            raise ValueError(f"the header {name} has a line break or a control character")
        if name in ("content-length", "transfer-encoding"):
            raise ValueError(f"the header {name} follows from the body, and cannot be given")
    url = _with_query(url, _encoded(request.get("query", [])), query_credential)
    body = _encoded(request["form"]) if "form" in request else request.get("body", "")
    if upload:
        headers["content-length"] = str(upload.size)
    sent = [(name.encode(), _bytes(value.strip(" \t"))) for name, value in headers.items()]
    return httpx.Request(
        request["method"], url, headers=sent, content=upload or _bytes(body)
    ), query_credential


def _located(request: JsonObject, environment: Mapping[str, str]) -> tuple[httpx.URL, httpx.URL | None]:
    given, text = request.get("base"), request["url"]
    base = (
        _url(_variable(given["env"], environment) if "env" in given else given["text"], "base_url")
        if given
        else None
    )
    if base is None or re.match(r"[A-Za-z][-+.\w]*://", text):
        return _url(text, "the URL"), base
    start = str(base.copy_with(query=None, fragment=None))
    joined = start + text if text[:1] in ("", "?") else f"{start.rstrip('/')}/{text.lstrip('/')}"
    return _with_query(_url(joined, "the URL"), base.query.decode()), base


def _url(text: str, what: str, against: httpx.URL | None = None) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = against.join(text) if against else httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65536):
            return url
    raise ValueError(f"{what} is not a valid one that begins with http:// or https://")


def _with_query(url: httpx.URL, *parts: str) -> httpx.URL:
    return url.copy_with(query="&".join(filter(None, [url.query.decode(), *parts])).encode() or None)


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)


def _variable(name: str, environment: Mapping[str, str]) -> str:
    if not (value := environment.get(name, "").strip()):
        raise ValueError(f"the variable {name} is not set")
    return value


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(_bytes(f"{user}:{password}")).decode()


def _encoded(pairs: list[list[str]]) -> str:
    return urlencode([(_bytes(name), _bytes(value)) for name, value in pairs], quote_via=quote)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _follow_redirects(
    channel: HttpChannel,
    request: httpx.Request,
    query_credential: str,
    writes: bool,
    download: Download | None,
) -> JsonObject:
    is_after_303, written_to = False, set[httpx.URL]()
    for _ in range(_REDIRECTS + 1):
        if is_write := writes and not is_after_303:
            if request.url in written_to:
                raise ValueError("The write was redirected to where it had been sent already")
            written_to.add(request.url)
        with channel.send(request) as response:
            status = response.status_code
            following = _redirected(request, response, query_credential, is_write)
            if following is None:
                if is_after_303 and not response.is_success:
                    # As a failure this would be retried, though the 303 said that the write was taken.
                    raise ValueError(f"The write was answered with 303, and the page it names with {status}")
                return _response_members(response, channel, download)
        if _origin(following.url) != _origin(request.url):
            query_credential = ""
        request, is_after_303 = following, is_after_303 or (writes and status == 303)
    raise ValueError(f"more than {_REDIRECTS} redirects")


def _redirected(
    request: httpx.Request, response: httpx.Response, query_credential: str, writes: bool
) -> httpx.Request | None:
    status, has_body = response.status_code, request.headers.get("content-length", "0") != "0"
    if not response.has_redirect_location or (writes and status in (301, 302)):
        return None
    url = _url(response.headers["location"], "the redirect's URL", request.url)
    # A read with a body, such as a search, would be another question without it.
    is_repeated = status in (307, 308) or (has_body and status != 303)
    is_same = _origin(url) == _origin(request.url)
    if is_repeated and not is_same and (writes or has_body):
        return None
    if query_credential:
        name = query_credential.partition("=")[0]
        kept = [pair for pair in url.query.decode().split("&") if pair.partition("=")[0] != name]
        url = _with_query(url.copy_with(query=None), *kept, query_credential if is_same else "")
    headers = httpx.Headers(request.headers if is_same else _OWN_HEADERS)
    headers["accept-encoding"] = request.headers["accept-encoding"]
    if is_repeated and is_same:
        return httpx.Request(request.method, url, headers=headers, stream=request.stream)
    for name in ("content-length", "content-type", "content-encoding"):
        headers.pop(name, None)
    method = request.method if is_repeated or request.method == "HEAD" else "GET"
    return httpx.Request(method, url, headers=headers)


def _response_members(
    response: httpx.Response, channel: HttpChannel, download: Download | None
) -> JsonObject:
    members = {"status": response.status_code, "headers": dict(sorted(response.headers.items())), "body": ""}
    if download and response.is_success:
        download.receive(response, channel.is_open)
    else:
        body = bodies.whole(response, channel.is_open)
        try:
            members["body"] = bodies.as_text(body, response)
        except ValueError as error:
            members["unusable"] = {"body": str(error)}
    seconds = _retry_after(response.headers)
    return members if seconds is None else members | {"retry_after": seconds}


def _retry_after(headers: httpx.Headers) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text := headers.get("retry-after", "")):
        return float(text)
    if (then := _instant(text)) is None:
        return None
    # By the server's clock, where it tells it.
    return max(0.0, then - (_instant(headers.get("date", "")) or time.time()))


def _instant(text: str) -> float | None:
    try:
        parts = email.utils.parsedate_tz(text)
        return parts and float(email.utils.mktime_tz(parts))
    except (ValueError, OverflowError):
        return None
