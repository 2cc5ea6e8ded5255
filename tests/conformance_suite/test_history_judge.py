"""The judge of histories, on transcripts that are written here and come from no engine."""

import copy
import json

import pytest

from conformance.runner import documents
from conformance.runner.canonical import document_digest, encode
from conformance.runner.cases import SUITE, Case
from conformance.runner.comparing import Mismatch
from conformance.runner.judges import history
from conformance.runner.judges.history.shapes import FACTS
from conformance.runner.verdicts import verdict_on

LAB = document_digest(documents.load((SUITE / "connectors/lab.yaml").read_text()))
OTHER = "sha256:" + "0" * 64
LOOK, PAY, PAUSE = "look@0#1", "pay@0#1", "pause@0#wait"
AMBIGUOUS = "flow.action_ambiguous"
GONE = object()


def load(name):
    path = f"traces/history_{name}.yaml"
    return Case(path, "trace", documents.load((SUITE / path).read_text()))


def payload(kind, value):
    return {"class": kind, "value": encode(value)}


def run(outcome, inputs, *invocations, output=None, **facts):
    """The state of a run. An invocation is its boundary, action, arguments and result, None if in doubt."""
    facts = {name: {} for name in FACTS} | {"superseded": [], "generations": {"root": 0}} | facts
    facts["runs"], payloads = {"root": outcome}, {"input:root": payload("inputs", inputs)}
    for boundary, action, arguments, result in invocations:
        step = boundary.partition("@")[0]
        facts["steps"][step] = "succeeded" if result else "active"
        facts["dispatch"][boundary] = "succeeded" if result else "ambiguous"
        facts["contexts"][boundary] = {
            **dict.fromkeys(("connection", "timeout_ms", "attempt_timeout_ms", "runs_on")),
            "kind": "action",
            "operation": action,
            "artifact": LAB,
            "dry_run": False,
            "attempts": 1,
            "key": f"key of {step}",
        }
        payloads[f"arguments:{boundary}"] = payload("arguments", arguments)
        payloads[f"digest:{boundary}"] = payload("arguments", arguments) | {
            "occurrence": f"arguments:{boundary}"
        }
        if result:
            payloads[f"result:{boundary}"] = payload("results", result)
            payloads[f"binding:{step}"] = payload("results", result)
        else:
            facts["codes"] |= dict.fromkeys((step, boundary), AMBIGUOUS)
    if output is not None:
        payloads["output:root"] = payload("outputs", output)
    return {"facts": facts, "payloads": payloads}


def paid(receipt, action="lab.pay", **facts):
    pay = PAY, action, {"n": 200}, {"id": receipt}
    return run("completed", {"n": 1}, (LOOK, "lab.look", {"n": 1}, {"n": 2}), pay, output=pay[3], **facts)


def rekeyed(state, boundary=PAY):
    state["facts"]["contexts"][boundary]["key"] = "a new key"
    return state


def timer(active):
    identity = {"kind": "timer", "path": "pause", "purpose": "wait", "occurrence": 1, "generation": 0}
    return {PAUSE: {"identity": identity, "active": active, "deadline": 9_000_000, "delay_ms": 3_600_000}}


def asleep():
    return run("active", {"n": 1}, (LOOK, "lab.look", {"n": 1}, {"n": 2}), timers=timer(True))


def doubtful(outcome, *later, action="lab.pay", **rest):
    return run(outcome, {}, (PAY, action, {"n": 1}, None), *later, **rest)


def resolved():
    state = doubtful("completed", ("tell@0#1", "lab.echo", {"value": "p7"}, True), output={})
    state["facts"]["steps"]["pay"] = "succeeded"
    state["payloads"]["binding:pay"] = payload("results", {"id": "p7"})
    return state


def declined():
    state = doubtful("failed")
    state["facts"]["steps"]["pay"], state["facts"]["codes"]["pay"] = "failed", "lab.declined"
    return state


