"""The timeline judge accepts a right transcript, and rejects each wrong one for its own reason."""

import copy
import json
import sys

import pytest

from conformance.runner import claims, running
from conformance.runner.comparing import Mismatch
from conformance.runner.judges import timeline
from conformance.runner.judges.timeline import snapshots
from conformance.runner.verdicts import verdict_on
from support.timelines import (
    CANCELLED,
    CHILD,
    RECOVERED,
    RESOLVED,
    RETRIED,
    UNKNOWN,
    action,
    began,
    event,
    release,
    start,
    state,
    succeeded,
)

RIGHT = RETRIED, CANCELLED, CHILD, RECOVERED, RESOLVED


def verdict(told):
    return verdict_on(told.case, told.response())


def add(operation, *events, at=None):
    def spoil(told):
        listed = told[operation]["events"]
        index = len(listed) if at is None else at
        listed[index:index] = events

    return spoil


def drop(operation, **fields):
    return lambda told: told[operation]["events"].remove(told.find(operation, **fields))


def alter(operation, fields, **changes):
    return lambda told: told.find(operation, **fields).update(changes)


def report(operation, *way, value):
    def spoil(told):
        holder = told[operation]
        for key in way[:-1]:
            holder = holder[key]
        holder[way[-1]] = value

    return spoil


def forward(operation, source, at=None, **fields):
    def spoil(told):
        moved = told.find(source, **fields)
        told[source]["events"].remove(moved)
        add(operation, moved, at=at)(told)

    return spoil


def final(**members):
    return lambda told: told.final.update(members)


def expect(operation, **assertions):
    return lambda told: told.operation(operation)["expect"].update(assertions)


def window(first="begun", **assertions):
    told_window = {"from": first, "through": "end"} | assertions
    return lambda told: told.case.data["timeline"].update(windows=[told_window])


def both(*spoils):
    return lambda told: [spoil(told) for spoil in spoils]


def restored_regardless(told):
    told["without"].update(told["back"], id="without")
    del told["without"]["diagnostic"]


def count(number, kind, how="exactly", **fields):
    return [{"match": event(kind, **fields), how: number}]


LOOK, LOOK_2 = action("look"), action("look", 2)
UNDO, REDO = action("pay.(undo)", generation=0), action("pay", generation=1)
EMPTY = snapshots.empty(1)

