"""A gate: a step at which a run waits for people. Each form only spells one.

However many must approve, a gate is a single wait. `runs.answer` applies the rules in its request, and
collects approvals until there are enough. The deadline of a gate that expires is a timer beside that wait.
"""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import approval, semantics
from perdure.engine.approval import NO_RULES, Rules
from perdure.engine.requests import Done, Program, Signature, StepError, StepId, Wait
from perdure.engine.step_path import Role
from perdure.engine.timeout import Deadline, within
from perdure.errors import Position

NOBODY = Signature("nobody", "1970-01-01T00:00:00.000Z")
"""Signs the answers of a dry run, a test and a document itself, so that a result always has one shape."""


class Gate(Struct, frozen=True):
    step: StepId
    """Its path is empty where a document answers the gate itself, which takes no step."""
    message: str
    rules: Rules = NO_RULES
    position: Position | None = None
    following: Callable[[], Sequence[str]] | None = None


def approve(gate: Gate, *, is_open: bool = False) -> Program[JsonObject]:
    """Returns the result of a gate that was approved. Raises if it was declined, or has expired.

    A result that `is_open` also has any other members of the answer.
    """
    reply = yield from _answered(gate, "approval", approval.SCHEMA)
    return (yield from verdict(gate, reply, is_open=is_open))


def ask(gate: Gate, schema: Json) -> Program[tuple[Json, JsonObject]]:
    """Returns the answer to a form, and the members that say who gave it."""
    reply = yield from _answered(gate, "elicitation", schema)
    return reply.value, approval.signed(reply.by or NOBODY)


def verdict(gate: Gate, reply: Done, *, is_open: bool) -> Program[JsonObject]:
    """Turns the answer to an approval into its result, or into the error of a decline."""
    answer, by = reply.value, reply.by or NOBODY
    refusal = f"Not approved: {gate.message.strip()}"
    result: JsonObject = answer
    if not is_open or (yield from semantics.applies(semantics.Rule.SIGNED_GATES)):
        is_approved, approvals = approval.is_approval(answer), approval.approvals(answer, gate.rules, by)
        result = {"approved": is_approved, **approval.signed(by), "approvals": approvals}
        if is_open:
            # An answer cannot claim to be another's, where that matters.
            result = answer | result if gate.rules.names_people else result | answer
        if reply.by:
            refusal += "\n" + approval.decided("Declined", by.actor, by.at, by.reason or result["reason"])
    if not approval.is_approval(result):
        declined = StepError(approval.DECLINED, refusal, gate.position, None if is_open else result)
        declined.step, declined.is_final = gate.step.path or None, True
        raise declined
    return result


def _answered(gate: Gate, kind: str, schema: Json) -> Program[Done]:
    request = {"kind": kind, "message": gate.message} | gate.rules.to_request()
    asking = _reply(Wait(gate.step, request, schema, gate.position, following=gate.following))
    return within(_Expiry(gate, gate.rules.expires), asking) if gate.rules.expires else asking


def _reply(wait: Wait) -> Program[Done]:
    """A fork may inherit the record that the wait was given up, without what caused that."""
    while not isinstance(outcome := (yield wait), Done):
        wait = replace(wait, step=wait.step.next_attempt())
    return outcome


class _Expiry(Deadline):
    def __init__(self, gate: Gate, seconds: float) -> None:
        super().__init__(gate.step.helper(Role.EXPIRES), seconds, gate.position)
        self._gate = gate

    def _timed_out(self) -> StepError:
        message = f"The gate expired undecided after {self.seconds:g}s: {self._gate.message.strip()}"
        return StepError(approval.EXPIRED, message, self._gate.position).of(self.step)
