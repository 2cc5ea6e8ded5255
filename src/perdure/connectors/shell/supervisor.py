"""Runs commands, any number at once, each in a process group of its own.

A step ends when its shell does. What the shell left running in the background is not waited for, and
what that prints later is dropped. A step that is cut off ends when its whole group has.
"""

import contextlib
import fcntl
import functools
import io
import os
import selectors
import signal
import sys
import termios
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import Popen
from typing import IO, TYPE_CHECKING

from perdure import limits
from perdure.connectors import open_files
from perdure.connectors.shell import terminal
from perdure.connectors.shell.output import Capture, Output, gathered
from perdure.connectors.shell.process_group import Group
from perdure.connectors.shell.spawn import launch
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Cause, Done, Outcome, StepId, Unknown

if TYPE_CHECKING:
    from perdure.connectors.shell.drain import Drain

_TICK = 0.05
_RUNAWAY_BYTES = 64 * limits.VALUE_BYTES
_NOWHERE = Output()


class Command:
    """A step that is under way in a process."""

    def __init__(
        self, action: Action, process: "Popen[bytes]", outputs: Mapping[str, Output], group: Group
    ) -> None:
        self.action = action
        self.outputs = outputs
        self.process = process
        assert process.stdout and process.stderr
        self.pipes = {"stdout": process.stdout, "stderr": process.stderr}
        self.group = group
        self.resources = contextlib.ExitStack()
        self.has_terminal = False
        self.cause: Cause | None = None
        self.heard = time.monotonic()
        self.deadline = self.heard + action.timeout if action.timeout else float("inf")

    def cut(self, cause: Cause) -> None:
        if self.cause is None:
            self.cause = cause
            self.deadline = time.monotonic() + limits.GRACE_SECONDS
            self.group.ask_to_stop()

    def keep_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            if self.cause:
                self.group.send(signal.SIGKILL)
            elif self.process.poll() is None:
                self.cut("timeout")

    def has_ended(self) -> bool:
        now, code = time.monotonic(), self.process.poll()
        if now - self.heard >= _TICK:
            for output in self.outputs.values():
                output.pause()
        if self.has_terminal and code is None:
            self.group.send(signal.SIGCONT)  # After Ctrl-Z nobody would be left to read the terminal.
        elif self.has_terminal and code in (-signal.SIGINT, 128 + signal.SIGINT) and not self.cause:
            self.cut("signal")
            signal.raise_signal(signal.SIGINT)  # Ctrl-C went to the command alone, but is meant for the run.
        if self._is_runaway():
            self.cut("limit")
        self.keep_deadline()
        if self.cause is None:
            if code is not None and self.action.type == "daemon":
                self.group.send(signal.SIGKILL)  # What a daemon has started ends with it.
            return code is not None
        # A process that survives SIGKILL is not ours to end, and is given up on.
        return (
            code is not None and not self.group.may_be_alive()
        ) or now >= self.deadline + limits.GRACE_SECONDS

    def _is_runaway(self) -> bool:
        """Only a fence, which has an outline, asks for its output as a value. Others capture it unasked."""
        captures = (each for each in self.outputs.values() if isinstance(each, Capture))
        return bool(self.action.outline) and any(each.length > _RUNAWAY_BYTES for each in captures)

    def streams(self, *, with_captures: bool) -> JsonObject:
        return gathered(self.outputs, with_captures=with_captures)

    def outcome(self) -> Outcome:
        if self.cause == "limit":
            message = f"it printed far more than {limits.size(limits.VALUE_BYTES)} into a value"
            return Unknown(self.cause, self.streams(with_captures=False) | {"limit": message})
        if self.cause:
            return Unknown(self.cause, self.streams(with_captures=False))
        code, streams = self.process.returncode, self.streams(with_captures=True)
        if code >= 0:
            return Done({"exitCode": code} | streams)
        names = {each.value: each.name for each in signal.Signals}
        return Done({"exitCode": 1} | streams | {"signal": names.get(-code, f"signal {-code}")})


