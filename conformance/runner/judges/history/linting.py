"""The format of a case's `history`."""

from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_same
from conformance.runner.judges.history import controls, shapes
from conformance.runner.judges.timeline.shapes import DURABLE, is_name, listed

_EXPECTED = "diagnostic", "evaluations", "effects", "decisions", "compatibility", "state", "source", "pins"


def lint(case: Case) -> None:
    data = case.data
    history = closed(data["history"], "history", ("version", "at", "expect", "operations"), ("reductions",))
    require_same(history["version"], 1, "history.version")
    require({DURABLE, "replay"} <= set(data["requires_profiles"]), f"a history requires {DURABLE} and replay")
    _lint_capture(data, history["at"])
    _lint_assertions(history["expect"], "history.expect", "pins", "ranges")
    views = _views(data, listed(history.get("reductions", []), "reductions"))
    operations = listed(history["operations"], "operations")
    require(operations, "a history has no operations")
    for operation in operations:
        controls.lint(operation, data, views)
        _lint_expect(operation)
    controls.distinct([each["id"] for each in operations], "the IDs of the operations")
    unused = views - {"original", *(each.get("view") for each in operations)}
    require(not unused, f"no operation uses the view {', '.join(sorted(unused))}")
    if any("refusal" in each for each in history.get("reductions", ())):
        goes_on = [(each["operation"], each.get("view", "original")) for each in operations]
        require(
            ("continue", "original") in goes_on, "after a refusal, an operation must continue the original"
        )


def _lint_capture(data: Record, at: Value) -> None:
    timeline = data.get("timeline", {"version": 2, "operations": []})
    require(timeline.get("version") == 2, "a history is acquired by a timeline of version 2")
    named = [each.get("id") for each in timeline["operations"]]
    require((at == "terminal") != (at in named), "at is either terminal or an operation of the timeline")
    if at == "terminal":
        require(
            data["expect"]["outcome"] not in ("held", "waiting"), "at is terminal, but the run does not end"
        )
    if "reduce" in data:
        require(at == "terminal", "reduce needs at: terminal")
        classes = controls.distinct(data["reduce"], "reduce")
        require(set(classes) <= set(shapes.CLASSES), "reduce names an unknown class")


def _views(data: Record, reductions: list[Value]) -> set[str]:
    views = {"original", *["reduced"] * ("reduce" in data)}
    for each in reductions:
        closed(each, "a reduction", ("id", "from", "remove"), ("refusal",))
        require(each["from"] in list(views), f"the reduction {each['id']} is from no earlier view")
        for key in controls.distinct(each["remove"], "remove"):
            controls.check_primary(key)
        if "refusal" in each:
            shapes.check_diagnostic(each["refusal"], "retained")
            require(data["history"]["at"] != "terminal", "only a run that has not ended refuses a reduction")
        else:
            views.add(each["id"])
    controls.distinct(["original", "reduced", *(each["id"] for each in reductions)], "the IDs of the views")
    return views


def _lint_expect(operation: Record) -> None:
    alternatives = [operation["expect"]]
    if "any_of" in shapes.mapping(operation["expect"], "expect"):
        alternatives = listed(closed(operation["expect"], "expect", ("any_of",))["any_of"], "any_of")
        require(len(alternatives) > 1, "any_of has fewer than two alternatives")
    for each in alternatives:
        closed(each, f"what {operation['id']} expects", ("status",), _EXPECTED)
        shapes.check_outcome(each, operation["operation"], is_expected=True)
        shapes.check_pins(each.get("pins", {}))
        for key in each.keys() & {"state", "source"}:
            _lint_assertions(each[key], key)


def _lint_assertions(expect: Value, what: str, *further: str) -> None:
    closed(expect, what, (), ("facts", "payloads", *further))
    require(expect and all(expect.values()), f"{what} asserts nothing")
    for name, fact in closed(expect.get("facts", {}), f"{what}.facts", (), shapes.FACTS).items():
        (listed if name == "superseded" else shapes.mapping)(fact, f"the fact {name}")
    for key, entry in shapes.mapping(expect.get("payloads", {}), f"{what}.payloads").items():
        shapes.check_payload(key, entry)
    shapes.check_pins(expect.get("pins", {}))
    for each in listed(expect.get("ranges", []), "ranges"):
        path = listed(closed(each, "a range", ("path", "min", "max"))["path"], "a range's path")
        require(path[:1] == ["facts"] and all(map(is_name, path)), "a range's path leads to no fact")
        is_numeric = {type(each["min"]), type(each["max"])} <= {int, float}
        require(is_numeric and each["min"] <= each["max"], "a range has no numbers in it")
