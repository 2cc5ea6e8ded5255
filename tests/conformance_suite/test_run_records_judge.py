"""The judge of workfile.run-records/1, on a transcript that is written here, and on wrong copies of it."""

import copy
import json

import pytest

from conformance.runner import documents
from conformance.runner.canonical import document_digest, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch
from conformance.runner.judges import run_records
from conformance.runner.verdicts import verdict_on

PROTOCOL = "workfile.run-records/1"
CASE = documents.load("""
requirements: [records.list]
why: Every operation.
capability: wf.run-records
workflows:
  top: {name: top, steps: [{id: down, call: leaf.yaml}]}
  leaf: {steps: [{id: pay, action: lab.pay, on_fail: {recover: {}}}]}
files: {next.yaml: "steps: []"}
runs:
  r: {workflow: top, actions: [{step: down.pay, outcome: failure, code: lab.busy}]}
  kid: {workflow: leaf, parent: {run: r, path: down}}
  next: {workflow: top, definition: next.yaml}
operations:
  - {id: start, operation: start, run: r, at: started}
  - {id: fresh, operation: get-run, run: r}
  - {id: advance, operation: advance, run: r, expect: {kid: {outcome: completed, code: null}}}
  - {id: next, operation: start, run: next, at: started}
  - {id: list, operation: list, members: [r, kid, next]}
  - id: step
    operation: get-step
    run: kid
    path: pay
    expect: {attempts: [{code: lab.busy}, {generation: 1}]}
  - {id: absent, operation: get-step, run: r, path: other, refusal: step-not-found}
  - id: run
    operation: get-run
    run: r
    entries: [{kind: recovery}, {kind: return}]
    payloads: [{path: [outputs], states: [present, not-recorded], value: '{"x-n":1.0}'}]
  - {id: again, operation: get-run, run: r}
  - {id: rest, operation: advance, run: r}
  - {id: baseline, operation: get-run, run: r}
  - {id: reduce, operation: reduce, run: r, classes: [results]}
  - {id: kid, operation: get-run, run: kid}
  - {id: evict, operation: evict, run: r}
  - {id: gone, operation: get-run, run: kid, refusal: run-not-retained}
  - {id: left, operation: list, workflow: top, members: [next]}
  - {id: forget, operation: forget, run: r}
""")
AT = "2026-01-01T00:00:00Z"
LATER = "2026-01-02T00:00:00Z"
DROP = object()
REMOVED, UNRECORDED, WITHHELD = ({"state": each} for each in ("removed", "not-recorded", "withheld"))


def present(value):
    return {"state": "present", "value": encode(value)}


def summary(run_id, workflow, outcome="completed", **more):
    told = {"runId": run_id, "workflow": workflow, "outcome": outcome, "dryRun": False, "startedAt": AT}
    return told | ({"endedAt": AT} if outcome == "completed" else {}) | more


FRESH, ROOT = summary("1", "A", "active", name="top"), summary("1", "A", name="top")
KID, NEXT = summary("2", "B", parent={"runId": "1", "step": "down"}), summary("3", "A", "active")


def pay(path, result):
    first = {
        "generation": 0,
        "dispatch": "failed",
        "code": "lab.busy",
        "superseded": True,
        "result": WITHHELD,
    }
    second = {"generation": 1, "dispatch": "succeeded", "result": result}
    same = {"attempt": 1, "action": "lab.pay", "startedAt": AT, "endedAt": AT, "arguments": present({"n": 0})}
    return {
        "path": path,
        "outcome": "succeeded",
        "binding": result,
        "endings": [
            {"generation": 0, "outcome": "failed", "code": "lab.busy", "at": AT},
            {"generation": 1, "outcome": "succeeded", "at": AT},
        ],
        "attempts": [
            same | each | {"boundary": f"{path}@{each['generation']}#1"} for each in (first, second)
        ],
    }


def entry(kind, step, **more):
    return {"kind": kind, "step": step, "event": "e", "at": AT} | more


def paying(path):
    return [
        entry("attempt", path, generation=0, attempt=1),
        entry("result", path, generation=0, attempt=1, outcome="failed", code="lab.busy"),
        entry("ending", path, generation=0, outcome="failed", code="lab.busy"),
        entry("recovery", path, generation=1),
        entry("attempt", path, generation=1, attempt=1),
        entry("result", path, generation=1, attempt=1, outcome="succeeded"),
        entry("ending", path, generation=1, outcome="succeeded"),
    ]


