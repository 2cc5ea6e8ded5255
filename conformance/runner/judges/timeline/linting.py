"""That a timeline has its format, that its controls can be carried out, and that its assertions can fail."""

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require, require_same
from conformance.runner.judges.timeline import expectations, shapes
from conformance.runner.judges.timeline.shapes import DURABLE, is_name, listed, without

_REPLACED = "actions", "events", "deadlines", "cancel_after", "agents", "code"
_DELIVERIES: Record = {
    "subscription": {"received": ("result",)},
    "child": {"completed": ("result",), "failure": ("code",), "cancelled": ()},
}


def lint(case: Case) -> None:
    data = case.data
    timeline = closed(
        data["timeline"], "timeline", ("version", "handles", "operations"), ("windows", "fences")
    )
    version, is_durable = timeline["version"], DURABLE in data.get("requires_profiles", ())
    require(type(version) is int and version in shapes.AREAS, f"a timeline has no version {encode(version)}")
    require(version == 1 or is_durable, f"version 2 needs {DURABLE} in requires_profiles")
    require(version > 1 or "fences" not in timeline, "fences need version 2")
    for key in _REPLACED:
        require(key not in data, f"a timeline takes the place of {key}")
    require("reduce" not in data or "history" in data, "reduce needs a history")

    script = _Script(timeline, data.get("files", {}))
    operations = listed(timeline["operations"], "operations")
    for operation in operations:
        closed(operation, "an operation", ("id", "expect"), shapes.CONTROLS[version])
        try:
            control, is_pending = script.add(operation)
            expectations.lint_expect(operation["expect"], control, version, is_pending=is_pending)
            require(is_durable or "retained" not in operation["expect"], f"retained needs {DURABLE}")
        except Mismatch as mismatch:
            raise Mismatch(f"operation {operation['id']}: {mismatch}") from None
    require(operations and "settle" in operations[-1], "the last operation must be settle")
    require(not script.is_blocked, "storage is unavailable at the end")
    for window in listed(timeline.get("windows", []), "windows"):
        expectations.lint_window(window, script.ids, version)


class _Script:
    def __init__(self, timeline: Record, files: Record) -> None:
        self.ids: list[str] = []
        self.is_blocked = False
        self._handles: Record = timeline["handles"]
        self._files = files
        self._has_pending = False
        self._lost_at: str | None = None
        require(isinstance(self._handles, dict), "handles is not a map")
        for work in self._handles.values():
            shapes.check_work(work, timeline["version"])
        require(
            len(set(map(encode, self._handles.values()))) == len(self._handles), "two handles are one work"
        )
        self._fences = listed(timeline.get("fences", []), "fences")
        for name in self._fences:
            self._handle(name, "action")
        require(len(set(self._fences)) == len(self._fences), "a fence is listed twice")

    def add(self, operation: Record) -> tuple[str, bool]:
        """Returns its control, and whether that will be pending."""
        require(is_name(operation["id"]) and operation["id"] not in self.ids, "its id is not a new name")
        require(sum(key in shapes.STATUSES for key in operation) == 1, "it must have exactly one control")
        control = shapes.control_of(operation)
        require((control == "restore") == bool(self._lost_at), "restore, and nothing else, follows a loss")
        is_pending = self.is_blocked and control in shapes.COMMITTING
        if self.is_blocked and control not in ("settle", "storage", "interrupt"):
            require(is_pending and not self._has_pending, f"{control} cannot wait for storage here")
            self._has_pending = True
        self._control(control, operation[control], operation["id"])
        self.ids.append(operation["id"])
        return control, is_pending

    def _control(self, control: str, given: Value, name: str) -> None:
        match control:
            case "await" | "expire":
                self._handle(given, "timer" if control == "expire" else None)
            case "deliver":
                self._delivery(given)
            case "cancel":
                require(is_name(given), "cancel names no run")
            case "settle":
                require_same(given, True, "settle")
            case "resolve":
                self._resolution(given)
            case "recover":
                closed(given, "recover", ("scope", "actor", "authorized"))
                require(is_name(given["scope"]), "recover names no scope")
                _lint_actor(given)
            case "storage":
                require_same(given, {"available": self.is_blocked}, "storage")
                self.is_blocked, self._has_pending = not self.is_blocked, False
            case "await_fence" | "release_fence":
                require(given in self._fences, f"{encode(given)} has no fence")
                if control == "release_fence":
                    self._fences.remove(given)
            case "interrupt":
                require_same(given, "process-loss", "interrupt")
                require(self.ids, "there is no boundary yet to interrupt at")
                self._lost_at, self.is_blocked, self._has_pending = name, False, False
            case "restore":
                self._restoration(given)

    def _handle(self, name: Value, kind: str | None) -> Record:
        require(is_name(name) and name in self._handles, f"{encode(name)} is no handle")
        require(kind in (None, self._handles[name]["kind"]), f"{name} is no {kind}")
        return dict(self._handles[name])

    def _delivery(self, given: Value) -> None:
        closed(given, "deliver", ("to", "outcome"), ("result", "code", "details"))
        kind = self._handle(given["to"], None)["kind"]
        if kind == "action":
            return shapes.check_answer(without(given, "to"), "a delivery")
        outcomes = _DELIVERIES.get(kind, {})
        require(given["outcome"] in list(outcomes), f"a {kind} takes no {given['outcome']}")
        closed(given, "deliver", ("to", "outcome", *outcomes[given["outcome"]]))
        return None

    def _resolution(self, given: Value) -> None:
        closed(given, "resolve", ("to", "actor", "outcome"), ("result", "code", "details", "authorized"))
        self._handle(given["to"], "action")
        _lint_actor(given)
        require(given["outcome"] != "unknown", "a resolution is a success or a failure")
        default = {"code": "flow.resolved_as_failed"} if given["outcome"] == "failure" else {}
        shapes.check_answer(default | without(given, "to", "actor", "authorized"), "a resolution")

    def _restoration(self, given: Value) -> None:
        closed(given, "restore", ("from",), ("dependencies",))
        require_same(given["from"], self._lost_at, "restore.from")
        dependencies = listed(given.get("dependencies", []), "dependencies")
        for each in dependencies:
            source = closed(each, "a dependency", ("path", "source"), ("content",))["source"]
            require(source in ("retained", "missing", "mismatch"), f"{encode(source)} is no source")
            require(each["path"] in list(self._files), f"{each['path']} is no file of the case")
            if source == "mismatch":
                is_other = (
                    isinstance(each.get("content"), str) and each["content"] != self._files[each["path"]]
                )
                require(is_other, "a mismatch needs other content")
            else:
                require("content" not in each, "only a mismatch has content")
        require(len({each["path"] for each in dependencies}) == len(dependencies), "a file is listed twice")
        if all(each["source"] == "retained" for each in dependencies):
            self._lost_at = None


def _lint_actor(decision: Record) -> None:
    require(is_name(decision["actor"]), "the decision has no actor")
    require(isinstance(decision.get("authorized", True), bool), "authorized is not a bool")
