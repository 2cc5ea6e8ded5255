"""What `status` prints for people."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from perdure.cli.output.checklist_text import checklist_lines
from perdure.cli.output.console import console, table
from perdure.cli.output.run_heading import definition_line, folded, props_lines, workflow_title
from perdure.cli.output.step_words import age, duration
from perdure.cli.output.stop_reason import explain
from perdure.definition.canonical_json import plain
from perdure.journal.payload_slots import Slot
from perdure.journal.payloads import root_inputs
from perdure.journal.step_records import AttemptRecord, StepEntry, StepRecord
from perdure.journal.timestamps import seconds_of
from perdure.runs.checklist import checklist
from perdure.runs.children import FoundRun
from perdure.runs.inspect import Inspection
from perdure.runs.shown_props import shown_props
from perdure.runs.status import OpenWait, RunStatus
from perdure.store.models import ENDED, HostReason

_LISTED = 10
"""So many child runs are named, and so many lines of the commands that follow a gate."""


def show_status(
    inspection: Inspection, artifacts: tuple[Path, ...], *, with_steps: bool, verbose: bool
) -> None:
    """Print which workflow it is and with which props, then its steps, and then what to type next."""
    run, child, summary = inspection.run, inspection.child, inspection.summary
    state = child.state if child else run.state
    heading = [f"{workflow_title(summary)}: {state}", f"run: {summary.run_id}"]
    props = inspection.overview().inputs if child else shown_props(inspection.database, run.progress)
    console.out("\n".join([*heading, *props_lines(props), ""]))
    if with_steps:
        table(("STEP", "OUTCOME", "CODE", "ATTEMPTS", "TOOK"), _step_rows(inspection))
        console.out("")
    else:
        _paragraph(checklist_lines(checklist(inspection), has_ended=state in ENDED))
    inspection.release_steps()  # The advice on a failure replays the run, which needs as much room again.
    if not verbose:
        run.waits = list(map(_with_fewer_commands, run.waits))
    if not (child and child.child.status in ENDED):
        _paragraph(map(folded, explain(child.narrowed() if child else run, *map(str, artifacts))))
    settings = run.progress.settings
    if run.files and ((settings and settings.hooks) or run.files.hooks.exists()):
        from perdure.runs.hooks.report import status_lines

        _paragraph(map(folded, status_lines(run, run.files)))
    if verbose:
        artifact = inspection.source.artifact
        details = _child_details(child) if child else _details(run)
        console.out("\n".join([*_lines(artifact=artifact["identity"] if artifact else None), *details]))
    else:
        console.out("\n".join(_brief_details(inspection)))


def _with_fewer_commands(wait: OpenWait) -> OpenWait:
    lines = "\n".join(wait.following).split("\n")
    if len(lines) <= _LISTED + 2:
        return wait
    rest = f"… {len(lines) - _LISTED:,} more lines, which `status --verbose` shows"
    return replace(wait, following=(*lines[:_LISTED], rest))


def _paragraph(lines: Iterable[str]) -> None:
    if text := "\n".join(lines):
        console.out(text + "\n")


def _brief_details(inspection: Inspection) -> list[str]:
    run, summary = inspection.run, inspection.summary
    start = seconds_of(summary.started_at)
    times = f"{summary.started_at[:19].replace('T', ' ')} UTC, {age(time.time() - start)} ago"
    if summary.ended_at:
        times += f", and took {duration(seconds_of(summary.ended_at) - start)}"
    if parent := summary.parent:
        return _lines(started=times, parent=f"{parent.run_id}, at {parent.step}", code=summary.code)
    lines = _lines(
        started=times,
        continues=run.lineage and run.lineage.source_run_id,
        children=_some(f"{child.id} ({child.status})" for child in run.children),
    )
    return [*lines, definition_line(run.record.definition)]


def _details(run: RunStatus) -> list[str]:
    record, reason = run.record, run.record.stop_reason
    running = run.progress.intents.items() if run.executing else ()
    return _lines(
        status=record.status,
        step=_some(f"{step.path} ({intent.position})" for step, intent in running),
        state=None if run.state == record.status else run.state,
        served=run.served and f"since {run.served.by.at}, for {run.served.by.actor}",
        children=_some(f"{child.id} ({child.status})" for child in run.children),
        props=root_inputs(record.props, run.progress),
        created=record.created_at,
        updated=record.updated_at,
        executions=len(run.executions) or None,
        forked_from=run.lineage and f"{run.lineage.source_run_id} at {run.lineage.checkpoint_event_id}",
        stop_reason=reason
        and (reason.code if isinstance(reason, HostReason) else f"event {reason.event_id}"),
        definition=record.definition,
        base=record.base,
        retrieval=run.retrieval and plain(run.retrieval.metadata),
        workspace=run.root,
        journal_frontier=run.progress.last and run.progress.last.id,
    )


def _child_details(found: FoundRun) -> list[str]:
    child, parent = found.child, found.root.record.run_id
    return _lines(status=child.status, state=found.state, parent=parent, step=child.step, code=child.code)


def _step_rows(inspection: Inspection) -> Iterator[tuple[str, ...]]:
    for path, step in inspection.steps.items():
        start, end = inspection.states.times(step)
        took = _seconds(None if start is None or end is None else round((end - start) * 1000))
        attempts = str(len(step.own_attempts) or "")
        yield path, inspection.states.outcome(step), step.code or "", attempts, took or ""


def show_step(step: StepRecord) -> None:
    lines = _lines(
        step=step.path,
        item=step.item,
        outcome=step.outcome,
        state=None if step.state == step.outcome else step.state,
        code=step.code,
        started=step.started_at,
        ended=step.ended_at,
        took=_seconds(step.duration_ms),
        branch=step.branch,
        binding=step.binding,
    )
    for attempt in step.attempts:
        lines += ["", *_attempt_lines(attempt)]
    console.out("\n".join(lines))


def _attempt_lines(attempt: AttemptRecord) -> list[str]:
    generation = f" of generation {attempt.generation}" if attempt.generation else ""
    superseded = ", superseded" if attempt.superseded else ""
    details = _lines(
        started=attempt.started_at,
        ended=attempt.ended_at,
        took=_seconds(attempt.duration_ms),
        code=attempt.code,
        key=attempt.key,
        queue=attempt.queue,
        worker=attempt.worker,
        arguments=attempt.arguments,
        result=attempt.result,
        decided=attempt.resolved_by and f"by {attempt.resolved_by.actor}",
    )
    heading = f"attempt {attempt.attempt}{generation}: {attempt.action}, {attempt.dispatch}{superseded}"
    return [heading, *(f"  {line}" for line in details)]


def show_record(inspection: Inspection) -> None:
    overview = inspection.overview()
    run, stop = overview.summary, overview.stop
    lines = _lines(
        run=run.run_id,
        workflow=run.workflow,
        name=run.name,
        parent=run.parent and f"{run.parent.run_id}, at {run.parent.step}",
        outcome=run.outcome,
        code=run.code,
        started=run.started_at,
        ended=run.ended_at,
        inputs=overview.inputs,
        outputs=overview.outputs,
        message=overview.message,
        stop=stop and stop.step,
        reason=stop and stop.reason,
        removed=", ".join(overview.removed or ()),
    )
    lines += [f"child: {child.run_id} ({child.outcome})" for _, child in inspection.child_summaries()]
    lines += [f"pin: {name} {digest}" for name, digest in (overview.pins or {}).items()]
    console.out("\n".join([*lines, ""]))
    header = "TIME", "STEP", "ENTRY", "GENERATION", "ATTEMPT", "OUTCOME", "CODE"
    table(header, map(_entry_row, inspection.entries()))


def _entry_row(entry: StepEntry) -> list[str]:
    cells = entry.at, entry.step, entry.kind, entry.generation, entry.attempt, entry.outcome, entry.code
    return ["" if cell is None else str(cell) for cell in cells]


def _lines(**fields: object) -> list[str]:
    """Return a line for each field that has a value. An underscore in a label stands for a space."""

    def shown(value: object) -> object:
        return value.value or f"({value.state})" if isinstance(value, Slot) else value

    present = ((label, value) for label, value in fields.items() if value is not None and value != "")
    return [f"{label.replace('_', ' ')}: {shown(value)}" for label, value in present]


def _some(items: Iterable[str]) -> str:
    listed = list(items)
    return ", ".join(listed if len(listed) <= _LISTED else [*listed[:_LISTED], "…"])


def _seconds(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else f"{milliseconds / 1000:.3f}s"
