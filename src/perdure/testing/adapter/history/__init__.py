"""Answers the history protocol. Each operation is one of `perdure replay`'s, on a copy of the captured store.

`copies` captures and alters stores, and `projection` puts a run's state into the protocol's terms.
`call_monitor` sees what an operation evaluates and performs, and `continuation` directs a run that goes on.
"""

import os

from perdure.definition.canonical_json import JsonObject
from perdure.journal import payload_classes
from perdure.runs import reduce
from perdure.runs.replay import reconstruct
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import dependencies, timeline, traces
from perdure.testing.adapter.deployment import MAIN, RUN_ID, Deployment
from perdure.testing.adapter.director import CaseDirector
from perdure.testing.adapter.history import continuation, copies, overlays
from perdure.testing.adapter.history.call_monitor import CallMonitor
from perdure.testing.adapter.history.projection import Projection

_ECHOED_KEYS = "id", "operation", "damage", "dependencies", "context", "environment", "resolve"
_PIN_FOLDERS = {"connector": "connectors", "filter-package": "filters", "overlay": "overlays"}


def respond(request: JsonObject) -> JsonObject:
    request = request | {"case": overlays.as_files(request["case"])}
    with Deployment.scratch(request) as deployment:
        history, source = deployment.case["history"], Store(deployment.folder / "source")

        def capture(boundary: str) -> None:
            if boundary == history["at"]:
                copies.copy_run(deployment.store, source)

        has_timeline = "timeline" in deployment.case
        response = timeline.play(request, deployment, capture) if has_timeline else traces.play(deployment)
        capture("terminal")
        return response | {"history": _History(request, deployment, source).observe()}


class _History:
    def __init__(self, request: JsonObject, deployment: Deployment, source: Store) -> None:
        self._request = request
        self._case = deployment.case
        self._folder = deployment.folder
        self._views = {"original": source}
        """The captured store and its reductions, by the names that the case gives them."""
        self._projection = Projection(source, self._case["history"]["at"])

    def observe(self) -> JsonObject:
        history = self._case["history"]
        response: JsonObject = {"protocol": "workfile.history/1", "source": self._read("original")}
        if classes := self._case.get("reduce"):
            self._reduce("reduced", "original", payload_classes.parse(classes), [])
            response["reduction"] = self._read("reduced")
        for reduction in history.get("reductions", ()):
            name, keys = reduction["id"], [self._projection.stored_key(key) for key in reduction["remove"]]
            try:
                self._reduce(name, reduction["from"], frozenset(), keys)
                response.setdefault("reductions", {})[name] = self._read(name)
            except Refusal as refusal:
                response.setdefault("reduction_refusals", {})[name] = {
                    "diagnostic": _without_message(refusal.diagnostic),
                    "source_after": self._read(name),
                }
        operations = enumerate(history["operations"])
        return response | {
            "observations": [self._operate(number, operation) for number, operation in operations]
        }

    def _read(self, view: str) -> JsonObject:
        return self._projection.source(self._views[view])

    def _reduce(self, view: str, origin: str, classes: frozenset[str], keys: list[str]) -> None:
        store = self._views[view] = Store(self._folder / f"view-{len(self._views)}")
        copies.copy_run(self._views[origin], store)
        reduce.reduce(store, RUN_ID, classes, CaseDirector(store).operator(), keys)

    def _operate(self, number: int, operation: JsonObject) -> JsonObject:
        deployment = Deployment(self._folder / f"operation-{number}", self._request)
        store, projection = deployment.store, self._projection
        copies.copy_run(self._views[operation.get("view", "original")], store)
        overrides = operation.get("override", {})
        copies.override(store, {projection.stored_key(key): text for key, text in overrides.items()})
        source = projection.source(store)
        if "damage" in operation:
            copies.damage(store, operation["damage"])
        deployment.candidate(self._case["workfile"])
        changes = [
            change | {"path": _file_of(change["path"])} for change in operation.get("dependencies", ())
        ]
        with dependencies.altered(deployment, changes):
            report = _carry_out(deployment, operation)

        observation = {key: operation[key] for key in _ECHOED_KEYS if key in operation}
        observation |= {key: report.get(key, []) for key in ("evaluations", "effects", "decisions")}
        observation |= {
            "status": report["status"],
            "run_id": report["runId"],
            "input": source,
            "source_after": self._read("original"),
        }
        if "diagnostic" in report:
            return observation | {
                "pins": source["pins"],
                "diagnostic": _without_message(report["diagnostic"]),
            }
        observation |= {"pins": projection.pins(report), "state": projection.state(report)}
        if "lineage" in report:
            observation["lineage"] = {
                "parent": report["lineage"]["sourceRunId"],
                "boundary": source["boundary"],
            }
        if "compatibility" in report:
            observation["compatibility"] = report["compatibility"]
        return observation


def _carry_out(deployment: Deployment, operation: JsonObject) -> JsonObject:
    """Only a continuation is given anything with which it could perform an effect."""
    with open_run(deployment.store.files(RUN_ID), RUN_ID, lenient=True) as database:
        if operation["operation"] == "continue":
            return continuation.continue_run(deployment, database, operation)
        if operation["operation"] == "reevaluate":
            with CallMonitor(may_evaluate=True) as monitor:
                report = reconstruct.reevaluate(database, os.environ)
            return report | {"effects": monitor.effects}
        with CallMonitor(may_evaluate=False) as monitor:
            report = reconstruct.reconstruct(database)
        return report | {"effects": monitor.effects, "evaluations": monitor.evaluations}


def _file_of(pin: str) -> str:
    if pin == "definition":
        return MAIN
    kind, _, name = pin.partition(":")
    return f"{_PIN_FOLDERS[kind]}/{name}.yaml" if kind in _PIN_FOLDERS else pin


def _without_message(diagnostic: JsonObject) -> JsonObject:
    return {key: value for key, value in diagnostic.items() if key != "message"}
