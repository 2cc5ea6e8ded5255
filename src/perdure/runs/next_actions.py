"""Says why a step is held and what a person may do about a hold, a wait or a failure.

The command line and the page both word their advice from these functions.
"""

import json
from collections.abc import Iterator, Sequence

from perdure.definition.canonical_json import Json
from perdure.engine import step_path
from perdure.engine.unknown_outcome import EXHAUSTED, WITHHELD
from perdure.errors import Position, WorkflowRequestError
from perdure.journal.models import Decision
from perdure.journal.payload_classes import of_keys
from perdure.journal.records import HoldOpened
from perdure.runs.operator_results import HoldDecision, decided_result, result_shape
from perdure.runs.status import OpenHold, RunStatus


def why_held(hold: OpenHold) -> str:
    """Returns the words that follow the step's name in a sentence."""
    if hold.code == WITHHELD and hold.skipped:
        return "was skipped, but the run needs its value"
    if hold.code == WITHHELD:
        return "is done, but the run needs its value, which is not at hand"
    if hold.code == EXHAUSTED:
        return "has failed, and is recovered only if you say so"
    if hold.reason:
        return f"may or may not have taken effect, since {hold.reason}"
    return "was cut off, and may or may not have taken effect"


def remedy(hold: OpenHold) -> str | None:
    """Returns what to try before deciding anything."""
    if hold.code != WITHHELD:
        return None
    if hold.skipped:
        return "Give the value with --result, or run the step." if may_be_done(hold) else "Run the step."
    if not hold.sealed:
        give = (
            "Give what the step gave with --result, or run it again" if may_be_done(hold) else "Run it again"
        )
        return f"The run has no record of the value. {give}, which repeats whatever it did."
    return (
        "If the value was sealed with another key, set $PERDURE_KEY to that and resume, which lifts the hold."
        " If the step runs again, its value may differ."
    )


def held_command(hold: OpenHold) -> str:
    command = hold.command[-1] if isinstance(hold.command, list) else hold.command
    return str(command or hold.description or hold.name).strip("\n")


def sample_result(hold: OpenHold) -> str | None:
    """Returns JSON in the shape of the step's result, if the run has a use for one."""
    if hold.result_type is not None:
        from perdure.definition import workfile_json
        from perdure.languages.common import types

        return workfile_json.encode(types.sample(types.from_json(hold.result_type)))
    if "shell" in hold.captured and not hold.secret:
        if hold.code != WITHHELD and "stdout" not in hold.captured:
            # Most fences set nothing. If a later one needs what this one set, the run is held again and asks.
            return None
        printed = '"stdout": "...", ' if "stdout" in hold.captured else ""
        return "{" + printed + '"variables": {"NAME": "..."}}'
    if hold.captured and not hold.secret:
        return '{"stdout": "..."}' if result_shape(hold) == "command" else '{"NAME": "..."}'
    return None


def may_be_done(hold: OpenHold) -> bool:
    return hold.code != EXHAUSTED and (hold.code != WITHHELD or sample_result(hold) is not None)


def may_run_again(hold: OpenHold) -> bool:
    return hold.code != EXHAUSTED


def decisions_for_all(run_id: str, holds: Sequence[OpenHold]) -> Iterator[Decision]:
    """Yields the decisions that `resolve --all` would take for these holds, with no further argument."""
    # Whether a decision fits depends only on these members, which the items of a loop share.
    kinds = {(hold.code, hold.action, hold.secret, str(hold.result_type)): hold for hold in holds}
    for decision in ("done", "again", "fail"):
        try:
            for hold in kinds.values():
                decided_result(run_id, hold, HoldDecision(decision))
        except WorkflowRequestError:
            continue
        yield decision


def cut_off_writes(run: RunStatus) -> dict[str, Position | None]:
    """Returns the steps that may have taken effect. A step that is held for a withheld value is not one."""
    return {
        path: record.position
        for path, record in run.cut_off.items()
        if not (isinstance(record, HoldOpened) and record.code == WITHHELD)
    }


def left_in_doubt(run: RunStatus) -> dict[str, Position | None]:
    """Returns the steps that a cancellation cut off, with their positions."""
    steps = cut_off_writes(run) if run.state == "cancelled" else {}
    return {step_path.untried(path): position for path, position in steps.items()}


def keeps_enough_to_go_on(run: RunStatus) -> bool:
    """Whether the run still has what a retry or a fork inherits, which a reduction may have removed."""
    removed = run.progress.removed | of_keys(run.progress.removed_keys)
    return removed.isdisjoint(("inputs", "arguments", "results"))


def sample_answer(schema: Json) -> str:
    """Returns JSON in the shape that a wait's schema asks for."""
    return json.dumps(_sample(schema), ensure_ascii=False)


def _sample(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return "..."
    for key in ("const", "default"):
        if key in schema:
            return schema[key]
    if schema.get("enum"):
        return schema["enum"][0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        properties = schema.get("properties", {})
        return {name: _sample(properties.get(name)) for name in schema.get("required") or properties}
    if kind in ("integer", "number"):
        return schema.get("minimum", 0)
    return {"boolean": True, "array": [], "null": None}.get(kind, "...")
