"""workfile.run-records/1. protocols/run-records.md has the format, and docs/records.md the documents.

`shapes` says what a document may have, `coherence` what must hold within one, `scope` between them, and
`effects` between them and the work that was reported.
"""

from conformance.runner import canonical
from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require, require_members, require_same
from conformance.runner.judges.run_records import assertions, shapes
from conformance.runner.judges.run_records.linting import lint
from conformance.runner.judges.run_records.scope import Scope

__all__ = ["judge", "lint"]


def judge(case: Case, response: Record) -> None:
    operations, scope = case.data["operations"], Scope(case.data)
    observations = closed(response["run_records"], "run_records", ("protocol", "observations"))[
        "observations"
    ]
    require(isinstance(observations, list), "observations is not a list")
    require_same(len(observations), len(operations), "the number of observations")
    for operation, observation in zip(operations, observations, strict=True):
        try:
            _judge_one(operation, observation, scope)
        except Mismatch as mismatch:
            raise Mismatch(f"operation {operation['id']}: {mismatch}") from None


def _judge_one(operation: Record, observation: Record, scope: Scope) -> None:
    name = operation["operation"]
    closed(observation, "the observation", ("id", "operation", "effects"), ("result", "refusal"))
    require_members(observation, {"id": operation["id"], "operation": name}, "the observation")
    effects = shapes.checked(observation["effects"], shapes.EFFECTS, "effects")
    require(not effects or scope.may_progress(operation), "it dispatched work, and may not")
    require(("result" in observation) != ("refusal" in observation), "it needs a result or else a refusal")
    require_same(observation.get("refusal"), operation.get("refusal"), "the refusal")
    if "refusal" in operation:
        scope.refused(operation)
        return
    require(canonical.is_canonical(observation["result"]), "the result is not canonical JSON text")
    result = shapes.checked(canonical.decode(observation["result"]), shapes.RESULTS[name], "the result")
    scope.observe(operation, result)
    assertions.check(operation, result)
    scope.account(operation, result, effects)
