"""A run's state under the protocol's names, which differ only for deliveries and overlays."""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal.boundaries import facts_of
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import Unsupported
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.history.overlays import pin_name
from perdure.testing.adapter.remains import Remains


def state_in(store: Store) -> State:
    with open_run(store.files(RUN_ID), RUN_ID) as database:
        return State(database)


class Projection:
    def __init__(self, source: Store, boundary: str) -> None:
        self._boundary, whole = boundary, state_in(source)
        self._remains = Remains(whole)
        answers = (each for each in whole.payloads.values() if each.kind == "event")
        senders = {each.boundary: facts_of(each.records[0]).by for each in answers}
        self._deliveries = {name: by.reason for name, by in senders.items() if by and by.reason}
        """A timeline sends an event with its operation's ID as the reason."""

    def source(self, store: Store) -> JsonObject:
        report = state_in(store).to_json()
        removed = {key for key, each in report["payloads"].items() if each["state"] == "removed"}
        for key, value in self._remains.found(store, removed).items():
            report["payloads"][key] |= {"state": "present", "value": value}
        told = {"boundary": self._boundary, "run_id": report["runId"], "pins": self.pins(report)}
        return told | {"metadata": workfile_json.encode(report["metadata"])} | self.state(report)

    def pins(self, report: JsonObject) -> JsonObject:
        return {pin_name(name): pin for name, pin in report["pins"].items()}

    def state(self, report: JsonObject) -> JsonObject:
        subscriptions = {
            path: each | {"accepted": [self._deliveries.get(name, name) for name in each["accepted"]]}
            for path, each in report["facts"]["subscriptions"].items()
        }
        retained = {key: each for key, each in report["payloads"].items() if each["state"] != "not-recorded"}
        return {
            "facts": report["facts"] | {"subscriptions": subscriptions},
            "payloads": {self._key(key): _entry(key, each) for key, each in retained.items()},
        }

    def own_key(self, key: str) -> str:
        return next(
            (f"event:{name}" for name, each in self._deliveries.items() if key == f"event:{each}"), key
        )

    def _key(self, key: str) -> str:
        kind, _, name = key.partition(":")
        return f"event:{self._deliveries.get(name, name)}" if kind == "event" else key


def _entry(key: str, payload: JsonObject) -> JsonObject:
    if payload["state"] == "cut":
        raise Unsupported(f"{key} is retained only in part, which the protocol cannot say")
    held = {"value": payload["value"]} if payload["state"] == "present" else {payload["state"]: True}
    return {"class": payload["class"]} | held