def results():
    paid = present({"id": "p"})
    pins = {"definition": document_digest(CASE["workflows"]["top"])}
    fresh = {"summary": FRESH, "pins": pins, "generation": 0, "children": {}, "inputs": present({})}
    fresh |= {"steps": {}, "entries": []}

    def whole(result):
        down = {"path": "down", "outcome": "succeeded", "binding": UNRECORDED}
        return fresh | {
            "summary": ROOT,
            "generation": 1,
            "children": {"down": KID},
            "outputs": present({"x-n": 1.0}),
            "steps": {"down": down, "down.pay": pay("down.pay", result)},
            "entries": [entry("call", "down"), *paying("down.pay"), entry("return", "down")],
        }

    kid = {"summary": KID, "generation": 1, "children": {}, "inputs": UNRECORDED, "outputs": UNRECORDED}
    kid |= {"removed": ["results"], "steps": {"pay": pay("pay", REMOVED)}, "entries": paying("pay")}
    return {
        "start": {"r": FRESH},
        "fresh": fresh,
        **dict.fromkeys(("advance", "rest"), {"r": ROOT, "kid": KID}),  # noqa: RUF024
        "next": {"next": NEXT},
        "list": [NEXT, KID, ROOT],
        "step": pay("pay", paid),
        **dict.fromkeys(("run", "again", "baseline"), whole(paid)),
        "reduce": whole(REMOVED) | {"removed": ["results"]},
        "kid": kid,
        "left": [NEXT],
    }


def changed(document, changes):
    """A way is keys and positions with / between them."""
    document = json.loads(json.dumps(document))
    for way, value in changes.items():
        holder = document
        *above, last = [int(each) if each.isdigit() else each for each in way.split("/")]
        for key in above:
            holder = holder[key]
        if value is DROP:
            del holder[last]
        else:
            holder[last] = copy.deepcopy(value)
    return document


def response(to_results=None, to_observations=None):
    given, observations = changed(results(), to_results or {}), {}
    for each in CASE["operations"]:
        told = (
            {"refusal": each["refusal"]} if "refusal" in each else {"result": encode(given.get(each["id"]))}
        )
        effects = [{"kind": "action", "step": "down.pay"}] * 2 * (each["id"] == "advance")
        observations[each["id"]] = {
            "id": each["id"],
            "operation": each["operation"],
            "effects": effects,
        } | told
    observations = list(changed(observations, to_observations or {}).values())
    return {"run_records": {"protocol": PROTOCOL, "observations": observations}}


def verdict(given, data=CASE):
    return verdict_on(Case("run-records/case.yaml", "run-records", data), given)


def test_the_right_transcript_passes():
    run_records.lint(Case("case", "run-records", CASE))
    found = verdict(response())
    assert (found.result, found.why, found.evidence) == (
        "passed",
        "",
        "adapter-reported-run-record-operations",
    )


def test_extensions_order_and_unkept_payloads_make_no_difference():
    changes = {"run/x-a": 1, "again/x-a": 2, "step/attempts/0/x-b": 1, "list": [ROOT, NEXT | {"x-c": 1}, KID]}
    changes |= {f"{each}/outputs": UNRECORDED for each in ("run", "again", "baseline", "reduce")}
    assert verdict(response(changes, {"list/x-took": 3})).result == "passed"


def test_an_effect_need_not_name_its_step():
    assert verdict(response(None, {"advance/effects": [{"kind": "action"}] * 2})).result == "passed"


def test_negotiation():
    right, lacking = response(), {"harness_unsupported": [PROTOCOL]}
    assert verdict({}).result == verdict(lacking).result == "harness-unsupported"
    assert verdict(right | lacking).result == "failed"
    assert verdict(changed(right, {"run_records/protocol": "workfile.run-records/2"})).result == "failed"
    assert verdict(changed(right, {"run_records/observations": DROP})).result == "failed"


