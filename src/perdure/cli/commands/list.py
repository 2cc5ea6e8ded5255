"""`perdure list`."""

from typing import get_args

import click

from perdure.cli import options
from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.journal.models import Status
from perdure.lazy_regex import lazily

_DIGEST = lazily(r"\b([0-9a-f]{12})[0-9a-f]{28,}")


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
@options.as_json
def list_runs(
    wanted: tuple[str, ...],
    workflow: str | None,
    name: str | None,
    with_children: bool,
    verify: bool,
    as_json: bool,
) -> int:
    """List the runs, newest first.

    \b
    Example:
      perdure list --status suspended --workflow release.md
    """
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
        header = "RUN", "STATUS", "STATE", "UPDATED", "DEFINITION", "WORKSPACE", "FILE"
        is_ambiguous = any(label != file for (file, _), label in found.labels.items())
        cells = (
            (
                row.run_id,
                row.status,
                row.state,
                row.updated_at,
                _DIGEST.sub(r"\1", row.definition),
                row.root[:12],
                found.labels[row.workflow, row.folder],
            )
            for row in found.rows
        )
        table(header if is_ambiguous else header[:-1], cells)
    else:
        console.out("no workflow runs")
    for file, fault in found.damaged.items():
        console.say(f"error: {file}: {fault}")
    return 1 if found.damaged else 0
