"""That what is read from the store agrees with what the events have told."""

from collections.abc import Iterator

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import require, require_members, require_same
from conformance.runner.judges.timeline import paths, shapes
from conformance.runner.judges.timeline.ledger import Ledger
from conformance.runner.judges.timeline.shapes import ENDINGS, without

MAPS = (
    *("metadata", "resolution", "operations", "timers", "subscriptions"),
    *("events", "children", "terminal", "recovery", "superseded"),
)
_DISPATCH = {"success": "succeeded", "failure": "failed", "unknown": "ambiguous"}


class Retention:
    def __init__(self, timeline: Record, ledger: Ledger) -> None:
        self._handles: Record = timeline["handles"]
        self._ledger = ledger
        self._fixed: Record = {}

    def check(self, retained: Record) -> None:
        if self._ledger.version == 1:
            return self._check_first_version(retained)
        for name in MAPS:
            require(isinstance(retained.get(name), dict), f"retained lacks the map {name}")
        self._keep(_member(retained, "metadata", "root", "id"), "the run's ID")
        _member(retained, "resolution", "root", "definition")
        self._keep(retained["resolution"]["root"], "what the run resolved")
        self._check_operations(retained)
        self._check_waits(retained)
        self._check_endings(retained["terminal"])
        self._check_decisions(retained)
        return None

    def _check_first_version(self, retained: Record) -> None:
        ledger = self._ledger
        for key, answer in ledger.selected.items():
            told = {"dispatched": True} | without(answer, "result", "details")
            require_members(_member(retained, key), told, f"retained[{key}]")
        if (outcome := ledger.snapshot["runs"].get("root")) in ENDINGS:
            require_same(_member(retained, "terminal", "outcome"), outcome, "retained[terminal][outcome]")
        else:
            require(not retained.get("terminal"), "retained has a terminal, but the run has not ended")
        releases = retained.get("releases", {})
        for name, work in self._handles.items():
            if name in releases:
                require(releases[name] is True and ledger.is_released(work), f"{name} is not released")
            elif work["kind"] != "action" and work.get("purpose") != "attempt-timeout":
                require(not ledger.is_released(work), f"the release of {name} is not retained")

    def _check_operations(self, retained: Record) -> None:
        ledger, entries = self._ledger, retained["superseded"] | retained["operations"]
        actions = {paths.key_of(work): work for _, work in self._started("action")}
        gone = ledger.selected.keys() - ledger.snapshot["attempts"].keys()
        require_same(sorted(retained["superseded"]), sorted(gone), "the attempts in retained[superseded]")
        for key in ledger.snapshot["attempts"]:
            _member(retained, "operations", key)
        for key in retained["operations"]:
            require(
                key in actions and key not in gone, f"retained[operations] has {key}, which is not active"
            )
        for key, entry in entries.items():
            answer = ledger.selected.get(key, {})
            told = {
                "attempt": actions[key]["attempt"],
                "dispatch": _DISPATCH.get(answer.get("outcome"), "pending"),
            }
            require_members(entry, told | without(answer, "outcome"), f"the retained {key}")
            for member in ("action", "arguments", "connection", "key"):
                require(member in entry, f"the retained {key} lacks {member}")
                self._keep(entry[member], f"the {member} of {key}")
        _check_keys([(actions[key], entry) for key, entry in entries.items()])

    def _check_waits(self, retained: Record) -> None:
        latest: dict[tuple[str, ...], tuple[str, Record]] = {}
        for name, work in self._started("timer"):
            if work["purpose"] != "attempt-timeout":
                latest["timers", work["path"], work["purpose"]] = name, work
        for name, work in self._started("subscription"):
            _, last = latest.get(("subscriptions", work["path"]), (name, work))
            if last["generation"] != work["generation"]:
                latest["subscriptions", f"{last['path']}@{last['generation']}"] = encode(last), last
            latest["subscriptions", work["path"]] = name, work
        for name, work in self._started("child"):
            latest["children", work["path"]] = name, work
        for way, (name, work) in latest.items():
            told = {"identity": work, "active": name in self._ledger.pending}
            require_members(_member(retained, *way), told, _named(way))
            for member in {"timers": ["deadline"], "children": ["run"]}.get(way[0], ["event", "match"]):
                self._keep(_member(retained, *way, member), f"the {member} of {name}")
        for path, told in self._ledger.received.items():
            require_members(_member(retained, "events", path), told, f"retained[events][{path}]")
        for path in retained["events"]:
            require(path in self._ledger.received, f"retained[events] has {path}, which has taken no event")

    def _check_endings(self, terminal: Record) -> None:
        ledger = self._ledger
        for run, state in ledger.snapshot["runs"].items():
            if state not in ENDINGS:
                require(run not in terminal, f"retained[terminal] has {run}, which has not ended")
                continue
            told = {"result": ledger.results.get(run), "outcome": state}
            told["suppression"] = ledger.snapshot["suppression"].get(f"{run}.outputs")
            told = {key: value for key, value in told.items() if value is not None}
            require_members(terminal.get(run, {}), told, f"retained[terminal][{run}]")

    def _check_decisions(self, retained: Record) -> None:
        if last := self._ledger.recoveries.last:
            require_members(retained["recovery"], last, "retained[recovery]")
            count = retained["recovery"].get("automatic_count")
            require(shapes.is_count(count), "retained[recovery] lacks automatic_count")
        else:
            require_same(retained["recovery"], {}, "retained[recovery]")
        decisions = [without(each, "kind") for each in self._ledger.events if each["kind"] == "resolution"]
        if decisions:
            require_members(retained.get("operator", {}), decisions[-1], "retained[operator]")
        else:
            require(not retained.get("operator"), "retained has an operator, but nobody has decided")

    def _started(self, kind: str) -> Iterator[tuple[str, Record]]:
        return ((name, work) for name, work in self._ledger.started.items() if work["kind"] == kind)

    def _keep(self, value: Value, what: str) -> None:
        require_same(value, self._fixed.setdefault(what, value), f"{what} has changed")


def _check_keys(attempts: list[tuple[Record, Record]]) -> None:
    for work, entry in attempts:
        for later, other in attempts:
            if later["path"] == work["path"] and later["generation"] != work["generation"]:
                is_shared = entry["key"] is not None and entry["key"] == other["key"]
                require(not is_shared, f"two generations of {work['path']} share an idempotency key")
            elif entry["dispatch"] == "ambiguous" and later == work | {"attempt": work["attempt"] + 1}:
                require_same(other["key"], entry["key"], f"the idempotency key of {paths.key_of(later)}")


def _member(value: Value, *way: str) -> Value:
    for depth, key in enumerate(way):
        require(isinstance(value, dict) and key in value, f"{_named(way[:depth])} lacks {key}")
        value = value[key]
    return value


def _named(way: tuple[str, ...]) -> str:
    return "retained" + "".join(f"[{key}]" for key in way)
