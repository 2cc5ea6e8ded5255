"""The handshake by which a service says that it is listening."""

import json
import os
import socket
from collections.abc import Callable

from perdure import limits
from perdure.connectors.shell.output import OutputSink
from perdure.definition.canonical_json import JsonObject

_HOST = "127.0.0.1"
_READY = b"XMD_SERVICE_READY:"


class Handshake(OutputSink):
    """Takes that line out of standard output, and passes the rest on."""

    def __init__(self, rest: OutputSink, on_announcement: Callable[[], None]) -> None:
        """`on_announcement` is called when there is a new `address` or `fault`."""
        self._on_announcement = on_announcement
        self._rest = rest
        self._line = b""
        self._passing = False
        self.address: JsonObject | None = None
        self.fault: str | None = None
        self._token = os.urandom(16).hex()
        with socket.create_server((_HOST, 0)) as probe:
            port = str(probe.getsockname()[1])
        self.environment = {
            "XMD_SERVICE_HOST": _HOST,
            "XMD_SERVICE_PORT": port,
            "XMD_SERVICE_TOKEN": self._token,
        }

    def feed(self, data: bytes) -> None:
        before = self.address, self.fault
        for piece in data.splitlines(keepends=True):
            self._line += piece
            is_whole = piece.endswith(b"\n")
            if self._passing or not _READY.startswith(self._line[: len(_READY)]):
                self._rest.feed(self._line)
                self._line, self._passing = b"", not is_whole
            elif is_whole or len(self._line) > limits.RETAINED_ARGUMENT:
                self._read_announcement(self._line[len(_READY) :])
                self._line = b""
        if (self.address, self.fault) != before:
            self._on_announcement()

    def pause(self) -> None:
        self._rest.pause()

    def end(self) -> None:
        self._rest.end()

    def _read_announcement(self, text: bytes) -> None:
        try:
            announcement = json.loads(text)
            port = announcement.pop("port")
            expected = {"version": 1, "token": self._token, "hostname": _HOST}
            is_sound = announcement == expected and type(port) is int and 0 < port < 65536
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            is_sound = False
        if self.address:
            self.fault = "The service announced itself twice"
        elif is_sound:
            self.address = {"hostname": _HOST, "port": port}
        else:
            members = f"version (1), token ($XMD_SERVICE_TOKEN), hostname ({_HOST}) and port"
            self.fault = f"The service's {_READY.decode()} line must be JSON with exactly {members}"