SPOILT = [
    # The shape of a transcript
    (RETRIED, lambda told: told.observations.pop(3), "the observations"),
    (RETRIED, lambda told: told.observations.reverse(), "the observations"),
    (CANCELLED, lambda told: told["end"].pop("retained"), "lacks retained"),
    (RETRIED, lambda told: told["begun"].pop("matched"), "lacks matched"),
    (RETRIED, report("begun", "matched", value=0), "the matched event"),
    (RETRIED, report("begun", "matched", value=True), "matched is true"),
    (RETRIED, report("begun", "status", value="unreached"), "got unreached"),
    (CHILD, report("told", "status", value="mismatch"), "got mismatch"),
    (RETRIED, add("end", event("sigh")), "no kind of event"),
    (RETRIED, add("end", event("remove", area="bindings", path="look")), "no kind of event"),
    (RETRIED, add("begun", start(action("look", 2, generation=0))), "unknown key generation"),
    (RETRIED, report("end", "snapshot", value=EMPTY), "snapshot.runs lacks root"),
    (RETRIED, report("end", "snapshot", value={"runs": {}}), "the snapshot lacks steps"),
    (RECOVERED, add("end", state("suppression", "pay", ["", "/id"])), "no entry of suppression"),
    (RECOVERED, lambda told: setattr(told, "protocol", "workfile.timeline/1"), "acknowledged protocol"),
    # Late results
    (RETRIED, report("stale", "status", value="applied"), "so this is late"),
    (RETRIED, lambda told: told["answer"].update(status="late", events=[]), "was pending, and is not late"),
    (RETRIED, add("stale", state("bindings", "look", {"n": 1})), "late, but has the effect"),
    (RETRIED, add("stale", state("runs", "root", "held"), state("runs", "root", "active")), "has the effect"),
    (RETRIED, add("stale", start(action("extra"))), "late, but has the effect"),
    (RETRIED, add("calm", state("attempts", "look#1", succeeded({"n": 1}))), "selected twice"),
    (RETRIED, alter("answer", {"area": "attempts"}, value=succeeded({"n": 1})), "no delivery to look#2 gave"),
    (RETRIED, alter("answer", {"area": "attempts"}, value=succeeded({"n": 2.0})), "no delivery to look#2"),
    (RETRIED, drop("answer", area="attempts"), "attempts lacks look#2"),
    (RETRIED, add("calm", state("attempts", "other#1", UNKNOWN)), "never started"),
    # Work and steps
    (RETRIED, add("end", start(action("extra"))), "while the run root is completed"),
    (RETRIED, add("calm", start(LOOK_2)), "starts twice"),
    (RETRIED, add("begun", start(LOOK_2)), "before the one before it has ended"),
    (RETRIED, add("calm", release(LOOK)), "is not pending"),
    (RETRIED, add("calm", start(action("extra"))), "is not released"),
    (RETRIED, drop("over", kind="release", work=RETRIED.handles["limit"]), "still pending|before the one"),
    (RETRIED, drop("begun", kind="step-start"), "active without a step-start"),
    (RETRIED, add("calm", event("step-start", path="extra")), "starts, but is not active"),
    (RETRIED, add("calm", *began("look")), "runs again"),
    (RETRIED, add("calm", *began("extra")), "the run has ended, and extra is active"),
    (RETRIED, add("calm", state("steps", "extra", "succeeded")), "succeeded unstarted"),
    (RETRIED, add("calm", state("decisions", "extra", "a")), "decides, but is not active"),
    (RETRIED, add("end", state("bindings", "look", {"n": 1})), "has not just succeeded"),
    (RETRIED, alter("answer", {"area": "steps"}, value="failed"), "failed, but is bound"),
    (RETRIED, add("end", state("runs", "root", "active")), "from completed to active"),
    (RETRIED, drop("answer", kind="output-start"), "no output-start"),
    (RETRIED, drop("answer", kind="outputs"), "without outputs"),
    (RETRIED, add("answer", event("outputs", path="root", value={}), at=-1), "selected twice"),
    (CHILD, alter("begun", {"kind": "outputs"}, value={"n": 2}), "the result of the child"),
    (CHILD, alter("begun", {"area": "runs", "value": "stopped"}, value="failed"), "not what was delivered"),
    (CHILD, add("begun", *began("sub.early"), at=3), "begins after its steps"),
    # Cancellation
    (CANCELLED, add("cancel", start(action("extra")), at=2), "after the cancellation of root"),
    (CANCELLED, add("cancel", *began("extra"), at=2), "after the cancellation of root"),
    (CANCELLED, add("cancel", event("output-start", path="root"), at=2), "after the cancellation"),
    (CANCELLED, alter("cancel", {"area": "runs"}, value="failed"), "after its cancellation"),
    (CANCELLED, drop("cancel", kind="cancel-requested"), "tell of the control"),
    (CANCELLED, drop("cancel", kind="cancel-effective"), "has no effect"),
    (RETRIED, add("calm", event("cancel-effective", path="root")), "nobody asked"),
    # The ordinary response
    (RETRIED, final(steps={}), "the response's steps"),
    (RETRIED, final(bindings={}), "bindings lacks look"),
    (RETRIED, final(bindings={"look": {"n": 1}}), r"bindings\[look\]"),
    (RETRIED, final(bindings={"look": {"n": 2}, "other": 1}), "binds other, and no event does"),
    (RETRIED, final(dispatched={}), "the response's dispatches"),
    (RESOLVED, final(dispatched={"pay": [{}, {}]}), "the response's dispatches"),
    (RESOLVED, final(dispatched={"pay": [{}], "other": [{}]}), "the response's dispatches"),
    (RESOLVED, final(dispatched={"pay": [{"n": 1}]}), "the response's arguments of pay@0#1"),
    (RETRIED, final(outputs={"n": 1}), "outputs event"),
    (RETRIED, alter("answer", {"area": "runs"}, value="stopped"), "the root in the last snapshot"),
    # Retention
    (CANCELLED, report("cancel", "retained", "pay#1", "outcome", value="failure"), r"retained\[pay#1\]"),
    (CANCELLED, report("cancel", "retained", "terminal", value={}), "lacks outcome"),
    (CANCELLED, report("begun", "retained", "terminal", value={"outcome": "failed"}), "has not ended"),
    (CANCELLED, report("begun", "retained", "releases", value={"pay": True}), "pay is not released"),
    (CANCELLED, report("cancel", "retained", "releases", value={}), "release of bound is not retained"),
    (RECOVERED, lambda told: told["end"]["retained"].pop("children"), "lacks the map children"),
    (RECOVERED, report("end", "retained", "superseded", value={}), r"retained\[superseded\]"),
    (RECOVERED, report("end", "retained", "operations", value={}), "lacks pay"),
    (RECOVERED, report("end", "retained", "superseded", "pay@0#1", "arguments", value=1), "has changed"),
    (RECOVERED, report("go", "retained", "operations", "pay@1#1", "key", value="k0"), "share an idem"),
    (RECOVERED, report("end", "retained", "timers", "ship", "recovery", "deadline", value=1), "has changed"),
    (RECOVERED, report("end", "retained", "timers", "ship", "recovery", "active", value=True), "active"),
    (RECOVERED, report("end", "retained", "recovery", "to", value=2), r"retained\[recovery\]"),
    (RECOVERED, report("end", "retained", "metadata", "root", "id", value="other"), "has changed"),
    (RECOVERED, report("end", "retained", "terminal", "root", "result", value=None), r"terminal\]\[root"),
    (RECOVERED, report("end", "retained", "events", value={"hear": {}}), "has taken no event"),
    (RESOLVED, report("end", "retained", "operator", "actor", value="bob"), r"retained\[operator\]"),
    (RESOLVED, report("held", "retained", "operations", "pay@0#1", "dispatch", value="failed"), "dispatch"),
    # Recoveries and fences
    (RECOVERED, drop("fails", phase="decision"), "supersede lacks its decision"),
    (RECOVERED, drop("fails", phase="supersede"), "no recovery supersedes it"),
    (RECOVERED, alter("fails", {"phase": "supersede"}, redo=["pay"]), "the recovery's supersede"),
    (RECOVERED, alter("undone", {"phase": "begin"}, to=2), "the recovery's begin"),
    (RECOVERED, alter("fails", {"phase": "decision"}, to=2), "the recovery's to"),
    (RECOVERED, alter("fails", {"phase": "decision"}, redo=["pay", "pay.x"]), "twice over"),
    (RECOVERED, drop("fails", kind="remove", area="bindings"), "superseded, but not removed"),
    (RECOVERED, add("fails", event("remove", area="runs", path="root")), "no recovery supersedes it"),
    (RECOVERED, add("fails", state("generations", "root", 1)), "without a begin"),
    (RECOVERED, drop("undone", area="generations"), "before its generation has begun"),
    (RECOVERED, add("fails", start(action("pay", 2, generation=0))), "before its generation has begun"),
    (RECOVERED, add("begun", start(action("extra", generation=1))), "the generation of extra"),
    (RECOVERED, add("fails", *RECOVERED["due"]["events"][1:]), "before .*recovery.* is done"),
    (RECOVERED, forward("due", "undone", phase="begin"), r"begins before pay\.\(undo\) is done"),
    (RECOVERED, drop("due", kind="history"), "before its intent"),
    (RECOVERED, alter("undone", {"kind": "history"}, value=succeeded(1)), "the history at"),
    (RECOVERED, alter("due", {"kind": "start"}, work=UNDO | {"generation": 1}), "the generation of"),
    (RECOVERED, add("begun", start(UNDO)), "outside a recovery"),
    (RECOVERED, add("fenced", start(REDO)), "before its fence is released"),
    (RECOVERED, add("begun", event("prepared", work=UNDO)), "has no fence"),
    (RECOVERED, alter("go", {"kind": "start"}, work=action("ship", generation=0)), "the generation of"),
    # Operators and storage
    (RESOLVED, report("forged", "reason", value="not-held"), "refused as unauthorized"),
    (RESOLVED, add("forged", state("runs", "root", "active")), "refused, but has the effect"),
    (RESOLVED, add("forged", RESOLVED["open"]["events"][0]), "tell of the control"),
    (RESOLVED, alter("open", {"kind": "resolution"}, actor="bob"), "tell of the control"),
    (RESOLVED, forward("open", "open", at=0, area="runs", value="active"), "before the decision"),
    (RESOLVED, report("vouched", "status", value="applied"), "expected pending"),
    (RESOLVED, forward("vouched", "open", kind="resolution"), "without a commit"),
    (RESOLVED, report("vouched", "retained", "operator", value={"to": "pay"}), "without a commit"),
    (RESOLVED, report("shut", "storage", value={"available": True}), "the echo of storage"),
    # Restarts
    (RESOLVED, report("back", "lifecycle", "instance", value="one"), "not a new one"),
    (RESOLVED, report("back", "lifecycle", "instance", value="two"), "not a new one"),
    (RESOLVED, report("back", "lifecycle", "mode", value="in-process"), r"lifecycle\[mode\]"),
    (RESOLVED, report("back", "lifecycle", "boundary", value="begun"), r"lifecycle\[boundary\]"),
    (RESOLVED, report("back", "lifecycle", "restored", "steps", value={}), "restored.steps lacks pay"),
    (RESOLVED, report("back", "lifecycle", "restored", "bindings", value={"a": 1}), "no event assigned"),
    (RESOLVED, report("back", "lifecycle", "retained", "more", value={}), r"lifecycle\[retained\]"),
    (RESOLVED, report("loss", "lifecycle", "stopped", value=False), r"lifecycle\[stopped\]"),
    (RESOLVED, add("loss", state("runs", "root", "held")), "the events"),
    (RESOLVED, report("loss", "retained", "checkpoint", value={}), "since the last observation"),
    (RESOLVED, add("back", start(RESOLVED.handles["pay"]), at=0), "starts twice"),
    (RESOLVED, report("without", "diagnostic", "reason", value="digest-mismatch"), "no cause for"),
    (RESOLVED, restored_regardless, "without its dependencies"),
    # What the case asserts
    (RETRIED, expect("stale", status="applied"), "the status"),
    (RETRIED, expect("end", snapshot={"bindings": {"look": {"n": 2.0}}}), r"bindings\[look\]"),
    (RETRIED, expect("end", snapshot={"bindings": {"other": None}}), "bindings lacks other"),
    (RETRIED, expect("end", absent={"bindings": ["look"]}), "must be absent"),
    (
        RETRIED,
        both(expect("calm", unchanged=True), add("calm", state("runs", "root", "active"))),
        "may change",
    ),
    (RETRIED, expect("over", counts=count(0, "start", work={"path": "look"})), "expected 0 of .*got 2"),
    (RETRIED, expect("over", counts=count(3, "start", "at_least")), "at least 3"),
    (RETRIED, expect("answer", counts=count(1, "state", value={})), "expected 1 of .*got 0"),
    (CANCELLED, expect("end", retained={"pay#1": {"effect": "none"}}), "effect"),
    (RESOLVED, expect("forged", reason="not-held"), "the reason"),
    (RETRIED, window("stale", counts=count(1, "start")), "got 0"),
    (RETRIED, window(after=start(LOOK), counts=count(1, "start", work=LOOK)), "got 0"),
    (RETRIED, window(after=event("history"), counts=count(0, "start")), "`after`"),
    (RECOVERED, window(before=start(UNDO), counts=count(1, "start", work=UNDO)), "got 0"),
    (RECOVERED, window(after=start(REDO), before=start(UNDO), counts=count(0, "remove")), "`before`"),
    (RECOVERED, window(ordered=[start(REDO), start(UNDO)]), "next in order"),
    (RECOVERED, window(ordered=[start(UNDO), start(UNDO)]), "next in order"),
]


