"""`perdure evict`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console


@click.command()
@options.run_id
def evict(run_id: str) -> None:
    """Remove a run that has ended, and keep its ID from being used again.

    \b
    Example:
      perdure evict release-1.4.0
    """
    client = options.client()
    run_id = client.full_id(run_id, changing=True)
    client.evict(run_id)
    console.out(f"workflow evict: {run_id} (evicted)")
