"""Asks for a stale gate again, with what has changed since it was answered.

The executor plays each question as a small program of its own, before the workflow's. So no step begins until
all are confirmed, and the steps that were recorded after the gate stay as they are.
"""

import textwrap
from collections.abc import Iterator, Sequence

import msgspec

from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine import approval, step_path
from perdure.engine.approval import SCHEMA, is_approval
from perdure.engine.requests import Program, StepError, StepId, Wait
from perdure.engine.step_path import Role
from perdure.errors import shortened
from perdure.journal.boundaries import delivered
from perdure.journal.gates import CONFIRMATION, Gate, GateChange, Gates, confirmed_by
from perdure.journal.records import Answer, WaitOpened

_MOST_GATES_LISTED = 20
_ANSWER_CHARACTERS = 1_000
_LAPSED = "That has expired since, so it has to be given again."


def programs(gates: Gates) -> list[tuple[str, Program[None]]]:
    """Returns a program for each question, with the name of its coroutine.

    The first question may be one that an earlier execution has asked.
    """
    first = gates.confirmations + (0 if gates.asking else 1)
    return [(f"{CONFIRMATION}{number}", _ask(wait)) for number, wait in enumerate(questions(gates), first)]


def questions(gates: Gates) -> list[Wait]:
    """Returns the questions to ask. The gates of one line of the source, as in a loop, share one."""
    waits, covered = list[Wait](), set[str]()
    if isinstance(asking := gates.asking, WaitOpened):
        waits.append(Wait(asking.step, asking.payload.arguments["request"], SCHEMA, asking.position))
        covered.update(confirmed_by(asking))
    groups: dict[tuple[object, ...], list[Gate]] = {}
    for gate in gates.stale():
        if gate.request.name not in covered:
            place = gate.request.position
            groups.setdefault((place and (place.path, place.offset), gate.seen, gate.rules), []).append(gate)
    for number, group in enumerate(groups.values(), gates.confirmations + 1):
        last, changes = group[-1], gates.since(group[-1].seen)
        reasons = [_LAPSED] if any(gate.has_lapsed for gate in group) else []
        reasons += [listing("Since then, this has changed:", changes)] if changes else []
        message = "\n\n".join([*_earlier_answers(group), *reasons])
        request = {
            "kind": "approval",
            "message": message,
            "confirms": [gate.request.name for gate in group],
            "changes": msgspec.to_builtins(changes),
            **last.rules.to_request(),
        }
        step = StepId(step_path.indexed(step_path.join(last.path, Role.AGAIN), number))
        waits.append(Wait(step, request, SCHEMA, last.request.position))
    return waits


def with_changes(request: JsonObject, changes: Sequence[GateChange]) -> JsonObject:
    """Adds the changes to the request of a wait that was still open when the run changed."""
    changed = listing("Since this was first asked, this has changed:", changes)
    message = "\n\n".join(filter(None, [_message(request), changed]))
    return request | {"message": message, "changes": msgspec.to_builtins(changes)}


def listing(headline: str, changes: Sequence[GateChange]) -> str:
    return "\n".join([headline, *(textwrap.indent(str(change), "  ") for change in changes)])


def _ask(wait: Wait) -> Program[None]:
    if not is_approval((reply := (yield wait)).value):
        gate = wait.step.owner
        message = (
            f"Not approved: the changes since step {gate} was answered. No step has run with them, not even"
            " clean-up. A retry that takes them back goes on as it was approved"
        )
        if not wait.request.get("changes"):
            message = f"Not approved: step {gate}, whose earlier answer had expired"
        if by := reply.by:
            message += "\n" + approval.decided("Declined", by.actor, by.at, by.reason)
        raise StepError(approval.DECLINED, message, wait.position).of(wait.step)


def _earlier_answers(group: list[Gate]) -> Iterator[str]:
    """Yields, for each gate, what it asked and who gave which answer."""
    if len(group) > _MOST_GATES_LISTED:
        yield f"This was asked {len(group):,} times. These are the last {_MOST_GATES_LISTED}."
    for gate in group[-_MOST_GATES_LISTED:]:
        request = gate.request.payload.arguments["request"]
        question = _message(request) if isinstance(request, dict) else plain(request)
        kind = request.get("kind") if isinstance(request, dict) else None
        answer = (
            _describe_answer(kind, request, gate.answer)
            if gate.answer
            else f"Step {gate.path} has been answered."
        )
        yield "\n".join(filter(None, [question, answer]))


def _message(request: JsonObject) -> str:
    return textwrap.dedent(str(request.get("message", ""))).strip()


def _describe_answer(kind: str | None, request: JsonObject, answer: Answer) -> str:
    by = answer.by
    who, when = (by.actor, f" at {by.at}") if by else ("Someone", "")
    if kind == "approval":
        if approval.Rules.of(request).count > 1:
            who = " and ".join(each["by"] for each in answer.value["approvals"])
        return f"{who} approved this{when}."
    if kind != "event":
        return f"{who} answered{when}: {shortened(plain(answer.value), _ANSWER_CHARACTERS)}"
    from perdure.definition import workfile_json

    delivery = delivered(answer.value)
    event = next(listened["event"] for listened in request["events"] if listened["name"] == delivery["name"])
    payload = shortened(workfile_json.encode(delivery["payload"]), _ANSWER_CHARACTERS)
    return f"{who} sent the event {event}{when}: {payload}"