@pytest.mark.parametrize("right", RIGHT)
def test_a_right_transcript_passes(right):
    timeline.lint(right.case)
    evidence = "adapter-reported-process-restart" if right is RESOLVED else "logical-timeline"
    found = verdict(right)
    assert (found.result, found.why, found.evidence) == ("passed", "", evidence)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(("right", "spoil", "reason"), SPOILT, ids=[reason for *_, reason in SPOILT])
def test_a_wrong_transcript_fails(right, spoil, reason):
    spoil(told := copy.deepcopy(right))
    with pytest.raises(Mismatch, match=reason):
        timeline.judge(told.case, told.response())


@pytest.mark.parametrize(
    ("right", "vary"),
    [
        (RETRIED, forward("calm", "over", kind="start", work=RETRIED.handles["limit2"])),
        (RETRIED, add("stale", event("history", path="look#1.late", value={"n": 1}))),
        (RETRIED, expect("over", counts=count(1, "start", "at_least"))),
        (RETRIED, window(after=start(LOOK), counts=count(1, "start", work={"kind": "action"}))),
        (RECOVERED, window(before=start(REDO), ordered=[event("remove"), start(UNDO), event("recovery")])),
        (RETRIED, lambda told: [each.pop("retained") for each in told.observations]),
        (RECOVERED, final(bindings={"pay": {"id": "p1"}, "ship": None})),
        (CANCELLED, report("end", "retained", "pay#1", "worker", value=7)),
    ],
)
def test_what_the_protocol_leaves_open_passes(right, vary):
    vary(told := copy.deepcopy(right))
    timeline.lint(told.case)
    assert verdict(told).why == ""


