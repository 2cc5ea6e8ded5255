"""Timeline cases with right transcripts, written out from the protocol, for the judge's tests to spoil."""

import copy
import json

from conformance.runner.cases import Case

UNKNOWN = {"outcome": "unknown", "code": "flow.action_ambiguous"}
DURABLE = ["durable-execution"]


class Told:
    def __init__(self, version, handles, final, profiles=DURABLE, **more):
        timeline = {"version": version, "handles": handles, "operations": []} | more
        data = {"requires_profiles": profiles, "files": {"child.yaml": "steps: []"}, "timeline": timeline}
        data["workfile"] = {"steps": [{"id": each} for each in final["steps"]]}
        self.case = Case("a", "trace", data | {"expect": {"outcome": final["outcome"]}})
        self.protocol = f"workfile.timeline/{version}"
        self.handles, self.final, self.observations = handles, final, []
        self.retained = {}
        if version == 2:
            maps = "operations", "timers", "subscriptions", "events", "children", "terminal", "recovery"
            self.retained = {name: {} for name in (*maps, "superseded")}
            self.retained |= {"metadata": {"root": {"id": "r"}}, "resolution": {"root": {"definition": "d"}}}

    def __getitem__(self, name):
        return next(each for each in self.observations if each["id"] == name)

    def operation(self, name):
        return next(each for each in self.case.data["timeline"]["operations"] if each["id"] == name)

    def find(self, name, **fields):
        return next(each for each in self[name]["events"] if fields.items() <= each.items())

    def then(self, name, control, status, *events, **more):
        self.case.data["timeline"]["operations"].append({"id": name, "expect": {}} | control)
        told = {"id": name, "status": status, "events": events, "retained": self.retained} | more
        self.observations.append(json.loads(json.dumps(told)))

    def settle(self, name):
        self.then(name, {"settle": True}, "settled")

    def deliver(self, name, to, answer, *events, status="applied"):
        self.then(name, {"deliver": {"to": to} | answer}, status, *events)

    def response(self):
        """Snapshots, bindings and dispatches follow from the events, unless a test has put others there."""
        areas = ["runs", "steps", "bindings", "attempts", "decisions"]
        areas += ["generations", "suppression"] * (self.case.data["timeline"]["version"] == 2)
        snapshot, observations = {area: {} for area in areas}, []
        for observation in self.observations:
            for each in observation["events"]:
                if each["kind"] == "state":
                    snapshot[each["area"]][each["path"]] = each["value"]
                elif each["kind"] == "remove":
                    snapshot[each["area"]].pop(each["path"], None)
            observations.append(copy.deepcopy({"snapshot": snapshot} | observation))
        dispatched = {}
        for each in (each for observation in observations for each in observation["events"]):
            if each["kind"] == "start" and each["work"]["kind"] == "action":
                dispatched.setdefault(each["work"]["path"], []).append({})
        told = {"bindings": snapshot["bindings"], "dispatched": dispatched} | self.final
        return told | {"timeline": {"protocol": self.protocol, "observations": observations}}


def event(kind, **fields):
    return {"kind": kind} | fields


def action(path, attempt=1, **more):
    return event("action", path=path, attempt=attempt, **more)


def timer(path, purpose, occurrence=1, **more):
    return event("timer", path=path, purpose=purpose, occurrence=occurrence, **more)


def start(work):
    return event("start", work=work)


def release(work):
    return event("release", work=work)


def state(area, path, value):
    return event("state", area=area, path=path, value=value)


def succeeded(result):
    return {"outcome": "success", "result": result}


def began(path):
    return event("step-start", path=path), state("steps", path, "active")


def bound(path, value):
    return state("bindings", path, value), state("steps", path, "succeeded")


def ended(run, value, outcome="completed"):
    return (
        event("output-start", path=run),
        event("outputs", path=run, value=value),
        state("runs", run, outcome),
    )


def completed(outputs, **steps):
    return {"outcome": "completed", "outputs": outputs, "steps": steps, "codes": {}}


def kept(dispatch, key=None, **more):
    told = {"action": "lab.pay", "arguments": {}, "connection": None, "attempt": 1}
    return told | {"key": key, "dispatch": dispatch} | more


