"""The judge of traces, on transcripts that no engine made."""

import copy

import pytest

from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch
from conformance.runner.judges import trace
from conformance.runner.verdicts import verdict_on

ABSENT = object()
HOLD = {"step": "pay", "code": "flow.action_ambiguous"}
OTHER = HOLD | {"step": "look"}
CASE = {
    "requirements": ["retry.budget"],
    "why": "A case with a little of everything.",
    "requires_profiles": [],
    "workfile": {"steps": [{"id": each, "action": "lab.pay"} for each in ("pay", "look", "unnamed", "idle")]},
    "files": {"child.yaml": "steps: [{id: a, set: {id: zz}}]", "note.txt": "{{ a }}"},
    "actions": [
        {"step": "pay", "outcome": "failure", "code": "lab.busy", "retry_after_ms": 5},
        {"step": "pay", "outcome": "success", "result": 1},
    ],
    "events": [{"step": "ok", "outcome": "received", "event": {}}],
    "agents": [{"step": "a", "proposals": [{"tool": "lab.look", "arguments": {}}, {"result": 1}]}],
    "expect": {
        "outcome": "completed",
        "steps": {"pay": "succeeded", "p.one.a": ["cancelled", "not_run"], "after": "not_run"},
        "codes": {"look": "lab.busy"},
        "bindings": {"scan.items[1].check": 1, "look": None},
        "outputs": {"n": 0.0},
        "dispatched": {"pay": [{"to": {"id": 1}}, {}], "look": 1, "pay.(undo)": 0},
    },
}
RESPONSE = {
    "outcome": "completed",
    "steps": {"pay": "succeeded", "look": "failed", "unnamed": "skipped"},
    "codes": {"look": "lab.busy"},
    "bindings": {"scan": {"items": [{"check": 0}, {"check": 1}]}, "look": None},
    "outputs": {"n": 0.0},
    "held_at": [],
    "dispatched": {"pay": [{"to": {"id": 1, "more": 2}, "n": 3}, {"n": 4}], "look": [{}]},
}
HELD = {"outcome": "held", "held_at": HOLD}
FAILED = {"outcome": "failed", "code": "lab.busy"}


def changed(record, where, value):
    holder = record = copy.deepcopy(record)
    *way, last = (int(key) if key.isdigit() else key for key in where.split("/"))
    for key in way:
        holder = holder[key]
    if value is ABSENT:
        del holder[last]
    else:
        holder[last] = value
    return record


def case(data):
    return Case("traces/a.yaml", "trace", data)


def ended(expect, **told):
    response = changed(RESPONSE, "outputs", ABSENT) | {"outcome": expect["outcome"]} | told
    return verdict_on(case(CASE | {"expect": expect}), response)


@pytest.mark.parametrize("response", [RESPONSE, changed(RESPONSE, "steps/p.one.a", "cancelled")])
def test_a_right_transcript_passes(response):
    trace.lint(case(CASE))
    assert verdict_on(case(CASE), response).result == "passed"


@pytest.mark.parametrize(
    "where, value, said",
    [
        ("outcome", "stopped", 'expected "completed", got "stopped"'),
        ("steps/pay", "skipped", "step pay: expected succeeded, got skipped"),
        ("steps/pay", ABSENT, "step pay: expected succeeded, got not_run"),
        ("steps/after", "succeeded", "step after: expected not_run"),
        ("steps/after", "not_run", "unknown outcome not_run"),
        ("steps/p.one.a", "succeeded", "expected cancelled or not_run"),
        ("steps/unnamed", "failed", "failed without a code"),
        ("steps", ABSENT, "malformed"),
        ("codes/look", "lab.declined", "the code of step look"),
        ("bindings/scan/items/1/check", 1.0, "expected 1, got 1.0"),
        ("bindings/scan/items/1/check", True, "expected 1, got true"),
        ("bindings/scan/items/1", ABSENT, "scan.items[1].check is absent"),
        ("bindings/scan/items", {"1": {"check": 1}}, "scan.items[1].check is absent"),
        ("bindings/look", ABSENT, "the binding look is absent"),
        ("outputs/n", -0.0, "the run's outputs"),
        ("outputs/more", None, "the run's outputs"),
        ("outputs", ABSENT, "must have outputs"),
        ("code", "lab.busy", "cannot have code"),
        ("held_at", [HOLD], "cannot have held_at"),
        ("dispatched/look", [{}, {}], "the dispatches of step look: expected 1, got 2"),
        ("dispatched/look", ABSENT, "the dispatches of step look: expected 1, got 0"),
        ("dispatched/look", {"n": 1}, "is not a list"),
        ("dispatched/pay.(undo)", [{}], "expected 0, got 1"),
        ("dispatched/pay/1", ABSENT, "the dispatches of step pay: expected 2, got 1"),
        ("dispatched/pay", [{"n": 4}, {"to": {"id": 1}}], "dispatch 1 of step pay lacks to"),
        ("dispatched/pay/0/to/id", 1.0, "expected 1, got 1.0"),
        ("dispatched/unnamed", [{}], "the step unnamed is skipped"),
        ("dispatched/unnamed.(source)", [{}], "the step unnamed is skipped"),
        ("dispatched/idle", [{}], "the step idle is not_run"),
        ("dispatched/idle[0]", [{}], "the step idle is not_run"),
        ("dispatched/zz", [{}], "the case has no step zz"),
        ("steps/zz", "succeeded", "the case has no step zz"),
        ("steps/idle", "succeeded", "idle succeeded, and was never dispatched"),
    ],
)
def test_a_wrong_transcript_fails(where, value, said):
    verdict = verdict_on(case(CASE), changed(RESPONSE, where, value))
    assert verdict.result == "failed" and said in verdict.why


