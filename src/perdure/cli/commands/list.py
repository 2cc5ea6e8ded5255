"""`perdure list`."""

from typing import get_args

import click

from perdure.cli import options
from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain
from perdure.journal.models import Status


@click.command("list")
@click.option(
    "--status",
    "wanted",
    type=click.Choice([*get_args(Status), "waiting", "held", "ready", "stopped", "abandoned"]),
    multiple=True,
    help="Only the runs with this status or state.",
)
@click.option("--workflow", metavar="FILE", help="Only the runs of this file, or of any with this name.")
@click.option("--name", metavar="NAME", help="Only the runs whose workflow gives itself this name.")
@click.option("--children", "with_children", is_flag=True, help="Also list child runs, after their root.")
@click.option("--verify", is_flag=True, help="Open and check every run, rather than trust the index.")
@click.option("--verbose", "-V", is_flag=True, help="Show each run's status, last change and hashes instead.")
@options.as_json
def list_runs(
    wanted: tuple[str, ...],
    workflow: str | None,
    name: str | None,
    with_children: bool,
    verify: bool,
    verbose: bool,
    as_json: bool,
) -> int:
    """List the runs, newest first, with the step at which each stands.

    \b
    Example:
      perdure list --status suspended --workflow release.md
    """
    from perdure.cli.output.run_table import show_runs, show_runs_in_detail

    if len(wanted) > 1:
        raise click.UsageError("--status may be given only once.")
    found = options.client().list_runs(
        status=next(iter(wanted), None),
        workflow=workflow,
        name=name,
        with_children=with_children,
        verify=verify,
        with_details=as_json,
    )
    if as_json:
        console.json(plain([row.details for row in found.rows]))
    elif found.rows:
        (show_runs_in_detail if verbose else show_runs)(found)
    else:
        console.out("no workflow runs")
    for file, fault in found.damaged.items():
        console.say(f"error: {file}: {fault}")
    return 1 if found.damaged else 0