ROOT = state("runs", "root", "active")
ROOT_OF_2 = ROOT, state("generations", "root", 0)


def retried():
    """A read times out, its answer comes late, and its second attempt succeeds."""
    first, second, answer = action("look"), action("look", 2), succeeded({"n": 2})
    limit, limit2 = (timer("look", "attempt-timeout", n, attempt=n) for n in (1, 2))
    handles = {"first": first, "second": second, "limit": limit, "limit2": limit2}
    told = Told(1, handles, completed({"n": 2}, look="succeeded"), [])
    told.then(
        "begun", {"await": "first"}, "reached", ROOT, *began("look"), start(first), start(limit), matched=3
    )
    failed = state("attempts", "look#1", {"outcome": "failure", "code": "flow.timeout"})
    again = start(second), start(limit2)
    told.then("over", {"expire": "limit"}, "applied", release(limit), release(first), failed, *again)
    told.settle("calm")
    told.deliver("stale", "first", succeeded({"n": 1}), status="late")
    selected = release(second), release(limit2), state("attempts", "look#2", answer)
    told.deliver("answer", "second", answer, *selected, *bound("look", {"n": 2}), *ended("root", {"n": 2}))
    told.settle("end")
    return told


def cancelled():
    """A write is cut off."""
    pay, limit = action("pay"), timer("pay", "construct-timeout")
    told = Told(1, {"pay": pay, "bound": limit}, {"outcome": "cancelled", "steps": {"pay": "cancelled"}})
    told.retained = {"pay#1": {"dispatched": True, "timeout": False, "effect": "possible"}}
    told.then("begun", {"settle": True}, "settled", ROOT, *began("pay"), start(limit), start(pay))
    told.retained["pay#1"] |= UNKNOWN
    told.retained["terminal"] = {"outcome": "cancelled", "ambiguity": "unresolved"}
    told.retained["releases"] = {"pay": True, "bound": True}
    asked = event("cancel-requested", path="root"), event("cancel-effective", path="root")
    cut = (
        release(pay),
        release(limit),
        state("attempts", "pay#1", UNKNOWN),
        state("steps", "pay", "cancelled"),
    )
    told.then("cancel", {"cancel": "root"}, "applied", *asked, *cut, state("runs", "root", "cancelled"))
    told.settle("end")
    return told


def child():
    """A child stops, and its caller is told."""
    work, result = event("child", path="sub"), {"n": 1}
    told = Told(1, {"child": work}, completed({}, sub="succeeded"), [])
    own = start(work), state("runs", "sub", "active"), *ended("sub", result, "stopped")
    told.then("begun", {"settle": True}, "settled", ROOT, *began("sub"), *own)
    answer = {"outcome": "completed", "result": result}
    told.deliver("told", "child", answer, release(work), *bound("sub", result), *ended("root", {}))
    told.settle("end")
    return told


