"""Moved to `perdure.runs.send`."""

from perdure.runs.send import deliver, send

__all__ = ["deliver", "send"]
