"""Takes a transcript's events in order, and refuses one that cannot follow those before it."""

from conformance.runner.canonical import Record, Value, encode, same
from conformance.runner.comparing import require, require_same
from conformance.runner.judges.timeline import paths, shapes, snapshots
from conformance.runner.judges.timeline.recoveries import Recoveries
from conformance.runner.judges.timeline.shapes import ENDINGS, SUCCESSES


class Ledger:
    def __init__(self, timeline: Record) -> None:
        self.version: int = timeline["version"]
        self.snapshot = snapshots.empty(self.version)
        self.events: list[Record] = []
        self.started: dict[str, Record] = {}
        """By its canonical text, as all work is here."""
        self.pending: set[str] = set()
        self.fenced = {encode(timeline["handles"][name]) for name in timeline.get("fences", ())}
        self.unrecorded: set[str] = set()
        """The reads that were in flight at a process loss."""
        self.answers: Record = {}
        """By attempt, what has been delivered and applied."""
        self.received: Record = {}
        """The same by subscription path."""
        self.selected: Record = {}
        """Every attempt's entry, a superseded one too."""
        self.results: Record = {}
        self.recoveries = Recoveries(self.snapshot, timeline["handles"])
        self._starting: set[str] = set()
        self._unbound: set[str] = set()
        self._evaluating: set[str] = set()
        self._requested: set[str] = set()
        self._cancelled: set[str] = set()

    def take(self, events: list[Record]) -> None:
        """Those of one observation, which leaves nothing half done."""
        for event in events:
            shapes.check_event(event, self.version)
            self._admit(event)
            if self.version > 1:
                self.recoveries.admit(event)
            snapshots.apply(self.snapshot, event)
            self.events.append(event)
        require(not self._starting, f"the step {min(self._starting, default='')} starts, but is not active")
        self.recoveries.require_whole()
        if self.snapshot["runs"].get("root") in ENDINGS:
            require(
                not self.pending, f"the run has ended, and {min(self.pending, default='')} is not released"
            )
            for area in ("runs", "steps"):
                for path, state in self.snapshot[area].items():
                    require(state not in ("active", "held"), f"the run has ended, and {path} is {state}")

    def is_released(self, work: Record) -> bool:
        return encode(work) in self.started and encode(work) not in self.pending

    def _admit(self, event: Record) -> None:
        path = event.get("path", "")
        match event["kind"], event.get("area"):
            case "start", _:
                self._start(event["work"])
            case "release", _:
                name = encode(event["work"])
                require(name in self.pending, f"{name} is released, but is not pending")
                self.pending.remove(name)
            case "prepared", _:
                require(encode(event["work"]) in self.fenced, f"{encode(event['work'])} has no fence")
            case "step-start", _:
                self._require_open(path, f"the step {path} starts")
                self._require_new(path)
                self._starting.add(path)
                self._unbound.add(path)
            case "cancel-requested", _:
                self._requested.add(path)
            case "cancel-effective", _:
                require(path in self._requested, f"nobody asked to cancel {path}")
                self._require_open(f"{path}.", "a cancellation takes effect")
                self._cancelled.add(path)
            case "output-start", _:
                self._require_open(f"{path}.", "outputs are evaluated")
                self._evaluating.add(path)
            case "outputs", _:
                self._require_open(f"{path}.", "outputs are selected")
                require(path in self._evaluating, f"the outputs of {path} have no output-start")
                require(path not in self.results, f"the outputs of {path} are selected twice")
                self.results[path] = event["value"]
            case "state", "runs":
                self._run_becomes(path, event["value"])
            case "state", "steps":
                self._step_becomes(path, event["value"])
            case "state", "bindings":
                require(path in self._unbound, f"{path} is bound, though it has not just succeeded")
                self._unbound.remove(path)
            case "state", "attempts":
                self._select(path, event["value"])
            case "state", "decisions":
                require(self.snapshot["steps"].get(path) == "active", f"{path} decides, but is not active")
            case "remove", "runs":
                self._forget(path)

    def _start(self, work: Record) -> None:
        name = encode(work)
        self._require_open(work["path"], f"{name} starts")
        require(name not in self.fenced, f"{name} starts before its fence is released")
        may_repeat = name in self.unrecorded or (work["kind"] == "child" and name not in self.pending)
        require(may_repeat or name not in self.started, f"{name} starts twice")
        counter = "occurrence" if "occurrence" in work else "attempt"
        if work.get(counter, 1) > 1:
            earlier = shapes.without(work, "attempt") | {counter: work[counter] - 1}
            last = [text for text, each in self.started.items() if earlier.items() <= each.items()]
            require(last and last[0] not in self.pending, f"{name} starts before the one before it has ended")
        if work["kind"] == "child":
            self._forget(work["path"])
        self.unrecorded.discard(name)
        self.started[name] = work
        self.pending.add(name)

    def _run_becomes(self, run: str, state: str) -> None:
        was = self.snapshot["runs"].get(run)
        is_begun = state == "active" and (was is None or run != "root")
        require(is_begun or was in ("active", "held"), f"the run {run} goes from {was} to {state}")
        early = [path for path in self.snapshot["steps"] if was is None and path.startswith(f"{run}.")]
        require(not early, f"the run {run} begins after its steps")
        require(state not in SUCCESSES or run in self.results, f"the run {run} is {state} without outputs")
        if state in ENDINGS and run in self._cancelled:
            require_same(state, "cancelled", f"the run {run}, after its cancellation")

    def _step_becomes(self, path: str, state: str) -> None:
        if state == "active":
            require(path in self._starting, f"the step {path} is active without a step-start")
            self._starting.remove(path)
            return
        if self.snapshot["steps"].get(path) != "active":
            self._require_new(path)
            self._require_open(path, f"the step {path} is {state}")
            require(state in ("skipped", "suppressed", "failed"), f"the step {path} is {state} unstarted")
        elif state != "succeeded":
            require(path in self._unbound, f"the step {path} is {state}, but is bound")
            self._unbound.remove(path)

    def _select(self, key: str, answer: Value) -> None:
        actions = (each for each in self.started.values() if each["kind"] == "action")
        require(key in map(paths.key_of, actions), f"the attempt {key} has an entry, but never started")
        require(key not in self.selected, f"the attempt {key} is selected twice")
        is_cut_off = answer["outcome"] == "unknown" or answer.get("code") == "flow.timeout"
        require(
            is_cut_off or same(answer, self.answers.get(key)), f"no delivery to {key} gave {encode(answer)}"
        )
        self.selected[key] = answer

    def _require_new(self, path: str) -> None:
        """Only a step around it, by trying again, can have a step run twice with no removal between."""
        steps = self.snapshot["steps"]
        is_inner = paths.is_within(path, steps.keys() - {path})
        require(path not in steps or (is_inner and steps[path] != "active"), f"the step {path} runs again")

    def _require_open(self, path: str, what: str) -> None:
        runs = self.snapshot["runs"]
        for run in paths.runs_around(path, runs):
            require(runs.get(run) in ("active", "held"), f"{what} while the run {run} is {runs.get(run)}")
            require(run not in self._cancelled, f"{what} after the cancellation of {run}")

    def _forget(self, run: str) -> None:
        self._cancelled.discard(run)
        self._evaluating.discard(run)
        self.results.pop(run, None)
