"""`perdure fork`."""

from typing import Any

import click

from perdure.cli import launch, run_source
from perdure.cli.arguments import TakesProps


@click.command(cls=TakesProps)
@click.option("--at", metavar="EVENT", help="The last event to inherit, or the path of the last step.")
@click.option("--force", is_flag=True, help="Even if what it inherits is out of date, or partly lost.")
@run_source.inheriting
def fork(at: str | None, force: bool, new_id: str | None, jobs: int | None, **given: Any) -> int:
    """Begin a new run from a point in another's history.

    Without FILE it has the same source. From an artifact, --at is by default its last event.

    \b
    Example:
      perdure fork release-1.4.0 --at build ./prepare-release.md
    """
    source, amendment = run_source.take_origin(given)
    host, setup = launch.foreground(launch.how_to_run(given, jobs=jobs), **given)
    return host.carry_out(
        lambda: host.client.fork(source, setup, amendment, at=at, run_id=new_id, force=force)
    )
