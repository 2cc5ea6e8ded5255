"""A wall clock that a test can put forward, for the executions in its own process."""

import time

HOUR = 3600


class Clock:
    def __init__(self, monkeypatch):
        self._ahead, real = 0, time.time
        monkeypatch.setattr(time, "time", lambda: real() + self._ahead)

    def pass_hours(self, hours):
        self._ahead += hours * HOUR