REPLAYING = """
import json, sys
claim, responses = json.load(open(sys.argv[1]))
print(json.dumps(claim), flush=True)
for line, response in zip(sys.stdin, responses):
    assert '"expect"' not in line
    print(json.dumps({"id": json.loads(line)["id"]} | response), flush=True)
"""


def test_the_runner_tells_a_pass_from_a_failure_and_from_no_support(tmp_path):
    stale, same, old = copy.deepcopy([RETRIED, RESOLVED, RECOVERED])
    stale["stale"]["status"], same["back"]["lifecycle"]["instance"] = "applied", "one"
    old.protocol = "workfile.timeline/1"
    exchanges = [
        *((each.case, each.response()) for each in (RETRIED, RESOLVED, stale, same, old)),
        (RETRIED.case, RETRIED.final),
        (RESOLVED.case, {"harness_unsupported": ["workfile.timeline/2"]}),
    ]
    claim = {"targets": claims.TARGETS, "capabilities": claims.CAPABILITIES, "profiles": claims.PROFILES}
    script = tmp_path / "script.json"
    script.write_text(json.dumps([claim | {"revision": claims.REVISION}, [told for _, told in exchanges]]))

    found = running.run([sys.executable, "-c", REPLAYING, str(script)], [case for case, _ in exchanges])

    results = [each.result for _, each in found.verdicts]
    assert results == ["passed"] * 2 + ["failed"] * 3 + ["harness-unsupported"] * 2
    for (_, each), reason in zip(found.verdicts[2:5], ("late", "not a new one", "protocol"), strict=True):
        assert reason in each.why
    assert not found.is_success


