"""`--detach`: goes on in a process that has no terminal, so that closing this one cuts nothing off.

The process forks before the run is admitted. Until then the child prints to the terminal and the parent
waits, so a refusal looks and exits as it does without the option.
"""

import contextlib
import os
from collections.abc import Callable

import click

from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain
from perdure.next_commands import command
from perdure.runs.client import LocalClient

_ADMITTED = b"."


def fork(client: LocalClient | None) -> Callable[[str], None]:
    """Returns only in the child, which is to call the result with the run's ID once that is admitted.

    With a `client`, it also prints the status as JSON.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        raise click.exceptions.Exit(_await_admission(child, reading))
    os.close(reading)
    os.setsid()

    def leave_terminal(run_id: str) -> None:
        console.say("It goes on without this terminal. Follow it with:")
        console.say("  " + command("logs", run_id, options=("-f",)))
        console.say("  " + command("status", run_id))
        if client:
            console.json(plain(client.status(run_id).to_json()))
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        os.close(nowhere)
        with contextlib.suppress(BrokenPipeError):  # The terminal has been closed already.
            os.write(writing, _ADMITTED)
        os.close(writing)

    return leave_terminal


def _await_admission(child: int, reading: int) -> int:
    """Returns the exit code for the command that was typed."""
    with open(reading, "rb", buffering=0) as pipe:
        if pipe.read(1) == _ADMITTED:
            return 0
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 1
