"""Converts an operator's verdict on a held step into the result that the step is recorded with."""

import shlex

from msgspec import Struct

from perdure.connectors import registry
from perdure.connectors.handler import ResultShape
from perdure.definition import canonical_json, shell_changes
from perdure.definition.canonical_json import JsonObject
from perdure.engine.unknown_outcome import EXHAUSTED, RESOLVED_AS_FAILED, WITHHELD
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decision
from perdure.languages.common import json_schema
from perdure.languages.common.json_schema_issues import report
from perdure.next_commands import command
from perdure.runs.client_types import JsonText
from perdure.runs.status import OpenHold

_COMMAND_RESULT: JsonObject = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "exitCode": {"type": "integer", "minimum": 0, "maximum": 255, "default": 0},
        "stdout": {"type": "string", "default": ""},
        "stderr": {"type": "string", "default": ""},
    },
}
_SESSION_CHANGES = {
    "variables": {
        "type": "object",
        "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
        "additionalProperties": {"type": "string", "pattern": "^[^\\u0000]*$"},
    },
    "directory": {"type": "string", "pattern": "^[^\\u0000]+$"},
}


class HoldDecision(Struct, frozen=True):
    """What an operator says became of a step."""

    decision: Decision
    result: JsonText | None = None
    """With "done": what the step gave."""
    code: str | None = None
    """With "fail", in a Workfile: the code of the error that its handlers see."""
    details: JsonText | None = None


def result_shape(hold: OpenHold) -> ResultShape:
    return registry.load(hold.action).result_shape


def decided_result(
    run_id: str, hold: OpenHold, verdict: HoldDecision
) -> tuple[JsonObject | None, tuple[str, ...]]:
    """Returns the step's result, and the captured members of it that the operator has not given.

    Raises if the verdict does not fit the step.
    """
    if verdict.code is not None or verdict.details is not None:
        return _stated_failure(hold, verdict), ()
    if hold.code == EXHAUSTED and verdict.decision != "fail":
        advice = command("recover", run_id, hold.path)
        raise WorkflowRequestError(f"step {hold.path} has failed for certain; use --fail, or: {advice}")
    if verdict.decision != "done":
        return None, ()
    if not verdict.result and hold.code == WITHHELD:
        raise WorkflowRequestError(
            f"step {hold.path} is known to be done; give its value with --result, or use --again"
        )
    if hold.result_type is not None and (verdict.result or _has_empty_result(hold)):
        return _typed_result(hold, verdict.result), ()
    if shell_changes.MEMBER in hold.captured:
        return _session_result(hold, verdict.result)
    result = _untyped_result(hold, verdict.result)
    return result, () if verdict.result else tuple(member for member in hold.captured if member in result)


def _session_result(hold: OpenHold, given: JsonText | None) -> tuple[JsonObject, tuple[str, ...]]:
    """For a fence of a shell session, whose result may also say which variables and directory it has set."""
    if given and hold.secret:
        raise WorkflowRequestError(f"the result of step {hold.path} is secret, and --result would store it")
    properties: JsonObject = _COMMAND_RESULT["properties"] | _SESSION_CHANGES
    schema = json_schema.Schema(_COMMAND_RESULT | {"properties": properties})
    stated: JsonObject = schema.with_defaults(
        given.parsed(canonical_json.parse, "the result") if given else {}
    )
    if issues := schema.issues(stated):
        sample = '{"stdout": "…", "variables": {"NAME": "…"}, "directory": "…"}'
        raise WorkflowRequestError(report(f"the result of this fence must look like {sample}:", issues))
    changes = {
        name: shell_changes.Variable(name, "x", value.encode()).entry()
        for name, value in stated.get("variables", {}).items()
    }
    if "directory" in stated:
        changes[shell_changes.DIRECTORY] = shell_changes.directory_entry(stated["directory"])
    result = {name: stated[name] for name in ("exitCode", "stdout", "stderr")} | {
        shell_changes.MEMBER: changes
    }
    if not given:
        return result, hold.captured
    says_changes = hold.code == WITHHELD or stated.keys() & _SESSION_CHANGES.keys()
    return result, () if says_changes else (shell_changes.MEMBER,)


def _has_empty_result(hold: OpenHold) -> bool:
    """Whether the type that a Workfile's action declares for its result has only one value."""
    from perdure.languages.common import types

    wanted = types.from_json(hold.result_type)
    is_empty_record = wanted.kind == "map" and wanted.fields == {} and wanted.items is None
    return wanted.kind == "null" or (is_empty_record and not wanted.nullable)


def _untyped_result(hold: OpenHold, given: JsonText | None) -> JsonObject:
    """For a step of a runbook or a graph, and for any step whose result is not given."""
    value = given.parsed(canonical_json.parse, "the result") if given else None
    if given and hold.secret:
        raise WorkflowRequestError(f"the result of step {hold.path} is secret, and --result would store it")
    if result_shape(hold) == "value":
        return {"value": value}
    if result_shape(hold) == "bindings":
        if given and not isinstance(value, dict):
            raise WorkflowRequestError('the result of a block is its bindings, such as {"count": 3}')
        return {"value": value or {}, "python": {}}
    schema = json_schema.Schema(_COMMAND_RESULT)
    result: JsonObject = schema.with_defaults(value if given else {})
    if issues := schema.issues(result):
        raise WorkflowRequestError(
            report('the result of a command must look like {"exitCode": 0, "stdout": "…"}:', issues)
        )
    return {name: result[name] for name in ("exitCode", "stdout", "stderr")}


def _typed_result(hold: OpenHold, given: JsonText | None) -> JsonObject:
    """For a step of a Workfile, whose result must fit the type that its action declares."""
    from perdure.definition import workfile_json
    from perdure.languages.common import types

    wanted, is_command = types.from_json(hold.result_type), result_shape(hold) == "command"
    value = given.parsed(workfile_json.decode, "the result") if given else None
    if is_command and isinstance(value, dict | None):
        value = {"exit_code": 0, "stdout": "", "stderr": ""} | (value or {})
    try:
        value = types.conform(
            {} if value is None and not wanted.takes_null else value, wanted, "the result", closed=False
        )
    except types.Misfit as misfit:
        example = shlex.quote(workfile_json.encode(types.sample(wanted)))
        raise WorkflowRequestError(f"{misfit}; give one such as --result {example}") from None
    if is_command:
        return {"exitCode": value["exit_code"], "stdout": value["stdout"], "stderr": value["stderr"]}
    return {"value": workfile_json.encode(value)}


def _stated_failure(hold: OpenHold, verdict: HoldDecision) -> JsonObject:
    """Returns the result from which a Workfile's handlers get their `error`."""
    from perdure.definition import workfile_json
    from perdure.languages.common import codes

    if hold.code == EXHAUSTED:
        raise WorkflowRequestError(
            f"step {hold.path} has failed already, and keeps its code and details; give --fail alone"
        )
    if verdict.decision != "fail" or hold.result_type is None:
        raise WorkflowRequestError("a code and details go with the failure of a Workfile's action")
    if verdict.code is not None and (fault := codes.own_code_fault(verdict.code)):
        raise WorkflowRequestError(fault)
    error = {"code": verdict.code or RESOLVED_AS_FAILED}
    if verdict.details:
        error["details"] = workfile_json.encode(verdict.details.parsed(workfile_json.decode, "--details"))
    return {"error": error}
