"""An invocation's terms: what is recorded beside its arguments, so that a successor run can compare them."""

from perdure.definition.canonical_json import JsonObject
from perdure.engine.retry import NO_RETRY
from perdure.engine.timeout import Deadline
from perdure.languages.workfile.syntax import Step


def context(
    step: Step,
    deadline: Deadline | None,
    operation: str,
    artifact: str | None = None,
    connection: str | None = None,
) -> JsonObject:
    retry = step.retry or NO_RETRY
    names = {"operation": operation, "artifact": artifact, "connection": connection, "runs_on": step.runs_on}
    timeouts = {"timeout_ms": deadline.seconds if deadline else None, "attempt_timeout_ms": retry.timeout}
    terms: JsonObject = {key: name for key, name in names.items() if name is not None}
    terms |= {key: round(seconds * 1000) for key, seconds in timeouts.items() if seconds is not None}
    return terms | {"attempts": retry.attempts}
