"""What a reduction or an override must leave. The judge works that out from the source."""

from collections.abc import Collection

from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_same
from conformance.runner.judges.history.shapes import mapping


def judge(case: Case, told: Record) -> dict[str, Record]:
    """Returns the views by name."""
    source, requests = told["source"], case.data["history"].get("reductions", [])
    views = {"original": source}
    require(
        ("reduction" in told) == ("reduce" in case.data), "there is a reduction just if reduce asks for one"
    )
    if classes := case.data.get("reduce"):
        keys = [key for key, entry in source["payloads"].items() if entry["class"] in classes]
        views["reduced"] = _reduced(source, keys)
        require_copy(told["reduction"], views["reduced"], "the reduction")
    done = closed(told.get("reductions", {}), "reductions", [e["id"] for e in requests if "refusal" not in e])
    refused = [each["id"] for each in requests if "refusal" in each]
    refusals = closed(told.get("reduction_refusals", {}), "reduction_refusals", refused)
    for each in requests:
        name, before = each["id"], views[each["from"]]
        _require_present(before, each["remove"])
        if name in refused:
            refusal = closed(refusals[name], f"the refusal of {name}", ("diagnostic", "source_after"))
            require_same(refusal["diagnostic"], each["refusal"], f"the refusal of {name}")
            require_copy(refusal["source_after"], before, f"the source after {name} was refused")
        else:
            views[name] = _reduced(before, each["remove"])
            require_copy(done[name], views[name], f"the reduction {name}")
    return views


def overridden(view: Record, texts: Record) -> Record:
    _require_present(view, texts)
    for key in texts:
        require("value" in view["payloads"][key], f"{key} has no value to override")
    return _changed(view, {key: {"value": text} for key, text in texts.items()})


def require_copy(actual: Value, expected: Value, what: str) -> None:
    """As `require_same`, but a history is long, so it names the member that differs."""
    if not isinstance(expected, dict):
        require_same(actual, expected, what)
        return
    for key in mapping(actual, what):
        require(key in expected, f"{what} cannot have {key}")
    for key, value in expected.items():
        require(key in actual, f"{what} lacks {key}")
        require_copy(actual[key], value, f"{what}[{key}]")


def _reduced(view: Record, keys: Collection[str]) -> Record:
    return _changed(view, {key: {"removed": True} for key in keys})


def _changed(view: Record, states: Record) -> Record:
    """Gives these primary payloads and their aliases another state, unless they are withheld."""

    def changed(key: str, entry: Record) -> Record:
        if "withheld" in entry or not (state := states.get(entry.get("occurrence", key))):
            return entry
        return {name: entry[name] for name in ("class", "occurrence") if name in entry} | dict(state)

    return view | {"payloads": {key: changed(key, entry) for key, entry in view["payloads"].items()}}


def _require_present(view: Record, keys: Collection[str]) -> None:
    for key in keys:
        require(key in view["payloads"], f"the source lacks {key}")
