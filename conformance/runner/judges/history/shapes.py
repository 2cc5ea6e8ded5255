"""The forms of payloads, facts and the records of an operation, which cases and responses share."""

import re

from conformance.runner.canonical import Record, Value, encode, is_canonical
from conformance.runner.comparing import closed, require
from conformance.runner.judges.timeline.shapes import is_count, is_name, listed

FACTS = (
    *("runs", "steps", "codes", "decisions", "generations", "suppression", "dispatch", "superseded"),
    *("stops", "timers", "subscriptions", "children", "recovery", "contexts"),
)
CLASS_OF = {
    **dict.fromkeys(("input", "trigger"), "inputs"),
    "arguments": "arguments",
    **dict.fromkeys(("result", "details", "binding", "agent-tools"), "results"),
    "event": "events",
    "output": "outputs",
}
"""By the kind with which a primary key begins."""
CLASSES = tuple(dict.fromkeys(CLASS_OF.values()))

STATUSES = {
    "reconstruct": ("reconstructed", "refused"),
    "reevaluate": ("matched", "diverged", "refused"),
    "continue": ("continued", "held", "refused"),
}
STATELESS = "refused", "diverged"
ECHOED = "damage", "dependencies", "context", "environment", "resolve"

DISPATCH_OF = {"success": "succeeded", "failure": "failed", "unknown": "ambiguous"}
AMBIGUOUS = "flow.action_ambiguous"

INVOKING = "action", "clock", "reconciliation", "compensation", "child", "agent"
_EFFECTS = *INVOKING, "timer", "retry", "event", "filter", "expression"
_DIMENSIONS = (
    *("generation", "artifact", "connection", "arguments", "dry-run"),
    *("timeout", "attempts", "profile-inputs", "result"),
)
_CODES = {
    "unsupported-standard": "deployment.version",
    **dict.fromkeys(("content-unavailable", "digest-mismatch", "version-conflict"), "deployment.dependency"),
    "invalid-artifact": "dependency.invalid",
}
BEFORE_EVALUATION = *_CODES, "inconsistent-history"
_DIAGNOSTICS: dict[str, dict[str, tuple[str, ...]]] = {
    "refused": {
        **dict.fromkeys(_CODES, ("code",)),
        "inconsistent-history": (),
        "missing-payload": ("class",),
    },
    "diverged": {"divergence": ("recorded", "evaluated"), "unrecorded-boundary": ("evaluated",)},
    "retained": {"nonterminal-required": ("class",)},
}

INVOCATION = re.compile(r"[^@#]+@\d+#([1-9]\d*|child|agent)")
TIMER = re.compile(r"[^@#]+@\d+#(wait(?:-\d+)?|recovery|retry-[1-9]\d*)")
"""Not a timeout, which belongs to what it bounds."""
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


def mapping(value: Value, what: str) -> Record:
    require(isinstance(value, dict), f"{what} is not a map")
    return dict(value)


def check_text(text: Value, what: str) -> None:
    require(is_canonical(text), f"{what} is not canonical JSON text: {encode(text)}")


def check_boundary(boundary: Value, form: re.Pattern[str], what: str) -> None:
    require(is_name(boundary) and form.fullmatch(boundary), f"{encode(boundary)} is not {what}'s boundary")


def check_pins(pins: Value) -> None:
    for name, digest in mapping(pins, "pins").items():
        require(is_name(digest) and _DIGEST.fullmatch(digest), f"the pin {name} is no digest")


def check_payload(key: str, entry: Value) -> None:
    what, states = f"the payload {key}", ("value", "withheld", "removed")
    closed(entry, what, ("class",), (*states, "occurrence"))
    kind, _, name = key.partition(":")
    require(kind and name, f"{what} has no kind")
    require(entry["class"] in CLASSES, f"{what} has no known class")
    require(
        sum(state in entry for state in states) == 1, f"{what} must have a value, or be withheld or removed"
    )
    require(entry.get("withheld", True) is entry.get("removed", True) is True, f"{what} has a false marker")
    if "value" in entry:
        check_text(entry["value"], what)
    if kind in CLASS_OF:
        require(entry["class"] == CLASS_OF[kind], f"{what} is of the class {CLASS_OF[kind]}")
        require("occurrence" not in entry, f"{what} is primary, and cannot be an alias")


def check_evaluation(evaluation: Value, *, is_expected: bool = False) -> None:
    closed(evaluation, "an evaluation", ("boundary", "value", *["after"] * (not is_expected)), ("after",))
    require(is_name(evaluation["boundary"]), "an evaluation has no boundary")
    require(is_count(evaluation.get("after", 0)), "an evaluation's after is no count")
    check_text(evaluation["value"], f"the evaluation of {evaluation['boundary']}")


