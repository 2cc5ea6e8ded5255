"""What an operator says that a held step gave, as the result that the step would have had."""

import shlex
from collections.abc import Callable

from msgspec import UNSET, Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.unknown_outcome import EXHAUSTED, RESOLVED_AS_FAILED, WITHHELD
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decision
from perdure.languages.common import json_schema
from perdure.languages.common.json_schema_issues import report
from perdure.runs.status import OpenHold

_COMMAND_RESULT = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "exitCode": {"type": "integer", "minimum": 0, "maximum": 255, "default": 0},
        "stdout": {"type": "string", "default": ""},
        "stderr": {"type": "string", "default": ""},
    },
}


class Typed(Struct, frozen=True):
    """JSON as it was given. How its numbers are read depends on the form of the workflow."""

    text: str

    def parsed(self, parse: Callable[[str], Json]) -> Json:
        try:
            return parse(self.text)
        except ValueError as error:
            raise WorkflowRequestError(f"the result is not usable JSON ({error})") from None


def plain_result(hold: OpenHold, given: Json) -> JsonObject:
    if given is UNSET and hold.code == WITHHELD:
        raise WorkflowRequestError(
            f"step {hold.path} is known to be done; give its value with --result, or use --again"
        )
    if given is not UNSET and hold.secret:
        raise WorkflowRequestError(f"the result of step {hold.path} is secret, and --result would store it")
    if hold.action == "call":
        return {"value": None if given is UNSET else given}
    if hold.action == "eval":
        if not isinstance(given, dict) and given is not UNSET:
            raise WorkflowRequestError('the result of a block is its bindings, such as {"count": 3}')
        return {"value": given or {}, "python": {}}
    schema = json_schema.Schema(_COMMAND_RESULT)
    result: JsonObject = schema.with_defaults({} if given is UNSET else given)
    if issues := schema.issues(result):
        raise WorkflowRequestError(report('a result is such as {"exitCode": 0, "stdout": "…"}:', issues))
    return {name: result[name] for name in ("exitCode", "stdout", "stderr")}


def exact_result(hold: OpenHold, decision: Decision, given: Json) -> JsonObject | None:
    """For a step of a Workfile."""
    from perdure.definition import workfile_json
    from perdure.languages.common import types

    if decision == "again" and hold.code != WITHHELD:
        raise WorkflowRequestError(
            "a Workfile's step stays within its own attempts. If it did not take effect, use --fail; if that"
            " fails the run, `retry` runs the step again"
        )
    if decision != "done":
        return None
    wanted, is_command = types.from_json(hold.result_type), hold.action == "exec"
    value = (
        None if given is UNSET else given.parsed(workfile_json.decode) if isinstance(given, Typed) else given
    )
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


def stated_failure(hold: OpenHold, decision: Decision, code: str | None, details: Typed | None) -> JsonObject:
    """What a Workfile's handlers are to see as `error`."""
    from perdure.definition import workfile_json
    from perdure.languages.common import codes

    if hold.code == EXHAUSTED:
        raise WorkflowRequestError(
            f"step {hold.path} has failed already, and keeps its code and details; give --fail alone"
        )
    if decision != "fail" or hold.result_type is None:
        raise WorkflowRequestError("a code and details go with the failure of a Workfile's action")
    if code is not None and (fault := codes.own_code_fault(code)):
        raise WorkflowRequestError(fault)
    told = {"details": workfile_json.encode(details.parsed(workfile_json.decode))} if details else {}
    return {"error": {"code": code or RESOLVED_AS_FAILED} | told}
