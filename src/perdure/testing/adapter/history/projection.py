"""Gives a run's state the protocol's names, which differ from perdure's only for deliveries and overlays."""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal.records import Answered
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import UnsupportedCase
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.history.overlays import pin_name
from perdure.testing.adapter.leftovers import Leftovers


def state_in(store: Store) -> State:
    with open_run(store.files(RUN_ID), RUN_ID) as database:
        return State(database)


class Projection:
    def __init__(self, source: Store, boundary: str) -> None:
        self._boundary, whole = boundary, state_in(source)
        self._leftovers = Leftovers(whole)
        self._deliveries: dict[str, str] = {}
        """The ID of the operation that sent each event, by boundary. A timeline gives that as its reason."""
        for payload in whole.payloads.values():
            answer = payload.records[0] if payload.kind == "event" else None
            if isinstance(answer, Answered) and answer.by and answer.by.reason:
                self._deliveries[payload.boundary] = answer.by.reason

    def source(self, store: Store) -> JsonObject:
        report = state_in(store).to_json()
        removed = {key for key, slot in report["payloads"].items() if slot["state"] == "removed"}
        for key, value in self._leftovers.found(store, removed).items():
            report["payloads"][key] |= {"state": "present", "value": value}
        source = {"boundary": self._boundary, "run_id": report["runId"], "pins": self.pins(report)}
        return source | {"metadata": workfile_json.encode(report["metadata"])} | self.state(report)

    def pins(self, report: JsonObject) -> JsonObject:
        return {pin_name(name): pin for name, pin in report["pins"].items()}

    def state(self, report: JsonObject) -> JsonObject:
        subscriptions = {
            path: facts | {"accepted": [self._deliveries.get(name, name) for name in facts["accepted"]]}
            for path, facts in report["facts"]["subscriptions"].items()
        }
        retained = {key: slot for key, slot in report["payloads"].items() if slot["state"] != "not-recorded"}
        return {
            "facts": report["facts"] | {"subscriptions": subscriptions},
            "payloads": {self._protocol_key(key): _entry(key, slot) for key, slot in retained.items()},
        }

    def stored_key(self, key: str) -> str:
        return next(
            (f"event:{name}" for name, sent in self._deliveries.items() if key == f"event:{sent}"), key
        )

    def _protocol_key(self, key: str) -> str:
        kind, _, name = key.partition(":")
        return f"event:{self._deliveries.get(name, name)}" if kind == "event" else key


def _entry(key: str, payload: JsonObject) -> JsonObject:
    if payload["state"] == "cut":
        raise UnsupportedCase(f"{key} is retained only in part, which the protocol cannot say")
    content = {"value": payload["value"]} if payload["state"] == "present" else {payload["state"]: True}
    return {"class": payload["class"]} | content