def check_effect(effect: Value) -> None:
    kind = mapping(effect, "an effect").get("kind")
    require(kind in _EFFECTS, f"{encode(effect)} is of no kind of effect")
    closed(
        effect,
        f"an effect of kind {kind}",
        ("kind", "boundary", "after", *["arguments"] * (kind in INVOKING)),
    )
    require(is_name(effect["boundary"]) and is_count(effect["after"]), f"{encode(effect)} has no place")
    if kind in INVOKING:
        check_boundary(effect["boundary"], INVOCATION, "an invocation")
        check_text(effect["arguments"], f"the arguments of {effect['boundary']}")


def check_decision(decision: Value) -> None:
    kind: Value = mapping(decision, "a decision").get("kind")
    if kind == "resolve":
        check_answer(decision, ("success", "failure"), "kind", "actor")
        return
    members = {"reuse": (), "invalidate": ("discarded",), "live": ("complete",)}
    require(kind in list(members), f"{encode(decision)} is of no kind of decision")
    closed(decision, f"a decision to {kind}", ("kind", "boundary", *members[kind]))
    require(is_name(decision["boundary"]), "a decision has no boundary")
    require(decision.get("complete", True) is True, "the run went live before its state was complete")
    if kind == "invalidate":
        first = listed(decision["discarded"], "discarded")[:1]
        require(
            first == [decision["boundary"]], "what is discarded does not begin at the invalidated boundary"
        )


def check_answer(answer: Value, outcomes: tuple[str, ...], *names: str) -> None:
    """A canned response or an operator's decision. `names` are its further members."""
    outcome: Value = mapping(answer, "an answer").get("outcome")
    require(outcome in outcomes, f"{encode(answer)} has no known outcome")
    carried = {"success": ("result",), "failure": ("code",), "unknown": ()}[outcome]
    closed(answer, f"an answer of {outcome}", ("boundary", "outcome", *names, *carried))
    require(all(is_name(answer[name]) for name in (*names, *carried)), f"{encode(answer)} lacks some text")
    check_boundary(answer["boundary"], INVOCATION, "an invocation")
    if outcome == "success":
        check_text(answer["result"], f"the result for {answer['boundary']}")


def check_finding(finding: Value) -> None:
    closed(finding, "a finding", ("boundary", "dimension", "compatible"))
    check_boundary(finding["boundary"], INVOCATION, "an invocation")
    require(finding["dimension"] in _DIMENSIONS, f"{encode(finding)} is of no dimension")
    require(
        isinstance(finding["compatible"], bool), f"{encode(finding)} does not say whether it is compatible"
    )


def check_diagnostic(diagnostic: Value, status: str) -> None:
    """The status of a reduction that is refused is `retained`."""
    reason: Value = mapping(diagnostic, "the diagnostic").get("reason")
    require(reason in list(_DIAGNOSTICS[status]), f"{encode(reason)} is no reason to be {status}")
    closed(diagnostic, f"a diagnostic of {reason}", ("reason", "boundary", *_DIAGNOSTICS[status][reason]))
    require(is_name(diagnostic["boundary"]), "the diagnostic has no boundary")
    require(diagnostic.get("class", "inputs") in CLASSES, "the diagnostic has no known class")
    if code := _CODES.get(reason):
        require(
            [diagnostic["boundary"], diagnostic["code"]] == ["root", code], f"{reason} is {code}, at root"
        )
    for key in diagnostic.keys() & {"recorded", "evaluated"}:
        check_text(diagnostic[key], f"what was {key}")
    if reason == "divergence":
        require(diagnostic["recorded"] != diagnostic["evaluated"], "a divergence has two equal values")


def check_outcome(told: Record, operation: str, *, is_expected: bool = False) -> None:
    """What an observation and an expectation have in common."""
    status = told["status"]
    require(status in STATUSES[operation], f"{operation} cannot end {encode(status)}")
    require(("diagnostic" in told) == (status in STATELESS), f"it is {status}, and its diagnostic disagrees")
    require("state" not in told or status not in STATELESS, f"it is {status}, and has a state")
    evaluations = listed(told.get("evaluations", []), "evaluations")
    for each in evaluations:
        check_evaluation(each, is_expected=is_expected)
    require(not evaluations or operation != "reconstruct", "reconstructing evaluates nothing")
    checks = {"effects": check_effect, "decisions": check_decision, "compatibility": check_finding}
    for key, check in checks.items():
        for each in listed(told.get(key, []), key):
            check(each)
        require(not told.get(key) or status in ("continued", "held"), f"it is {status}, and has {key}")
    if status in STATELESS:
        check_diagnostic(told["diagnostic"], status)
        _check_last_evaluation(told["diagnostic"], evaluations)


def _check_last_evaluation(diagnostic: Record, evaluations: list[Record]) -> None:
    reason = diagnostic["reason"]
    require(not evaluations or reason not in BEFORE_EVALUATION, f"{reason} comes before any evaluation")
    if "evaluated" in diagnostic:
        last = [(each["boundary"], each["value"]) for each in evaluations[-1:]]
        is_last = last == [(diagnostic["boundary"], diagnostic["evaluated"])]
        require(is_last, "the evaluations do not end where it diverges")