@pytest.mark.parametrize(
    ("path", "stated", "result"),
    [
        ("idle", {}, "failed"),
        ("idle", {"idle": 1}, "passed"),
        ("idle.(source)", {}, "passed"),
        ("idle[0]", {}, "passed"),
    ],
)
def test_what_a_suppressed_step_may_have_dispatched(path, stated, result):
    response = changed(changed(RESPONSE, "steps/idle", "suppressed"), f"dispatched/{path}", [{}])
    assert verdict_on(case(changed(CASE, "expect/dispatched", stated)), response).result == result


def test_a_run_that_does_not_succeed_may_pass():
    assert ended(HELD, held_at=[HOLD], steps={"look": "failed"}).result == "passed"
    assert ended(HELD | {"held_at": [HOLD, OTHER]}, held_at=[OTHER, HOLD]).result == "passed"
    assert ended(FAILED, code="lab.busy").result == "passed"
    assert ended({"outcome": "waiting"}).result == "passed"


@pytest.mark.parametrize(
    "expect, told, said",
    [
        (HELD, {}, "must have held_at"),
        (HELD, {"held_at": [HOLD | {"step": "other"}, HOLD | {"code": "other"}]}, "held_at: expected"),
        (HELD, {"held_at": [HOLD, OTHER]}, "held_at: expected"),
        (HELD | {"held_at": [HOLD, OTHER]}, {"held_at": [HOLD]}, "held_at: expected"),
        (FAILED, {}, "must have code"),
        (FAILED, {"code": "lab.declined"}, "the run's code"),
        (FAILED, {"code": "lab.busy", "outputs": {}}, "cannot have outputs"),
    ],
)
def test_a_wrong_ending_fails(expect, told, said):
    verdict = ended(expect, **told)
    assert verdict.result == "failed" and said in verdict.why


@pytest.mark.parametrize(
    "where, value, said",
    [
        ("requires_profiles", ABSENT, "lacks requires_profiles"),
        ("action", [], "unknown key action"),
        ("deadlines", "pay", "deadlines has the wrong shape"),
        ("timeline", {}, "takes the place of actions"),
        ("reduce", ["results"], "needs a history"),
        ("trigger", {"binding": "nightly"}, "lacks payload"),
        ("cancel_after", {"at": "c", "only": "caller"}, "cancel_after.only"),
        ("actions/0/outcome", "failed", "no known outcome"),
        ("actions/0/code", ABSENT, "lacks code"),
        ("actions/1/with", {}, "unknown key with"),
        ("events/0/outcome", "timeout", "unknown key event"),
        ("agents/0/proposals", [], "no proposals"),
        ("agents/0/proposals/0", {"result": 2}, "a proposal lacks tool"),
        ("expect/outcome", "succeeded", "no outcome of a run"),
        ("expect/outcome", "failed", "has no outputs"),
        ("expect/code", "lab.busy", "has no code"),
        ("expect", {"outcome": "held"}, "expect.held_at is not a map"),
        ("expect/codes", ["lab.busy"], "expect.codes is not a map"),
        ("expect/steps/pay", "completed", "no known outcome"),
        ("expect/steps/pay", [], "no known outcome"),
        ("expect/bindings/scan[x]", 1, "no path into the bindings"),
        ("expect/dispatched/look", True, "neither a count"),
    ],
)
def test_a_malformed_case_is_refused(where, value, said):
    with pytest.raises(Mismatch, match=said):
        trace.lint(case(changed(CASE, where, value)))
