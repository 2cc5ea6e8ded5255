"""`status`, `list`, `history` and `logs`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click
import msgspec

from perdure.cli import options, origins
from perdure.cli.console import console, table
from perdure.definition.canonical import plain
from perdure.store.rows import ENDED, HostReason, Status

if TYPE_CHECKING:
    from perdure.runs.children import Found
    from perdure.runs.status import RunStatus


@click.command()
@origins.run_id
@origins.artifact
@click.option("--step", "path", metavar="PATH", help="Show one step, with each of its attempts.")
@click.option("--steps", "with_steps", is_flag=True, help="Also show every step.")
@options.as_json
def status(
    run_id: str | None, artifacts: tuple[Path, ...], path: str | None, with_steps: bool, as_json: bool
) -> None:
    """Show where a run stands, and what it needs.

    \b
    Example:
      perdure status release-1.4.0
    """
    from perdure.cli import step_records
    from perdure.cli.explain import explain
    from perdure.runs import children
    from perdure.runs import status as inspection

    if run_id and not artifacts and (found := children.find(options.store(), run_id)):
        if path is None:
            _child_status(found, as_json)
            return
        run_id, path = found.root.record.run_id, f"{found.child.step}.{path}"
    with origins.opened(run_id, artifacts) as (database, artifact, _):
        run = inspection.look_at(database)
        steps = step_records.of(database) if path is not None or with_steps else {}
    if path is not None:
        step_records.show(steps, path, as_json)
        return
    if as_json:
        more = {
            "artifact": artifact,
            "steps": msgspec.to_builtins(list(steps.values())) if with_steps else None,
        }
        console.json(plain(run.to_json() | {key: value for key, value in more.items() if value is not None}))
        return
    fields = {"artifact": artifact and artifact["identity"]} | _fields(run)
    console.out("\n".join(f"{label}: {value}" for label, value in fields.items() if value))
    if with_steps:
        console.out("")
        step_records.list_all(steps)
    if advice := list(explain(run, *map(str, artifacts))):
        console.out("\n".join(["", *advice]))


def _child_status(found: "Found", as_json: bool) -> None:
    from perdure.cli.explain import explain

    root, child = found.root, found.child
    root.waits = [each for each in root.waits if found.owns(each.step)]
    root.holds = [each for each in root.holds if found.owns(each.step)]
    root.timers = [each for each in root.timers if found.owns(each.step)]
    root.children = [each for each in root.children if found.owns(each.step)]
    has_ended = child.status in ENDED
    told = {"parent": root.record.run_id, "step": child.step, "workflow": child.workflow}
    told |= {"state": child.status if has_ended else root.state} | (
        {"code": child.code} if child.code else {}
    )
    if as_json:
        shared = {
            key: value
            for key, value in root.to_json().items()
            if key in ("waits", "holds", "timers", "children")
        }
        console.json(plain({"record": {"runId": child.id, "status": child.status}} | told | shared))
        return
    lines = [
        f"{label}: {value}" for label, value in ({"run": child.id, "status": child.status} | told).items()
    ]
    console.out("\n".join(lines if has_ended else [*lines, "", *explain(root)]))


def _fields(run: "RunStatus") -> dict[str, object]:
    record, reason, settings = run.record, run.record.stop_reason, run.progress.settings
    running = run.progress.intents.items() if run.executing else ()
    return {
        "run": record.run_id,
        "name": settings and settings.name,
        "status": record.status,
        "state": run.state != record.status and run.state,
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


@click.command("list")
@click.option(
    "--status",
    "wanted",
    type=click.Choice([*get_args(Status), "waiting", "held", "ready", "stopped", "abandoned"]),
    multiple=True,
    help="Only the runs with this status or state.",
)
@options.as_json
def list_runs(wanted: tuple[str, ...], as_json: bool) -> int:
    """List the runs, newest first.

    \b
    Example:
      perdure list --status suspended
    """
    from perdure.runs.status import all_runs

    if len(wanted) > 1:
        raise click.UsageError("--status may be given only once.")
    healthy, damaged = all_runs(options.store())
    runs = [run for run in healthy if not wanted or wanted[0] in (run.record.status, run.state)]
    if as_json:
        console.json(plain([run.to_json() for run in runs]))
    elif runs:
        header = "RUN", "STATUS", "STATE", "UPDATED", "DEFINITION", "WORKSPACE"
        table(header, map(_listed, runs))
    else:
        console.out("no workflow runs")
    for name, error in damaged.items():
        console.say(f"error: {name}: {error.code}: {error}")
    return 1 if damaged else 0


def _listed(run: "RunStatus") -> Sequence[str]:
    record = run.record
    definition = re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,}", r"\1", str(record.definition))
    return record.run_id, record.status, run.state, record.updated_at, definition, run.root[:12]


@click.command()
@origins.run_id
@origins.artifact
@click.option("--forkable", is_flag=True, help="Also show whether the run can be forked at each event.")
@options.as_json
def history(run_id: str | None, artifacts: tuple[Path, ...], forkable: bool, as_json: bool) -> None:
    """List a run's journal.

    \b
    Example:
      perdure history release-1.4.0 --json
    """
    from perdure.cli import history as text
    from perdure.evidence.history import entries
    from perdure.evidence.progress import Progress

    with origins.opened(run_id, artifacts) as (database, artifact, _):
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
@origins.run_id
@origins.artifact
@click.option("--follow", "-f", is_flag=True, help="Keep printing while the run is executing.")
@options.raw
def logs(run_id: str | None, artifacts: tuple[Path, ...], follow: bool, raw: bool) -> None:
    """Print what a run printed.

    \b
    Example:
      perdure logs -f release-1.4.0
    """
    from perdure.cli.printer import Printer
    from perdure.runs.logs import logs

    printer = Printer(raw=raw)
    with origins.opened(run_id, artifacts) as (database, _, _):
        for piece in logs(database, follow=follow):
            printer.print(piece) if piece is not None else printer.flush()
            if console.broken:
                break
    printer.flush()
