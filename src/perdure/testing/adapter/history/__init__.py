"""The history protocol. Each operation is `perdure replay`'s own, on a copy of the captured store.

`copies` captures and alters stores, `projection` puts a state into the protocol's terms, `watching` sees what
an operation does, and `continuation` is the stage on which a run goes on.
"""

import os

from perdure.definition.canonical_json import JsonObject
from perdure.journal.payload_classes import parse
from perdure.runs import reduce
from perdure.runs.replay import reconstruct
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import timeline, tracing
from perdure.testing.adapter.availability import available
from perdure.testing.adapter.deployment import MAIN, RUN_ID, Deployment
from perdure.testing.adapter.history import continuation, copies, overlays
from perdure.testing.adapter.history.projection import Projection
from perdure.testing.adapter.history.watching import Watch
from perdure.testing.adapter.stage import Stage

_ECHOED = "damage", "dependencies", "context", "environment", "resolve"


def respond(request: JsonObject) -> JsonObject:
    request = request | {"case": overlays.as_files(request["case"])}
    with Deployment.scratch(request) as deployment:
        history, source = deployment.case["history"], Store(deployment.folder / "source")

        def capture(boundary: str) -> None:
            if boundary == history["at"]:
                copies.copy(deployment.store, source)

        is_timed = "timeline" in deployment.case
        response = timeline.play(request, deployment, capture) if is_timed else tracing.play(deployment)
        capture("terminal")
        return response | {"history": _History(request, deployment, source).observe()}


class _History:
    def __init__(self, request: JsonObject, deployment: Deployment, source: Store) -> None:
        self._request, self._case, self._folder = request, deployment.case, deployment.folder
        self._views = {"original": source}
        self._projection = Projection(source, self._case["history"]["at"])

    def observe(self) -> JsonObject:
        history, read = self._case["history"], self._projection.source
        told: JsonObject = {"protocol": "workfile.history/1", "source": read(self._views["original"])}
        if classes := self._case.get("reduce"):
            told["reduction"] = read(self._reduced("reduced", "original", parse(classes), []))
        for each in history.get("reductions", ()):
            keys = list(map(self._projection.own_key, each["remove"]))
            try:
                found = read(self._reduced(each["id"], each["from"], frozenset(), keys))
                told.setdefault("reductions", {})[each["id"]] = found
            except Refusal as refusal:
                refused = {
                    "diagnostic": _diagnostic(refusal.diagnostic),
                    "source_after": read(self._views[each["id"]]),
                }
                told.setdefault("reduction_refusals", {})[each["id"]] = refused
        return told | {
            "observations": [self._operate(n, each) for n, each in enumerate(history["operations"])]
        }

    def _reduced(self, name: str, start: str, classes: frozenset[str], keys: list[str]) -> Store:
        store = self._views[name] = Store(self._folder / f"view-{len(self._views)}")
        copies.copy(self._views[start], store)
        reduce.reduce(store, RUN_ID, classes, Stage(store).operator(), keys)
        return store

    def _operate(self, number: int, operation: JsonObject) -> JsonObject:
        deployment, projection = (
            Deployment(self._folder / f"operation-{number}", self._request),
            self._projection,
        )
        store = deployment.store
        copies.copy(self._views[operation.get("view", "original")], store)
        copies.override(
            store, {projection.own_key(key): text for key, text in operation.get("override", {}).items()}
        )
        given = projection.source(store)
        if "damage" in operation:
            copies.damage(store, operation["damage"])
        dependencies = [each | {"path": _file_of(each["path"])} for each in operation.get("dependencies", ())]
        deployment.candidate(self._case["workfile"])
        with available(deployment, store.files(RUN_ID), dependencies):
            report = _carry_out(deployment, operation)
        told = {key: operation[key] for key in ("id", "operation", *_ECHOED) if key in operation}
        told |= {
            "status": report["status"],
            "input": given,
            "source_after": projection.source(self._views["original"]),
        }
        told |= {key: report.get(key, []) for key in ("evaluations", "effects", "decisions")}
        if "diagnostic" in report:
            return told | {
                "run_id": report["runId"],
                "pins": given["pins"],
                "diagnostic": _diagnostic(report["diagnostic"]),
            }
        told |= {
            "run_id": report["runId"],
            "pins": projection.pins(report),
            "state": projection.state(report),
        }
        if "lineage" in report:
            told["lineage"] = {"parent": report["lineage"]["sourceRunId"], "boundary": given["boundary"]}
        return told | {key: report[key] for key in ("compatibility",) if key in report}


def _carry_out(deployment: Deployment, operation: JsonObject) -> JsonObject:
    """Only a continuation is given anything that could perform an effect."""
    with open_run(deployment.store.files(RUN_ID), RUN_ID, lenient=True) as database:
        if operation["operation"] == "continue":
            return continuation.go_on(deployment, database, operation)
        watch = Watch(may_evaluate=(may_evaluate := operation["operation"] == "reevaluate"))
        with watch.watching():
            report = (
                reconstruct.reevaluate(database, os.environ)
                if may_evaluate
                else reconstruct.reconstruct(database)
            )
    return report | {"effects": watch.effects} | ({} if may_evaluate else {"evaluations": watch.evaluations})


def _file_of(pin: str) -> str:
    kind, _, name = pin.partition(":")
    folder = {"connector": "connectors", "filter-package": "filters", "overlay": "overlays"}.get(kind)
    return MAIN if pin == "definition" else f"{folder}/{name}.yaml" if folder else pin


def _diagnostic(told: JsonObject) -> JsonObject:
    return {key: each for key, each in told.items() if key != "message"}
