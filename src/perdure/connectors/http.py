"""HTTP on the wire: whom to trust, a connection that can be cut, a body within bounds, and <Fetch>'s read."""

import contextlib
import functools
import os
import socket
import ssl
import threading
import time
import urllib.request
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

import httpx

from perdure import limits
from perdure.definition.canonical import JsonObject
from perdure.engine.requests import Cause, Done, Failed, Outcome

ENCODINGS = {"accept-encoding": "gzip, deflate"}
"""The header that offers what `read_body` can unpack."""

_PIECE = 256 * limits.KIB
_GLANCE_SECONDS = 0.1
_DAY = 86_400
_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For plain HTTP, since httpx would load the roots for that too."""

_trusting = threading.Lock()


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"The response is larger than {limits.size(limits.VALUE_BYTES)}")


def fetch(request: JsonObject, is_wanted: Callable[[], bool]) -> Outcome:
    """Blocks. The caller keeps the time, and stops wanting the answer when that is up."""
    headers = {name: value.encode(errors="replace") for name, value in request["headers"].items()}
    seconds = request.get("timeout") and request["timeout"] / 1000 + 1
    try:
        with (
            httpx.Client(
                verify=trust(os.environ), headers=ENCODINGS, follow_redirects=True, timeout=seconds
            ) as client,
            client.stream(request["method"], request["url"], headers=headers) as response,
        ):
            body = read_body(response, is_wanted)
    except TooLarge as error:
        return Failed("limit.value", str(error))
    # httpx lets errors of the layers below it through, for a port out of range or an impossible header.
    except Exception as error:
        return Failed("http.transport", f"Cannot fetch {request['url']}: {error or type(error).__name__}")
    text = body.decode("utf-8-sig", errors="replace")
    return Done(
        {"status": response.status_code, "headers": dict(sorted(response.headers.items())), "body": text}
    )


class Line:
    """The requests of one exchange, each on a connection of its own, which another thread can cut.

    A kept-alive connection may have been closed by the other side, and a write into it would be in doubt
    for nothing. The work is on a thread of its own because nothing interrupts the look-up of a name, and
    httpx's timeouts start again with every byte.
    """

    def __init__(self, environment: Mapping[str, str], seconds: float) -> None:
        self.has_sent = False
        """Final after `attend`: a request is marked before its first byte, and none begins after a cut."""
        self._environment = environment
        self._seconds = seconds
        self._lock = threading.Lock()
        self._is_cut = False
        self._socket: socket.socket | None = None

    def attend(self, work: Callable[[], JsonObject], is_wanted: Callable[[], bool]) -> JsonObject | Cause:
        """What the work gives or raises, or why it was cut off."""
        deadline, is_done = time.monotonic() + self._seconds, threading.Event()
        ending: Future[JsonObject] = Future()

        def run() -> None:
            try:
                ending.set_result(work())
            except Exception as error:
                ending.set_exception(error)
            is_done.set()

        if not is_wanted():
            return "cancel"
        threading.Thread(target=run, daemon=True).start()
        try:
            while not is_done.wait(min(_GLANCE_SECONDS, deadline - time.monotonic())):
                if time.monotonic() >= deadline:
                    return "timeout"
                if not is_wanted():
                    return "cancel"
            return ending.result()
        finally:
            self._cut()

    def is_open(self) -> bool:
        return not self._is_cut

    @contextlib.contextmanager
    def send(self, request: httpx.Request) -> Iterator[httpx.Response]:
        # These timeouts only end a thread that `attend` has left behind.
        patience = httpx.Timeout(min(self._seconds + 1, 365 * _DAY))
        request.extensions = {"trace": self._trace, "timeout": patience.as_dict()}
        context = trust(self._environment) if request.url.scheme == "https" else _NO_TRUST
        with (
            httpx.HTTPTransport(verify=context, proxy=self._proxy(request.url)) as transport,
            contextlib.closing(transport.handle_request(request)) as response,
        ):
            yield response

    def _proxy(self, url: httpx.URL) -> httpx.Proxy | None:
        def setting(kind: str) -> str:
            return self._environment.get(f"{kind}_proxy") or self._environment.get(
                f"{kind.upper()}_PROXY", ""
            )

        address = setting(url.scheme) or setting("all")
        bypasses = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
        if not address or bypasses(url.netloc.decode(), {"no": setting("no")}):
            return None
        try:
            context = trust(self._environment) if address.startswith("https:") else None
            return httpx.Proxy(address if "://" in address else f"http://{address}", ssl_context=context)
        except (httpx.InvalidURL, ValueError):
            raise ValueError("the URL of the proxy is not valid") from None

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        with self._lock:
            if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
                self._socket = info["return_value"].get_extra_info("socket")
            elif event.endswith((".response_closed.started", ".close.started")):
                self._socket = None
            elif event.endswith(".send_request_headers.started"):
                if self._is_cut:
                    raise httpx.WriteError("the request is no longer wanted")
                self.has_sent |= info["request"].method != b"CONNECT"

    def _cut(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._is_cut = True
            if self._socket:
                # SSLSocket's own method first drops TLS, and the other thread could then write in the clear.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


def trust(environment: Mapping[str, str]) -> ssl.SSLContext:
    # Loading the roots takes tens of milliseconds, and with a cache alone every thread would do it.
    with _trusting:
        return _context(environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None)


@functools.cache
def _context(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=None if file else folder)
    return httpx.create_ssl_context(trust_env=False)


def read_body(response: httpx.Response, is_wanted: Callable[[], bool]) -> bytearray:
    """Raises TooLarge, or an error of httpx, whose own decoders unpack a chunk whole, however large."""
    pieces, body = response.iter_raw(), bytearray()
    for encoding in reversed(response.headers.get_list("content-encoding", split_commas=True)[:4]):
        if encoding.lower() in ("gzip", "x-gzip", "deflate"):
            pieces = _inflated(pieces)
    for piece in pieces:
        body += piece
        if len(body) > limits.VALUE_BYTES:
            raise TooLarge
        if not is_wanted():
            raise httpx.ReadError("the answer is no longer wanted")
    return body


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = None
    for chunk in filter(None, chunks):
        while chunk:
            if inflater is None or (inflater.eof and chunk[0] == 0x1F):
                # Some servers' "deflate" lacks the header by which zlib knows it from gzip.
                has_header = chunk[0] == 0x1F or chunk[0] & 0x8F == 8
                inflater = zlib.decompressobj(zlib.MAX_WBITS + 32 if has_header else -zlib.MAX_WBITS)
            elif inflater.eof:
                break
            try:
                yield inflater.decompress(chunk, _PIECE)
            except zlib.error as error:
                raise httpx.DecodingError(f"The body cannot be unpacked: {error}") from None
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater:
        yield inflater.flush()
        if not inflater.eof:
            raise httpx.DecodingError("The packed body is cut short")