WORK = [{"kind": "action", "step": "down.pay"}]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"forget": DROP}, "the number of observations"),
        ({"list/id": "left"}, "list: the observation[id]"),
        ({"list/operation": "get-run"}, "list: the observation[operation]"),
        ({"list/effects": DROP}, "list: the observation lacks effects"),
        ({"advance/effects": [{"step": "a"}]}, "advance: effects[0] lacks kind"),
        *(
            ({f"{id}/effects": WORK}, f"{id}: it dispatched")
            for id in ("start", "list", "step", "absent", "run", "rest", "reduce")
        ),
        ({"advance/effects": []}, "step: step down.pay has an attempt that no control had"),
        ({"advance/effects": WORK}, "has an attempt that no control had"),
        ({"advance/effects": [{"kind": "action"}]}, "has an attempt that no control had"),
        ({"advance/effects": [WORK[0] | {"kind": "timer"}] * 2}, "has an attempt that no control had"),
        ({"advance/effects": WORK * 3}, "step: the effects have a dispatch of down.pay"),
        (
            {"advance/effects": [*WORK * 2, WORK[0] | {"step": "up"}]},
            "run: the effects have a dispatch of up",
        ),
        ({"gone/refusal": "run-not-found"}, "gone: the refusal"),
        ({"gone/result": "null"}, "gone: it needs a result or else a refusal"),
        ({"gone/result": "null", "gone/refusal": DROP}, "gone: the refusal"),
        ({"run/result": DROP, "run/refusal": "run-not-found"}, "run: the refusal"),
        ({"evict/result": None}, "evict: the result is not canonical"),
        ({"left/result": json.dumps([NEXT])}, "left: the result is not canonical"),
        ({"evict/result": "{}"}, "evict: the result cannot be"),
    ],
)
def test_a_wrong_observation_fails(changes, why):
    found = verdict(response(None, changes))
    assert found.result == "failed" and why in found.why


