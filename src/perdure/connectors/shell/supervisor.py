"""Runs commands, any number at once, each in a process group of its own.

A step ends when its shell does. What the shell left running in the background is not waited for, and
what that prints later is dropped. A step that is cut off ends when its whole group has.
"""

import contextlib
import fcntl
import functools
import io
import math
import os
import select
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
from perdure.connectors.shell.output import Capture, OutputSink, result_members
from perdure.connectors.shell.process_group import ProcessGroup
from perdure.connectors.shell.spawn import launch
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Cause, Done, Outcome, StepId, Unknown

if TYPE_CHECKING:
    from perdure.connectors.shell.drain import Drain
    from perdure.connectors.shell.pseudo_terminal import Keyboard, PseudoTerminal

_TICK = 0.05
"""The longest that a poll blocks, in seconds."""
_READ_BYTES = 64 * limits.KIB
_TERMINAL_READS = 256
"""Enough to empty a pseudo-terminal, unless a process keeps writing to it."""
_RUNAWAY_BYTES = 64 * limits.VALUE_BYTES


class RunningProcess:
    """A step that is under way in a process."""

    cause: Cause | None = None
    """Why it is being cut off."""
    has_terminal = False
    pseudo_terminal: "PseudoTerminal | None" = None
    ends_group = False
    """Whether the processes that it has started are killed when it ends."""
    resources: contextlib.ExitStack | None = None

    def __init__(
        self, action: Action, process: "Popen[bytes]", outputs: Mapping[str, OutputSink], group: ProcessGroup
    ) -> None:
        """`outputs` may make the entry of a stream only when that is first looked up."""
        self.action = action
        self.outputs = outputs
        self.process = process
        self.pipes: dict[str, IO[bytes]] = {}
        """A stream that leads to a pseudo-terminal has none."""
        if process.stdout:
            self.pipes["stdout"] = process.stdout
        if process.stderr:
            self.pipes["stderr"] = process.stderr
        self.group = group
        self.heard = time.monotonic()
        """When it last printed."""
        self.deadline = self.heard + action.timeout if action.timeout else math.inf

    def feed(self, stream: str, data: bytes) -> None:
        self.heard = time.monotonic()
        self.outputs[stream].feed(data)

    def read_terminal(self) -> None:
        """Takes what is there now."""
        assert self.pseudo_terminal
        stream = self.pseudo_terminal.streams[0]
        for _ in range(_TERMINAL_READS):
            if not (data := self.pseudo_terminal.read()):
                break
            self.feed(stream, data)

    def may_have_unread_output(self) -> bool:
        """Asked once it has ended. False saves a system call for each pipe."""
        return True

    def cut(self, cause: Cause) -> None:
        if self.cause is None:
            self.cause = cause
            self.deadline = time.monotonic() + limits.GRACE_SECONDS
            self.group.ask_to_stop()

    def keep_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            if self.cause:
                self.group.kill()
            elif self.process.poll() is None:
                self.cut("timeout")

    def has_ended(self) -> bool:
        now, code = time.monotonic(), self.process.poll()
        if self.pseudo_terminal:
            self.read_terminal()
        # A person who is typing must see each key's echo at once.
        if now - self.heard >= _TICK or (
            self.pseudo_terminal and now - self.pseudo_terminal.typed_at < _TICK
        ):
            for output in self.outputs.values():
                output.pause()
        if self.has_terminal and code is None:
            self.group.send(signal.SIGCONT)  # After Ctrl-Z nobody would be left to read the terminal.
        elif self.has_terminal and code in (-signal.SIGINT, 128 + signal.SIGINT) and not self.cause:
            self.cut("signal")
            signal.raise_signal(signal.SIGINT)  # Ctrl-C went to the command alone, but is meant for the run.
        if self.action.outline and self._is_runaway():
            self.cut("limit")
        if now >= self.deadline:
            self.keep_deadline()
        if self.cause is None:
            if code is not None and self.ends_group:
                self.group.kill()
            return code is not None
        is_gone = code is not None and not self.group.may_be_alive()
        # A process that survives SIGKILL is not ours to end, and is given up on.
        return is_gone or now >= self.deadline + limits.GRACE_SECONDS

    def _is_runaway(self) -> bool:
        """It is asked only of a fence, since other actions capture their output without being asked to."""
        captures = (output for output in self.outputs.values() if isinstance(output, Capture))
        return any(capture.length > _RUNAWAY_BYTES for capture in captures)

    def streams(self, *, with_captures: bool) -> JsonObject:
        return result_members(self.outputs, with_captures=with_captures)

    def outcome(self) -> Outcome:
        if self.cause == "limit":
            message = f"it printed far more than {limits.size(limits.VALUE_BYTES)} into a value"
            return Unknown(self.cause, self.streams(with_captures=False) | {"limit": message})
        if self.cause:
            return Unknown(self.cause, self.streams(with_captures=False))
        code, streams = self.process.returncode, self.streams(with_captures=True)
        if code >= 0:
            return Done({"exitCode": code} | streams)
        names = {known.value: known.name for known in signal.Signals}
        return Done({"exitCode": 1} | streams | {"signal": names.get(-code, f"signal {-code}")})


