"""`status --record`, and `list` by workflow. The conformance suite has the rules for Workfiles, but lets any
payload go unrecorded; here the payloads must be there."""

import cProfile
import json
import pstats
import socket

import msgspec
import pytest

import perdure
from perdure.runs.inspect import Inspection
from perdure.runs.replay import reconstruct
from perdure.runs.run_list import listing
from perdure.store.sqlite.database import open_run
from support.graphs import graph, shell
from support.project import fence
from support.workfiles import get, sh

CALLER = {
    "name": "shop",
    "inputs": {"n": "float"},
    "steps": [{"id": "down", "call": "lib/leaf.json", "with": {"n": "{{ inputs.n }}"}}],
    "outputs": {"n": "{{ down.n }}"},
}
LEAF = {"inputs": {"n": "float"}, "steps": [{"id": "end", "stop": {"result": {"n": "{{ inputs.n * 2 }}"}}}]}
LEAF["outputs"] = {"n": 0.5}


def record(project, id="r", call=None):
    with open_run(project.store.files(id), id) as database:
        return msgspec.to_builtins(Inspection(database, call).record())


def reconstructed(project, id="r"):
    with open_run(project.store.files(id), id) as database:
        return reconstruct.reconstruct(database)


def start(project, *steps, id="r", **more):
    return project.start(json.dumps({"steps": steps} | more), file="flow.json", id=id)


def present(text):
    return {"state": "present", "value": text}


def call_leaf(project, id="r"):
    project.write("lib/leaf.json", json.dumps(LEAF))
    assert project.start(json.dumps(CALLER), {"n": "1.0"}, file="flow.json", id=id).status == "completed"


def test_a_workfile_and_a_child_that_does_only_pure_work(project):
    call_leaf(project)
    root = project.cli("status", "r", "--record", "--json").json()
    assert (root["inputs"], root["outputs"]) == (present('{"n":1.0}'), present('{"n":2.0}'))
    assert root["steps"]["down"]["binding"] == present('{"n":2.0}')
    assert root["pins"].keys() == {"definition", "lib/leaf.json"}
    child = project.cli("status", "r/down", "--steps", "--json").json()
    assert child["summary"] == root["children"]["down"]
    assert (child["summary"]["outcome"], [each["path"] for each in child["steps"]]) == ("stopped", ["end"])
    assert record(project, call="down")["outputs"] == present('{"n":2.0}')
    shown = project.cli("status", "r/down", "--record").out
    assert "parent: r, at down\noutcome: stopped\n" in shown and "stop: end\n" in shown


def test_a_runbook_has_a_record_in_its_artifact_too(project):
    project.start(
        "---\nprops: {who: {type: string}}\n---\n" + fence(":", "bash exec id=greet") + "Greeted",
        {"who": "Ann"},
    )
    whole = record(project)
    assert whole["inputs"] == present('{"who":"Ann"}') and "Greeted" in json.loads(whole["outputs"]["value"])
    assert [(each["kind"], each["step"]) for each in whole["entries"]] == [
        ("attempt", "greet"),
        ("result", "greet"),
    ]
    events = {each["eventId"] for each in perdure.inspect("r", store=project.store.root).history}
    assert {each["event"] for each in whole["entries"]} <= events
    perdure.export("r", project.dir / "r.xmd", store=project.store.root)
    assert project.cli("status", "--artifact", "r.xmd", "--record", "--json").json() == whole
    perdure.reduce("r", "all", store=project.store.root)
    assert '"value"' not in json.dumps(record(project))


def test_a_graph_that_failed(project):
    project.start(graph(shell("a", "exit 3")), file="flow.yaml")
    whole = record(project)
    assert (whole["summary"]["outcome"], whole["message"]["state"]) == ("failed", "present")
    assert whole["steps"]["a"]["attempts"][0]["code"] == "shell.exit" and "outputs" not in whole


def test_no_step_of_a_cancelled_run_is_left_waiting(project):
    project.write("leaf.json", json.dumps({"steps": [sh("a", ":"), {"id": "nap", "wait": "2d"}]}))
    project.start(json.dumps({"steps": [{"id": "down", "call": "leaf.json"}]}), file="flow.json")
    assert [each["outcome"] for each in record(project)["steps"].values()] == [
        "active",
        "succeeded",
        "active",
    ]
    perdure.cancel("r", store=project.store.root)
    child = record(project, call="down")
    assert (child["summary"]["outcome"], child["steps"]["nap"]["outcome"]) == ("cancelled", "cancelled")
    assert child["summary"]["endedAt"] == record(project)["summary"]["endedAt"]


def test_single_payloads_and_a_literal_reason_show_as_removed(project):
    flow = {"inputs": {"n": "int"}, "steps": [{"id": "end", "stop": {"reason": "Enough"}}]}
    project.start(json.dumps(flow), {"n": "1"}, file="flow.json")
    assert project.cli("reduce", "r", "--payload", "input:root", "--payload", "output:root").code == 0
    whole, gone = record(project), {"state": "removed"}
    assert (whole["inputs"], whole["outputs"], whole["stop"]["reason"]) == (gone, gone, present('"Enough"'))
    perdure.reduce("r", "results", store=project.store.root)
    assert record(project)["stop"] == {"step": "end", "reason": gone}


