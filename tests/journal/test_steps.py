"""Every reader tells the same story of a run's steps, in every form."""

import json
import re
import time

import pytest

from perdure.journal.boundaries import Boundaries
from perdure.runs.queries import RunQueries
from perdure.web.views.context import Reading
from perdure.web.views.diagram_states import outline_states
from perdure.web.views.timeline import timeline
from support.graphs import graph, shell
from support.project import fence
from support.servers import Server
from support.workfiles import get, listening, parallel, sh

MACHINE = {
    "initial": "open",
    "states": {"open": {"steps": [{"id": "n", "set": 1}], "to": "done"}, "done": {"final": True}},
}
CAUGHT = sh("caught", "exit 2", catch=[{"steps": [sh("mend", ":")]}])
LOOP = {"id": "loop", "for_each": {"in": [1, 2], "as": "i", "steps": [sh("pass", ":")]}}


def workfile(*steps):
    return "flow.json", json.dumps({"steps": steps})


RUNS = {
    "a runbook that failed": (
        ("flow.md", fence(":", "bash exec id=fine") + fence("exit 3", "bash exec id=broken")),
        {"fine": "succeeded", "broken": "failed"},
    ),
    "a runbook that waits": (
        ("flow.md", fence(":", "bash exec id=fine") + '<Approve id="gate">Go?</Approve>\n'),
        {"fine": "succeeded", "gate": "waiting"},
    ),
    "a graph with a skipped node": (
        ("flow.yaml", graph(shell("a", ":"), shell("b", "false", needs=["a"]), shell("c", ":", needs=["b"]))),
        {"a": "succeeded", "b": "failed", "c": "skipped"},
    ),
    "a Workfile that completed": (
        workfile(sh("never", ":", when="{{ 1 == 2 }}"), CAUGHT, LOOP),
        {"never": "skipped", "caught": "succeeded", "caught.(catch).mend": "succeeded"}
        | {"loop[0].pass": "succeeded", "loop[1].pass": "succeeded", "loop": "succeeded"},
    ),
    "a Workfile that is held": (
        workfile(parallel("both", a=[listening("hear")], b=[sh("pay", "kill -9 $$")])),
        {"both.a.hear": "waiting", "both.b.pay": "held"},
    ),
    "a Workfile that calls a machine": (
        workfile({"id": "down", "call": "machine.json"}),
        dict.fromkeys(["down", "down.open[0]", "down.open[0].n", "down.done[1]"], "succeeded"),
    ),
}
OUTCOMES = {"waiting": "active"}
MANIFEST_STATES = {"succeeded": "complete", "waiting": "skipped", "held": "cancelled"}


def check_agreement(project, expected):
    steps = {step["path"]: step for step in project.cli("status", "r", "--steps", "--json").json()["steps"]}
    assert {path: step["state"] for path, step in steps.items()} == expected
    outcomes = {path: OUTCOMES.get(state, state) for path, state in expected.items()}
    assert {path: step["outcome"] for path, step in steps.items()} == outcomes
    assert project.cli("status", "r", "--record", "--json").json()["steps"] == steps
    rows = [line.split() for line in project.cli("status", "r", "--steps").out.splitlines()]
    assert {row[0]: row[1] for row in rows if row and row[0] in steps} == outcomes

    queries = RunQueries(project.store, project.env)
    with queries.inspect_in_detail("r") as inspection:
        drawn, picture = timeline(Reading(inspection)).rows, outline_states(Reading(inspection))
        named = {boundary.name for boundary in Boundaries(inspection.database.events()).all}
    assert {row.path: row.outcome for row in drawn} == expected
    for row in drawn:
        assert round((row.seconds or 0) * 1000) == steps[row.path].get("durationMs", 0)
    boxes = {part.label: state for part, state in zip(picture.outline.parts, picture.states, strict=True)}
    assert (common := boxes.keys() & expected.keys()) and all(
        boxes[path] == expected[path] for path in common
    )

    attempts = [attempt for step in steps.values() for attempt in step.get("attempts", ())]
    assert {attempt["boundary"] for attempt in attempts if attempt["action"] != "wait"} <= named
    manifest = {step["step_id"]: step["state"] for step in queries.manifest("r")["steps"]}
    assert manifest.keys() >= {path for path, step in steps.items() if "attempts" in step}
    for path in manifest.keys() & expected.keys():
        assert manifest[path] == MANIFEST_STATES.get(expected[path], expected[path])

    for step in steps.values():
        has_ended = step["outcome"] not in ("active", "held")
        assert ("startedAt" in step, "endedAt" in step, "durationMs" in step) == (True, has_ended, has_ended)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("name", RUNS)
