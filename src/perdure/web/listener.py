"""Opens the server's socket, and serves the application on it until a signal arrives."""

import ipaddress
import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from perdure.errors import WorkflowEnvironmentError

_FINISHING_SECONDS = 5


def bound(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError, UnicodeError) as error:
        why = str(getattr(error, "strerror", None) or error).partition(" (while attempting")[0]
        raise WorkflowEnvironmentError(f"cannot listen on {host}, port {port}: {why}") from None
    # Connections inherit this, and asyncio would not set it for a socket that was made this way. Without it,
    # a response's body waits some 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


class _Server(uvicorn.Server):
    on_signal: Callable[[], None]

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Replaces uvicorn's handler, which would raise the signal again before the runs have stopped."""
        self.should_exit = True
        self.on_signal()


def serve(application: ASGIApp, listener: socket.socket, on_signal: Callable[[], None]) -> None:
    """Returns after the first signal. Later ones still reach `on_signal`."""
    config = uvicorn.Config(
        application,
        log_level="error",
        access_log=False,
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=_FINISHING_SECONDS,
    )
    server = _Server(config)
    server.on_signal = on_signal
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    server.run([listener])
