"""`perdure cancel`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console
from perdure.next_commands import command
from perdure.runs.client_types import ExecutionSetup


@click.command()
@options.run_id
@click.option("--no-cleanup", is_flag=True, help="End it without running its <Finally>s, and record that.")
@options.actor
@options.reason
def cancel(run_id: str, no_cleanup: bool, actor: str | None, reason: str | None) -> None:
    """End a run for good, stopping its commands and running its clean-up.

    \b
    Example:
      perdure cancel release-1.4.0 --reason "Wrong branch"
    """
    from perdure.cli.output.stop_reason import explain

    client = options.client(actor=actor)
    run_id, is_explained = client.full_id(run_id, changing=True), False

    def clean_up() -> None:
        from perdure.cli.host import Foreground

        nonlocal is_explained
        host = Foreground(client)
        host.yields_stdout = True
        host.carry_out(lambda: client.resume(run_id, ExecutionSetup(host)))
        is_explained = True

    root_id = client.cancel(run_id, cleanup=not no_cleanup, resume=clean_up, reason=reason).pending_in
    if root_id is None:
        for line in () if is_explained else explain(client.status(run_id)):
            console.say(line)
    elif client.needs_resume(root_id):
        console.say(f"It takes effect with:\n  {command('resume', root_id)}")
    console.out(f"workflow cancel: {run_id} ({'cancelled' if root_id is None else 'requested'})")