def recovered(told):
    attempts = [
        (PAY, "lab.pay", {"n": 1}, {"id": "p1"}),
        ("ship@0#1", "lab.put", {"n": 2}, None),
        ("pay.(undo)@0#1", "lab.refund", {"id": "p1"}, {"id": "r1"}),
        ("pay@1#1", "lab.pay", {"n": 1}, {"id": "p2"}),
        ("ship@1#1", "lab.put", {"n": 2}, {"id": "s1"}),
        ("tell@1#1", "lab.echo", {"value": told}, True),
    ]
    recovery = {"scope": "root", "from": 0, "to": 1, "redo": ["pay", "ship", "tell"]}
    facts = {"generations": {"root": 1}, "superseded": [PAY, "ship@0#1"], "recovery": recovery}
    state = run("completed", {}, *attempts, output={}, **facts)
    state["facts"]["dispatch"]["ship@0#1"], state["facts"]["codes"]["ship@0#1"] = "failed", "lab.busy"
    return state


def withholding():
    look, login = (LOOK, "lab.look", {"n": 1}, {"n": 2}), ("login@0#1", "lab.echo", {"value": "db"}, True)
    state = run("completed", {}, look, login, ("use@0#1", "lab.echo", {}, True), output={})
    for key in ("result:login@0#1", "binding:login"):
        state["payloads"][key] = {"class": "results", "withheld": True}
    return state


def stopped(by):
    return run("stopped", {}, output={"by": by}, stops={"root": {"path": f"race.{by}.done", "reason": None}})


def without_payloads(view, is_removed):
    view = copy.deepcopy(view)
    for key, entry in view["payloads"].items():
        if is_removed(entry.get("occurrence", key), entry["class"]) and "value" in entry:
            entry["removed"] = bool(entry.pop("value"))
    return view


def observation(case, operation, view, source, left, choice):
    expect = operation["expect"].get("any_of", {choice: operation["expect"]})[choice]
    given = json.loads(json.dumps(view))
    for key, entry in given["payloads"].items():
        if text := operation.get("override", {}).get(entry.get("occurrence", key)):
            entry["value"] = text
    told = {
        key: operation[key]
        for key in operation.keys() & {"id", "operation", "damage", "dependencies", "resolve"}
    }
    told |= {"input": given, "source_after": source, "run_id": "r1", "pins": source["pins"]}
    told |= {"effects": [], "decisions": [], "evaluations": []}
    told |= {key: expect[key] for key in expect.keys() - {"state", "source"}}
    if "diagnostic" not in expect:
        told["state"] = left.get(operation["id"], {key: given[key] for key in ("facts", "payloads")})
    if expect["status"] in ("matched", "continued", "held"):
        requests = {
            key.removeprefix("arguments:").replace("input:root", "root.inputs"): entry["value"]
            for key, entry in given["payloads"].items()
            if key.startswith(("input:", "arguments:"))
        }
        requests |= {each["boundary"]: each["value"] for each in told["evaluations"]}
        told["evaluations"] = [{"boundary": key, "value": value} for key, value in requests.items()]
    told["evaluations"] = [each | {"after": 0} for each in told["evaluations"]]
    if "definition" in operation and "state" in told:
        definition = document_digest(documents.load(case.data["files"][operation["definition"]]))
        told |= {"run_id": "r2", "pins": source["pins"] | {"definition": definition}}
        told["lineage"] = {"parent": "r1", "boundary": source["boundary"]}
    return told


def transcript(case, state, left, choice=0):
    """`left` has the state in which each continuation leaves its run, where that is another."""
    asked, facts, payloads = case.data["history"], state["facts"], state["payloads"]
    source = {"boundary": asked["at"], "run_id": "r1", "metadata": '{"dry_run":false,"id":"r1"}'} | state
    source["pins"] = {"definition": document_digest(case.data["workfile"]), "connector:lab": LAB}
    told, views = {"protocol": "workfile.history/1", "source": source}, {"original": source}
    if classes := case.data.get("reduce"):
        told["reduction"] = views["reduced"] = without_payloads(source, lambda _, kind: kind in classes)
    for each in asked.get("reductions", ()):
        if "refusal" in each:
            refusal = {"diagnostic": each["refusal"], "source_after": source}
            told.setdefault("reduction_refusals", {})[each["id"]] = refusal
        else:
            view = without_payloads(views[each["from"]], lambda key, _, each=each: key in each["remove"])
            told.setdefault("reductions", {})[each["id"]] = views[each["id"]] = view
    told["observations"] = [
        observation(case, each, views[each.get("view", "original")], source, left, choice)
        for each in asked["operations"]
    ]
    snapshot = {area: facts[area] for area in ("runs", "steps", "decisions", "generations", "suppression")}
    response = {"outcome": facts["runs"]["root"], "steps": facts["steps"], "codes": {}, "history": told}
    response["timeline"] = {
        "observations": [{"id": asked["at"], "snapshot": snapshot | {"bindings": {}, "attempts": {}}}]
    }
    if "output:root" in payloads:
        response["outputs"] = json.loads(payloads["output:root"]["value"])
    return json.loads(json.dumps(response))


