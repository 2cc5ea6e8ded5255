"""`perdure approve`."""

from typing import Any

import click

from perdure.cli import gate_decisions, options
from perdure.cli.output.console import console


@click.command()
@options.run_id
@click.argument("gate", required=False)
@options.actor
@options.reason
@gate_decisions.resume
@click.option("--withdraw", is_flag=True, help="Take your answer back, if the run has not acted on it.")
@options.secret_detection
def approve(
    run_id: str, gate: str | None, withdraw: bool, resume: bool, reason: str | None, **who: Any
) -> int:
    """Approve a gate at which a run waits.

    GATE may be left out while the run has had only one.

    \b
    Example:
      perdure approve release-1.4.0 --reason "Checked the diff" --resume
    """
    if not withdraw:
        return gate_decisions.decide(run_id, gate, approved=True, reason=reason, resume=resume, **who)
    if resume:
        raise click.UsageError("--withdraw leaves the gate open, so there is nothing to --resume.")
    client = options.client(**who)
    run_id = client.full_id(run_id, changing=True)
    console.out(f"withdrawn: {run_id} ({client.withdraw(run_id, gate=gate).gate})")
    return 0
