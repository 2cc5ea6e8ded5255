"""What a trace case has happen next. Time passes only when a timer is let fire."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from perdure.definition import workfile_json
from perdure.engine.requests import Action, Done, Hold, Outcome, Step, Timer, Wait, is_within
from perdure.engine.scheduler import Key, key_of
from perdure.engine.step_path import Role
from perdure.errors import WorkflowCandidateError
from perdure.execution.drivers.live import carry_out_work
from perdure.languages.common import events
from perdure.languages.common.yaml.members import Member
from perdure.testing import stubs
from perdure.testing.cases import INVALID

BEGINNING = datetime(2026, 1, 1, tzinfo=UTC)

Cue: TypeAlias = tuple[Step, Outcome] | Literal["cancel"]


def about_run(run_id: str) -> Outcome:
    return Done({"value": workfile_json.encode({"id": run_id, "started_at": BEGINNING})})


class Cues:
    """Of the steps that are pending it takes, in this order: an action or an event that the case has an entry
    for, a deadline that it names, and the timer that is due first. Other deadlines never fire."""

    def __init__(self, case: Member) -> None:
        self._case = case
        self._actions, self._events = stubs.Entries(case["actions"]), stubs.Entries(case["events"])
        self._proposals = stubs.Entries(case["agents"], "proposals")
        self._deadlines = {f"{each.string()}.$timeout" for each in case["deadlines"].items()}
        self._cancel_at = (
            case["cancel_after"]["at"] if case["cancel_after"].is_mapping else case["cancel_after"]
        ).string()
        self._now = BEGINNING.timestamp()
        self._due: dict[Key, float] = {}
        self._pending: Sequence[Step] = ()

    @property
    def unused(self) -> list[Member]:
        return [entry for each in (self._actions, self._events) for entry in each.left]

    def next(self, pending: Sequence[Step]) -> Cue | None:
        """None if the run is held, or waits for an event that the case does not have."""
        self._pending = pending
        for step in pending:
            if step.step.role == Role.NOTICE:
                return step, Done()
        for timer in (each for each in pending if isinstance(each, Timer)):
            due = self._now + timer.seconds if timer.until is None else timer.until
            self._due.setdefault(key_of(timer), due)
        if (cue := self._cancel() or next(self._completions(), None)) is None:
            self._refuse_unscripted()
        return cue

    def _cancel(self) -> Cue | None:
        frontier = (each.step.untried for each in self._pending if not getattr(each, "background", False))
        if (path := self._cancel_at) is None or not any(is_within(each, path) for each in frontier):
            return None
        self._cancel_at = None
        if "only" not in self._case["cancel_after"]:
            return "cancel"
        if watch := self._find(f"{path}.$child"):
            return watch, Done()
        raise WorkflowCandidateError(INVALID, f"{path} is no call", self._case["cancel_after"].position)

    def _completions(self) -> Iterator[tuple[Step, Outcome]]:
        """Only the first is ever asked for."""
        for step in self._pending:
            if isinstance(step, Action) and (outcome := self._outcome(step)):
                yield step, outcome
        for step in self._pending:
            if isinstance(step, Wait) and not step.background:
                yield from self._event(step)
        timers = [each for each in self._pending if isinstance(each, Timer)]
        named = [each for each in timers if each.step.untried in self._deadlines]
        if due := named or [each for each in timers if not each.background]:
            yield self._fired(min(due, key=lambda timer: self._due[key_of(timer)]))

    def _outcome(self, action: Action) -> Outcome | None:
        clock = {"now": int(self._now * 1000), "seed": 1}
        if action.type == "agent":
            if failure := self._actions.take(agent := action.step.untried.rpartition(".$turn")[0]):
                return stubs.outcome(failure, action)
            entry = self._proposals.take(agent)
            return stubs.proposal(entry) if entry else None
        if entry := self._actions.take(action.step.untried):
            return stubs.outcome(entry, action)
        if action.work and not action.background:
            return carry_out_work(action, {"clock": clock})
        return {"clock": Done(clock), "run": about_run("test")}.get(action.type)

    def _event(self, wait: Wait) -> Iterator[tuple[Step, Outcome]]:
        path, listed = wait.step.untried, wait.request.get("events", [])
        named = [(f"{path}.{each['name']}", [each]) for each in listed] + [(path, listed)]
        entries = [(entry, name, own) for name, own in named if (entry := self._events.peek(name))]
        if not entries:
            return
        entry, name, subscriptions = min(entries, key=lambda each: each[0].position.offset)
        self._events.take(name)
        if entry["outcome"].string() == "timeout":
            if not isinstance(timer := self._find(f"{path}.$timeout") or self._find(f"{path}.$after"), Timer):
                raise WorkflowCandidateError(INVALID, f"step {path} has no timeout", entry.position)
            yield self._fired(timer)
            return
        payload = {} if entry["event"].is_absent else stubs.given(entry["event"])
        # An entry need not repeat what the step matches on, but must not contradict it.
        for key, wanted in workfile_json.decode(subscriptions[0]["match"]).items() if subscriptions else ():
            if isinstance(payload, dict) and not events.matches(wanted, payload.get(key, wanted)):
                message = (
                    f"step {name} would not get this event: it wants {key}: {workfile_json.encode(wanted)}"
                )
                raise WorkflowCandidateError(INVALID, message, entry.position)
        yield wait, Done(events.delivery(subscriptions[0]["name"], payload) if subscriptions else payload)

    def _fired(self, timer: Timer) -> tuple[Step, Outcome]:
        self._now = max(self._now, self._due.pop(key_of(timer)))
        return timer, Done()

    def _find(self, path: str) -> Step | None:
        return next((each for each in self._pending if each.step.untried == path), None)

    def _refuse_unscripted(self) -> None:
        for action in (each for each in self._pending if isinstance(each, Action) and not each.background):
            if any(isinstance(each, Hold) for each in self._pending):
                return
            path, section = action.step.untried, "agents" if action.type == "agent" else "actions"
            message = f"{section} has no entry left for step {path.partition('.$turn')[0]}"
            raise WorkflowCandidateError(INVALID, message, action.position)
