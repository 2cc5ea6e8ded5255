"""`status --step`, `--steps` and `--record`."""

import msgspec

from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.journal.payload_slots import Slot
from perdure.journal.steps import Entry, StepRecord
from perdure.runs.inspect import Record


def list_all(steps: list[StepRecord]) -> None:
    rows = [(each.path, each.outcome, each.code or "", str(len(each.attempts) or "")) for each in steps]
    table(("STEP", "OUTCOME", "CODE", "ATTEMPTS"), rows)


def show(step: StepRecord, as_json: bool) -> None:
    if as_json:
        console.json(plain(msgspec.to_builtins(step)))
        return
    lines = _lines(
        "", step=step.path, outcome=step.outcome, code=step.code, branch=step.branch, binding=step.binding
    )
    for each in step.attempts:
        heading = f"attempt {each.attempt}" + f" of generation {each.generation}" * bool(each.generation)
        lines += ["", f"{heading}: {each.action}, {each.dispatch}" + ", superseded" * each.superseded]
        lines += _lines("  ", started=each.started_at, ended=each.ended_at, code=each.code, key=each.key)
        lines += _lines("  ", queue=each.queue, worker=each.worker)
        decided = each.resolved_by and each.resolved_by.actor
        lines += _lines(
            "  ", arguments=each.arguments, result=each.result, decided=decided and f"by {decided}"
        )
    console.out("\n".join(lines))


def show_whole(record: Record, as_json: bool) -> None:
    if as_json:
        console.json(plain(msgspec.to_builtins(record)))
        return
    run, stop = record.summary, record.stop
    parent = run.parent and f"{run.parent.run_id}, at {run.parent.step}"
    lines = _lines("", run=run.run_id, workflow=run.workflow, name=run.name, parent=parent)
    lines += _lines("", outcome=run.outcome, code=run.code, started=run.started_at, ended=run.ended_at)
    lines += _lines("", inputs=record.inputs, outputs=record.outputs, message=record.message)
    lines += _lines("", stop=stop and stop.step, reason=stop and stop.reason)
    lines += _lines("", removed=", ".join(record.removed or ()) or None)
    lines += [f"child: {each.run_id} ({each.outcome})" for each in record.children.values()]
    lines += [f"pin: {name} {digest}" for name, digest in (record.pins or {}).items()]
    console.out("\n".join([*lines, ""]))
    table(("TIME", "STEP", "ENTRY", "GENERATION", "ATTEMPT", "OUTCOME", "CODE"), map(_row, record.entries))


def _row(entry: Entry) -> list[str]:
    cells = entry.at, entry.step, entry.kind, entry.generation, entry.attempt, entry.outcome, entry.code
    return ["" if each is None else str(each) for each in cells]


def _lines(indent: str, **fields: object) -> list[str]:
    def shown(value: object) -> object:
        return value.value or f"({value.state})" if isinstance(value, Slot) else value

    return [f"{indent}{label}: {shown(value)}" for label, value in fields.items() if value is not None]