PAY = "steps/down.pay"
WRONG_RESULTS = [
    # Shape
    ({"run/steps": DROP}, "run: the result lacks steps"),
    ({"run/secret": 1}, "run: the result has the unknown key secret"),
    ({"run/generation": 1.0}, "run: the result[generation] cannot be 1.0"),
    ({"run/summary/startedAt": "today"}, "[startedAt] cannot be"),
    ({"run/outputs/value": '{"x-n": 1.0}'}, "[outputs] has a value that is not canonical"),
    ({"run/outputs/state": "withheld"}, "[outputs] is withheld, against its value"),
    ({"run/outputs/value": DROP}, "[outputs] is present, against its value"),
    ({"run/steps/x-step": 1}, "[x-step] is not a map"),
    # Controls and identity
    ({"start/r": ROOT}, "start: r is completed before its first step"),
    ({"start/kid": KID}, "start: a child has started"),
    ({"start/r/dryRun": True}, "start: the dryRun of r"),
    ({"start/r/name": "other"}, "start: the name of r"),
    ({"start/r/endedAt": AT}, "start: a run that is active cannot have endedAt"),
    ({"advance/r": FRESH}, "advance: r has not settled"),
    ({"advance/r/runId": "9"}, "advance: the parent of kid"),
    ({"advance/r/startedAt": LATER}, "advance: the startedAt of r"),
    ({"advance/r/outcome": "failed"}, "advance: a run that is failed must have code"),
    ({"advance/kid/parent/step": "up"}, "advance: the parent of kid"),
    ({"advance/kid/workflow": "A"}, "must be of two workflows"),
    ({"advance/kid/outcome": "active", "advance/kid/endedAt": DROP}, "has ended, and a child of it has not"),
    ({"advance/next": NEXT}, "advance: next is no run of r"),
    ({"next/next/runId": "1"}, "next: next and r have one ID"),
    ({"next/next/workflow": "C"}, "next: next and r must be of one workflow"),
    ({"rest/kid": DROP}, "rest: the summary of kid is missing"),
    ({"rest/r/endedAt": LATER}, "rest: the endedAt of r"),
    # Listings
    ({"list/1": DROP}, "list: the members"),
    ({"list": [NEXT, KID, ROOT, ROOT]}, "list: the members"),
    ({"list/0/runId": "9"}, "the unknown run 9"),
    ({"list/2": FRESH}, "list: the listed summary of r"),
    ({"left": [NEXT, ROOT]}, "left: the members"),
    # Within a record
    ({"fresh/steps/down": {"path": "down", "outcome": "active"}}, "fresh: it has a step"),
    ({"fresh/outputs": UNRECORDED}, "fresh: a run that is active cannot have outputs"),
    ({"fresh/pins/definition": document_digest({"steps": []})}, "fresh: the pin of its definition"),
    ({"run/summary": FRESH}, "run: its summary"),
    ({"run/children": {}}, "run: its children"),
    ({"run/stop": {"step": "down"}}, "run: a run that is completed cannot have stop"),
    ({"run/suppressed": ["/n"]}, "run: only a dry run"),
    ({"run/generation": 0}, "run: its generation"),
    ({"run/steps/down/outcome": "active"}, "run: it has ended, and a step has not"),
    ({"run/entries/0/step": "up"}, "run: an entry is of the step up"),
    ({"run/entries/1": DROP}, "run: the attempt entries"),
    ({"run/entries/2/outcome": "ambiguous"}, "run: the result entries"),
    ({"run/entries/3": DROP}, "run: the ending entries"),
    ({"run/entries/1": paying("down.pay")[1], "run/entries/2": paying("down.pay")[0]}, "before its attempt"),
    # Within a step
    ({"step/path": "down.pay"}, "step: the path of a step"),
    ({"step/outcome": "skipped"}, "step: step pay is skipped, and has a binding"),
    ({"step/outcome": "failed"}, "step: step pay failed without a code"),
    ({"step/outcome": "suppressed", "step/binding": DROP}, "step: step pay is not wholly suppressed"),
    ({"step/endings/1": DROP}, "by its last ending"),
    ({"step/endings/0/generation": 2}, "step: the endings of step pay go back"),
    ({"step/attempts/0/generation": 2}, "step: the attempts of step pay go back"),
    ({"step/attempts/1/attempt": 2}, "step: the number of an attempt"),
    ({"step/attempts/1/boundary": "pay@0#2"}, "step: a boundary"),
    ({"step/attempts/0/superseded": DROP}, "step: pay@0#1 is not superseded"),
    # Between observations
    ({"step/binding": present({"id": "q"})}, "run: step down.pay, by what was seen before"),
    (
        {"run/steps/other": {"path": "other", "outcome": "skipped"}},
        "run: step other, by what was seen before",
    ),
    ({"run/inputs": present({"n": 1})}, "run: its inputs, since it moved"),
    ({"run/pins/connector:lab": document_digest(1)}, "run: its pins, since it moved"),
    ({"again/entries/0/at": LATER}, "again: its entries, by what was seen before"),
    ({"again/steps/more": {"path": "more", "outcome": "skipped"}}, "disagree on whether more exists"),
    ({"baseline/outputs": present({"x-n": 1})}, "baseline: its outputs, by what was seen before"),
    # Reduction
    ({"run/inputs": REMOVED}, "run: a payload of inputs is removed unasked"),
    ({"reduce/removed": DROP}, "reduce: the removed classes"),
    ({f"reduce/{PAY}/binding": present(1)}, "reduce: a payload of results has outlasted"),
    ({f"reduce/{PAY}/attempts/1/result": present(1)}, "reduce: a payload of results has outlasted"),
    ({f"reduce/{PAY}/attempts/1/arguments": REMOVED}, "reduce: a payload of arguments is removed unasked"),
    ({f"reduce/{PAY}/attempts/0/result": REMOVED}, "reduce: step down.pay, by what was seen before"),
    ({f"reduce/{PAY}/attempts/1/result": DROP}, "reduce: step down.pay, by what was seen before"),
    ({f"reduce/{PAY}/binding": UNRECORDED}, "reduce: step down.pay, by what was seen before"),
    ({"reduce/steps/down/binding": REMOVED}, "reduce: step down, by what was seen before"),
    ({"reduce/outputs": present({"x-n": 2.0})}, "reduce: its outputs, by what was seen before"),
    ({"kid/steps/pay/binding": present(1)}, "kid: a payload of results has outlasted"),
    ({"kid/steps/pay/attempts/1/key": "k"}, "kid: step pay, by what was seen before"),
    ({"kid/steps/(catch).a": {"path": "(catch).a", "outcome": "skipped"}}, "of the caller's handler"),
    # Assertions
    ({"advance/kid": DROP}, "advance: the result[kid]"),
    ({"step/attempts/0/code": "lab.declined"}, "step: the result[attempts][0][code]"),
    ({"step/attempts/0": DROP}, "step: the length of the result[attempts]"),
    ({"run/entries/0/kind": "return", "run/entries/8/kind": "call"}, "run: no further entry matches"),
    ({"run/outputs": present({"x-n": 1})}, 'run: the payload ["outputs"]: expected'),
    ({"run/outputs": WITHHELD}, 'run: the payload ["outputs"] is withheld'),
]


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(("changes", "why"), WRONG_RESULTS, ids=[why for _, why in WRONG_RESULTS])
def test_a_wrong_result_fails(changes, why):
    found = verdict(response(changes))
    assert found.result == "failed" and why in found.why


