"""What is recorded with an invocation beside its arguments, for a successor to compare."""

from perdure.definition.canonical_json import JsonObject
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.syntax import Retry, Step


def context(
    step: Step, deadline: Deadline, operation: str, artifact: str | None = None, connection: str | None = None
) -> JsonObject:
    retry = step.retry or Retry()
    told = {"operation": operation, "artifact": artifact, "connection": connection, "runs_on": step.runs_on}
    bounds = {"timeout_ms": deadline.seconds, "attempt_timeout_ms": retry.timeout}
    known: JsonObject = {name: each for name, each in told.items() if each is not None}
    known |= {name: round(seconds * 1000) for name, seconds in bounds.items() if seconds is not None}
    return known | {"attempts": retry.attempts}
