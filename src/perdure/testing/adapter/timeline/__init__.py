"""Answers the timeline protocols. The run executes in a process of its own, which can be killed and replaced.

`process` is that process. In it, `director` takes the operations one by one, and `controls` carries them out.
`observer` turns the committed records and their `milestones` into the protocol's events, with the identities
that `work` gives. `retained` says what the store holds.
"""

import contextlib
from collections.abc import Callable

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.testing.adapter import dependencies, traces
from perdure.testing.adapter.deployment import Deployment
from perdure.testing.adapter.timeline.process import ExecutorProcess
from perdure.testing.adapter.timeline.retained import read_store

_AWAITED_EVENTS = {"await": "start", "await_fence": "prepared"}


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        return play(request, deployment)


def play(
    request: JsonObject, deployment: Deployment, after_operation: Callable[[str], None] = lambda _: None
) -> JsonObject:
    """Leaves the run in the deployment's store, as RUN_ID. `after_operation` gets each operation's ID."""
    timeline = request["case"]["timeline"]
    with contextlib.closing(_Player(timeline, deployment)) as player:
        for operation in timeline["operations"]:
            player.observations.append({"id": operation["id"]} | player.observe(operation))
            after_operation(operation["id"])
    transcript = {"protocol": f"workfile.timeline/{timeline['version']}", "observations": player.observations}
    return traces.response_for(deployment.store, player.dispatched) | {"timeline": transcript}


class _Player:
    def __init__(self, timeline: JsonObject, deployment: Deployment) -> None:
        self.observations: list[JsonObject] = []
        self.dispatched: list[Action] = []
        self._timeline = timeline
        self._deployment = deployment
        self._fences = set(timeline.get("fences", ()))
        candidate = deployment.candidate(deployment.case["workfile"])
        self._process = ExecutorProcess(deployment, self._fences, candidate)

    def close(self) -> None:
        self._process.kill()

    def observe(self, operation: JsonObject) -> JsonObject:
        if "interrupt" in operation:
            self._process.kill()
            lifecycle = {"mode": "process-loss", "boundary": operation["id"], "stopped": True}
            return self._observe_store("interrupted", lifecycle)
        if "restore" in operation:
            return self._restore(operation)
        self._fences.discard(operation.get("release_fence"))
        observation = self._ask(operation)
        for control in _AWAITED_EVENTS.keys() & operation.keys():
            awaited = {
                "kind": _AWAITED_EVENTS[control],
                "work": self._timeline["handles"][operation[control]],
            }
            events = [event for earlier in (*self.observations, observation) for event in earlier["events"]]
            found = [index for index, event in enumerate(events) if event == awaited]
            observation |= {"status": "reached", "matched": found[-1]} if found else {"status": "unreached"}
        return observation

    def _ask(self, operation: JsonObject) -> JsonObject:
        observation, dispatched = self._process.ask(operation)
        self.dispatched += dispatched
        return observation

    def _restore(self, operation: JsonObject) -> JsonObject:
        control = operation["restore"]
        with dependencies.altered(self._deployment, control.get("dependencies", ())):
            self._process = ExecutorProcess(self._deployment, self._fences)
            observation = self._ask(operation)
        lifecycle = {"mode": "process-restart", "boundary": control["from"]}
        if "diagnostic" in observation:
            self._process.kill()
            return self._observe_store("refused", lifecycle) | observation
        observation["lifecycle"] |= lifecycle | {"instance": self._process.instance}
        return observation

    def _observe_store(self, status: str, lifecycle: JsonObject) -> JsonObject:
        """With no process, only the store can say how the run stands."""
        observer, retained = read_store(self._deployment.store, self._timeline)
        return {
            "status": status,
            "events": [],
            "snapshot": observer.snapshot,
            "retained": retained,
            "lifecycle": lifecycle | {"instance": self._process.instance},
        }