def rewrite(operation, **members):
    return lambda told: told.operation(operation).update(members)


def given(**members):
    return lambda told: told.case.data.update(members)


def handle(name, **fields):
    return lambda told: told.handles[name].update(fields)


def omit(operation):
    return lambda told: told.case.data["timeline"]["operations"].remove(told.operation(operation))


def restoring(**dependency):
    return rewrite("without", restore={"from": "loss", "dependencies": [dependency]})


@pytest.mark.parametrize(
    ("right", "spoil", "reason"),
    [
        (RETRIED, given(actions=[]), "takes the place of actions"),
        (RETRIED, given(reduce=["results"]), "needs a history"),
        (RECOVERED, given(requires_profiles=[]), "needs durable-execution"),
        (RETRIED, expect("end", retained={"terminal": {}}), "needs durable-execution"),
        (RETRIED, handle("first", attempt=2), "two handles are one work"),
        (RETRIED, handle("first", attempt=0), "cannot have this attempt"),
        (RETRIED, handle("first", path="look~1"), "cannot have this path"),
        (RETRIED, handle("limit", purpose="retry"), "unknown key attempt"),
        (CANCELLED, handle("bound", purpose="recovery"), "cannot have this purpose"),
        (RECOVERED, lambda told: told.handles["pay"].pop("generation"), "lacks generation"),
        (RETRIED, omit("end"), "must be settle"),
        (RETRIED, rewrite("calm", id="over"), "not a new name"),
        (RETRIED, rewrite("calm", cancel="root"), "exactly one control"),
        (RETRIED, rewrite("calm", interrupt="process-loss"), "unknown key interrupt"),
        (RETRIED, rewrite("over", expire="nobody"), "is no handle"),
        (RETRIED, rewrite("over", expire="first"), "is no timer"),
        (RETRIED, rewrite("stale", deliver={"to": "first", "outcome": "failure"}), "lacks code"),
        (RETRIED, rewrite("stale", deliver={"to": "limit", "outcome": "received"}), "takes no received"),
        (CHILD, rewrite("told", deliver={"to": "child", "outcome": "completed"}), "lacks result"),
        (RETRIED, expect("end", status="late"), "has no status late"),
        (RETRIED, expect("end", unchanged=False), "unchanged"),
        (RETRIED, expect("end", snapshot={"steps": {}}), "asserts nothing"),
        (RETRIED, expect("end", snapshot={"steps": {"look": "done"}}), "no entry of steps"),
        (RETRIED, expect("end", absent={"generations": ["root"]}), "unknown key generations"),
        (RETRIED, expect("end", counts=count(0, "start", "at_least")), "at_least 1 or more"),
        (RETRIED, expect("end", counts=count(0, "starts")), "no kind of event"),
        (RETRIED, expect("end", counts=count(0, "start", path="look")), "unknown key path"),
        (RETRIED, expect("end", counts=count(0, "start", work={"step": "look"})), "cannot have this step"),
        (RECOVERED, expect("end", retained={"timer": {}}), "retained has no timer"),
        (RETRIED, window(), "asserts nothing"),
        (RETRIED, window("never", counts=count(0, "start")), "names no operation"),
        (RETRIED, window(through="begun", first="end", counts=count(0, "start")), "ends before it begins"),
        (RETRIED, window(ordered=[event("start")]), "unknown key ordered"),
        (RECOVERED, rewrite("go", release_fence="pay"), "has no fence"),
        (RESOLVED, omit("back"), "follows a loss"),
        (RESOLVED, omit("open"), "unavailable at the end"),
        (RESOLVED, expect("vouched", status="applied"), "has no status applied"),
        (RESOLVED, rewrite("back", restore={"from": "begun"}), "restore.from"),
        (RESOLVED, restoring(path="other.yaml", source="missing"), "no file of the case"),
        (RESOLVED, restoring(path="child.yaml", source="mismatch"), "needs other content"),
    ],
)
def test_a_malformed_case_is_refused(right, spoil, reason):
    spoil(told := copy.deepcopy(right))
    with pytest.raises(Mismatch, match=reason):
        timeline.lint(told.case)