WOKEN = {"wake": paid("p2", timers=timer(False))}
REISSUED = "pay@0#2", "lab.charge", {"n": 1}, {"id": "p2"}
RIGHT = {
    "completed": (paid("p1"), {}),
    "changed_action": (paid("p1"), {"next": rekeyed(paid("p2", "lab.put"))}),
    "connector_unavailable": (paid("p1"), {}),
    "diverged_arguments": (paid("p1"), {}),
    "unsupported_version": (paid("p1"), {}),
    "reduced_arguments": (paid("p1"), {}),
    "reduced_in_steps": (paid("p1"), {}),
    "withheld": (withholding(), {}),
    "running_timer": (asleep(), WOKEN),
    "nonterminal_retention": (asleep(), WOKEN),
    "held": (doubtful("held"), {}),
    "resolved": (doubtful("held"), {"done": resolved(), "fail": declined()}),
    "keyed_write_under_way": (
        doubtful("active", action="lab.charge"),
        {"again": doubtful("completed", REISSUED, action="lab.charge", output={})},
    ),
    "superseded": (recovered("p2"), {"next": rekeyed(recovered("Paid p2"), "tell@1#1")}),
    "stop_race": (stopped("a"), {}),
}


def change(holder, way, value):
    """`way` has keys, positions and the IDs of operations, with spaces between."""
    *above, last = (int(key) if key.lstrip("-").isdigit() else key for key in way.split())
    for key in above:
        is_id = isinstance(holder, list) and isinstance(key, str)
        holder = next(each for each in holder if each["id"] == key) if is_id else holder[key]
    if value is GONE:
        del holder[last]
    elif last == "+":
        holder.append(value)
    else:
        holder[last] = value(holder[last]) if callable(value) else value


def effect(boundary, after):
    return {"kind": "action", "boundary": boundary, "arguments": '{"n":1}', "after": after}


def reuse(boundary):
    return {"kind": "reuse", "boundary": boundary}


def live(boundary):
    return {"kind": "live", "boundary": boundary, "complete": True}


def evaluation(boundary, value="{}"):
    return {"boundary": boundary, "value": value, "after": 0}


