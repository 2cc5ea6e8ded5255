"""Carries out one hook in a process group of its own, which ends when its time is up or its caller dies.

A notification gets a process too. Apprise has many services, and only a process can be stopped whatever it
is waiting for.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from perdure import limits

_POLL_SECONDS = 0.02
_KEPT_BYTES = 64 * limits.KIB

# Standard input is a pipe from the caller. If it closes without a line, the caller has died.
_GUARD = """exec 3<&0 </dev/null
(read -r _ <&3 || kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-"""

_NOTIFY = """
import logging, os, sys
import apprise

logging.basicConfig(level=logging.WARNING, format="%(message)s")
variable, title, kind = sys.argv[1:]
services = apprise.Apprise()
body = "\\n\\nNext: ".join(filter(None, [os.environ["PERDURE_SUMMARY"], os.environ["PERDURE_NEXT"]]))
is_sent = services.add(os.environ[variable]) and services.notify(body, title, kind, body_format="text")
sys.exit(0 if is_sent else 1)
"""


class HookResult(Struct, frozen=True):
    failure: str | None = None
    """The words that follow the hook's name in a sentence."""
    output: str = ""
    """The end of both of its streams, which is not masked."""
    has_hung: bool = False


def script_command(script: str) -> list[str]:
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def notify_command(variable: str, title: str, kind: str) -> list[str]:
    """The URL stays in the environment, since anyone on the machine can read a command line."""
    return [sys.executable, "-P", "-c", _NOTIFY, variable, title, kind]


def carry_out(
    command: list[str], directory: Path, environment: Mapping[str, str], interrupted: Callable[[], bool]
) -> HookResult:
    try:
        process = subprocess.Popen(
            ["bash", "-c", _GUARD, "hook", *command],
            cwd=directory,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "a value for it cannot be passed to a program"
        return HookResult(f"could not be started: {why}")
    with process:
        assert process.stdin and process.stdout
        output = _Tail(process.stdout.fileno())
        deadline = time.monotonic() + limits.HOOK_SECONDS
        while process.poll() is None and time.monotonic() < deadline and not interrupted():
            output.read(_POLL_SECONDS)
        if (code := process.poll()) is None:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        else:
            # What the script has left running in the background is meant to stay.
            with contextlib.suppress(OSError):
                process.stdin.write(b"\n")
        output.read(0)
    if code is None and time.monotonic() < deadline:
        return HookResult("was interrupted", output.text)
    if code is None:
        return HookResult(f"was stopped after {limits.HOOK_SECONDS} s", output.text, has_hung=True)
    failure = f"exited with {code}" if code > 0 else f"was killed by signal {-code}"
    return HookResult(failure if code else None, output.text)


class _Tail:
    """Keeps the end of what comes through a pipe."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._kept = b""

    def read(self, seconds: float) -> None:
        if self._poll.poll(seconds * 1000):
            if data := os.read(self._descriptor, _KEPT_BYTES):
                self._kept = (self._kept + data)[-_KEPT_BYTES:]
            else:
                self._poll.unregister(self._descriptor)

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")
