"""The timeline protocols. The run is executed in a process of its own, which can be killed and replaced.

`controls` acts on that process's stage. `observer` turns committed records into the protocol's events, in the
terms of `works`, and `retained` says what the store holds. `executing` is the process.
"""

import contextlib
from collections.abc import Callable

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.testing.adapter import tracing
from perdure.testing.adapter.availability import available
from perdure.testing.adapter.deployment import RUN_ID, Deployment
from perdure.testing.adapter.timeline.executing import Execution
from perdure.testing.adapter.timeline.retained import retained

_AWAITED = {"await": "start", "await_fence": "prepared"}


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        return play(request, deployment)


def play(
    request: JsonObject, deployment: Deployment, after: Callable[[str], None] = lambda _: None
) -> JsonObject:
    """Leaves the run in the deployment's store, as RUN_ID. `after` gets the ID of each observed operation."""
    timeline = request["case"]["timeline"]
    with contextlib.closing(_Player(timeline, deployment)) as player:
        for operation in timeline["operations"]:
            player.observations.append({"id": operation["id"]} | player.observe(operation))
            after(operation["id"])
    told = {"protocol": f"workfile.timeline/{timeline['version']}", "observations": player.observations}
    return tracing.outcome_of(deployment.store, RUN_ID, player.dispatched) | {"timeline": told}


class _Player:
    def __init__(self, timeline: JsonObject, deployment: Deployment) -> None:
        self.observations: list[JsonObject] = []
        self.dispatched: list[Action] = []
        self._timeline = timeline
        self._deployment = deployment
        self._fences = set(timeline.get("fences", ()))
        self._execution = Execution(
            deployment, self._fences, deployment.candidate(deployment.case["workfile"])
        )

    def close(self) -> None:
        self._execution.kill()

    def observe(self, operation: JsonObject) -> JsonObject:
        if "interrupt" in operation:
            self._execution.kill()
            lifecycle = {"mode": "process-loss", "boundary": operation["id"], "stopped": True}
            return self._at_rest("interrupted", lifecycle)
        if "restore" in operation:
            return self._restore(operation)
        self._fences.discard(operation.get("release_fence"))
        observation = self._execution.ask(operation, self.dispatched)
        for control in _AWAITED.keys() & operation.keys():
            awaited = {"kind": _AWAITED[control], "work": self._timeline["handles"][operation[control]]}
            events = [event for each in (*self.observations, observation) for event in each["events"]]
            found = [index for index, event in enumerate(events) if event == awaited]
            observation |= {"status": "reached", "matched": found[-1]} if found else {"status": "unreached"}
        return observation

    def _restore(self, operation: JsonObject) -> JsonObject:
        control = operation["restore"]
        with available(
            self._deployment, self._deployment.store.files(RUN_ID), control.get("dependencies", ())
        ):
            self._execution = Execution(self._deployment, self._fences)
            told = self._execution.ask(operation, self.dispatched)
        lifecycle = {"mode": "process-restart", "boundary": control["from"]}
        if "diagnostic" in told:
            self._execution.kill()
            return self._at_rest("refused", lifecycle) | told
        return told | {"lifecycle": told["lifecycle"] | lifecycle | {"instance": self._execution.instance}}

    def _at_rest(self, status: str, lifecycle: JsonObject) -> JsonObject:
        """With no process, the store alone can say how things stand."""
        observer, kept = retained(self._deployment.store, self._timeline)
        told = {"status": status, "events": [], "snapshot": observer.snapshot, "retained": kept}
        return told | {"lifecycle": lifecycle | {"instance": self._execution.instance}}
