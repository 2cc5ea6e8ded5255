"""That a process was lost, and that another read back exactly what the first had committed."""

from conformance.runner.canonical import Record, encode
from conformance.runner.comparing import closed, require, require_members, require_same
from conformance.runner.judges.timeline import paths, shapes, snapshots
from conformance.runner.judges.timeline.ledger import Ledger

_REFUSALS = {"missing": "content-unavailable", "mismatch": "digest-mismatch"}


class Processes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._seen: set[str] = set()
        self._running: str | None = None

    def observe(self, operation: Record, observation: Record, previous: Record) -> None:
        """Before the ledger has the observation's events."""
        keys = "boundary", "stopped", "restored", "retained"
        lifecycle = closed(observation["lifecycle"], "lifecycle", ("mode", "instance"), keys)
        require(shapes.is_name(instance := lifecycle["instance"]), "lifecycle.instance is not a string")
        if observation["status"] != "restored":
            require_same(observation["events"], [], "the events")
            require_same(
                observation["retained"], previous["retained"], "retained, since the last observation"
            )
        if "interrupt" in operation:
            loss = {"mode": "process-loss", "boundary": operation["id"], "stopped": True}
            require_members(lifecycle, loss, "lifecycle")
            require(self._running in (None, instance), "the process that is lost is not the one that ran")
        else:
            require(instance not in self._seen, f"the process {instance} is not a new one")
            self._restore(operation["restore"], observation, previous["retained"])
        self._seen.add(instance)
        self._running = instance

    def _restore(self, given: Record, observation: Record, retained: Record) -> None:
        lifecycle, ledger = observation["lifecycle"], self._ledger
        is_restored = observation["status"] == "restored"
        require_members(lifecycle, {"mode": "process-restart", "boundary": given["from"]}, "lifecycle")
        if is_restored or "restored" in lifecycle:
            snapshots.require_equal(lifecycle.get("restored"), ledger.snapshot, "lifecycle.restored")
        if is_restored or "retained" in lifecycle:
            require_members(lifecycle, {"retained": retained}, "lifecycle")
        sources = (each["source"] for each in given.get("dependencies", ()))
        due = [{"code": "deployment.dependency", "reason": _REFUSALS[s]} for s in sources if s in _REFUSALS]
        if not is_restored:
            diagnostic = observation["diagnostic"]
            require(diagnostic in due, f"the dependencies give no cause for {encode(diagnostic)}")
            return
        require(not due, "it is restored without its dependencies")
        ledger.unrecorded = {
            name
            for name in ledger.pending
            if (work := ledger.started[name])["kind"] == "action"
            and paths.key_of(work) not in retained["operations"]
        }