@pytest.mark.parametrize(
    ("in_case", "in_results", "why"),
    [
        ({"operations/4/members": ["r", "next"]}, {"list/1": DROP}, "list: the retained runs"),
        ({"operations/7/payloads/0/path": ["message"]}, {}, "run: there is no payload at"),
        ({"operations/5/expect": {"binding": None}}, {}, "step: the result[binding]: expected null"),
        (
            {"operations/2/at": "started", "operations/2/expect": DROP},
            {},
            "advance: it dispatched work",
        ),
    ],
)
def test_a_transcript_that_suits_another_case_fails(in_case, in_results, why):
    assert why in verdict(response(in_results), changed(CASE, in_case)).why


def test_advancing_only_adds_entries():
    """The run has not ended at its first `advance`, so the second may move it."""
    asleep = {key: each for key, each in ROOT.items() if key != "endedAt"} | {"outcome": "suspended"}
    changes = {"advance/r": asleep, "list/2": asleep}
    for each in ("run", "again"):
        changes |= {f"{each}/summary": asleep, f"{each}/outputs": DROP}
    case = changed(CASE, {"operations/7/payloads": DROP})
    assert verdict(response(changes), case).result == "passed"
    rewritten = response(changes | {"baseline/entries/0/at": LATER})
    assert "baseline: its earlier entries" in verdict(rewritten, case).why


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"capability": "wf.agent"}, "capability"),
        ({"inputs": {}}, "the case has the unknown key inputs"),
        ({"workflows/$unknown": {}}, "the aliases of workflows"),
        ({"files/leaf.yaml": ""}, "which is a workflow's"),
        ({"runs/r/workflow": "other"}, "unknown workflow"),
        ({"runs/next/definition": "other.yaml"}, "unknown file"),
        ({"runs/r/dry_run": "yes"}, "dry_run of the wrong shape"),
        ({"runs/r/actions/0/code": DROP}, "lacks code"),
        ({"runs/kid/inputs": {}}, "run kid has the unknown key inputs"),
        ({"runs/kid/parent/run": "kid"}, "has no root"),
        ({"runs/twin": CASE["runs"]["kid"]}, "shares its call"),
        ({"runs/idle": {"workflow": "top"}}, "run idle is never started"),
        ({"operations/1/id": "start"}, "the IDs of the operations"),
        ({"operations/1/operation": "replay"}, "is no operation"),
        ({"operations/1/run": "other"}, "run cannot be"),
        ({"operations/1/run": "next"}, "comes before the start"),
        ({"operations/0/at": "halfway"}, "at cannot be"),
        ({"operations/0/run": "kid"}, "operation start cannot have the refusal None"),
        ({"operations/3/run": "r"}, "starts r again"),
        ({"operations/4/members": DROP}, "lacks members"),
        ({"operations/4/members": ["r", "r"]}, "members must be distinct"),
        ({"operations/5/expect": {"outcom": "failed"}}, "unknown key outcom"),
        ({"operations/5/expect": {"outcome": "completed"}}, "cannot be 'completed'"),
        ({"operations/5/expect": {"binding": {"state": "present"}}}, "is asserted under payloads"),
        ({"operations/6/expect": {"outcome": "failed"}}, "a refusal has no expect"),
        ({"operations/6/refusal": "run-not-retained"}, "cannot have the refusal run-not-retained"),
        ({"operations/7/entries": []}, "entries is empty"),
        ({"operations/7/entries/0/kind": "redo"}, "cannot be 'redo'"),
        ({"operations/7/payloads/0/path": ["summary"]}, "leads to no payload"),
        ({"operations/7/payloads/0/states": ["present"]}, "must admit not-recorded"),
        ({"operations/7/payloads/0/states": ["not-recorded"]}, "goes with the state present"),
        ({"operations/7/payloads/0/value": "1.00"}, "canonical JSON text"),
        ({"operations/10": DROP}, "needs a get-run"),
        ({"operations/11/classes": []}, "classes must be distinct, and at least one"),
        ({"operations/11/classes": ["all"]}, "cannot be 'all'"),
        ({"operations/13": DROP}, "operation gone cannot have the refusal"),
        ({"operations/14/refusal": DROP}, "operation gone cannot have the refusal None"),
    ],
)
def test_a_malformed_case_is_refused(changes, why):
    with pytest.raises(Mismatch) as raised:
        run_records.lint(Case("case", "run-records", changed(CASE, changes)))
    assert why in str(raised.value)
