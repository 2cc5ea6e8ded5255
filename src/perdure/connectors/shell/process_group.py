"""A command's process group, named so that a later executor can tell whether it is still there.

A process ID alone cannot tell, since IDs are reused; nor can an inherited lock, since a command may close it.
"""

import contextlib
import functools
import os
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
        return bool(alive_among([self]))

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

    def kill(self) -> None:
        self.send(signal.SIGKILL)


def alive_among(groups: Iterable[ProcessGroup]) -> list[ProcessGroup]:
    """The groups that may still have a live process. The processes are listed once for all of them."""
    boot = _boot(PROC)
    candidates = [group for group in groups if group.boot == boot and group.send(0)]
    if not candidates:
        return []
    members = defaultdict[int, list[_Process]](list)
    for process in _from_proc() if boot else _from_ps():
        members[process.group].append(process)
    return [group for group in candidates if _has_live_member(group, members[group.id])]


def end_all(groups: Iterable[ProcessGroup]) -> list[ProcessGroup]:
    """Asks the groups to stop, and after one grace period kills the rest. Returns those that survive that."""
    alive = alive_among(groups)
    for stop in (ProcessGroup.ask_to_stop, ProcessGroup.kill):
        for group in alive:
            stop(group)
        deadline = time.monotonic() + limits.GRACE_SECONDS
        while (alive := alive_among(alive)) and time.monotonic() < deadline:
            time.sleep(0.02)
    return alive


def _has_live_member(group: ProcessGroup, members: "list[_Process]") -> bool:
    slack = 0 if group.boot else 5
    # A leader that started at another time has only been given the same ID.
    if any(member.pid == group.id and abs(member.started - group.started) > slack for member in members):
        return False
    return any(not member.dead and member.started >= group.started - slack for member in members)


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