REMOVED = {"class": "arguments", "removed": True}
WRONG_SOURCES = [
    ("completed", "source boundary", "end", "the source's boundary"),
    ("completed", "source run_id", "r9", "metadata[id]"),
    ("completed", "source metadata", '{"id": "r1"}', "not canonical"),
    ("completed", "source metadata", '{"dry_run":true,"id":"r1"}', "metadata[dry_run]"),
    ("completed", "source pins definition", OTHER, "pins[definition]"),
    ("completed", "source pins connector:lab", OTHER, "pins[connector:lab]"),
    ("completed", "source pins connector:lab", GONE, "pins lacks connector:lab"),
    ("completed", "source pins more", "abc", "no digest"),
    ("completed", "source facts children", GONE, "facts lacks children"),
    ("completed", "source facts runs root", "stopped", "stops disagrees"),
    ("completed", "source facts steps more", "skipped", "the source's steps"),
    ("completed", "source facts steps pay", "failed", "cannot have binding:pay"),
    ("completed", "source facts decisions pick", "small", "facts[decisions]"),
    ("completed", "source facts superseded +", "more@0#1", "never invoked"),
    ("completed", f"source facts dispatch {PAY}", "failed", "failed without a code"),
    ("completed", f"source facts contexts {PAY}", GONE, "the boundaries of contexts"),
    ("completed", f"source facts contexts {PAY} attempts", GONE, "lacks attempts"),
    ("completed", f"source facts contexts {PAY} artifact", OTHER, "the artifact of"),
    ("completed", f"source payloads result:{PAY}", GONE, "payloads lacks result"),
    ("completed", f"source payloads result:{PAY} class", "events", "is of the class results"),
    ("completed", f"source payloads result:{PAY} withheld", True, "must have a value, or"),
    ("completed", f"source payloads result:{LOOK} value", '{"n":2.0}', f"payloads[result:{LOOK}]"),
    ("completed", f"source payloads result:{LOOK} value", '{"n":2.00}', "not canonical"),
    ("completed", f"source payloads digest:{PAY} value", "1", "the alias digest"),
    ("completed", f"source payloads digest:{PAY} occurrence", f"digest:{LOOK}", "names no primary"),
    ("completed", "source payloads note:1", REMOVED, "before any reduction"),
    ("completed", "source payloads output:root value", '{"id":"p2"}', "the source's output:root"),
    ("running_timer", f"source facts timers {PAUSE} deadline", None, "has no times"),
    ("running_timer", "source facts generations root", 1, "the source's generations"),
    ("completed", "observations -1", GONE, "the observations"),
    ("completed", "observations", lambda each: each[::-1], "the observations"),
    ("completed", "reduction", {}, "just if reduce asks"),
    ("reduced_arguments", "reduction", GONE, "just if reduce asks"),
    (
        "reduced_arguments",
        f"reduction payloads arguments:{PAY}",
        payload("arguments", {"n": 200}),
        "have value",
    ),
    ("reduced_arguments", f"reduction payloads digest:{PAY}", GONE, "lacks digest"),
    ("reduced_arguments", f"reduction facts contexts {PAY} key", GONE, "lacks key"),
    (
        "reduced_arguments",
        "reduction payloads binding:pay",
        {"class": "results", "removed": True},
        "have removed",
    ),
    ("reduced_in_steps", "reductions two", GONE, "reductions lacks two"),
    ("reduced_in_steps", "reductions one", lambda view: view | paid("p1"), "the reduction one"),
    (
        "reduced_in_steps",
        f"reductions one payloads digest:{PAY}",
        paid("p1")["payloads"][f"digest:{PAY}"],
        "digest",
    ),
    ("reduced_in_steps", f"reductions two payloads arguments:{PAY}", payload("arguments", {"n": 200}), "two"),
    ("withheld", "reduction payloads binding:login", {"class": "results", "removed": True}, "binding:login"),
    ("nonterminal_retention", "reductions", {"input": {}}, "unknown key input"),
    ("nonterminal_retention", "reduction_refusals input diagnostic class", "results", "the refusal of input"),
    (
        "nonterminal_retention",
        "reduction_refusals input source_after payloads input:root",
        GONE,
        "was refused",
    ),
]
WRONG_OBSERVATIONS = [
    ("completed", "show operation", "reevaluate", "the acknowledged operation"),
    ("completed", "show evaluations +", evaluation("root.inputs"), "evaluates nothing"),
    ("completed", "show effects +", {"kind": "filter", "boundary": PAY, "after": 0}, "has effects"),
    ("completed", "show state", GONE, "lacks state"),
    ("completed", "show state payloads binding:pay value", "null", "the state[payloads][binding:pay]"),
    ("completed", "show source_after facts steps pay", GONE, "the source afterwards"),
    ("completed", "check effects +", effect(LOOK, 0), "has effects"),
    ("completed", "check decisions +", reuse(LOOK), "has decisions"),
    ("completed", "check evaluations 0", GONE, "do not begin at root.inputs"),
    ("completed", "check evaluations 1", GONE, f"without evaluating {LOOK}"),
    ("completed", "check evaluations 1 value", '{"n":1.0}', "it matched, but"),
    ("completed", "check evaluations 1 after", GONE, "lacks after"),
    ("completed", "check evaluations -1", GONE, "the evaluations lack"),
    ("completed", "check evaluations", lambda each: [each[0], *each[:0:-1]], "in its place"),
    ("completed", "again run_id", "r2", "run_id"),
    ("completed", "again pins definition", OTHER, "pins[definition]"),
    ("completed", "again lineage", {}, "unknown key lineage"),
    ("completed", "again decisions -1", GONE, "neither reused nor discarded"),
    ("completed", "again decisions +", reuse(PAY), "decided on twice"),
    ("completed", "again decisions +", reuse("more@0#1"), "never recorded"),
    ("completed", "again decisions +", live(PAY), "nothing to do"),
    ("completed", "again decisions", lambda each: each[::-1], "the decisions"),
    (
        "completed",
        "again decisions 1",
        {"kind": "invalidate", "boundary": PAY, "discarded": [PAY]},
        "only a succ",
    ),
    ("completed", "again effects +", effect(PAY, 2), "not exactly one live decision"),
    ("completed", "again evaluations -1 after", 2, "before its request is evaluated"),
    ("completed", "again evaluations -1 after", 3, "the order of the decisions"),
    ("completed", f"again state payloads result:{PAY} value", '{"id":"p2"}', "the state's payloads"),
    ("completed", "again compatibility", GONE, "the compatibility"),
    ("changed_action", "next run_id", "r1", "its own ID"),
    ("changed_action", "next lineage parent", "r0", "lineage"),
    (
        "changed_action",
        "next pins definition",
        document_digest(load("completed").data["workfile"]),
        "pins[def",
    ),
    ("changed_action", "next effects 0 after", 2, "before the live decision"),
    ("changed_action", "next effects 0 kind", "clock", "the effects"),
    ("changed_action", "next effects +", effect(LOOK, 3), "reused, and issued again"),
    ("changed_action", "next effects +", effect(PAY, 3), "issued twice"),
    ("changed_action", "next effects +", effect("more@0#1", 3), "more was dispatched"),
    ("changed_action", "next effects +", {"kind": "timer", "boundary": PAUSE, "after": 3}, "the effects"),
    ("changed_action", "next decisions 2 complete", False, "before its state was complete"),
    ("changed_action", "next decisions 2 boundary", LOOK, "the live boundary"),
    ("changed_action", "next decisions", lambda each: each[::-1], "come before the live decision"),
    ("changed_action", "next decisions 1 discarded", [], "does not begin at"),
    ("changed_action", "next compatibility 1 compatible", True, "the compatibility"),
    ("changed_action", "next compatibility -1", GONE, "the compatibility"),
    ("changed_action", f"next state facts contexts {PAY} dry_run", True, "the dry-run mode"),
    ("changed_action", "next state payloads output:root value", '{"id":"p1"}', "payloads[output:root]"),
    ("changed_action", f"next state payloads result:{PAY} value", '{"id":"p1"}', f"the state's result:{PAY}"),
    ("changed_action", "next state payloads binding:pay value", '{"id":"p1"}', "the state's binding:pay"),
    ("changed_action", "next state payloads binding:look", GONE, "the state lacks binding:look"),
    ("changed_action", "next effects 0 arguments", '{"n":200.0}', f"the state's arguments:{PAY}"),
    ("changed_action", f"next state facts dispatch {PAY}", "ambiguous", f"the dispatch of {PAY}"),
    ("changed_action", f"next state facts codes {PAY}", "lab.busy", f"the code of {PAY}"),
    ("changed_action", f"next state facts contexts {PAY} key", "key of pay", f"the key that {PAY} has used"),
    (
        "changed_action",
        f"next state facts contexts {PAY} key",
        "key of look",
        f"the key that {LOOK} has used",
    ),
    ("changed_action", "next state facts steps", {}, "was dispatched, and has no outcome"),
    ("changed_action", "next state payloads input:root value", '{"n":9}', "the state's input:root"),
    ("changed_action", "next evaluations +", evaluation("root.outputs"), "the state's output:root"),
    ("completed", "again state payloads input:root value", '{"n":9}', "payloads[input:root]"),
    ("keyed_write_under_way", "again state facts dispatch pay@0#2", "not-dispatched", "the dispatch of"),
    ("held", f"again state facts codes {PAY}", "lab.busy", f"the code of {PAY}"),
    ("held", f"next state facts contexts {PAY} attempts", 9, "the state's contexts"),
    ("connector_unavailable", "show dependencies", GONE, "lacks dependencies"),
    ("connector_unavailable", "show dependencies 0 source", "retained", "the acknowledged dependencies"),
    ("connector_unavailable", "again state", paid("p1"), "unknown key state"),
    ("connector_unavailable", "again diagnostic reason", "digest-mismatch", "the diagnostic"),
    ("connector_unavailable", "again diagnostic code", "dependency.invalid", "is deployment.dependency"),
    ("unsupported_version", "show damage", GONE, "lacks damage"),
    ("unsupported_version", "show diagnostic", GONE, "its diagnostic disagrees"),
    ("unsupported_version", "check evaluations +", evaluation("root.inputs"), "before any evaluation"),
    ("unsupported_version", "again effects +", effect(PAY, 0), "has effects"),
    ("diverged_arguments", "both status", "matched", "expected diverged, got matched"),
    ("diverged_arguments", "both input", lambda view: view | paid("p1"), "its input"),
    ("diverged_arguments", f"second input payloads digest:{PAY} value", '{"n":200}', "its input"),
    ("diverged_arguments", "both evaluations +", evaluation(PAY), "do not end where it diverges"),
    ("diverged_arguments", "second evaluations 1", GONE, "the evaluations lack"),
    ("diverged_arguments", "both evaluations", lambda each: [each[0], *each], "up to the divergence"),
    ("diverged_arguments", "both diagnostic recorded", '{"n":1}', "two equal values"),
    ("diverged_arguments", "both diagnostic recorded", '{"n":8}', "the diagnostic"),
    ("reduced_arguments", "check input", lambda view: view | paid("p1"), "its input"),
    ("reduced_arguments", "show state", paid("p1"), "the state[payloads]"),
    ("reduced_arguments", "check diagnostic boundary", PAY, "the diagnostic"),
    ("reduced_arguments", "next run_id", "r2", "run_id"),
    ("withheld", "show state payloads binding:login", payload("results", None), "binding:login"),
    ("running_timer", f"wake state facts timers {PAUSE} deadline", 9_000_001, "the reused timer"),
    ("running_timer", "sleep_on decisions -1", GONE, f"{PAUSE} is neither"),
    ("running_timer", "sleep_on state", paid("p2", timers=timer(True)), "was never issued"),
    ("held", "again state facts runs root", "active", "it is held, and its run active"),
    ("held", f"next state facts dispatch {PAY}", "not-dispatched", "the state's dispatch"),
    ("resolved", "done resolve", GONE, "lacks resolve"),
    ("resolved", "done decisions 2 actor", "bo", "the resolutions"),
    ("resolved", "done decisions", lambda each: [each[0], each[2], each[1]], "resolutions after it"),
    ("keyed_write_under_way", "again state facts contexts pay@0#2 key", "another", "the idempotency key"),
    ("superseded", "next decisions 0", reuse(PAY), "is superseded"),
    ("superseded", "next compatibility 0", GONE, "the compatibility"),
    ("stop_race", "check evaluations -1", evaluation("race.b.done.result", '{"by":"b"}'), "no alternative"),
    ("stop_race", "check evaluations +", evaluation("root.outputs"), "a stop evaluates no outputs"),
]


