"""`perdure retry`."""

from typing import Any

import click

from perdure.cli import launch, run_source
from perdure.cli.arguments import TakesProps


@click.command(cls=TakesProps)
@click.option("--force", is_flag=True, help="Even if clean-up has run since, or it was retried before.")
@run_source.inheriting
def retry(force: bool, new_id: str | None, jobs: int | None, **given: Any) -> int:
    """Go on from the step at which a run failed, as a new run.

    FILE is a corrected source.

    \b
    Example:
      perdure retry release-1.4.0 ./prepare-release.md
    """
    source, amendment = run_source.take_origin(given)
    host, setup = launch.foreground(launch.how_to_run(given, jobs=jobs), **given)
    return host.carry_out(lambda: host.client.retry(source, setup, amendment, run_id=new_id, force=force))
