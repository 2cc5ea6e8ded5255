"""Carries out a timeline's controls. An operator's controls call the functions behind the commands."""

import contextlib
from collections.abc import Callable
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, StepId, Unknown
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError
from perdure.journal.records import HoldOpened
from perdure.runs import children
from perdure.runs.cancel import cancel_child, cancel_run
from perdure.runs.client_types import JsonText
from perdure.runs.operator_results import HoldDecision
from perdure.runs.recover import recover
from perdure.runs.resolve import resolve
from perdure.runs.send import deliver
from perdure.testing import stubs
from perdure.testing.adapter import UnsupportedCase
from perdure.testing.adapter.deployment import member_of
from perdure.testing.adapter.director import CaseDirector
from perdure.testing.adapter.timeline.observer import TimelineObserver, scope_of
from perdure.testing.adapter.timeline.work import ROOT, WorkItem

DeferredStatus: TypeAlias = Callable[[], JsonObject]
"""Gives an operation's status once the executor has settled, since the executor decides what was too late."""

_DELIVERED_OUTCOMES = {"stopped": "completed", "failed": "failure"}


def status(name: str, **more: JsonObject | str) -> DeferredStatus:
    return lambda: {"status": name} | more


class Controls:
    def __init__(self, director: CaseDirector, observer: TimelineObserver, handles: JsonObject) -> None:
        self._director = director
        self._observer = observer
        self._handles = handles
        self._dispatches: dict[StepId, tuple[Action, float]] = {}
        """The actions that this process has dispatched or recovered, each with the time at which it did."""

    def add_dispatch(self, action: Action) -> None:
        self._dispatches[action.step] = action, self._director.clock

    def is_dispatched(self, action: Action) -> bool:
        return action.step in self._dispatches

    def apply(self, operation: JsonObject) -> DeferredStatus:
        if "cancel" in operation:
            return self._cancel(operation["cancel"])
        if "recover" in operation:
            return self._recover(operation["recover"])
        control = operation.get("deliver") or operation.get("resolve") or {"to": operation["expire"]}
        work = self._observer.work.find(self._handles[control["to"]])
        if "resolve" in operation:
            return self._resolve(work, control)
        if work is None:
            return status("unreached")
        if work.kind == "subscription":
            return self._send(work, control, operation["id"])
        if work.kind == "child" and not work.is_released and not self._has_ended_as(work, control):
            return status("mismatch")
        self._deliver(work, control)
        closing_before = work.closing
        return lambda: {"status": "late" if work.closing is closing_before else "applied"}

    def _deliver(self, work: WorkItem, control: JsonObject) -> None:
        """Delivers also to work that has ended, since it is the executor that must turn that away."""
        director = self._director
        if work.step not in self._dispatches:
            director.fire(work.step)
            return
        action, dispatched_at = self._dispatches[work.step]
        if work.kind == "timer":
            director.clock = max(director.clock, dispatched_at + (action.timeout or 0))
            director.deliver(action, Unknown("timeout"))
        else:
            director.deliver(action, stubs.outcome(member_of(control), action))

    def _has_ended_as(self, child: WorkItem, control: JsonObject) -> bool:
        if (end := self._observer.terminal.get(child.path)) is None:
            return False
        end = end | {"outcome": _DELIVERED_OUTCOMES.get(end["outcome"], end["outcome"])}
        keys = control.keys() - {"to"}
        return all(workfile_json.encode(end.get(key)) == workfile_json.encode(control[key]) for key in keys)

    def _send(self, work: WorkItem, control: JsonObject, operation_id: str) -> DeferredStatus:
        """The operation's ID goes along as the sender's reason, so the journal says which one counted."""
        assert work.opening is not None
        director, deliveries = self._director, self._observer.deliveries
        event, operator = work.subscription["event"], director.operator(reason=operation_id)
        try:
            deliver(director.store, director.run_id, event, control["result"], operator, work.opening.name)
        except WorkflowRequestError:
            if not director.progress.close:
                raise
            return status("late")
        return lambda: {
            "status": "applied" if deliveries.get(work.path, {}).get("delivery") == operation_id else "late"
        }

    def _cancel(self, run: str) -> DeferredStatus:
        director = self._director
        with contextlib.suppress(WorkflowRequestError):  # The run has ended.
            if run != ROOT and (child := children.find(director.store, f"{director.run_id}/{run}")):
                cancel_child(director.store, child, director.operator())
            elif director.progress.close:
                cancel_run(director.store, director.run_id, director.operator(), None)
            else:
                director.cancel()
        return status("applied")

    def _resolve(self, work: WorkItem | None, control: JsonObject) -> DeferredStatus:
        if not control.get("authorized", True):
            return status("refused", reason="unauthorized")
        director, held, path = self._director, self._held(), self._handles[control["to"]]["path"]
        is_held = work is not None and work.step in held
        if not is_held and any(step.untried == path for step in held):
            raise UnsupportedCase("`resolve` names a step, and cannot address an attempt before its held one")
        result, details = (
            JsonText(workfile_json.encode(control[key])) if key in control else None
            for key in ("result", "details")
        )
        verdict = HoldDecision(
            "done" if control["outcome"] == "success" else "fail", result, control.get("code"), details
        )
        try:
            resolve(director.store, director.run_id, [path], verdict, director.operator(control["actor"]))
        except WorkflowRequestError:
            return status("refused", reason="invalid-result" if is_held else "not-held")
        return status("applied")

    def _recover(self, control: JsonObject) -> DeferredStatus:
        if not control["authorized"]:
            self._observer.report("recovery-authorization", **control)
            return status("refused", reason="unauthorized")
        director, scope = self._director, control["scope"]
        exhausted = (step for step, code in self._held().items() if code == EXHAUSTED)
        # If nothing is held in that scope, `recover` gets a path that no step has, and must refuse it.
        path = next((step.path for step in exhausted if scope_of(step) == scope), f"{scope}.*")
        try:
            recover(director.store, director.run_id, path, director.operator(control["actor"]))
        except WorkflowRequestError:
            return status("refused", reason="not-held")
        return status("applied")

    def _held(self) -> dict[StepId, str | None]:
        """The steps that are held or are about to be, each with the code of its hold."""
        progress = self._director.progress
        doubts = () if progress.close else progress.doubts.values()
        return {doubt.step: doubt.code if isinstance(doubt, HoldOpened) else None for doubt in doubts}