def rejection(case, response):
    with pytest.raises(Mismatch) as caught:
        history.judge(case, response)
    return str(caught.value)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_transcript_is_accepted_and_no_operation_may_be_left_out(name):
    case = load(name)
    history.judge(case, response := transcript(case, *RIGHT[name]))
    del response["history"]["observations"][0]
    assert "the observations" in rejection(case, response)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(
    ("name", "way", "value", "reason"),
    [*WRONG_SOURCES, *((name, f"observations {way}", *rest) for name, way, *rest in WRONG_OBSERVATIONS)],
)
def test_a_wrong_transcript_is_rejected_for_its_own_reason(name, way, value, reason):
    case = load(name)
    response = transcript(case, *RIGHT[name])
    change(response["history"], way, value)
    assert reason in rejection(case, response)


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        (
            "held",
            {"next decisions +": live("pay@0#3"), "next effects +": effect("pay@0#3", 2)},
            "the decisions",
        ),
        (
            "held",
            {"again decisions +": live("pay@0#2"), "again effects +": effect("pay@0#2", 2)},
            "run is held",
        ),
        ("resolved", {"done decisions 1": live("tell@0#1"), "done effects 0 after": 2}, "run is held"),
        (
            "held",
            {
                "next decisions +": live(LOOK),
                "next effects +": effect(LOOK, 2),
                "next state": doubtful("held", (LOOK, "lab.look", {"n": 1}, {"n": 2})),
            },
            "run is held",
        ),
        ("changed_action", {"next decisions 2": GONE, "next effects": []}, "discarded, and is still there"),
    ],
)
def test_a_wrong_continuation_is_rejected_though_it_agrees_with_itself(name, changes, reason):
    case = load(name)
    response = transcript(case, *RIGHT[name])
    for way, value in changes.items():
        change(response["history"]["observations"], way, value)
    assert reason in rejection(case, response)


