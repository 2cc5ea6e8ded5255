"""`perdure decline`."""

from typing import Any

import click

from perdure.cli import gate_decisions, options


@click.command()
@options.run_id
@click.argument("gate", required=False)
@options.actor
@options.reason
@gate_decisions.resume
@options.secret_detection
def decline(run_id: str, gate: str | None, **given: Any) -> int:
    """Decline a gate at which a run waits, which fails that step.

    GATE may be left out while the run has had only one.

    \b
    Example:
      perdure decline release-1.4.0 --reason "The backup is missing" --resume
    """
    return gate_decisions.decide(run_id, gate, approved=False, **given)
