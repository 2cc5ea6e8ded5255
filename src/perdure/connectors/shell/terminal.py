"""Lends the terminal to an interactive command, whose process group could not otherwise read from it."""

import contextlib
import os
import signal
import termios
from collections.abc import Iterator


@contextlib.contextmanager
def lent_to(group: int) -> Iterator[bool]:
    """Says whether there was a terminal to lend. It comes back with the settings that it had."""

    try:
        settings = termios.tcgetattr(0) if os.tcgetpgrp(0) == os.getpgrp() else None
    except OSError:
        settings = None
    if settings is None:
        yield False
        return
    # Otherwise taking the terminal back, from the background, would stop this process.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    try:
        with contextlib.suppress(OSError):
            os.tcsetpgrp(0, group)
        yield True
    finally:
        with contextlib.suppress(OSError, termios.error):
            os.tcsetpgrp(0, os.getpgrp())
            termios.tcsetattr(0, termios.TCSADRAIN, settings)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
