"""`list`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

import click

from perdure.cli import options
from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.journal.models import Status
from perdure.lazy_regex import lazily

if TYPE_CHECKING:
    from perdure.runs.run_list import Listed

_COLUMNS = "run_id", "status", "state", "updated_at", "definition", "root", "workflow", "folder"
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
    from perdure.runs import run_index
    from perdure.runs.workflow_files import labels

    if len(wanted) > 1:
        raise click.UsageError("--status may be given only once.")

    def is_wanted(*told: str) -> bool:
        return not wanted or wanted[0] in told

    store, query = options.store(), run_index.Query(workflow=workflow, name=name)
    rows: list[Sequence[Any]] = []
    damaged: dict[str, str] = {}
    if not (opens_all := verify or with_children):
        rows, damaged = run_index.ask(store, lambda index: (index.columns(_COLUMNS, query), index.damaged()))
        rows = [row for row in rows if is_wanted(*row[1:3])]
    if opens_all or as_json:
        from perdure.runs.run_list import listing

        among = None if opens_all else [row[0] for row in rows]
        found, faults = listing(store, workflow, name, with_children=with_children, among=among)
        found = [each for each in found if is_wanted(each.status, each.run.state)]
        damaged |= {file: f"{error.code}: {error}" for file, error in faults.items()}
        rows = [_row(each) for each in found]
    if as_json:
        console.json(plain([each.run.to_json() for each in found]))
    elif rows:
        header = "RUN", "STATUS", "STATE", "UPDATED", "DEFINITION", "WORKSPACE"
        cells = [(*row[:4], _DIGEST.sub(r"\1", row[4]), row[5][:12]) for row in rows]
        files = [(row[6], row[7]) for row in rows]
        named = labels(store, set(files))
        if all(label == workflow for (workflow, _), label in named.items()):
            table(header, cells)
        else:
            table((*header, "FILE"), [(*each, named[file]) for each, file in zip(cells, files, strict=True)])
    else:
        console.out("no workflow runs")
    for file, fault in damaged.items():
        console.say(f"error: {file}: {fault}")
    return 1 if damaged else 0


def _row(listed: "Listed") -> Sequence[Any]:
    from perdure.runs.children import Found
    from perdure.runs.workflow_files import folder_of

    run, told = listed.run, listed.summary
    if isinstance(run, Found):
        updated = told.ended_at or run.root.record.updated_at
        return told.run_id, listed.status, run.state, updated, told.workflow, "", told.workflow, None
    record, file = run.record, (told.workflow, folder_of(run, told.workflow))
    return told.run_id, listed.status, run.state, record.updated_at, str(record.definition), run.root, *file
