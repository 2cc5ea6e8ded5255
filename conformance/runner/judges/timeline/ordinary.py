"""That the response which any trace has agrees with the timeline beside it."""

from collections import defaultdict

from conformance.runner.canonical import Record, Value, same
from conformance.runner.comparing import require, require_members, require_same
from conformance.runner.judges.timeline import paths
from conformance.runner.judges.timeline.ledger import Ledger


def require_agreement(ledger: Ledger, response: Record) -> None:
    outcome = {"waiting": "active"}.get(response["outcome"], response["outcome"])
    require_same(ledger.snapshot["runs"].get("root"), outcome, "the root in the last snapshot")
    ended = {path: each for path, each in _assigned(ledger, "steps") if each != "active"}
    require_same(response["steps"], ended, "the response's steps, by the events")
    require_same(ledger.results.get("root"), response.get("outputs"), "the root's outputs event")
    _require_bindings(ledger, response["bindings"])
    _require_dispatches(ledger, response)


def _assigned(ledger: Ledger, area: str) -> list[tuple[str, Value]]:
    """Also what a recovery has since taken back."""
    states = (each for each in ledger.events if each["kind"] == "state" and each["area"] == area)
    return [(each["path"], each["value"]) for each in states]


def _require_bindings(ledger: Ledger, bindings: Record) -> None:
    bound = {path: each for path, each in ledger.snapshot["bindings"].items() if "." not in path}
    require_members(bindings, bound, "the response's bindings")
    earlier = dict(_assigned(ledger, "bindings"))
    for name, value in bindings.items():
        require(
            value is None or same(value, earlier.get(name)), f"the response binds {name}, and no event does"
        )


def _require_dispatches(ledger: Ledger, response: Record) -> None:
    started = defaultdict(list)
    for each in ledger.events:
        if each["kind"] == "start" and each["work"]["kind"] == "action":
            started[each["work"]["path"]].append(paths.key_of(each["work"]))
    told = {path: len(each) for path, each in response["dispatched"].items() if each}
    counted = {path: len(keys) for path, keys in started.items()}
    require_same(told, counted, "the response's dispatches, by the starts")
    if ledger.version == 1:
        return
    retained = response["timeline"]["observations"][-1]["retained"]
    entries = retained["superseded"] | retained["operations"]
    for path, keys in started.items():
        for key, arguments in zip(keys, response["dispatched"][path], strict=True):
            if key in entries:
                require_same(arguments, entries[key]["arguments"], f"the response's arguments of {key}")
