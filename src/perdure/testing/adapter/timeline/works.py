"""The protocol's names for what the engine does: work identities, and a run's generations."""

from collections import Counter

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId, is_within
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.journal.records import Event
from perdure.lazy_regex import lazily

ROOT = "root"

_PURPOSES = {
    "timeout": "construct-timeout",
    "attempt": "attempt-timeout",
    "retry": "retry",
    "after": "subscription-timeout",
    "recovery": "recovery",
}
_LAST_SEGMENT = lazily(r"(^|\.)[^.\[]*$|\[\d+]$")


class Work(Struct, eq=False):
    identity: JsonObject
    step: StepId
    """That of the engine's request whose outcome ends it."""
    opening: Event | None = None
    closing: Event | None = None
    is_started: bool = False
    is_released: bool = False
    is_superseded: bool = False

    @property
    def kind(self) -> str:
        return str(self.identity["kind"])

    @property
    def path(self) -> str:
        return str(self.identity["path"])

    @property
    def key(self) -> str:
        generation = f"@{self.identity['generation']}" if "generation" in self.identity else ""
        return f"{self.path}{generation}#{self.identity['attempt']}"

    @property
    def subscribed(self) -> JsonObject:
        """What a subscription listens for."""
        assert self.opening is not None
        listed: list[JsonObject] = self.opening.description["request"]["events"]
        return next(each for each in listed if each["name"] == self.path.rpartition(".")[2])

    @property
    def selected(self) -> JsonObject | None:
        """An action's entry in `attempts`. Only a write has an opening, its intent."""
        if (event := self.closing) is None or event.facts is None or event.status == "cancelled":
            return None
        cause = event.facts.cause
        value: JsonObject = event.value or {}
        if cause and not self.opening and cause != "lost":
            return {"outcome": "failure", "code": "flow.timeout"} if cause == "timeout" else None
        if cause or event.facts.code:
            details = workfile_json.decode(value.get("error", value).get("details", "null"))
            told = {"outcome": "unknown" if cause else "failure", "code": event.facts.code or AMBIGUOUS}
            return told | ({} if details is None else {"details": details})
        return {"outcome": "success", "result": workfile_json.decode(value["value"])}


class Works:
    """The engine counts generations by body, and the protocol by run, so these follow the recoveries."""

    def __init__(self, version: int) -> None:
        self.all: list[Work] = []
        self._version = version
        self._generations = {ROOT: 0}
        """The current one of each run."""
        self._begun: dict[str, int] = {}
        """That in which each step began."""
        self._highest: Counter[str] = Counter()
        self._recoveries: dict[str, tuple[int, int]] = {}
        self._listeners: set[str] = set()
        self._counts: Counter[str] = Counter()

    def run_of(self, path: str) -> str:
        return max((run for run in self._generations if path.startswith(f"{run}.")), key=len, default=ROOT)

    def run_began(self, run: str) -> None:
        self._generations[run] = self._highest[run] = 0

    def step_began(self, path: str, *, listens: bool) -> None:
        self._begun[path] = self._current(self.run_of(path))
        if listens:
            self._listeners.add(path)

    def recovery_decided(self, step: str, redo: list[str]) -> tuple[int, int]:
        self._highest[run := self.run_of(step)] += 1
        self._recoveries[step] = self._generations[run], self._highest[run]
        self._begun |= {
            f"{path}.(undo)": self._current(run) for path in self._begun if is_within(path, *redo)
        }
        self._begun[f"{step}.$recovery"] = self._current(run) - self._generations[run] + self._highest[run]
        return self._recoveries[step]

    def recovery_begun(self, step: str) -> tuple[int, int]:
        self._generations[self.run_of(step)] = self._recoveries[step][1]
        return self._recoveries[step]

    def find(self, identity: JsonObject) -> Work | None:
        return next((each for each in reversed(self.all) if each.identity == identity), None)

    def of(self, step: StepId, *kinds: str) -> list[Work]:
        return [each for each in self.all if each.step == step and each.kind in kinds]

    def action(self, step: StepId) -> Work:
        found = self.of(step, "action")
        return found[0] if found else self._add(step, self.next_attempt(step), "attempt")

    def next_attempt(self, step: StepId) -> JsonObject:
        return self._next(step, "attempt", kind="action", path=step.untried)

    def attempt_timeout(self, action: Work) -> Work:
        told = {"kind": "timer", "purpose": "attempt-timeout", "occurrence": action.identity["attempt"]}
        return self._add(action.step, action.identity | told)

    def timer(self, step: StepId) -> Work:
        path, _, mark = step.untried.partition(".$")
        path = path.rpartition("[")[0] if mark == "interval" else path
        purpose = "subscription-timeout" if mark == "timeout" and path in self._listeners else None
        purpose = purpose or _PURPOSES.get(mark, "wait")
        identity = self._next(step, "occurrence", kind="timer", path=path, purpose=purpose)
        work = self._add(step, identity, "occurrence")
        work.identity |= {"attempt": identity["occurrence"]} if mark == "attempt" else {}
        return work

    def subscription(self, step: StepId, name: str) -> Work:
        path = step.untried if step.untried in self._listeners else f"{step.untried}.{name}"
        return self._add(step, self._next(step, "occurrence", kind="subscription", path=path), "occurrence")

    def child(self, notice: StepId, path: str) -> Work:
        return self._add(notice, self._dated({"kind": "child", "path": path}, path))

    def _next(self, step: StepId, counted: str, **identity: str) -> JsonObject:
        dated = self._dated(identity, step.untried)
        return dated | {counted: self._counts[workfile_json.encode(dated)] + 1}

    def _add(self, step: StepId, identity: JsonObject, counted: str | None = None) -> Work:
        if counted:
            self._counts[
                workfile_json.encode({key: each for key, each in identity.items() if key != counted})
            ] += 1
        self.all.append(work := Work(identity, step))
        return work

    def _dated(self, identity: JsonObject, path: str) -> JsonObject:
        run, step = self.run_of(path), path
        while step and step not in self._begun:
            step = _LAST_SEGMENT.sub("", step)
        # A state's work belongs to no step.
        generation = self._current(run) if step in ("", run) else self._begun[step]
        return identity | ({"generation": generation} if self._version > 1 else {})

    def _current(self, run: str) -> int:
        return self._begun.get(run, 0) * (run != ROOT) + self._generations[run]
