"""What each of a timeline's controls does. An operator's go through the functions behind the commands."""

import contextlib
from collections.abc import Callable

from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, StepId, Unknown
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError
from perdure.runs import children, decisions, events
from perdure.runs.cancel import cancel_run
from perdure.runs.operator_results import Typed
from perdure.testing import stubs
from perdure.testing.adapter import Unsupported
from perdure.testing.adapter.deployment import member_of
from perdure.testing.adapter.stage import Stage
from perdure.testing.adapter.timeline.observer import Observer, scope_of
from perdure.testing.adapter.timeline.works import ROOT, Work

Verdict = Callable[[], JsonObject]
"""Asked once the executor has done all that it can, since whether a delivery counts is for it to say."""


def status(name: str, **more: JsonObject | str) -> Verdict:
    return lambda: {"status": name} | more


class Controls:
    def __init__(self, stage: Stage, observer: Observer, handles: JsonObject) -> None:
        self.actions: dict[StepId, tuple[Action, float]] = {}
        """Those that this process knows of, each with the time of its dispatch."""
        self._stage = stage
        self._observer = observer
        self._handles = handles

    def apply(self, operation: JsonObject) -> Verdict:
        if "cancel" in operation:
            return self._cancel(operation["cancel"])
        if "recover" in operation:
            return self._recover(operation["recover"])
        control = operation.get("deliver") or operation.get("resolve") or {"to": operation["expire"]}
        work = self._observer.works.find(self._handles[control["to"]])
        if "resolve" in operation:
            return self._resolve(work, control)
        if work is None:
            return status("unreached")
        if work.kind == "subscription":
            return self._send(work, control, operation["id"])
        if work.kind == "child" and not work.is_released and not self._has_ended_as(work, control):
            return status("mismatch")
        self._present(work, control)
        closing = work.closing
        return lambda: {"status": "late" if work.closing is closing else "applied"}

    def _present(self, work: Work, control: JsonObject) -> None:
        """Also to work that has ended: it is the executor that must turn it away."""
        if work.step not in self.actions:
            self._stage.fire(work.step)
            return
        action, since = self.actions[work.step]
        if work.kind == "timer":
            self._stage.clock = max(self._stage.clock, since + (action.timeout or 0))
        outcome = Unknown("timeout") if work.kind == "timer" else stubs.outcome(member_of(control), action)
        self._stage.deliver(action, outcome)

    def _has_ended_as(self, child: Work, control: JsonObject) -> bool:
        end = self._observer.terminal.get(child.path, {})
        outcome = {"stopped": "completed", "failed": "failure"}.get(
            end.get("outcome", ""), end.get("outcome")
        )
        told = end | {"outcome": outcome}
        return all(
            workfile_json.encode(told.get(key)) == workfile_json.encode(each)
            for key, each in control.items()
            if key != "to"
        )

    def _send(self, work: Work, control: JsonObject, delivery: str) -> Verdict:
        assert work.opening is not None
        given = work.subscribed["event"], control["result"], self._stage.operator(reason=delivery)
        try:
            events.deliver(self._stage.store, self._stage.run_id, *given, work.opening.name)
        except WorkflowRequestError:
            if not self._stage.progress.close:
                raise
            return status("late")
        deliveries = self._observer.deliveries
        return lambda: {
            "status": "applied" if deliveries.get(work.path, {}).get("delivery") == delivery else "late"
        }

    def _cancel(self, run: str) -> Verdict:
        stage = self._stage
        with contextlib.suppress(WorkflowRequestError):  # It has ended.
            if found := run != ROOT and children.find(stage.store, f"{stage.run_id}/{run}"):
                children.cancel(stage.store, found, stage.operator())
            elif stage.progress.close:
                cancel_run(stage.store, stage.run_id, stage.operator(), None)
            else:
                stage.cancel()
        return status("applied")

    def _resolve(self, work: Work | None, control: JsonObject) -> Verdict:
        if not control.get("authorized", True):
            return status("refused", reason="unauthorized")
        held, path = self._held(), self._handles[control["to"]]["path"]
        is_held = work is not None and work.step in held
        if not is_held and any(each.untried == path for each in held):
            raise Unsupported("`resolve` names a step, and cannot address an attempt before its held one")
        result, details = (
            Typed(workfile_json.encode(control[key])) if key in control else None
            for key in ("result", "details")
        )
        try:
            decisions.resolve(
                self._stage.store,
                self._stage.run_id,
                path,
                "done" if control["outcome"] == "success" else "fail",
                result or UNSET,
                self._stage.operator(control["actor"]),
                kill=False,
                code=control.get("code"),
                details=details,
            )
        except WorkflowRequestError:
            return status("refused", reason="invalid-result" if is_held else "not-held")
        return status("applied")

    def _recover(self, control: JsonObject) -> Verdict:
        if not control["authorized"]:
            self._observer.tell("recovery-authorization", **control)
            return status("refused", reason="unauthorized")
        exhausted = (step for step, code in self._held().items() if code == EXHAUSTED)
        scope, stage = control["scope"], self._stage
        step = next((each.path for each in exhausted if scope_of(each) == scope), f"{scope}.*")
        try:
            decisions.recover(stage.store, stage.run_id, step, stage.operator(control["actor"]))
        except WorkflowRequestError:
            return status("refused", reason="not-held")
        return status("applied")

    def _held(self) -> dict[StepId, str | None]:
        progress = self._stage.progress
        doubts = () if progress.close else progress.doubts.values()
        return {each.facts.step_id: each.facts.code for each in doubts if each.facts}
