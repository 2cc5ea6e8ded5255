"""Sends HTTP requests on connections that know whether anything was sent, and that can be cut."""

import contextlib
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

import httpx

from perdure.connectors.http.routes import proxy_for, tls_context
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Cause

_POLL_SECONDS = 0.1
_DAY = 86_400
_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For plain HTTP, since httpx would load the roots for that too."""


class HttpChannel:
    """The requests of one exchange, each on a connection of its own, which another thread can cut.

    A kept-alive connection may have been closed by the other side, and a write into it would be in doubt
    for nothing. The work is on a thread of its own because nothing interrupts the look-up of a name, and
    httpx's timeouts start again with every byte.
    """

    def __init__(self, environment: Mapping[str, str], seconds: float, silence: float | None = None) -> None:
        """`seconds` bounds the whole exchange, and `silence` each wait for the other side."""
        self.has_sent = False
        """Final after `run`: a request is marked before its first byte, and none begins after a cut."""
        self._environment = environment
        self._seconds = seconds
        # Unless it is given, it only ends a thread that `run` has left behind.
        self._silence = silence or min(seconds + 1, 365 * _DAY)
        self._lock = threading.Lock()
        self._is_cut = False
        self._socket: socket.socket | None = None

    def run(self, work: Callable[[], JsonObject], is_wanted: Callable[[], bool]) -> JsonObject | Cause:
        """Runs the work on a thread. Returns what it returns, or the cause for which it was cut off."""
        deadline, is_done = time.monotonic() + self._seconds, threading.Event()
        ending: Future[JsonObject] = Future()

        def work_on_thread() -> None:
            try:
                ending.set_result(work())
            except Exception as error:
                ending.set_exception(error)
            is_done.set()

        if not is_wanted():
            return "cancel"
        threading.Thread(target=work_on_thread, daemon=True).start()
        try:
            while not is_done.wait(min(_POLL_SECONDS, deadline - time.monotonic())):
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
        request.extensions = {"trace": self._trace, "timeout": httpx.Timeout(self._silence).as_dict()}
        context = tls_context(self._environment) if request.url.scheme == "https" else _NO_TRUST
        with (
            httpx.HTTPTransport(verify=context, proxy=proxy_for(request.url, self._environment)) as transport,
            contextlib.closing(transport.handle_request(request)) as response,
        ):
            yield response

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
