"""`perdure forget`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console


@click.command()
@options.run_id
def forget(run_id: str) -> None:
    """Remove the tombstone of an evicted run, which frees its ID.

    \b
    Example:
      perdure forget release-1.4.0
    """
    client = options.client()
    run_id = client.full_id(run_id, changing=True)
    client.forget(run_id)
    console.out(f"workflow forget: {run_id} (forgotten)")
