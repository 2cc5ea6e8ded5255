"""Gives an interactive command a terminal of its own, and passes the person's keys on to it.

A program such as psql prompts only if its output is a terminal too. That cannot be the real one, since what
it prints must be masked and recorded first.
"""

import contextlib
import fcntl
import io
import os
import select
import termios
import time
from collections.abc import Iterator, Mapping
from typing import Any

_READ_BYTES = 65536
_DESCRIPTORS = {"show": {"stdout": 1, "stderr": 2}, "aside": {"stdout": 2}}
_INPUT_MODES, _OUTPUT_MODES, _LOCAL_MODES, _CHARACTERS = 0, 1, 3, 6


def streams_on_terminal(modes: Mapping[str, str]) -> list[str]:
    """The streams that would be shown on a terminal whose keys this process may read."""
    with contextlib.suppress(OSError):
        if os.tcgetpgrp(0) == os.getpgrp():
            shown_on = {stream: _DESCRIPTORS.get(mode, {}).get(stream) for stream, mode in modes.items()}
            return [stream for stream, descriptor in shown_on.items() if descriptor and os.isatty(descriptor)]
    return []


class PseudoTerminal:
    def __init__(self, streams: list[str], settings: list[Any]) -> None:
        self.streams = streams
        """The command's streams that lead here. All that they carry counts as the first one's."""
        ours, self.theirs = os.openpty()
        self.ours = io.FileIO(ours, "r+")
        os.set_blocking(ours, False)
        self._unsent = b""
        self._size = b""
        self.typed_at = 0.0
        # The real terminal adds the carriage returns, so that the record has plain lines.
        own = [*settings]
        own[_OUTPUT_MODES] &= ~termios.ONLCR
        termios.tcsetattr(self.theirs, termios.TCSANOW, own)
        self.send(b"")

    def process_options(self) -> dict[str, Any]:
        """The arguments of Popen under which this is a process's terminal, also for /dev/tty and Ctrl-C."""
        return dict.fromkeys(["stdin", *self.streams], self.theirs) | {
            "start_new_session": True,
            "process_group": None,
            "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        }

    def close(self) -> None:
        self.ours.close()
        os.close(self.theirs)

    def read(self) -> bytes:
        """What the command has printed, without waiting. Both ends stay open, so there is no end of file."""
        return self.ours.read(_READ_BYTES) or b""

    def send(self, keys: bytes) -> None:
        """Passes on the keys, as far as there is room for them, and any new size of the window."""
        if keys:
            self._unsent, self.typed_at = self._unsent + keys, time.monotonic()
        with contextlib.suppress(OSError, ValueError):
            if (size := fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))) != self._size:
                fcntl.ioctl(self.ours, termios.TIOCSWINSZ, size)
                self._size = size
            if self._unsent:
                self._unsent = self._unsent[os.write(self.ours.fileno(), self._unsent) :]


class Keyboard:
    """The real terminal's keys. Of several interactive commands at once, the oldest gets them."""

    def __init__(self) -> None:
        self._terminals: list[PseudoTerminal] = []
        self._settings: list[Any] = []
        self.is_wanted = False

    @contextlib.contextmanager
    def terminal(self, streams: list[str]) -> Iterator[PseudoTerminal]:
        """The real terminal comes back with the settings that it had."""
        if not self._terminals:
            self._settings = termios.tcgetattr(0)
        terminal = PseudoTerminal(streams, self._settings)
        termios.tcsetattr(0, termios.TCSADRAIN, _passing_keys(self._settings))
        self._terminals.append(terminal)
        self.is_wanted = True
        try:
            yield terminal
        finally:
            self._terminals.remove(terminal)
            terminal.close()
            if not self._terminals:
                self.is_wanted = False
                with contextlib.suppress(termios.error):
                    termios.tcsetattr(0, termios.TCSADRAIN, self._settings)

    def pass_on(self) -> None:
        """Sends what has been typed, without waiting."""
        keys = b""
        try:
            if self.is_wanted and select.select([0], [], [], 0)[0]:
                keys = os.read(0, 4096)
                self.is_wanted = bool(keys)
        except OSError:
            self.is_wanted = False  # The real terminal has hung up.
        for terminal in self._terminals:
            terminal.send(keys if terminal is self._terminals[0] else b"")


def _passing_keys(settings: list[Any]) -> list[Any]:
    """Settings that pass each key as it is. Echo, editing and Ctrl-C are the pseudo-terminal's job."""
    raw = [*settings]
    raw[_INPUT_MODES] &= ~(termios.ICRNL | termios.INLCR | termios.IGNCR | termios.IXON | termios.ISTRIP)
    raw[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
    raw[_CHARACTERS] = [*settings[_CHARACTERS]]
    raw[_CHARACTERS][termios.VMIN], raw[_CHARACTERS][termios.VTIME] = 1, 0
    return raw
