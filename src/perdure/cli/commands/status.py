"""`status`, `history` and `logs`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from perdure.cli import options, run_source
from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.store.models import ENDED, HostReason

if TYPE_CHECKING:
    from perdure.runs.children import Found
    from perdure.runs.status import RunStatus


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--step", "path", metavar="PATH", help="Show one step, with each of its attempts.")
@click.option("--steps", "with_steps", is_flag=True, help="Also show every step.")
@click.option("--record", "whole", is_flag=True, help="Show the run's whole record.")
@options.as_json
def status(
    run_id: str | None,
    artifacts: tuple[Path, ...],
    path: str | None,
    with_steps: bool,
    whole: bool,
    as_json: bool,
) -> None:
    """Show where a run stands, and what it needs.

    \b
    Example:
      perdure status release-1.4.0
    """
    from perdure.cli.commands import status_steps
    from perdure.runs import children
    from perdure.runs.inspect import Inspection

    if (path is not None) + with_steps + whole > 1:
        raise click.UsageError("Give only one of --step, --steps and --record.")
    found = children.find(options.store(), run_id) if run_id and not artifacts else None
    with run_source.opened(found.root.record.run_id if found else run_id, artifacts) as (
        database,
        artifact,
        _,
    ):
        inspection = Inspection(database, found.child.step if found else None)
        if path is not None:
            return status_steps.show(inspection.step(path), as_json)
        if whole:
            return status_steps.show_whole(inspection.record(), as_json)
        steps = list(inspection.steps.values()) if with_steps else None
    if as_json:
        more = {"artifact": artifact, "steps": msgspec.to_builtins(steps)}
        told = (found or inspection.run).to_json()
        return console.json(plain(told | {key: value for key, value in more.items() if value is not None}))
    fields = _child_fields(found) if found else _fields(inspection.run)
    fields = {"artifact": artifact and artifact["identity"]} | fields
    console.out("\n".join(f"{label}: {value}" for label, value in fields.items() if value))
    if steps is not None:
        console.out("")
        status_steps.list_all(steps)
    if not (found and found.child.status in ENDED):
        _advise(found.narrowed() if found else inspection.run, artifacts)
    return None


def _advise(run: "RunStatus", artifacts: tuple[Path, ...]) -> None:
    from perdure.cli.output.stop_reason import explain

    if advice := list(explain(run, *map(str, artifacts))):
        console.out("\n".join(["", *advice]))


def _child_fields(found: "Found") -> dict[str, object]:
    child = found.child
    return {
        "run": child.id,
        "status": child.status,
        "parent": found.root.record.run_id,
        "step": child.step,
        "workflow": child.workflow,
        "state": found.state,
        "code": child.code,
    }


def _fields(run: "RunStatus") -> dict[str, object]:
    record, reason, settings = run.record, run.record.stop_reason, run.progress.settings
    running = run.progress.intents.items() if run.executing else ()
    return {
        "run": record.run_id,
        "name": settings and settings.name,
        "status": record.status,
        "state": run.state != record.status and run.state,
        "served": run.served and f"since {run.served.by.at}, for {run.served.by.actor}",
        "step": ", ".join(f"{step.path} ({intent.position})" for step, intent in running),
        "children": ", ".join(f"{each.id} ({each.status})" for each in run.children[:10])
        + ", …" * (len(run.children) > 10),
        "definition": record.definition,
        "base": record.base,
        "props": plain(record.props),
        "created": record.created_at,
        "updated": record.updated_at,
        "stop reason": reason
        and (reason.code if isinstance(reason, HostReason) else f"event {reason.event_id}"),
        "retrieval": run.retrieval and plain(run.retrieval.metadata),
        "forked from": run.lineage and f"{run.lineage.source_run_id} at {run.lineage.checkpoint_event_id}",
        "workspace": run.root,
        "journal frontier": run.progress.last and run.progress.last.id,
        "executions": len(run.executions),
    }


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--forkable", is_flag=True, help="Also show whether the run can be forked at each event.")
@options.as_json
def history(run_id: str | None, artifacts: tuple[Path, ...], forkable: bool, as_json: bool) -> None:
    """List a run's journal.

    \b
    Example:
      perdure history release-1.4.0 --json
    """
    from perdure.cli.output import history as text
    from perdure.journal.history import entries
    from perdure.journal.state import Progress

    with run_source.opened(run_id, artifacts) as (database, artifact, _):
        listed = list(entries(database.events(), database.inherited()))
    progress = Progress(event for event, _ in listed)
    if as_json:
        whole = [entry for _, entry in listed]
        console.json(plain({"artifact": artifact, "entries": whole} if artifact else whole))
        return
    rows = []
    for event, entry in listed:
        if not event.is_root_close:
            row = [event.id, text.time_of(event), text.step(event), text.operation(event), text.source(event)]
            blockers = ",".join(each["code"] for each in entry["forkability"]["blockers"])
            rows.append([*row, text.result(event), event.root[:12], "no" if blockers else "yes", blockers])
    header = "EVENT", "TIME", "STEP", "OPERATION", "SOURCE", "RESULT", "WORKSPACE", "FORKABLE", "BLOCKERS"
    table(header if forkable else header[:-2], rows)
    if ending := progress.ending():
        failure = progress.failure()
        console.out(f"Outcome: {ending}" + (f": {str(failure).rstrip()}" if failure else ""))


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--follow", "-f", is_flag=True, help="Keep printing while the run is executing.")
@options.raw
def logs(run_id: str | None, artifacts: tuple[Path, ...], follow: bool, raw: bool) -> None:
    """Print what a run printed.

    \b
    Example:
      perdure logs -f release-1.4.0
    """
    from perdure.cli.output.run_output import Printer
    from perdure.runs.logs import logs

    printer = Printer(raw=raw)
    with run_source.opened(run_id, artifacts) as (database, _, _):
        for piece in logs(database, follow=follow):
            printer.print(piece) if piece is not None else printer.flush()
            if console.broken:
                break
    printer.flush()
