"""What each control must have done, and what it must have left alone, given the status that is reported."""

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import closed, require, require_members, require_same
from conformance.runner.judges.timeline import paths, shapes, snapshots
from conformance.runner.judges.timeline.ledger import Ledger
from conformance.runner.judges.timeline.restarts import Processes
from conformance.runner.judges.timeline.shapes import ENDINGS, SUCCESSES, without

_EXTRAS = {
    ("await", "reached"): ["matched"],
    ("await_fence", "reached"): ["matched"],
    ("resolve", "refused"): ["reason"],
    ("recover", "refused"): ["reason"],
    ("storage", "applied"): ["storage"],
    ("interrupt", "interrupted"): ["lifecycle"],
    ("restore", "restored"): ["lifecycle"],
    ("restore", "refused"): ["lifecycle", "diagnostic"],
}
_ECHOES = "cancel-requested", "resolution", "recovery-authorization"


class Controls:
    def __init__(self, timeline: Record, ledger: Ledger) -> None:
        self._handles: Record = timeline["handles"]
        self._ledger = ledger
        self._processes = Processes(ledger)
        self._previous: Record = {}
        self._is_settled = False
        """Whether nothing is runnable, so that whatever happens next is the doing of the next control."""
        self._is_blocked = False
        self._waiting: tuple[Record, list[Record]] | None = None
        """The operation that waits for storage, and its events so far."""

    def observe(self, operation: Record, observation: Record) -> None:
        control, status = shapes.control_of(operation), observation.get("status")
        is_pending = self._is_blocked and control in shapes.COMMITTING
        statuses = ("pending",) if is_pending else shapes.STATUSES[control]
        require(status in statuses, f"the status: expected {' or '.join(statuses)}, got {status}")
        members = "id", "status", "events", "snapshot", *_EXTRAS.get((control, str(status)), ())
        closed(observation, "the observation", members, ("retained",))
        require(isinstance(observation.get("retained", {}), dict), "retained is not a map")
        events = shapes.listed(observation["events"], "events")

        if control == "storage":
            self._storage(operation, observation)
        elif control in ("interrupt", "restore"):
            self._processes.observe(operation, observation, self._previous)
            self._is_blocked, self._waiting = False, None
            self._carry_out(operation, observation)
        elif self._is_blocked:
            self._blocked(operation, observation)
        else:
            self._carry_out(operation, observation)
        snapshots.require_equal(observation["snapshot"], self._ledger.snapshot, "the snapshot")
        is_idle = self._is_settled and not events and status in ("late", "refused", "reached")
        self._is_settled = control == "settle" or self._is_blocked or is_idle
        self._previous = observation

    def _storage(self, operation: Record, observation: Record) -> None:
        require_same(observation["storage"], operation["storage"], "the echo of storage")
        waiting, earlier = self._waiting or (operation, [])
        self._is_blocked, self._waiting = not operation["storage"]["available"], None
        self._carry_out(waiting, observation, earlier)

    def _blocked(self, operation: Record, observation: Record) -> None:
        events = observation["events"]
        for event in events:
            require(event["kind"] == "cancel-requested", f"{encode(event)} is reported without a commit")
        require_same(observation["retained"], self._previous["retained"], "retained, without a commit")
        if observation["status"] == "pending":
            self._waiting = operation, events
        else:
            require_same(events, [], "the events")
        self._ledger.take(events)

    def _carry_out(self, operation: Record, observation: Record, earlier: Value = ()) -> None:
        control, status, events = shapes.control_of(operation), observation["status"], observation["events"]
        given, ledger = operation[control], self._ledger
        echoes = [each for each in (*earlier, *events) if each.get("kind") in _ECHOES]
        require_same(echoes, _echoes(control, given, observation), "the events that tell of the control")
        if status in ("late", "refused") and self._is_settled:
            for event in events:
                is_harmless = event in echoes or event["kind"] == "history"
                require(is_harmless, f"it is {status}, but has the effect {encode(event)}")
        if control in ("deliver", "expire"):
            return self._deliver(operation, observation)
        if control in shapes.REASONS:
            self._decide(control, given, observation)
        if control == "release_fence":
            ledger.fenced.discard(encode(self._handles[given]))
        is_open = control == "cancel" and ledger.snapshot["runs"].get(given) in ("active", "held")
        ledger.take(events)
        if is_open:
            effective = {"kind": "cancel-effective", "path": given}
            has_ended = not self._is_settled and ledger.snapshot["runs"][given] in ENDINGS
            require(effective in events or has_ended, f"the cancellation of {given} has no effect")
        if control in ("await", "await_fence"):
            sought = {"kind": "start" if control == "await" else "prepared", "work": self._handles[given]}
            index = observation["matched"]
            require(shapes.is_count(index) and index < len(ledger.events), f"matched is {encode(index)}")
            require_same(ledger.events[index], sought, "the matched event")
        return None

    def _deliver(self, operation: Record, observation: Record) -> None:
        given, ledger = operation.get("deliver") or {"to": operation["expire"]}, self._ledger
        work, answer = self._handles[given["to"]], without(given, "to")
        is_late, was_released = observation["status"] == "late", ledger.is_released(work)
        require(is_late or not was_released, f"{given['to']} was released, so this is late")
        require(
            was_released or not (is_late and self._is_settled), f"{given['to']} was pending, and is not late"
        )
        if work["kind"] == "action" and not is_late:
            ledger.answers[paths.key_of(work)] = answer
        ledger.take(observation["events"])
        require(encode(work) in ledger.started, f"{given['to']} has not started")
        if work["kind"] == "subscription" and not is_late:
            ledger.received[work["path"]] = {"payload": given["result"], "delivery": operation["id"]}
            return
        require(ledger.is_released(work), f"{given['to']} is still pending")
        if work["kind"] == "action" and not is_late:
            require_members(ledger.selected, {paths.key_of(work): answer}, "attempts")
        elif work["kind"] == "child" and not is_late:
            self._require_notified(work["path"], answer)

    def _require_notified(self, run: str, notification: Record) -> None:
        told = [each for each in self._ledger.events if each.get("path") == run]
        endings = [e["value"] for e in told if e["kind"] == "state" and e["area"] == "runs"]
        ended = next((each for each in reversed(endings) if each in ENDINGS), "not ended")
        wanted = {"completed": SUCCESSES, "failure": ("failed",)}.get(notification["outcome"], ("cancelled",))
        require(ended in wanted, f"the child {run} is {ended}, which is not what was delivered")
        if ended in SUCCESSES:
            result = [each["value"] for each in told if each["kind"] == "outputs"][-1]
            require_same(result, notification["result"], f"the result of the child {run}")

    def _decide(self, control: str, given: Record, observation: Record) -> None:
        reason, is_allowed = observation.get("reason"), given.get("authorized", True)
        if observation["status"] == "refused":
            require(reason in shapes.REASONS[control], f"{encode(reason)} is no reason to refuse it")
        require(is_allowed or reason == "unauthorized", "it must be refused as unauthorized")
        require(not is_allowed or reason != "unauthorized", "it is authorized")
        if observation["status"] == "refused" or not self._is_settled:
            return
        require(self._ledger.snapshot["runs"]["root"] == "held", "it is applied to a run that is not held")
        first = next(each for each in observation["events"] if each["kind"] != "history")
        require(first["kind"] in _ECHOES, f"{encode(first)} comes before the decision is recorded")


def _echoes(control: str, given: Value, observation: Record) -> list[Record]:
    is_applied = observation["status"] == "applied"
    if control == "cancel":
        return [{"kind": "cancel-requested", "path": given}]
    if control == "resolve" and is_applied:
        return [{"kind": "resolution"} | without(given, "authorized")]
    if control == "recover" and (is_applied or observation.get("reason") == "unauthorized"):
        return [{"kind": "recovery-authorization"} | given]
    return []
