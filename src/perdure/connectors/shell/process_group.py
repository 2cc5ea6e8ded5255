"""A command's process group, named so that a later executor can tell whether it is still there.

A process ID alone cannot tell, since IDs are reused; nor can an inherited lock, since a command may close it.
"""

import contextlib
import functools
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure import limits

PROC = Path("/proc")


class ProcessGroup(Struct, frozen=True):
    id: int
    boot: str
    started: float
    """When the leader started: in clock ticks since the boot, or without /proc in seconds since the epoch."""

    @classmethod
    def led_by(cls, pid: int) -> "ProcessGroup":
        boot = _boot(PROC)
        return cls(pid, boot, _stat(str(pid)).started if boot else time.time())

    @classmethod
    def decode(cls, identity: bytes) -> "ProcessGroup":
        return msgspec.json.decode(identity, type=cls)

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def may_be_alive(self) -> bool:
        if self.boot != _boot(PROC) or not self.send(0):
            return False
        slack = 0 if self.boot else 5
        members = [
            process for process in (_from_proc() if self.boot else _from_ps()) if process.group == self.id
        ]
        if any(member.pid == self.id and abs(member.started - self.started) > slack for member in members):
            return False
        return any(not member.dead and member.started >= self.started - slack for member in members)

    def send(self, number: int) -> bool:
        """Whether there is such a group. One that is not ours to signal, as under sudo, counts."""
        try:
            os.killpg(self.id, number)
        except ProcessLookupError:
            return False
        except PermissionError:
            pass
        return True

    def ask_to_stop(self) -> None:
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)

    def end(self) -> bool:
        """Asks the group to stop, and kills it if it does not. Returns whether it is gone."""
        for stop in (self.ask_to_stop, lambda: self.send(signal.SIGKILL)):
            if self.may_be_alive():
                stop()
            deadline = time.monotonic() + limits.GRACE_SECONDS
            while self.may_be_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        return not self.may_be_alive()


class _Process(Struct, frozen=True):
    pid: int
    group: int
    dead: bool
    started: float


@functools.cache
def _boot(proc: Path) -> str:
    """Names the space in which process IDs mean something. Empty where there is no /proc."""
    with contextlib.suppress(OSError):
        return (
            f"{(proc / 'sys/kernel/random/boot_id').read_text().strip()} {os.readlink(proc / 'self/ns/pid')}"
        )
    return ""


def _stat(pid: str) -> _Process:
    with open(f"{PROC}/{pid}/stat", "rb", buffering=0) as file:
        fields = file.read(4096).rpartition(b")")[2].split()
    return _Process(int(pid), int(fields[2]), fields[0] in b"ZX", int(fields[19]))


def _from_proc() -> Iterator[_Process]:
    for pid in filter(str.isdigit, os.listdir(PROC)):
        with contextlib.suppress(OSError, IndexError):
            yield _stat(pid)


def _from_ps() -> Iterator[_Process]:
    command = ["ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "stat=", "-o", "lstart="]
    listing = subprocess.check_output(command, env=os.environ | {"LC_ALL": "C"}, text=True)
    for pid, group, state, started in (line.split(None, 3) for line in listing.splitlines()):
        yield _Process(int(pid), int(group), state[0] == "Z", time.mktime(time.strptime(started.strip())))
