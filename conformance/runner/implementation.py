"""The implementation under test: a process that writes its claim, and then answers each line."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Sequence

from conformance.runner import canonical, claims
from conformance.runner.canonical import Record


class Broken(Exception):
    """It has not kept to the line protocol."""


class Implementation:
    def __init__(self, command: Sequence[str], seconds: float) -> None:
        """`seconds` is how long it has for each line."""
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            raise Broken(f"cannot start {command[0]}: {error.strerror}") from None
        self._seconds = seconds
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        try:
            self.claim = self._next()
            claims.check(self.claim)
        except (Broken, ValueError) as error:
            self.close(wait=False)
            raise Broken(f"no usable claim: {error}") from None

    def ask(self, request: Record) -> Record:
        # Not canonical JSON, which would sort the keys that a case asks the implementation to sort.
        line = json.dumps(request, ensure_ascii=False)
        # From a thread, since one that does not read would otherwise outlast its time.
        threading.Thread(target=self._write, args=[line], daemon=True).start()
        if (response := self._next()).get("id") != request["id"]:
            raise Broken(f"it answered {response.get('id')!r}")
        return response

    def close(self, *, wait: bool = True) -> None:
        assert self._process.stdin is not None
        if wait:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(self._seconds)
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _write(self, line: str) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(line.encode() + b"\n")
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def _next(self) -> Record:
        try:
            if not (line := self._lines.get(timeout=self._seconds)):
                raise Broken("it has ended")
            told = canonical.decode(line.decode())
        except queue.Empty:
            raise Broken(f"it wrote nothing in {self._seconds:g}s") from None
        except ValueError as error:
            raise Broken(f"it wrote a line that is not JSON: {error}") from None
        if not isinstance(told, dict):
            raise Broken("it wrote a line that is no JSON object")
        return told
