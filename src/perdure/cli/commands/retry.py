"""`perdure retry`."""

from typing import Any

import click

from perdure.cli import launch, options, run_source
from perdure.cli.arguments import TakesProps
from perdure.runs.client_types import RetryChoices


@click.command(cls=TakesProps)
@click.option(
    "--skip", metavar="STEP", multiple=True, help="Go on without STEP. It needs --reason. Repeatable."
)
@click.option("--from", "from_step", metavar="STEP", help="Go back to STEP, and repeat what came after it.")
@options.reason
@options.actor
@options.dry_run
@click.option("--force", is_flag=True, help="Even if clean-up has run since, or it was retried before.")
@run_source.inheriting
def retry(force: bool, dry_run: bool, new_id: str | None, jobs: int | None, **given: Any) -> int:
    """Go on from the step at which a run failed, as a new run.

    FILE is a corrected source.

    \b
    Example:
      perdure retry release-1.4.0 ./prepare-release.md
      perdure retry release-1.4.0 --skip announce --reason "Sent by hand"
    """
    launch.check_dry_run(dry_run, given)
    choices = RetryChoices(given.pop("skip"), given.pop("from_step"), given.pop("reason"))
    source, amendment = run_source.take_origin(given)
    host, setup = launch.foreground(launch.how_to_run(given, jobs=jobs), **given)
    if dry_run:
        return launch.rehearse(
            lambda say: host.client.rehearse_retry(
                source, setup, amendment, say, force=force, choices=choices
            )
        )
    return host.carry_out(
        lambda: host.client.retry(source, setup, amendment, run_id=new_id, force=force, choices=choices)
    )
