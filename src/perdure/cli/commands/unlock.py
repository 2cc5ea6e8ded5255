"""`perdure unlock`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console


@click.command()
@options.run_id
@options.actor
@options.reason
def unlock(run_id: str, actor: str | None, reason: str | None) -> None:
    """Release the lock that a failed run has kept.

    \b
    Example:
      perdure unlock migrate-42 --reason "Restored by hand"
    """
    client = options.client(actor=actor)
    run_id = client.full_id(run_id, changing=True)
    client.unlock(run_id, reason=reason)
    console.out(f"workflow unlock: {run_id}")