@pytest.mark.parametrize(
    ("way", "value", "reason"),
    [
        ("runs root", "held", "the source's runs"),
        ("steps pay", "succeeded", "the source's steps"),
        ("bindings look", {"n": 2.0}, "the source's binding:look"),
        (f"attempts {PAY}", {"outcome": "unknown", "code": AMBIGUOUS}, f"dispatch lacks {PAY}"),
        (f"attempts {LOOK}", {"outcome": "success", "result": {"n": 3}}, f"the source's result:{LOOK}"),
    ],
)
def test_the_source_must_be_the_run_at_its_timeline_operation(way, value, reason):
    case = load("running_timer")
    response = transcript(case, *RIGHT["running_timer"])
    observed = response["timeline"]["observations"]
    observed.append(copy.deepcopy(observed[0]) | {"id": "end"})
    change(observed, f"end snapshot {way}", value)
    history.judge(case, response)
    change(observed, f"asleep snapshot {way}", value)
    assert reason in rejection(case, response)


def test_an_attempt_does_not_succeed_without_an_answer():
    case = load("changed_action")
    response = transcript(case, *RIGHT["changed_action"])
    change(case.data, "history operations next actions", [])
    assert "though it was given no answer" in rejection(case, response)
    change(response["history"], f"observations next state facts dispatch {PAY}", "ambiguous")
    assert "has a result from nowhere" in rejection(case, response)


