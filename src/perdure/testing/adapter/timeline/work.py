"""Gives the engine's steps the identities by which the timeline protocol knows work."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path
from perdure.engine.requests import StepId
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.journal.records import ActionEnded, Closing, Opening

ROOT = "root"

_TIMER_PURPOSES: dict[Role | None, str] = {
    Role.TIMEOUT: "construct-timeout",
    Role.ATTEMPT: "attempt-timeout",
    Role.RETRY: "retry",
    Role.AFTER: "subscription-timeout",
    Role.RECOVERY: "recovery",
}


class WorkItem(Struct, eq=False):
    """An action's attempt, a timer, a subscription or a child run."""

    identity: JsonObject
    step: StepId
    """The engine's step whose outcome ends this work."""
    opening: Opening | None = None
    """A read has none."""
    closing: Closing | None = None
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
        """The key of an action's attempt."""
        generation = f"@{self.identity['generation']}" if "generation" in self.identity else ""
        return f"{self.path}{generation}#{self.identity['attempt']}"

    @property
    def subscription(self) -> JsonObject:
        """The `name`, `event` and `match` that a subscription listens for."""
        assert self.opening is not None
        name = step_path.last(self.path).text
        return next(listed for listed in subscriptions_of(self.opening) if listed["name"] == name)

    @property
    def attempt_entry(self) -> JsonObject | None:
        """An action's entry in the snapshot's `attempts`, if it has one."""
        ended = self.closing
        if not isinstance(ended, ActionEnded):
            return None
        if ended.cause and ended.cause != "lost" and not self.opening:
            return {"outcome": "failure", "code": "flow.timeout"} if ended.cause == "timeout" else None
        value: JsonObject = ended.value or {}
        if not (ended.cause or ended.code):
            return {"outcome": "success", "result": workfile_json.decode(value["value"])}
        entry = {"outcome": "unknown" if ended.cause else "failure", "code": ended.code or AMBIGUOUS}
        details = workfile_json.decode(value.get("error", value).get("details", "null"))
        return entry if details is None else entry | {"details": details}


def subscriptions_of(wait: Opening) -> list[JsonObject]:
    return list(wait.payload.arguments["request"]["events"])


class WorkTable:
    """All the work of a timeline so far.

    The engine counts generations for each body of steps, and the protocol counts them for each run. So the
    table follows the run's recoveries, and counts for itself.
    """

    def __init__(self, version: int) -> None:
        self.items: list[WorkItem] = []
        self._version = version
        self._run_generations = {ROOT: 0}
        """The current generation of each run."""
        self._highest_generations: Counter[str] = Counter()
        self._step_generations: dict[str, int] = {}
        """The generation in which each step began."""
        self._recoveries: dict[str, tuple[int, int]] = {}
        """By the step that failed, the generations from which and to which its last recovery goes."""
        self._event_waits: set[str] = set()
        """The paths of the `wait_for` steps."""
        self._counts: Counter[str] = Counter()
        """How many attempts or occurrences there have been, by their identity without that number."""

    # Generations

    def run_of(self, path: str) -> str:
        runs = [run for run in step_path.above(path) if run in self._run_generations]
        return runs[-1] if runs else ROOT

    def run_began(self, run: str) -> None:
        self._run_generations[run] = self._highest_generations[run] = 0

    def step_began(self, path: str, *, waits_for_event: bool) -> None:
        self._step_generations[path] = self._generation_of(self.run_of(path))
        if waits_for_event:
            self._event_waits.add(path)

    def recovery_decided(self, step: str, redo: Sequence[str]) -> tuple[int, int]:
        """Returns the generations from which and to which it goes."""
        run = self.run_of(step)
        self._highest_generations[run] += 1
        source, target = self._recoveries[step] = self._run_generations[run], self._highest_generations[run]
        current = self._generation_of(run)
        for path in [path for path in self._step_generations if step_path.is_within(path, *redo)]:
            self._step_generations[step_path.join(path, Role.UNDO)] = current
        self._step_generations[step_path.join(step, Role.RECOVERY)] = current - source + target
        return source, target

    def recovery_begun(self, step: str) -> tuple[int, int]:
        source, target = self._recoveries[step]
        self._run_generations[self.run_of(step)] = target
        return source, target

    def _generation_of(self, run: str) -> int:
        """A child run counts on from the generation of its call."""
        of_call = 0 if run == ROOT else self._step_generations.get(run, 0)
        return of_call + self._run_generations[run]

    def _with_generation(self, identity: JsonObject, path: str) -> JsonObject:
        if self._version == 1:
            return identity
        run = self.run_of(path)
        steps = [step for step in (*step_path.above(path), path) if step in self._step_generations]
        # The work of a state belongs to no step.
        is_of_run = not steps or steps[-1] == run
        generation = self._generation_of(run) if is_of_run else self._step_generations[steps[-1]]
        return identity | {"generation": generation}

    # Looking work up

    def find(self, identity: JsonObject) -> WorkItem | None:
        return next((work for work in reversed(self.items) if work.identity == identity), None)

    def ended_by(self, step: StepId, *kinds: str) -> list[WorkItem]:
        return [work for work in self.items if work.step == step and work.kind in kinds]

    def action(self, step: StepId) -> WorkItem:
        """Adds it if it is new."""
        found = self.ended_by(step, "action")
        return found[0] if found else self._add_counted(step, self.next_attempt(step), "attempt")

    def next_attempt(self, step: StepId) -> JsonObject:
        """The identity that the action would get now."""
        return self._next_identity(step, "attempt", kind="action", path=step.untried)

    # Adding work

    def add_attempt_timeout(self, action: WorkItem) -> WorkItem:
        timer = {"kind": "timer", "purpose": "attempt-timeout", "occurrence": action.identity["attempt"]}
        return self._add(action.step, action.identity | timer)

    def add_timer(self, step: StepId) -> WorkItem:
        path, purpose = step.owner, _TIMER_PURPOSES.get(step.role, "wait")
        if step.role == Role.INTERVAL:
            path = step_path.without_index(path)
        elif step.role == Role.TIMEOUT and path in self._event_waits:
            purpose = "subscription-timeout"
        identity = self._next_identity(step, "occurrence", kind="timer", path=path, purpose=purpose)
        work = self._add_counted(step, identity, "occurrence")
        if step.role == Role.ATTEMPT:
            work.identity["attempt"] = identity["occurrence"]
        return work

    def add_subscription(self, step: StepId, name: str) -> WorkItem:
        path = step.untried if step.untried in self._event_waits else step_path.join(step.untried, name)
        identity = self._next_identity(step, "occurrence", kind="subscription", path=path)
        return self._add_counted(step, identity, "occurrence")

    def add_child(self, wait: StepId, call: str) -> WorkItem:
        """`wait` stands for the child run. The work ends with the notice that its caller gets."""
        notice = StepId(step_path.parent(wait.path), wait.generation, wait.attempt).helper(Role.NOTICE)
        return self._add(notice, self._with_generation({"kind": "child", "path": call}, call))

    def _next_identity(self, step: StepId, counter: str, **members: str) -> JsonObject:
        identity = self._with_generation(members, step.untried)
        return identity | {counter: self._counts[workfile_json.encode(identity)] + 1}

    def _add_counted(self, step: StepId, identity: JsonObject, counter: str) -> WorkItem:
        self._counts[workfile_json.encode({key: identity[key] for key in identity if key != counter})] += 1
        return self._add(step, identity)

    def _add(self, step: StepId, identity: JsonObject) -> WorkItem:
        self.items.append(work := WorkItem(identity, step))
        return work
