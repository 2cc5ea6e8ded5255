"""A time axis that draws long idle stretches short, so that a wait of days leaves room for the work."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from perdure.journal.models import Row
from perdure.web.views.steps import Span

_LONG_SECONDS = 5
_BREAKS = 12
_BREAK_SHARE = 0.14
_BREAKS_SHARE = 0.42
_STEPS = (
    *(n * scale for scale in (0.001, 0.01, 0.1, 1) for n in (1, 2, 5)),
    *(10, 20, 30, 60, 120, 300, 600, 1_200, 1_800),
    *(hours * 3_600 for hours in (1, 2, 6, 12, 24, 48, 168, 720, 8_760)),
)


class Tick(Row, frozen=True):
    left: float
    seconds: float


class Break(Row, frozen=True):
    """A stretch that is not to scale."""

    left: float
    width: float
    seconds: float


class Axis:
    """Places are per cent of its width."""

    def __init__(self, spans: Sequence[Span]) -> None:
        times = sorted({time for span in spans for time in (span.start, span.end)}) or [0.0]
        self.seconds = times[-1] - times[0]
        idle = _idle(spans, times)
        busy = self.seconds - sum(end - start for start, end in idle)
        long = [each for each in idle if each[1] - each[0] > max(_LONG_SECONDS, busy / 2)]
        rest = self.seconds - sum(end - start for start, end in long)
        share = min(_BREAK_SHARE, _BREAKS_SHARE / len(long)) if long else 0
        if rest < 0.001 and long:
            share = 1 / len(long)
        self._scale = 100 * (1 - share * len(long)) / max(rest, 0.001)
        self._times, self._places = [times[0]], [0.0]
        breaks = []
        for start, end in long:
            left = self._places[-1] + (start - self._times[-1]) * self._scale
            self._times += start, end
            self._places += left, left + 100 * share
            breaks.append(Break(round(left, 2), round(100 * share, 2), round(end - start, 3)))
        self.squeezed = len(breaks)
        self.breaks = sorted(sorted(breaks, key=lambda each: -each.seconds)[:_BREAKS], key=lambda b: b.left)
        """The longest of those that are `squeezed`."""

    def place(self, time: float) -> float:
        index = max(bisect_right(self._times, time) - 1, 0)
        since, scale = time - self._times[index], self._scale
        if index % 2:
            length = self._times[index + 1] - self._times[index]
            scale = (self._places[index + 1] - self._places[index]) / length
        return min(self._places[index] + since * scale, 100)

    def ticks(self) -> list[Tick]:
        """None where it has breaks, which say their own lengths."""
        step = next((each for each in _STEPS if self.seconds / each <= 4), None)
        if self.squeezed or not self.seconds or not step:
            return []
        times = (count * step for count in range(5) if count * step <= 0.92 * self.seconds)
        return [Tick(round(100 * each / self.seconds, 2), round(each, 3)) for each in times]


def _idle(spans: Sequence[Span], times: list[float]) -> list[tuple[float, float]]:
    """The stretches in which nothing is known to have happened. When a step was cut off is not known."""
    change = dict.fromkeys(times, 0)
    for span in spans:
        if span.kind == "action" and span.outcome != "unknown":
            change[span.start] += 1
            change[span.end] -= 1
    found, working = [], 0
    for start, end in pairwise(times):
        working += change[start]
        found += [] if working else [(start, end)]
    return found