def test_status_the_page_and_the_manifest_agree(project, name):
    (file, source), expected = RUNS[name]
    project.write("machine.json", json.dumps(MACHINE))
    project.start(source, file=file)
    check_agreement(project, expected)


def test_a_declined_approval_has_failed_for_every_reader(project):
    project.start('<Approve id="gate">Go?</Approve>\n')
    project.answer({"approved": False})
    project.resume()
    check_agreement(project, {"gate": "failed"})


def test_a_loop_lasts_from_its_first_pass_to_its_last(project):
    file, source = workfile(LOOP)
    project.start(source, file=file)
    first, last, loop = project.cli("status", "r", "--steps", "--json").json()["steps"]
    assert loop["startedAt"] == first["startedAt"] <= last["endedAt"] <= loop["endedAt"]


def test_a_read_has_a_duration(project):
    def slowly(request):
        time.sleep(0.05)
        request.respond()

    with Server(slowly) as server:
        file, source = workfile(get("look", server.url))
        project.start(source, file=file)
    step = project.cli("status", "r", "--step", "look", "--json").json()
    assert step["durationMs"] >= step["attempts"][0]["durationMs"] >= 50


def test_status_opens_with_the_workflow_its_state_and_what_to_type(project):
    project.start('---\nworkflow: {name: release}\n---\n<Approve id="gate">Go?</Approve>\n')
    shown = project.cli("status", "r").out
    assert shown.startswith("release (flow.md): waiting\nrun: r\n\n  ▶ gate  waiting")
    assert shown.index("perdure approve r gate") < shown.index("definition: ")


def test_a_step_that_a_retry_inherited_has_ended_once(project):
    file, source = workfile(sh("kept", "echo pri''vate"), sh("flaky", "[ -e mended ]"))
    project.start(source, file=file)
    project.write("mended", "")
    assert project.cli("retry", "r", "--id", "again").code == 0
    whole = project.cli("status", "again", "--record", "--json").json()
    assert len(whole["steps"]["kept"]["endings"]) == 1
    assert [entry["kind"] for entry in whole["entries"] if entry["step"] == "kept"] == [
        "attempt",
        "result",
        "ending",
    ]
    assert (
        project.cli("reduce", "again", "--payload", "binding:kept", "--payload", "result:kept@0#1").code == 0
    )
    assert "private" not in project.cli("history", "again", "--json").out


def test_a_step_that_is_tried_again_and_handles_a_fault_before_its_action_has_ended_again(project):
    handler = {
        "codes": ["fault.division"],
        "steps": [{"id": "mend", "set": 1}],
        "result": {"exit_code": 0, "stdout": "handled", "stderr": ""},
    }
    share = "{{ (1 / (2 - (count.stdout | trim | int))) | string }}"
    body = [
        sh("count", "echo >> tries; wc -l < tries"),
        sh("divide", 'echo "$SHARE"', {"SHARE": share}, catch=[handler]),
        {"id": "check", "when": "{{ divide.stdout != 'handled' }}", "fail": {"code": "my.again"}},
    ]
    file, source = workfile({"id": "outer", "retry": 2, "parallel": {"branches": {"only": body}}})
    project.start(source, file=file)
    step = project.cli("status", "r", "--record", "--json").json()["steps"]["outer.only.divide"]
    assert (step["outcome"], step["code"], len(step["endings"])) == ("succeeded", "fault.division", 2)
    assert json.loads(step["binding"]["value"])["stdout"] == "handled"


