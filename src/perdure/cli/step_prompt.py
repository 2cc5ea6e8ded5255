"""`--step`: shows each command before it begins, and asks whether to run it."""

import os
import select
import stat
import termios
import textwrap
from collections.abc import Callable

import click

from perdure.cli.output.console import console
from perdure.execution.stepping_host import ShownStep, StepChoice
from perdure.runs.actors import decider


def require_input() -> None:
    """Refuses a standard input from which no answer can come."""
    if not os.isatty(0) and stat.S_ISCHR(os.fstat(0).st_mode):
        raise click.UsageError(
            "--step asks before each command, and there is no terminal to ask;"
            " use --dry-run to see the commands, or pipe the answers in."
        )


def choose(step: ShownStep, is_obsolete: Callable[[], bool]) -> StepChoice:
    """The end of the input counts as quitting."""
    if os.isatty(0):
        # What was typed while a command ran is no answer to a question that nobody had seen.
        termios.tcflush(0, termios.TCIFLUSH)
    place = f" at {step.position}" if step.position else ""
    console.say(f"Step {step.path}{place} {step.summary}{':' if step.detail.strip() else '.'}")
    if step.detail.strip():
        console.say(textwrap.indent(step.detail.strip("\n"), "  | ", lambda _: True))
    while True:
        console.say("[r]un, [s]kip or [q]uit? " if step.may_skip else "[r]un or [q]uit? ", end="")
        if (line := _line(is_obsolete)) is None:
            return StepChoice("obsolete")
        word, _, reason = line.partition(" ")
        match word.lower():
            case "r" | "run" if not reason:
                return StepChoice("run")
            case "s" | "skip" if step.may_skip:
                return StepChoice("skip", decider(reason=reason.strip() or None))
            case "q" | "quit":
                return StepChoice("quit")


def _line(is_obsolete: Callable[[], bool]) -> str | None:
    """Reads a byte at a time, so that piped answers to later questions stay where they are."""
    typed = b""
    while not typed.endswith(b"\n"):
        while not select.select([0], [], [], 0.1)[0]:
            if is_obsolete():
                return None
        try:
            byte = os.read(0, 1)
        except OSError:
            byte = b""
        if not (byte or typed):
            return "quit"
        typed += byte or b"\n"
    if os.isatty(0):
        console.ended_line()
    return typed.decode(errors="replace").strip()
