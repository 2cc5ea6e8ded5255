"""What `approve` and `decline` share."""

from typing import Any

import click

from perdure.cli import options
from perdure.cli.output.console import console
from perdure.runs.client import LocalClient

resume = click.option("--resume", is_flag=True, help="Then carry the run on, if this settles the gate.")

_SUSPENDED = 2


def decide(
    run_id: str, gate: str | None, *, approved: bool, reason: str | None, resume: bool, **who: Any
) -> int:
    """Returns the exit code, which with `resume` is that of the run."""
    client = options.client(**who)
    run_id = client.full_id(run_id, changing=True)
    decision = (client.approve if approved else client.decline)(run_id, gate=gate, reason=reason)
    console.out(f"{'approved' if approved else 'declined'}: {run_id} ({decision.gate})")
    if not decision.settled:
        say_what_is_missing(client, run_id, decision.wait)
        return _SUSPENDED if resume else 0
    if not resume:
        options.advise_resume(client, run_id)
    elif client.needs_resume(run_id):
        from perdure.cli.commands.resume import resume as resume_command

        context = resume_command.make_context("resume", ["--", client.root_id(run_id)])
        with context:
            return int(resume_command.invoke(context))
    else:
        console.say("The run's executor or its server carries it on.")
    return 0


def say_what_is_missing(client: LocalClient, run_id: str, wait_id: str) -> bool:
    """Says whether the gate is still open after an approval, and if so prints where it stands."""
    from perdure.runs import gate_status

    root = client.root_id(run_id)
    for wait in client.status(root).waits:
        if wait.id == wait_id and not wait.answered:
            lines = [f"Someone else approves with:\n  {typed}" for typed in gate_status.commands(root, wait)]
            console.say("\n".join([*gate_status.standing(wait), *lines]))
            return True
    return False
