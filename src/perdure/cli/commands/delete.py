"""`perdure delete`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console
from perdure.next_commands import command


@click.command()
@options.run_id
def delete(run_id: str) -> None:
    """Remove everything that is stored of a run.

    \b
    Example:
      perdure delete release-1.4.0
    """
    client = options.client()
    run_id = client.full_id(run_id, changing=True)
    deletion = client.delete(run_id)
    console.out(f"workflow delete: {run_id} ({', '.join(deletion.removed)})")
    if deletion.keeps_id:
        console.say("Its ID stays taken, so that its trigger does not start it again. To free it:")
        console.say(f"  {command('forget', run_id)}")
