"""`status --step` and `status --steps`."""

import msgspec

from perdure.cli.console import console, table
from perdure.definition.canonical import plain
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, suggestion
from perdure.evidence.run_record import RunRecord, Slot, StepRecord
from perdure.store.database import RunDatabase


def of(database: RunDatabase) -> dict[str, StepRecord]:
    return {path: each for path, each in RunRecord(database.events()).steps.items() if "$" not in path}


def list_all(steps: dict[str, StepRecord]) -> None:
    rows = [
        (each.path, each.outcome, each.code or "", str(len(each.attempts) or "")) for each in steps.values()
    ]
    table(("STEP", "OUTCOME", "CODE", "ATTEMPTS"), rows)


def show(steps: dict[str, StepRecord], path: str, as_json: bool) -> None:
    if (step := steps.get(StepId(path).untried)) is None:
        near = suggestion(path, list(steps)[:1000])
        raise WorkflowRequestError(f"step-not-found: the run has no record of a step {path}{near}")
    if as_json:
        console.json(plain(msgspec.to_builtins(step)))
        return
    lines = _lines(
        "", step=step.path, outcome=step.outcome, code=step.code, branch=step.branch, binding=step.binding
    )
    for each in step.attempts:
        heading = f"attempt {each.attempt}" + f" of generation {each.generation}" * bool(each.generation)
        lines += ["", f"{heading}: {each.action}, {each.dispatch}"]
        lines += _lines("  ", started=each.started_at, ended=each.ended_at, code=each.code, key=each.key)
        decided = each.resolved_by and each.resolved_by.actor
        lines += _lines(
            "  ", arguments=each.arguments, result=each.result, decided=decided and f"by {decided}"
        )
    console.out("\n".join(lines))


def _lines(indent: str, **fields: object) -> list[str]:
    def shown(value: object) -> object:
        return value.value or f"({value.state})" if isinstance(value, Slot) else value

    return [f"{indent}{label}: {shown(value)}" for label, value in fields.items() if value is not None]
