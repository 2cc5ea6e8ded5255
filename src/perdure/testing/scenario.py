"""Chooses what happens next in a trace case. Time passes only when the scenario fires a timer."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from perdure.connectors.work import carry_out_work
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.requests import Action, Done, Hold, Outcome, Step, Timer, Wait
from perdure.engine.scheduler import Key, key_of
from perdure.engine.step_path import Role
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import events
from perdure.languages.common.yaml.members import Member
from perdure.testing import stubs
from perdure.testing.cases import INVALID

START_TIME = datetime(2026, 1, 1, tzinfo=UTC)

Completion: TypeAlias = tuple[Step, Outcome]
Move: TypeAlias = Completion | Literal["cancel"]


def run_metadata(run_id: str) -> Outcome:
    """The outcome of a program's read of its own ID and start time."""
    return Done({"value": workfile_json.encode({"id": run_id, "started_at": START_TIME})})


class Scenario:
    """Takes the first of these that applies to the pending steps:

    1. A caller learns that its child run has ended.
    2. The run is cancelled, if it has reached the step that `cancel_after` names.
    3. An action or a wait gets the case's next entry for it.
    4. A deadline that the case names fires. Other deadlines never do.
    5. The timer that is due first fires.
    """

    def __init__(self, case: Member) -> None:
        self._actions = stubs.StubQueue(case["actions"])
        self._events = stubs.StubQueue(case["events"])
        self._proposals = stubs.StubQueue(case["agents"], "proposals")
        self._deadlines = {
            step_path.join(path.string() or "", Role.TIMEOUT) for path in case["deadlines"].items()
        }
        self._cancel_after = cancel_after = case["cancel_after"]
        self._cancel_at = (cancel_after["at"] if cancel_after.is_mapping else cancel_after).string()
        self._now = START_TIME.timestamp()
        self._due: dict[Key, float] = {}
        self._pending: Sequence[Step] = ()

    @property
    def unused(self) -> list[Member]:
        """The entries of `actions` and `events` that no step has taken."""
        return [*self._actions.remaining, *self._events.remaining]

    def next_move(self, pending: Sequence[Step]) -> Move | None:
        """Returns None if the run is held, or waits for an event that the case does not have."""
        self._pending = pending
        for timer in self._timers():
            due = self._now + timer.seconds if timer.until is None else timer.until
            self._due.setdefault(key_of(timer), due)
        move = self._child_end() or self._cancel() or self._action() or self._event() or self._timer()
        if move is None:
            self._refuse_unscripted_action()
        return move

    def _child_end(self) -> Completion | None:
        return next((self._fire(timer) for timer in self._timers() if timer.step.role == Role.NOTICE), None)

    def _cancel(self) -> Move | None:
        reached = (
            request.step.untried for request in self._pending if not getattr(request, "background", False)
        )
        target = self._cancel_at
        if target is None or not any(step_path.is_within(path, target) for path in reached):
            return None
        self._cancel_at = None
        if "only" not in self._cancel_after:
            return "cancel"
        if child := self._helper(target, Role.CHILD):
            return child, Done()
        raise WorkflowCandidateError(INVALID, f"{target} is no call", self._cancel_after.position)

    def _action(self) -> Completion | None:
        for step in self._pending:
            if isinstance(step, Action) and (outcome := self._outcome_of(step)):
                return step, outcome
        return None

    def _outcome_of(self, action: Action) -> Outcome | None:
        if action.type == "agent":
            if failure := self._actions.take(agent := _scripted_path(action)):
                return stubs.outcome(failure, action)
            entry = self._proposals.take(agent)
            return stubs.proposal(entry) if entry else None
        if entry := self._actions.take(action.step.untried):
            return stubs.outcome(entry, action)
        clock = {"now": int(self._now * 1000), "seed": 1}
        if action.work and not action.background:
            return carry_out_work(action, {"clock": clock})
        return {"clock": Done(clock), "run": run_metadata("test")}.get(action.type)

    def _event(self) -> Completion | None:
        waits = (step for step in self._pending if isinstance(step, Wait) and not step.background)
        return next(filter(None, map(self._event_for, waits)), None)

    def _event_for(self, wait: Wait) -> Completion | None:
        """An entry names the wait itself or one of its subscriptions. The first in the case is taken."""
        path, subscriptions = wait.step.untried, wait.request.get("events", [])
        by_name = {step_path.join(path, subscription["name"]): subscription for subscription in subscriptions}
        by_name[path] = subscriptions[0] if subscriptions else None
        entries = {name: entry for name in by_name if (entry := self._events.peek(name))}
        if not entries:
            return None
        name = min(entries, key=lambda name: entries[name].position.offset)
        entry, subscription = entries[name], by_name[name]
        self._events.take(name)
        if entry["outcome"].string() == "timeout":
            timers = (self._helper(path, role) for role in (Role.TIMEOUT, Role.AFTER, Role.EXPIRES))
            timer = next(filter(None, timers), None)
            if not isinstance(timer, Timer):
                raise WorkflowCandidateError(INVALID, f"step {path} has no timeout", entry.position)
            return self._fire(timer)
        payload = {} if entry["event"].is_absent else stubs.value_of(entry["event"])
        if subscription is None:
            return wait, Done(payload)
        _check_match(entry, name, payload, subscription)
        return wait, Done(events.delivery(subscription["name"], payload))

    def _timer(self) -> Completion | None:
        timers = self._timers()
        deadlines = [timer for timer in timers if timer.step.untried in self._deadlines]
        candidates = deadlines or [timer for timer in timers if not timer.background]
        return self._fire(min(candidates, key=lambda timer: self._due[key_of(timer)])) if candidates else None

    def _fire(self, timer: Timer) -> Completion:
        self._now = max(self._now, self._due.pop(key_of(timer)))
        return timer, Done()

    def _timers(self) -> list[Timer]:
        return [step for step in self._pending if isinstance(step, Timer)]

    def _helper(self, path: str, role: Role) -> Step | None:
        wanted = step_path.join(path, role)
        return next((request for request in self._pending if request.step.untried == wanted), None)

    def _refuse_unscripted_action(self) -> None:
        if any(isinstance(step, Hold) for step in self._pending):
            return
        for step in self._pending:
            if isinstance(step, Action) and not step.background:
                section = "agents" if step.type == "agent" else "actions"
                message = f"{section} has no entry left for step {_scripted_path(step)}"
                raise WorkflowCandidateError(INVALID, message, step.position)


def _scripted_path(action: Action) -> str:
    """The path by which a case names the action. An agent's turns go by the agent's."""
    return step_path.without(action.step.untried, Role.TURN)


def _check_match(entry: Member, name: str, payload: Value, subscription: JsonObject) -> None:
    """An entry need not repeat what the step matches on, but must not contradict it."""
    for key, wanted in workfile_json.decode(subscription["match"]).items():
        if isinstance(payload, dict) and not events.matches(wanted, payload.get(key, wanted)):
            message = f"step {name} would not get this event: it wants {key}: {workfile_json.encode(wanted)}"
            raise WorkflowCandidateError(INVALID, message, entry.position)
