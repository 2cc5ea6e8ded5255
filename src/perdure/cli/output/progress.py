"""The line on a terminal that says what a run is doing."""

import os
import time
from collections.abc import Sequence

from perdure.cli.output.console import console, is_in_front
from perdure.errors import printable
from perdure.execution.host import BusyStep

_QUIET_SECONDS = 0.2
_BAR_WIDTH = 20


class ProgressLine:
    def __init__(self) -> None:
        self._is_shown = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._tally: tuple[int, int] | None = None
        self._drawn_at = 0.0

    @property
    def is_counting(self) -> bool:
        return self._tally is not None

    def tally(self, done: int, total: int) -> None:
        self._tally = done, total
        if self._is_shown and time.time() - self._drawn_at > _QUIET_SECONDS / 2:
            self._draw("")

    def working(self, steps: Sequence[BusyStep]) -> None:
        if not self._is_shown or not steps or any(step.has_terminal for step in steps):
            return
        if (seconds := time.time() - (step := steps[0]).since) > _QUIET_SECONDS:
            others = f" and {len(steps) - 1} more" if len(steps) > 1 else ""
            elapsed = f"{seconds // 60:.0f}m {int(seconds % 60)}s" if seconds >= 60 else f"{int(seconds)}s"
            self._draw(f"[{elapsed}] step {step.step}{others}: {step.what} at {step.position}")

    def _draw(self, line: str) -> None:
        if self._tally:
            done, total = self._tally
            line = f"[{'#' * (_BAR_WIDTH * done // total):.<{_BAR_WIDTH}}] {done}/{total} {line}".rstrip()
        if is_in_front(2):
            self._drawn_at = time.time()
            console.status(printable(line)[: (os.get_terminal_size(2).columns or 80) - 1])