class _Reader:
    """A pipe that is being read. Without a command, what comes through it is dropped."""

    __slots__ = "command", "descriptor", "pipe", "stream"

    def __init__(self, pipe: IO[bytes]) -> None:
        self.pipe = pipe
        self.descriptor = pipe.fileno()
        self.command: RunningProcess | None = None
        self.stream = ""


class Supervisor:
    """The one loop in which an execution waits: for output, for processes to end, and for `wake`."""

    def __init__(self) -> None:
        self._resources = contextlib.ExitStack()
        self._resources.enter_context(open_files.raised_limit())
        self._poller = select.poll()
        self._commands: dict[StepId, RunningProcess] = {}
        self._readers: dict[int, _Reader] = {}
        self._reader_of: dict[IO[bytes], _Reader] = {}
        self._keyboard: Keyboard | None = None
        wakeups, waker = os.pipe()
        self._waker = io.FileIO(waker, "w")
        self._add_reader(io.FileIO(wakeups))

    @functools.cached_property
    def _drain(self) -> "Drain":
        from perdure.connectors.shell.drain import Drain

        return self._resources.enter_context(contextlib.closing(Drain()))

    def wake(self) -> None:
        """Ends a `poll` early. Any thread may call it."""
        with contextlib.suppress(OSError, ValueError):
            self._waker.write(b"!")

    def wake_when_readable(self, descriptor: int) -> None:
        """Ends one `poll` early. Nothing is read. Call `stop_waking` before closing or watching it."""
        self._poller.register(descriptor, select.POLLIN)

    def stop_waking(self, descriptor: int) -> None:
        with contextlib.suppress(KeyError):
            self._poller.unregister(descriptor)

    def start(
        self,
        action: Action,
        directory: Path,
        environment: Mapping[str, str],
        outputs: Mapping[str, OutputSink],
        note: Callable[[ProcessGroup], None],
        channel: int | None = None,
        files: Mapping[str, int] | None = None,
        *,
        ends_group: bool = False,
    ) -> None:
        """Calls `note` before the command can do anything. OSError means that it did nothing."""
        resources = contextlib.ExitStack()
        own = self._own_terminal(action, resources) if "interactive" in action.arguments else None
        try:
            options = own.process_options() if own else None
            process, descriptor = launch(action.arguments, directory, environment, channel, files, options)
        except BaseException:
            resources.close()
            raise
        command = RunningProcess(action, process, outputs, ProcessGroup.led_by(process.pid))
        command.ends_group = ends_group
        command.resources, command.pseudo_terminal = resources, own
        self.watch(command)
        with open(descriptor, "wb", buffering=0) as gate:
            with contextlib.suppress(AttributeError, OSError):
                # This only wakes the loop sooner. Where there is no pidfd, the next tick notices the exit.
                exited = os.pidfd_open(process.pid)
                resources.callback(os.close, exited)
                resources.callback(self.stop_waking, exited)
                self.wake_when_readable(exited)
            if own:
                command.has_terminal = True
            elif action.arguments.get("interactive"):
                command.has_terminal = resources.enter_context(terminal.lent_to(command.group.id))
            note(command.group)
            with contextlib.suppress(BrokenPipeError):  # bash found a syntax error on the first line.
                gate.write(b"\n")

    def _own_terminal(self, action: Action, resources: contextlib.ExitStack) -> "PseudoTerminal | None":
        """A command none of whose output is shown on the real terminal just borrows that for its input."""
        from perdure.connectors.shell.pseudo_terminal import Keyboard, streams_on_terminal

        if not (streams := streams_on_terminal(action.arguments["streams"])):
            return None
        self._keyboard = self._keyboard or Keyboard()
        own = resources.enter_context(self._keyboard.terminal(streams))
        for descriptor in 0, own.ours.fileno():
            resources.callback(self.stop_waking, descriptor)
        return own

    def _serve_terminals(self, keyboard: "Keyboard") -> None:
        """Passes on what has been typed, and has the next key or output end the poll."""
        keyboard.pass_on()
        if keyboard.is_wanted:
            self.wake_when_readable(0)
        for command in self._commands.values():
            if command.pseudo_terminal:
                self.wake_when_readable(command.pseudo_terminal.ours.fileno())

    def watch(self, command: RunningProcess) -> None:
        """Reads the command's pipes until it ends. A Python worker's are still open from its last step."""
        self._commands[command.action.step] = command
        pipes = command.pipes
        # A daemon is of no use without its run, so it need not survive its executor.
        # Nor does a command on a pseudo-terminal, which is hung up on.
        if not (command.pseudo_terminal or command.action.background or pipes["stdout"] in self._reader_of):
            self._drain.keep([pipes["stdout"], pipes["stderr"]])
        for stream in pipes:
            pipe = pipes[stream]
            reader = self._reader_of[pipe] if pipe in self._reader_of else self._add_reader(pipe)
            reader.command, reader.stream = command, stream

    def cut(self, action: Action, cause: Cause) -> None:
        command = self._commands.get(action.step)
        if command and command.process.poll() is None:
            command.cut(cause)

    def keep_deadlines(self) -> None:
        """Enforces timeouts while `poll` is held up by a slow reader of the output."""
        for command in self._commands.values():
            command.keep_deadline()

    def poll(self, seconds: float) -> list[tuple[Action, Outcome]]:
        """Waits for `seconds` or one tick at most, and returns the commands that have ended."""
        if self._keyboard:
            self._serve_terminals(self._keyboard)
        milliseconds = 1000 * (_TICK if seconds > _TICK else seconds if seconds > 0 else 0)
        for descriptor, _ in self._poller.poll(milliseconds):
            if descriptor in self._readers:
                self._read(self._readers[descriptor], _READ_BYTES)
            else:
                self.stop_waking(descriptor)
        ended = []
        for command in [*self._commands.values()]:
            if command.has_ended():
                ended.append((command.action, self._finish(command)))
        return ended

    def finish(self) -> None:
        """Ends whatever is still running."""
        for command in self._commands.values():
            command.cut("signal")
        while self._commands:
            self.poll(_TICK)

    def close(self) -> None:
        for reader in list(self._readers.values()):
            self._close_reader(reader)
        self._waker.close()
        self._resources.close()

    def _add_reader(self, pipe: IO[bytes]) -> _Reader:
        reader = _Reader(pipe)
        self._readers[reader.descriptor] = self._reader_of[pipe] = reader
        self._poller.register(reader.descriptor, select.POLLIN)
        return reader

    def _close_reader(self, reader: _Reader) -> None:
        self._poller.unregister(reader.descriptor)
        del self._readers[reader.descriptor], self._reader_of[reader.pipe]
        reader.pipe.close()

    def _read(self, reader: _Reader, size: int) -> None:
        data = os.read(reader.descriptor, size)
        if not data:
            self._close_reader(reader)
        elif reader.command:
            reader.command.feed(reader.stream, data)

    def _finish(self, command: RunningProcess) -> Outcome:
        del self._commands[command.action.step]
        may_have_more = command.may_have_unread_output()
        for pipe in command.pipes.values():
            if pipe in self._reader_of:
                reader = self._reader_of[pipe]
                # Only what is there now is read, since a process in the background may write for ever.
                if may_have_more and (waiting := unread(pipe)):
                    self._read(reader, waiting)
                reader.command = None
        for stream in command.outputs:
            command.outputs[stream].end()
        if command.resources:
            command.resources.close()
        return command.outcome()


def unread(pipe: IO[bytes]) -> int:
    """How many bytes wait in the pipe."""
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