def test_a_reused_event_keeps_its_payload():
    case, taken = load("event"), "approval@0#1"
    identity = {"kind": "subscription", "path": "approval", "occurrence": 1, "generation": 0}
    listened = {"approval": {"identity": identity, "active": False, "accepted": [taken]}}
    before, after = (
        run("completed", {}, *paying, output={"n": 7}, subscriptions=listened)
        for paying in ([], [(PAY, "lab.pay", {"n": 7}, {"id": "p1"})])
    )
    for state in (before, after):
        state["payloads"][f"event:{taken}"] = payload("events", {"n": 7})
    history.judge(case, response := transcript(case, before, {"next": after}))
    change(response["history"], f"observations next state payloads event:{taken} value", '{"n":8}')
    assert f"payloads[event:{taken}]" in rejection(case, response)


def test_either_stop_may_win_but_the_source_decides_which_alternative_holds():
    case = load("stop_race")
    history.judge(case, transcript(case, stopped("b"), {}, choice=1))
    assert "no alternative" in rejection(case, transcript(case, stopped("b"), {}, choice=0))


@pytest.mark.parametrize(("least", "most", "fits"), [(0, 0, True), (1, 2, False), (-2, -1, False)])
def test_a_range_includes_its_ends_and_no_more(least, most, fits):
    case = load("running_timer")
    bounds = {
        "path": ["facts", "timers", PAUSE, "delay_ms"],
        "min": 3_600_000 + least,
        "max": 3_600_000 + most,
    }
    case.data["history"]["expect"]["ranges"] = [bounds]
    response = transcript(case, *RIGHT["running_timer"])
    if fits:
        history.judge(case, response)
    else:
        assert "delay_ms is 3600000" in rejection(case, response)


