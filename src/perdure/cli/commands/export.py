"""`export`, `files` and `prune`."""

import os
import time
from pathlib import Path

import click
import msgspec

from perdure.cli import options, run_source
from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.errors import PerdureError, WorkflowRunBusyError, WorkflowRunNotFoundError
from perdure.journal.timestamps import timestamp
from perdure.store.models import ENDED


@click.command()
@options.run_id
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="F.xmd", required=True, help="A new file."
)
@click.option(
    "--dir",
    "checkout",
    type=click.Path(resolve_path=True),
    metavar="DIR",
    help="For a version-1 run, a clone of its repository.",
)
@options.as_json
def export(run_id: str, output: Path, checkout: str | None, as_json: bool) -> None:
    """Seal a run into one file, to audit or continue elsewhere.

    \b
    Example:
      perdure export release-1.4.0 --output release-1.4.0.xmd
    """
    from perdure.runs import export as exporting

    done = exporting.export(
        options.store(), options.find_run(run_id, changing=False), output, run_source.read_git, checkout
    )
    told = {
        "artifact": ("path", str(done.path)),
        "run": ("runId", done.run_id),
        "frontier": ("finalEventId", done.final_event_id),
        "root": ("currentWorkspaceRootId", done.workspace_root_id),
        "artifact identity": ("identity", done.identity),
        "artifact sha256": ("sha256", done.sha256),
    }
    if as_json:
        console.json(plain({member: value for member, value in told.values() if value}))
    else:
        console.out(
            "\n".join(
                f"workflow {label}: {value or '(no committed event)'}" for label, (_, value) in told.items()
            )
        )


@click.command()
@run_source.run_id
@run_source.artifact
@click.option(
    "--at", metavar="EVENT", help="As they were after this event, or after the step with this path."
)
@click.option(
    "--to",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write them into a new or empty folder.",
)
@options.as_json
def files(
    run_id: str | None, artifacts: tuple[Path, ...], at: str | None, directory: Path | None, as_json: bool
) -> None:
    """List or extract the files that a run has retained.

    \b
    Example:
      perdure files release-1.4.0 --at build --to ./built
    """
    from perdure.execution.sealed_files import with_sealed
    from perdure.execution.sealed_values import Sealer
    from perdure.journal.state import Progress
    from perdure.runs.fork.inherit import prefix_to
    from perdure.store.workspace.contents import Contents
    from perdure.store.workspace.extract import extract

    with run_source.opened(run_id, artifacts) as (database, _, _):
        whole = Progress(database.events())
        progress = whole if at is None else Progress(prefix_to(list(database.events()), at))
        contents = Contents(database.connection)
        tree = contents.tree(progress.last.root if at and progress.last else database.root, progress.changes)
        written, lacking = tree, progress.withheld
        if directory:
            if progress.removed_files:
                whole.require("results")
            if database.is_stored:
                sealer = Sealer(database.files, os.environ)
                written, contents, lacking = with_sealed(tree, contents, progress, sealer)
            extract(written, contents, directory)
    # What is listed leaves the sealed files out, since a real name may hold a secret.
    entries = [tree[path] for path in sorted(tree) if path != "/"]
    absent = [(path, "withheld") for path in sorted(progress.withheld)]
    absent += [(path, "removed") for path in sorted(progress.removed_files)]
    if as_json:
        console.json(
            plain([*msgspec.to_builtins(entries), *({"path": path, "kind": why} for path, why in absent)])
        )
    elif directory:
        count = sum(entry.kind != "directory" for entry in written.values())
        console.out(f"workflow files: {directory} ({count:,} written)")
        for path in sorted({*lacking, *progress.removed_files}):
            console.say(f"warning: {path[1:]} was not retained")
    elif entries or absent:
        suffixes = [
            {"directory": "/", "symlink": f" -> {entry.target}"}.get(entry.kind, "") for entry in entries
        ]
        rows = [
            (f"{entry.mode:o}", "" if entry.size is None else str(entry.size), entry.path[1:] + suffix)
            for entry, suffix in zip(entries, suffixes, strict=True)
        ]
        table(("MODE", "BYTES", "PATH"), [*rows, *(("", why, path[1:]) for path, why in absent)])
    else:
        console.out("no files")


@click.command()
@click.option(
    "--older-than",
    "age",
    type=options.Duration(needs_unit=True),
    required=True,
    help="Since the run last changed, such as 30d.",
)
@click.option(
    "--status",
    "statuses",
    type=click.Choice([*ENDED, "interrupted"]),
    multiple=True,
    help=f"Repeatable.  [default: {', '.join(ENDED)}]",
)
@click.option("--dry-run", is_flag=True, help="Only list them.")
@options.as_json
def prune(age: float, statuses: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Evict old runs. It touches none that is executing, waiting or held.

    \b
    Example:
      perdure prune --older-than 30d --status completed
    """
    from perdure.runs import delete, run_index
    from perdure.runs.status import RunStatus, all_runs
    from perdure.store.sqlite import leftovers

    store, before = options.store(), timestamp(max(time.time() - age, 0))

    def is_due(run: RunStatus) -> bool:
        return delete.prunable(run, before, statuses or ENDED)

    if not dry_run:
        leftovers.remove_unfinished(store)
    known, damaged = run_index.ask(
        store, lambda index: (index.columns(("run_id", "updated_at"), run_index.Query()), index.damaged())
    )
    (healthy, faults), pruned = all_runs(store, [run_id for run_id, at in known if at < before]), []
    for record in (run.record for run in healthy if is_due(run)):
        try:
            if dry_run or delete.evict_if(store, record.run_id, is_due):
                pruned.append(
                    {"runId": record.run_id, "status": record.status, "updatedAt": record.updated_at}
                )
        except (WorkflowRunBusyError, WorkflowRunNotFoundError):
            pass
        except PerdureError as error:
            faults[record.run_id] = error
    if as_json:
        console.json(plain(pruned))
    else:
        verb = "would be evicted" if dry_run else "evicted"
        lines = [f"{run['runId']} ({run['status']}, {run['updatedAt']})" for run in pruned]
        console.out("\n".join([*lines, f"{len(pruned)} run{'s' * (len(pruned) != 1)} {verb}"]))
    damaged |= {name: f"{fault.code}: {fault}" for name, fault in faults.items()}
    for name, told in damaged.items():
        console.say(f"error: {name} is left as it is: {told}")
    return 1 if damaged else 0