def recovered():
    """`ship` fails and goes back to `pay`. After a delay and an undo, the redo is fenced."""
    pay, undo, redo = (action(p, generation=g) for p, g in (("pay", 0), ("pay.(undo)", 0), ("pay", 1)))
    delay, first, second = timer("ship", "recovery", generation=1), {"id": "p0"}, {"id": "p1"}
    handles = {"pay": pay, "delay": delay, "undo": undo, "redo": redo}
    told = Told(2, handles, completed({}, pay="succeeded", ship="skipped"), fences=["redo"])
    retained, operations = told.retained, told.retained["operations"]

    operations["pay@0#1"] = kept("pending", "k0")
    told.then("begun", {"settle": True}, "settled", *ROOT_OF_2, *began("pay"), start(pay))
    operations["pay@0#1"] = kept("succeeded", "k0", result=first)
    selected = release(pay), state("attempts", "pay@0#1", succeeded(first))
    told.deliver("paid", "pay", succeeded(first), *selected, *bound("pay", first), *began("ship"))

    fields = {"scope": "root", "from": 0, "to": 1, "redo": ["pay", "ship"]}
    decision, supersede, begin = (
        event("recovery", phase=p, **fields) for p in ("decision", "supersede", "begin")
    )
    stale = ("steps", "pay"), ("steps", "ship"), ("bindings", "pay"), ("attempts", "pay@0#1")
    taken_back = decision, supersede, *(event("remove", area=area, path=path) for area, path in stale)
    retained["superseded"]["pay@0#1"] = operations.pop("pay@0#1")
    retained["recovery"] = fields | {"automatic_count": 1}
    retained["timers"]["ship"] = {"recovery": {"identity": delay, "deadline": 60, "active": True}}
    told.then(
        "fails", {"settle": True}, "settled", state("steps", "ship", "failed"), *taken_back, start(delay)
    )

    retained["timers"]["ship"]["recovery"]["active"] = False
    operations["pay.(undo)@0#1"] = kept("pending")
    intent = event("history", path="pay.(undo)@0#1.intent", value={"arguments": first})
    told.then("due", {"expire": "delay"}, "applied", release(delay), intent, start(undo))
    operations["pay.(undo)@0#1"] = kept("succeeded", result=first)
    selected = release(undo), state("attempts", "pay.(undo)@0#1", succeeded(first))
    result = event("history", path="pay.(undo)@0#1.result", value=succeeded(first))
    entered = begin, state("generations", "root", 1), *began("pay")
    told.deliver("undone", "undo", succeeded(first), *selected, result, *entered)

    index = sum(len(each["events"]) for each in told.observations)
    told.then("fenced", {"await_fence": "redo"}, "reached", event("prepared", work=redo), matched=index)
    operations["pay@1#1"] = kept("pending", "k1")
    told.then("go", {"release_fence": "redo"}, "applied", start(redo))
    operations["pay@1#1"] = kept("succeeded", "k1", result=second)
    retained["terminal"]["root"] = {"outcome": "completed", "result": {}}
    selected = release(redo), state("attempts", "pay@1#1", succeeded(second))
    rest = *bound("pay", second), state("steps", "ship", "skipped"), *ended("root", {})
    told.deliver("repaid", "redo", succeeded(second), *selected, *rest)
    told.settle("end")
    return told


def resolved():
    """A crash leaves a write in doubt. A restore and a decision are refused, and one waits for storage."""
    pay, decision = action("pay", generation=0), {"to": "pay", "actor": "ann"} | succeeded({"id": "p"})
    told = Told(2, {"pay": pay}, completed({}, pay="succeeded"))
    told.retained["operations"]["pay@0#1"] = kept("pending")
    told.then("begun", {"settle": True}, "settled", *ROOT_OF_2, *began("pay"), start(pay))

    loss = {"mode": "process-loss", "instance": "one", "boundary": "loss", "stopped": True}
    told.then("loss", {"interrupt": "process-loss"}, "interrupted", lifecycle=loss)
    restart = {"mode": "process-restart", "instance": "two", "boundary": "loss"}
    without = {"restore": {"from": "loss", "dependencies": [{"path": "child.yaml", "source": "missing"}]}}
    diagnostic = {"code": "deployment.dependency", "reason": "content-unavailable"}
    told.then("without", without, "refused", lifecycle=restart, diagnostic=diagnostic)
    last = told.response()["timeline"]["observations"][-1]
    restart |= {"instance": "three", "restored": last["snapshot"], "retained": last["retained"]}
    told.retained["operations"]["pay@0#1"] = kept("ambiguous", code=UNKNOWN["code"])
    held = release(pay), state("attempts", "pay@0#1", UNKNOWN), state("runs", "root", "held")
    told.then("back", {"restore": {"from": "loss"}}, "restored", *held, lifecycle=restart)
    told.settle("held")

    told.then("forged", {"resolve": decision | {"authorized": False}}, "refused", reason="unauthorized")
    shut, opened = {"storage": {"available": False}}, {"storage": {"available": True}}
    told.then("shut", shut, "applied", **shut)
    told.then("vouched", {"resolve": decision}, "pending")
    told.retained |= {"operator": decision, "terminal": {"root": {"outcome": "completed", "result": {}}}}
    rest = ROOT, *bound("pay", {"id": "p"}), *ended("root", {})
    told.then("open", opened, "applied", event("resolution", **decision), *rest, **opened)
    told.settle("end")
    return told


RETRIED, CANCELLED, CHILD, RECOVERED, RESOLVED = retried(), cancelled(), child(), recovered(), resolved()