@pytest.mark.parametrize("command", [("retry", "r"), ("replay", "r", "--continue")])
def test_an_inherited_step_binds_what_the_corrected_file_makes_of_its_result(project, command):
    result = {"fields": {"custom": {"type": "map", "region": "custom"}}}
    actions = {"find": {"effect": "read", "result": result, "python": "crm:find"}}
    project.write(
        "connectors/crm.json", json.dumps({"connector": "crm", "version": "1.0.0", "actions": actions})
    )
    project.write("crm.py", "def find():\n    return {'custom': {}}\n")
    file, source = workfile({"id": "find", "action": "crm.find"}, sh("flaky", "[ -e mended ]"))
    project.start(source, file=file)
    project.write("mended", "")
    tier = {"tier": {"type": "string", "default": "none"}}
    project.write("overlays.yaml", json.dumps([{"overlay": "crm", "regions": {"custom": tier}}]))
    assert project.cli(*command, file, "--id", "again").code == 0
    step = project.cli("status", "again", "--record", "--json").json()["steps"]["find"]
    payloads = project.cli("replay", "again", "--reconstruct", "--json").json()["payloads"]
    assert step["binding"]["value"] == payloads["binding:find"]["value"] == '{"custom":{"tier":"none"}}'
    assert len(step["endings"]) == 1


def retried(project, file, source):
    """Returns the retry's steps, the time at which it began, and its manifest's states."""
    project.write("machine.json", json.dumps(MACHINE))
    assert project.start(source, file=file).status == "failed"
    project.write("mended", "")
    assert project.cli("retry", "r", "--id", "again").code == 0
    status, manifest = (
        project.cli(*words.split()).json() for words in ("status again --steps --json", "evidence again")
    )
    states = {step["step_id"]: step["state"] for step in manifest["steps"]}
    return {step["path"]: step for step in status["steps"]}, status["summary"]["startedAt"], states


def test_a_retried_graphs_nodes_have_the_times_of_their_own_work(project):
    nodes = shell("z", ":"), shell("a", "[ -e mended ]", needs=["z"]), shell("b", ":", needs=["a"])
    steps, began, states = retried(project, "flow.yaml", graph(*nodes))
    assert steps["z"]["endedAt"] < began <= steps["a"]["startedAt"] <= steps["b"]["startedAt"]
    assert states == {"z": "reused", "a": "complete", "b": "complete"}
    history = project.cli("history", "r", "--verbose").out
    assert re.search(r"graph_nodes a .* failed shell\.exit .*\n.*graph_nodes b .* skipped ", history)


def test_a_retried_workfiles_steps_have_the_times_and_the_output_of_their_own_work(project):
    gate = sh("gate", "echo try; [ -e mended ]", retry={"attempts": 2, "delay": "1ms", "on": ["shell.exit"]})
    steps, began, _ = retried(project, *workfile({"id": "down", "call": "machine.json"}, gate))
    assert steps["down"]["endedAt"] < began <= steps["gate"]["startedAt"]
    log = project.cli("logs", "again", "--step", "gate")
    assert (log.out, log.err) == ("try\n", "")
    history = project.cli("history", "again", "--verbose").out
    assert "cancelled" not in history and "exit 0 (step succeeded)" in history


def test_status_shows_a_workfiles_props_as_values(project):
    flow = {"inputs": {"file": "string"}, "steps": [{"id": "n", "set": 1}]}
    project.start(json.dumps(flow), {"file": '"a.led"'}, file="flow.json")
    assert "props: file=a.led\n" in project.cli("status", "r").out
