"""The warnings whose consequences are named, so that a tool can tell what each message explains."""

from msgspec import Struct

from perdure.errors import Diagnostic
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.syntax import Step


class Caution(Struct, frozen=True):
    diagnostic: Diagnostic
    requirement: str
    path: str
    """The step's JSON Pointer."""
    explains: tuple[str, ...]


def unsafe_continuation(step: Step, action: str, policy: str) -> Caution:
    """`policy` names the `catch` or `on_fail` that would not be reached."""
    explains = ["continuation-bypassed", "ordinary-failure-remedy", "external-write-uncertain"]
    effect = "the run is held"
    if step.on_unknown == "abort":
        explains.append("run-terminated")
        effect = "on_unknown: abort ends the run"
    message = (
        f"if it is unknown whether {action} made its write, {effect}, which bypasses {policy}. "
        "With on_unknown: fail, flow.action_ambiguous goes to catch, on_fail and the enclosing steps' "
        "policies as an ordinary failure, but that does not establish whether the write happened"
    )
    return _warn("unsafe_continuation", step, step.member["on_unknown"], message, *explains)


def stop_result(step: Step, keys: list[str]) -> Caution:
    listed = ", ".join(keys[:5]) + (", …" if len(keys) > 5 else "")
    message = (
        f"this stop has no result, so outputs that otherwise never are null may be null: {listed}. "
        "Give it a result with the keys of outputs"
    )
    return _warn("stop_result", step, step.member["stop"], message, "result-key-nullable")


def route_fallback(step: Step) -> Caution:
    message = (
        "this route has no default, so for a value that matches no case it succeeds with an empty branch: "
        "nothing runs, and `branch` is null. Add a default, or `default: []` if that is meant"
    )
    return _warn("route_fallback", step, step.member["route"], message, "unmatched-route-empty-success")


def _warn(name: str, step: Step, at: Member, message: str, *explains: str) -> Caution:
    at.warn(f"warning.{name}", message)
    return Caution(at.report.diagnostics[-1], f"diagnostic.warning.{name}", step.pointer, explains)
