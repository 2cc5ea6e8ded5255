"""`perdure recover`."""

from typing import Any

import click

from perdure.cli import options
from perdure.cli.output.console import console


@click.command()
@options.run_id
@click.argument("step", required=False)
@options.actor
@options.reason
@options.secret_detection
def recover(run_id: str, step: str | None, reason: str | None, **who: Any) -> None:
    """Allow a Workfile one more recovery, for the next resume to carry out.

    \b
    Example:
      perdure recover deploy-7 --reason "The disk has room again"
    """
    client = options.client(**who)
    run_id = client.full_id(run_id, changing=True)
    console.out(f"workflow recover: {run_id} ({client.recover(run_id, step=step, reason=reason)})")
    options.advise_resume(client, run_id)
