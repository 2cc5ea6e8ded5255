"""A time axis that draws long idle stretches short, so that a wait of days leaves room for the work."""

from bisect import bisect_right

from perdure.journal.models import Row

_LONG_SECONDS = 5
_BREAKS = 12
_BREAK_SHARE = 0.14
_BREAKS_SHARE = 0.42
_TICK_SECONDS = (
    *(n * scale for scale in (0.001, 0.01, 0.1, 1) for n in (1, 2, 5)),
    *(10, 20, 30, 60, 120, 300, 600, 1_200, 1_800),
    *(hours * 3_600 for hours in (1, 2, 6, 12, 24, 48, 168, 720, 8_760)),
)


class Tick(Row, frozen=True):
    left: float
    seconds: float


class IdleBreak(Row, frozen=True):
    """A stretch that is not to scale."""

    left: float
    width: float
    seconds: float


class Axis:
    """Gives each time its place, in per cent of the width."""

    def __init__(self, work: list[tuple[float, float]]) -> None:
        """`work` has the start and end of each stretch of work. Any other event is a stretch of no length."""
        work = sorted(work) or [(0.0, 0.0)]
        first, idle = work[0][0], []
        reached = first
        for start, end in work:
            if start > reached:
                idle.append((reached, start))
            if end > reached:
                reached = end
        self.seconds = reached - first
        busy = self.seconds - sum(end - start for start, end in idle)
        least = max(_LONG_SECONDS, busy / 2)
        long = [(start, end) for start, end in idle if end - start > least]
        rest = self.seconds - sum(end - start for start, end in long)
        share = min(_BREAK_SHARE, _BREAKS_SHARE / len(long)) if long else 0
        if rest < 0.001 and long:
            share = 1 / len(long)
        self._scale = 100 * (1 - share * len(long)) / max(rest, 0.001)
        self._times, self._folders = [first], [0.0]
        breaks = []
        for start, end in long:
            left = self._folders[-1] + (start - self._times[-1]) * self._scale
            self._times += start, end
            self._folders += left, left + 100 * share
            breaks.append(IdleBreak(round(left, 2), round(100 * share, 2), round(end - start, 3)))
        self.squeezed = len(breaks)
        longest = sorted(breaks, key=lambda gap: -gap.seconds)[:_BREAKS]
        self.breaks = sorted(longest, key=lambda gap: gap.left)
        """The longest of the stretches that are `squeezed`."""

    def place(self, time: float) -> float:
        index = max(bisect_right(self._times, time) - 1, 0)
        since, scale = time - self._times[index], self._scale
        if index % 2:
            length = self._times[index + 1] - self._times[index]
            scale = (self._folders[index + 1] - self._folders[index]) / length
        return min(self._folders[index] + since * scale, 100)

    def ticks(self) -> list[Tick]:
        """An axis with breaks has no ticks, since the breaks say their own lengths."""
        step = next((length for length in _TICK_SECONDS if self.seconds / length <= 4), None)
        if self.squeezed or not self.seconds or not step:
            return []
        times = (count * step for count in range(5) if count * step <= 0.92 * self.seconds)
        return [Tick(round(100 * time / self.seconds, 2), round(time, 3)) for time in times]