class Shell:
    def __init__(self) -> None:
        self._resources = contextlib.ExitStack()
        self._resources.enter_context(open_files.raised_limit())
        self._selector = selectors.DefaultSelector()
        self._commands: dict[StepId, Command] = {}
        bell, clapper = os.pipe()
        self._bell, self._clapper = io.FileIO(bell), io.FileIO(clapper, "w")
        self._selector.register(bell, selectors.EVENT_READ)
        self._readers: dict[int, tuple[IO[bytes], Command | None, Output]] = {
            bell: (self._bell, None, _NOWHERE)
        }

    @functools.cached_property
    def _drain(self) -> "Drain":
        from perdure.connectors.shell.drain import Drain

        return self._resources.enter_context(contextlib.closing(Drain()))

    def wake(self) -> None:
        """Ends a `poll` early. Any thread may call it."""
        with contextlib.suppress(OSError, ValueError):
            self._clapper.write(b"!")

    def start(
        self,
        action: Action,
        directory: Path,
        environment: Mapping[str, str],
        outputs: Mapping[str, Output],
        note: Callable[[Group], None],
        channel: int | None = None,
        files: Mapping[str, int] | None = None,
    ) -> None:
        """Calls `note` before the command can do anything. OSError means that it did nothing."""
        process, descriptor = launch(action.arguments, directory, environment, channel, files)
        self.watch(command := Command(action, process, outputs, Group.led_by(process.pid)))
        with open(descriptor, "wb", buffering=0) as gate:
            with contextlib.suppress(AttributeError, OSError):
                # Only to wake up sooner. Where there is no pidfd, the next tick notices the exit.
                exited = os.pidfd_open(command.process.pid)
                command.resources.callback(os.close, exited)
                command.resources.callback(self._unwatch, exited)
                self._selector.register(exited, selectors.EVENT_READ)
            if action.arguments.get("interactive"):
                command.has_terminal = command.resources.enter_context(terminal.lent_to(command.group.id))
            note(command.group)
            with contextlib.suppress(BrokenPipeError):  # bash found a syntax error on the first line.
                gate.write(b"\n")

    def watch(self, command: Command) -> None:
        self._commands[command.action.step] = command
        printing = [command.pipes["stdout"], command.pipes["stderr"]]
        # A daemon is of no use without its run.
        if not command.action.background and printing[0].fileno() not in self._readers:
            self._drain.keep(printing)
        for stream, pipe in command.pipes.items():
            # A worker's pipes are still watched from its last step.
            if (descriptor := pipe.fileno()) not in self._readers:
                self._selector.register(descriptor, selectors.EVENT_READ)
            self._readers[descriptor] = pipe, command, command.outputs[stream]

    def cut(self, action: Action, cause: Cause) -> None:
        command = self._commands.get(action.step)
        if command and command.process.poll() is None:
            command.cut(cause)

    def keep_deadlines(self) -> None:
        """For while `poll` is held up by whoever takes the output."""
        for command in self._commands.values():
            command.keep_deadline()

    def poll(self, seconds: float) -> list[tuple[Action, Outcome]]:
        for key, _ in self._selector.select(max(min(seconds, _TICK), 0)):
            (self._read if key.fd in self._readers else self._unwatch)(key.fd)
        ended = [command for command in self._commands.values() if command.has_ended()]
        return [(command.action, self._finish(command)) for command in ended]

    def finish(self) -> None:
        """Ends whatever is still running."""
        for command in self._commands.values():
            command.cut("signal")
        while self._commands:
            self.poll(_TICK)

    def close(self) -> None:
        for descriptor in list(self._readers):
            self._close_pipe(descriptor)
        self._selector.close()
        self._clapper.close()
        self._resources.close()

    def _read(self, descriptor: int, size: int = 64 * limits.KIB) -> None:
        _, command, output = self._readers[descriptor]
        if data := os.read(descriptor, size):
            if command:
                command.heard = time.monotonic()
            output.feed(data)
        else:
            self._close_pipe(descriptor)

    def _finish(self, command: Command) -> Outcome:
        del self._commands[command.action.step]
        for stream, pipe in command.pipes.items():
            if not pipe.closed:
                # Only what is there now: a process in the background may write for ever.
                if waiting := unread(pipe):
                    self._read(pipe.fileno(), waiting)
                self._readers[pipe.fileno()] = pipe, None, _NOWHERE
            command.outputs[stream].end()
        command.resources.close()
        return command.outcome()

    def _close_pipe(self, descriptor: int) -> None:
        self._selector.unregister(descriptor)
        self._readers.pop(descriptor)[0].close()

    def _unwatch(self, descriptor: int) -> None:
        with contextlib.suppress(KeyError):
            self._selector.unregister(descriptor)


def unread(pipe: IO[bytes]) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
