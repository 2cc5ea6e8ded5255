"""Moved to `perdure.next_commands`."""

from perdure.next_commands import command

__all__ = ["command"]