def test_listing_by_workflow_by_name_and_with_children(project):
    call_leaf(project)
    project.start("One", id="a")
    project.start("Two", id="b")

    def listed(*given, **more):
        return sorted(each.summary.run_id for each in listing(project.store, *given, **more)[0])

    assert (listed(), listed("flow.md"), listed(name="shop")) == (["a", "b", "r"], ["a", "b"], ["r"])
    assert (listed("lib/leaf.json"), listed(with_children=True)) == ([], ["a", "b", "r", "r/down"])
    rows = project.cli("list", "--children", "--workflow", "lib/leaf.json", "--status", "completed").out
    assert [row.split()[:2] for row in rows.splitlines()[1:]] == [["r/down", "completed"]]
    both = project.cli("list", "--children", "--json").json()
    assert [each["summary"]["runId"] for each in both if "/" in each["record"]["runId"]] == ["r/down"]
    assert listed("./flow.md") == listed(str(project.dir / "flow.md")) == ["a", "b"]
    assert (listed("./lib/leaf.json", with_children=True), listed("overflow.md")) == (["r/down"], [])


def test_a_record_and_a_reconstruction_agree(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, once = f"http://127.0.0.1:{silent.getsockname()[1]}/", {"attempts": 1, "timeout": "50ms"}
        steps = get("slow", url, retry=once, on_fail="continue"), sh("a", "printf hi")
        start(project, *steps, inputs={"n": {"type": "int", "default": 2}})
    whole, state = record(project), reconstructed(project)
    (slow,), (command,) = (each["attempts"] for each in whole["steps"].values())
    assert (slow["dispatch"], slow["code"]) == ("failed", "flow.timeout")
    assert [state["facts"][name]["slow@0#1"] for name in ("dispatch", "codes")] == ["failed", "flow.timeout"]
    assert whole["inputs"]["value"] == state["payloads"]["input:root"]["value"] == '{"n":2}'
    assert (command["action"], command["result"]) == ("shell.run", whole["steps"]["a"]["binding"])
    assert state["payloads"]["result:a@0#1"]["value"] == '{"exit_code":0,"stderr":"","stdout":"hi"}'


@pytest.mark.parametrize(
    "last",
    [
        {"set": 1},
        {"stop": {"reason": "{{ a.stdout | replace('-', '_') | upper }}"}},
        {"fail": {"code": "my.no", "message": "{{ a.stdout | replace('-', '_') | upper }}"}},
    ],
)
def test_no_report_has_what_was_worked_out_from_a_secret(project, last):
    loud, token = "{{ a.stdout | replace('-', '_') | upper }}", {"TOKEN": "hush-hush"}
    child = {"inputs": {"x": "string"}, "steps": [sh("use", ":", {"X": "{{ inputs.x }}"})]}
    steps = [sh("a", 'printf %s "$TOKEN"'), {"id": "down", "call": "leaf.json", "with": {"x": loud}}]
    flow = {"secrets": ["TOKEN"], "steps": [*steps, {"id": "last"} | last], "outputs": {"loud": loud}}
    project.write("leaf.json", json.dumps(child))
    project.write("flow.json", json.dumps(flow))
    started = project.cli("start", "flow.json", "--id", "r", env=token)
    assert "HUSH" in started.out + started.err or "stop" in last, started.err
    again = project.cli("replay", "r", "--reevaluate", "--json", env=token).json()
    whole, state = record(project), reconstructed(project)
    assert (again["status"], whole["steps"]["down"]["outcome"]) == ("matched", "succeeded")
    assert "HUSH" not in json.dumps([whole, state, again, record(project, call="down")])
    (first,) = whole["steps"]["a"]["attempts"]
    assert (first["arguments"]["state"], first["result"]) == ("present", {"state": "withheld"})
    assert state["payloads"]["result:a@0#1"] == {"class": "results", "state": "withheld"}


def test_the_work_of_a_report_grows_as_the_recoveries_do(project):
    def calls(passes):
        back = {"recover": {"max": 1, "on_exhausted": "fail"}}
        failing = {"id": "f", "fail": {"code": "my.no", "message": "no"}, "on_fail": back}
        inner = {"id": "inner", "on_fail": "continue", "for_each": {"in": [1], "as": "j", "steps": [failing]}}
        body = {"in": list(range(passes)), "as": "i", "steps": [inner, {"id": "t", "action": "time.now"}]}
        start(project, {"id": "loop", "for_each": body}, id=(id := f"r{passes}"))
        with cProfile.Profile() as profile:
            assert sum(each["kind"] == "recovery" for each in record(project, id)["entries"]) == passes
            reconstructed(project, id)
        return pstats.Stats(profile).total_calls

    assert calls(30) * 4.4 > calls(120)


def test_a_command_that_needs_a_root_says_which(project):
    call_leaf(project)
    for words in ["recover", "history", "delete", "resume", "replay --reconstruct"]:
        done = project.cli(*words.split(), "r/down")
        assert done.code == 1 and "is a child run" in done.err and "the ID r instead" in done.err, words


def test_a_hold_for_a_recovery_goes_by_its_steps_name(project):
    start(project, sh("ship", "exit 3", on_fail={"recover": {"max": 1}}))
    assert "Step ship at flow.json" in project.cli("status", "r").out
    assert "ship has failed already" in project.cli("resolve", "r", "--fail", "--code", "my.no").err
    assert project.cli("recover", "r").out == "workflow recover: r (ship)\n"
    assert "may recover step ship once more already" in project.cli("resolve", "r", "--fail").err
    project.resume()
    assert project.cli("resolve", "r", "--fail").out == "workflow resolve: r (ship: fail)\n"
    project.resume()
    step, listed = record(project)["steps"]["ship"], project.cli("history", "r", "--verbose").out
    assert (step["outcome"], step["code"]) == ("failed", "shell.exit")
    assert "message Step ship failed" in listed and "$" not in listed and "aside" not in listed