def test_no_case_can_have_a_removed_result_reconstructed():
    case = load("reduced_in_steps")
    change(case.data, "history operations show_three expect", {"status": "reconstructed"})
    assert "though binding:pay was removed" in rejection(case, transcript(case, paid("p1"), {}))


def test_a_history_passes_only_with_its_protocol_acknowledged_and_observed():
    case = load("completed")
    response = transcript(case, paid("p1"), {}) | {"dispatched": {"look": [{}], "pay": [{}]}}
    verdict = verdict_on(case, response)
    assert (verdict.result, verdict.evidence) == ("passed", "adapter-reported-history-operations")
    assert verdict_on(case, response | {"history": {"protocol": "workfile.history/1"}}).result == "failed"
    del response["history"]
    assert verdict_on(case, response).result == "harness-unsupported"


@pytest.mark.parametrize(
    ("name", "way", "value", "reason"),
    [
        ("completed", "requires_profiles", ["replay"], "requires durable-execution and replay"),
        ("completed", "history version", 2, "history.version"),
        ("completed", "history at", "somewhere", "at is either"),
        ("completed", "history expect", {}, "asserts nothing"),
        ("completed", "history expect facts results", {}, "unknown key results"),
        ("completed", "history expect payloads input:root value", '{"n": 1}', "not canonical"),
        ("completed", "history operations", [], "has no operations"),
        ("completed", "history operations show id", "check", "not distinct"),
        ("completed", "history operations show operation", "replay", "no operation on a history"),
        ("completed", "history operations show view", "reduced", "unknown view"),
        ("completed", "history operations show damage", "fire", "unknown damage"),
        ("completed", "history operations show override", {"digest:1": "1"}, "no primary key"),
        ("completed", "history operations show expect status", "matched", "reconstruct cannot end"),
        ("completed", "history operations check definition", "next.yaml", "unknown key definition"),
        ("completed", "history operations again context", {"dry_run": True}, "unknown key context"),
        ("completed", "history operations again definition", "next.yaml", "not among the texts"),
        ("completed", "history operations again actions 0 result", {"id": "p2"}, "lacks some text"),
        ("completed", "history operations again timers", [PAY], "not a timer's boundary"),
        ("completed", "reduce", ["arguments"], "no operation uses the view reduced"),
        ("held", "history at", "terminal", "the run does not end"),
        ("held", "reduce", ["inputs"], "reduce needs at: terminal"),
        ("held", "timeline version", 1, "version 2"),
        ("reduced_in_steps", "reduce", ["all"], "unknown class"),
        ("reduced_in_steps", "history reductions one from", "two", "no earlier view"),
        ("reduced_in_steps", "history reductions three id", "reduced", "IDs of the views"),
        ("reduced_in_steps", "history reductions one remove", [f"digest:{PAY}"], "no primary key"),
        (
            "nonterminal_retention",
            "history operations",
            load("held").data["history"]["operations"][:1],
            "after a",
        ),
        ("stop_race", "history operations check expect any_of 1", GONE, "fewer than two"),
        ("stop_race", "history operations check expect status", "matched", "unknown key status"),
        ("retry_jitter", "history expect ranges 0 min", 10_001, "no numbers in it"),
        ("diverged_guard", "history operations check expect evaluations -1", GONE, "where it diverges"),
        ("template_mismatch", "history operations other dependencies 0 content", "Total {{ n }}", "no other"),
        (
            "template_mismatch",
            "history operations other dependencies 0 path",
            "x.txt",
            "cannot have been pinned",
        ),
        (
            "invalid_overlay",
            "history operations next environment artifacts 0 identity",
            "overlay:crm",
            "is not",
        ),
        (
            "version_constraints",
            "history operations zones environment constraints 0 version",
            "1.0.0",
            "exact",
        ),
        (
            "changed_action",
            "history operations next expect compatibility 0 dimension",
            "mood",
            "no dimension",
        ),
    ],
)
def test_a_malformed_case_is_refused(name, way, value, reason):
    history.lint(case := load(name))
    change(case.data, way, value)
    with pytest.raises(Mismatch, match=reason):
        history.lint(case)
