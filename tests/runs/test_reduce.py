"""`reduce`: what goes, what stays, and what then refuses."""

import contextlib
import json
import os
import signal
import sqlite3
import sys

import pytest
from msgspec.structs import replace

import perdure
from perdure import errors
from perdure.definition.canonical_json import sha256
from perdure.journal.models import Decider
from perdure.journal.payload_classes import CLASSES
from perdure.languages.options import Options
from perdure.runs import reduce
from perdure.runs.decisions import Operator
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite import connections, database
from support.graphs import graph, shell
from support.project import CRASHING, fence, is_running, until
from support.workfiles import listening, sh

# No source has a marker, and each is in payloads of one class alone.
MARKERS = {"inputs": b"in-9f3", "arguments": b"IN-9F3", "results": b"res-42", "events": b"ev-7c1"}
MARKERS["outputs"] = b"EV-7C1"
RESULT = "echo res-$((6 * 7))"
BIG = 'seq -f "$(cat d/kept) %g" 9999 > big'
RUNBOOK = f"""---
props: {{who: {{type: string}}}}
returns: {{type: integer}}
workflow: {{workspace: isolated}}
---
<Let as="loud" value={{props.who.toUpperCase()}} />
{fence(f": {{loud}}; mkdir d; {RESULT} | tee d/kept; ln -s $(cat d/kept) link; {BIG}")}
<Elicit as="said" schema={{{{type: "string"}}}}>Is it {{loud}}?</Elicit>
<Return value={{said.toUpperCase().length}} />
"""
WORKFILE = {
    "inputs": {"who": "string"},
    "steps": [
        sh("first", RESULT, {"WHO": "{{ inputs.who | upper }}"}),
        sh("bad", f"{RESULT} >&2; exit 3", on_fail="continue", on_unknown="fail"),
        listening("ok"),
        {"id": "child", "call": "child.json"},
    ],
    "outputs": {"said": "{{ ok.event | upper }}"},
}


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("PERDURE_RUNS", str(project.store.root))
    monkeypatch.chdir(project.dir)
    return project


def runbook(project):
    assert project.start(RUNBOOK, {"who": "in-9f3"}).failure is None
    project.answer("ev-7c1")
    assert project.resume().status == "completed"
    return {"inputs", "arguments", "results", "events"}


def workfile(project):
    project.write("flow.json", json.dumps(WORKFILE))
    project.write("child.json", json.dumps({"steps": [sh("inner", RESULT)]}))
    perdure.start("flow.json", {"who": "in-9f3"}, run_id="r")
    perdure.send("go", "ev-7c1")
    assert perdure.resume("r").status == "completed"
    return set(CLASSES)


def failed_graph(project):
    nodes = shell("a", RESULT), shell("b", f"{RESULT} >&2; exit 3", needs=["a"])
    assert project.start(graph(*nodes), file="graph.yaml").status == "failed"
    return {"results"}


def found(project):
    return {name for name, marker in MARKERS.items() if any(marker in b for b in project.stored().values())}


def facts(run):
    """All of a journal that no reduction may change."""
    return [
        (
            entry["eventId"],
            told.get("type"),
            entry["event"]["result"]["status"],
            told.get("perdure", {}) | {"payloads": None, "changes": None},
        )
        for entry in run.history
        if (told := entry["event"].get("description", {})).get("type") != "reduced"
    ]


def states(manifest):
    steps = [(s["step_id"], s["state"], [d["code"] for d in s["diagnostics"]]) for s in manifest["steps"]]
    return manifest["state"], manifest["completed_at_unix_ms"], steps


@pytest.mark.sampled(every=6)
@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("form", [runbook, workfile, failed_graph])
def test_one_class_goes_and_all_else_stays(project, form, name):
    present = form(project)
    before, manifest = perdure.inspect("r"), perdure.manifest("r")
    assert found(project) == present
    assert perdure.reduce("r", name) == [name]
    after = perdure.inspect("r")
    # What a `wait_for` binds is a result, with the event in it.
    assert found(project) == present - ({name} - ({"events"} if form is workfile else set()))
    assert (facts(after), states(perdure.manifest("r"))) == (facts(before), states(manifest))
    assert after.details["record"] == before.details["record"] | ({"props": {}} if name == "inputs" else {})
    for old, new in zip(before.history, after.history, strict=False):
        assert old["event"] == new["event"] or f'"{name}": "removed"' in json.dumps(new["event"])
    assert perdure.inspect(artifact=perdure.export("r", "r.xmd").path).history == after.history


@pytest.mark.parametrize("form", [runbook, workfile, failed_graph])
def test_every_report_works_with_everything_gone(project, form):
    form(project)
    digests = [
        digest.encode()
        for record in project.records()
        for told in (record.get("description", {}), *record.get("description", {}).get("reports", ()))
        for digest in map(told.get, ("digest", "portableDigest", "maskedDigest", "configuration"))
        if digest
    ]
    assert digests
    done = project.cli("reduce", "r", "--classes", "all", "--actor", "ada", "--reason", "Asked to")
    assert done.out == f"workflow reduce: r ({', '.join(CLASSES)} removed)\n"
    assert project.cli("export", "r", "--output", "r.xmd").code == 0
    kept = b"".join([*project.stored().values(), (project.dir / "r.xmd").read_bytes()])
    assert [each for each in (*MARKERS.values(), *digests) if each in kept] == []
    shown = {word: project.cli(word, "r") for word in ("status", "history", "evidence", "logs", "files")}
    assert {each.code for each in (*shown.values(), project.cli("list"))} == {0}
    assert "Reduced: its inputs" in shown["status"].out and "retry" not in shown["status"].out
    assert "outputs removed by ada: Asked to" in project.cli("history", "r", "--verbose").out
    assert "ada removed its inputs" in shown["history"].out and "outputs: Asked to" in shown["history"].out
    assert "withheld" not in shown["history"].out and "run.reduced" in shown["evidence"].out
    assert shown["logs"].out + shown["logs"].err == ""


def test_files_are_listed_as_removed_and_leave_no_digest(project):
    runbook(project)
    roots = {entry["workspaceRootId"] for entry in perdure.inspect("r").history}
    perdure.reduce("r", ["results"])
    listed = {each["path"]: each["kind"] for each in project.cli("files", "r", "--json").json()}
    assert listed == {"/d": "directory", "/big": "removed", "/d/kept": "removed", "/link": "removed"}
    assert "missing-payload" in project.cli("files", "r", "--to", "out").err
    assert not (project.dir / "out").exists()
    roots.remove(perdure.inspect("r").details["currentWorkspaceRootId"])
    kept, digest = b"".join(project.stored().values()), sha256(b"res-42\n")
    assert [each for each in (*roots, digest) if each.encode() in kept or bytes.fromhex(each) in kept] == []


def test_a_build_keeps_its_manifest(project):
    node = shell("a", 'echo a > "$OUT_F"', artifacts={"f": "a.txt"})
    project.write(
        "graph.yaml", graph(node, build={"targets": {"it": "a.f"}, "hygiene": {"secrets": "block"}})
    )
    before = perdure.build("graph.yaml")
    (run,) = project.cli("list", "--json").json()
    perdure.reduce(run_id := run["record"]["runId"], "all")
    assert perdure.manifest(run_id)["artifact_manifest"] == before["artifact_manifest"]
    assert before["steps"][0]["configuration_digest"]["value"].encode() not in b"".join(
        project.stored().values()
    )


def test_a_second_reduction_adds_to_the_first(project):
    workfile(project)
    assert project.cli("reduce", "r", "--classes", "events,inputs", "--classes", "outputs").code == 0
    assert perdure.reduce("r", ["inputs", "results"]) == ["inputs", "results", "events", "outputs"]
    assert perdure.reduce("r", "inputs") == perdure.inspect("r").details["removed"]
    told = [each["result"]["value"]["classes"] for each in project.records("reduced")]
    assert (told, found(project)) == ([["inputs", "events", "outputs"], ["results"]], {"arguments"})
    progress = project.status().progress
    progress.require("arguments")
    with pytest.raises(errors.WorkflowMissingPayloadError, match=r"run's events, which .*missing-payload"):
        progress.require("arguments", "events")


def test_a_runbooks_text_is_both_a_result_and_its_output(project):
    project.start('<Let as="n" value={6 * 7} />It is res-{n}.')
    perdure.reduce("r", "outputs")
    assert (
        "res-42" in perdure.inspect("r").output and "output" not in project.records()[-2]["result"]["value"]
    )
    perdure.reduce("r", "results")
    assert found(project) == set()


def test_a_triggers_payload_is_an_input(project):
    project.start("done", options=replace(Options(), trigger=("hook", '"in-9f3"')))
    assert found(project) == {"inputs"}
    perdure.reduce("r", "inputs")
    assert (found(project), project.status().progress.settings.options["trigger"][0]) == (set(), "hook")


def test_what_is_withheld_stays_so(project):
    project.start(fence("echo hush-hush | tr h b", 'bash secret exec as="t"'))
    perdure.reduce("r", "all")
    (result,) = project.records("exec")
    assert result["description"]["perdure"]["payloads"] == {
        "result": "withheld",
        "arguments": "removed",
        "results": "removed",
    }


def test_the_spool_and_the_inbox_of_a_cancelled_run_go(project):
    project.write(
        "flow.md",
        fence(f"{RESULT}; until [ -e go ]; do sleep 0.01; done; echo $$ > step.pid; exec sleep 300"),
    )
    executor = project.spawn("start", "flow.md", "--id", "r")
    until(lambda: project.store.files("r").steps.exists() and "res-42" in project.cli("logs", "r").out)
    assert "nonterminal-required" in project.cli("reduce", "r", "--classes", "all").err
    project.write("go", "")
    pid = project.pid("step")
    executor.kill()
    executor.wait()
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))
    before = project.stored()
    assert "nonterminal-required" in project.cli("reduce", "r", "--classes", "all").err
    assert project.stored() == before
    perdure.resolve("r", "done", result={"stdout": "res-42"})
    perdure.cancel("r")
    assert sum(b"res-42" in each for each in project.stored().values()) == 2
    perdure.reduce("r", "results")
    assert found(project) == set()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.filterwarnings("ignore:these writes")
def test_a_fork_and_a_replay_refuse_only_what_they_need(project, name):
    workfile(project)
    start, last = (perdure.inspect("r").history[at]["eventId"] for at in (2, -2))
    perdure.reduce("r", name)
    artifact = perdure.export("r", "r.xmd").path
    attempts = {
        lambda: perdure.fork("r", at=last): CLASSES,
        lambda: perdure.fork(artifact=artifact): CLASSES,
        lambda: perdure.fork("r", at="first"): ("inputs", "arguments", "results"),
        lambda: perdure.fork("r", at=start): ("inputs",),
        lambda: perdure.resume("r"): ("results", "outputs"),
        lambda: perdure.start("flow.json", {"who": "in-9f3"}, run_id="r"): ("inputs", "results", "outputs"),
    }
    for attempt, needed in attempts.items():
        if name in needed:
            with pytest.raises(errors.WorkflowMissingPayloadError, match=f"{name}.*missing-payload"):
                attempt()
        else:
            run = attempt()
            assert run.status != "failed" and (run.id == "r" or "removed" not in run.details)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("name", CLASSES)
def test_a_retry_refuses_only_what_it_needs(project, name):
    project.start("Hello.\n" + fence("echo a >> ledger") + fence("test -e fixed"))
    perdure.reduce("r", name)
    project.write("fixed", "")
    done = project.cli("retry", "r")
    is_needed = name in ("inputs", "arguments", "results")
    assert (done.code, "missing-payload" in done.err, project.lines()) == (is_needed, is_needed, ["a"])


def test_a_fork_is_reduced_apart_from_its_source(project):
    runbook(project)
    perdure.cancel(perdure.fork("r", at="1", run_id="f").id)
    source = project.stored()[project.store.files("r").database.name]
    perdure.reduce("f", "all")
    assert (
        perdure.inspect(artifact=perdure.export("f", "f.xmd").path).details["lineage"]["sourceRunId"] == "r"
    )
    assert project.stored()[project.store.files("r").database.name] == source
    project.cli("delete", "r")
    assert found(project) == set()


def test_refusals_change_nothing(project):
    workfile(project)
    project.start("<Approve>Go on?</Approve>", id="waiting")
    project.start("done", id="xmd", options=Options(legacy=True))
    before = project.stored()
    for run_id, classes, why in [
        ("waiting", "all", "nonterminal-required"),
        ("xmd", "all", "xmd began run xmd"),
        ("r/child", "all", "give the ID r instead"),
        ("nothing", "all", "run-not-found"),
        ("r", "inputs,result", "did you mean results?"),
        ("r", "", "no class of payload"),
    ]:
        done = project.cli("reduce", run_id, "--classes", classes)
        assert done.code == 1 and why in done.err
    with pytest.raises(errors.WorkflowRequestError):
        perdure.reduce("r", [])
    assert project.stored() == before


def test_a_reader_that_keeps_the_old_bytes_is_reported(project, monkeypatch):
    workfile(project)
    monkeypatch.setattr(connections, "_BUSY_SECONDS", 0)
    with contextlib.closing(sqlite3.connect(project.store.files("r").database)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM journal_events")
        with pytest.raises(errors.WorkflowRunBusyError, match="reduce it again"):
            perdure.reduce("r", "all")
        reader.rollback()
        perdure.reduce("r", "all")
        assert found(project) == set()


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_leaves_the_run_whole_and_doing_it_again_finishes(project, side):
    runbook(project)
    before = perdure.inspect("r")
    launcher = [sys.executable, CRASHING, side, "SIGKILL", str(project.write("countdown", "1"))]
    assert project.cli("reduce", "r", "--classes", "all", launcher=launcher).code == -signal.SIGKILL
    left = perdure.inspect("r")
    assert left == before if side == "before" else left.details["removed"] == list(CLASSES)
    perdure.reduce("r", "all")
    assert (found(project), len(project.records("reduced"))) == (set(), 1)


def test_single_payloads_go_and_all_else_stays(project):
    def state():
        with database.open_run(project.store.files("r"), "r") as opened:
            return State(opened).to_json()

    workfile(project)
    expected = state()
    kinds = {key.partition(":")[0] for key in expected["payloads"]}
    assert kinds == {"input", "arguments", "request", "result", "details", "binding", "event", "output"}
    operator = Operator(Decider("ada", "2026-01-01T00:00:00.000Z"), {})
    for key, payload in expected["payloads"].items():
        reduce.reduce(project.store, "r", frozenset(), operator, [key])
        expected["payloads"][key] = {"class": payload["class"], "state": "removed"}
        assert state() == expected
    assert found(project) == set()
    assert perdure.inspect(artifact=perdure.export("r", "r.xmd").path).history == perdure.inspect("r").history


@pytest.mark.parametrize("noise", ["", "seq -s - 3000 | tr -d '\\n' >&2; "])
def test_a_payload_takes_the_messages_that_quote_it(project, noise):
    retry, back = {"attempts": 2, "on": ["shell.exit"], "delay": "0s"}, {"recover": {"max": 1}}
    other = sh("other", "echo ke$((1 + 1))pt >&2; exit 4", on_fail="continue")
    steps = [other, sh("a", f"{noise}{RESULT} >&2; exit 3", retry=retry, on_fail=back)]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    perdure.resolve("r", "fail")
    assert "res-42" in project.resume().failure.message
    keys = [f"--payload=details:a@{generation}#{attempt}" for generation in (0, 1) for attempt in (1, 2)]
    done = project.cli("reduce", "r", *keys)
    assert done.err.startswith("Step a still has arguments:a@0#1, arguments:a@0#2, arguments:a@1#1,")
    assert found(project) == set() and "ke2pt" in project.cli("logs", "r").err


def test_an_input_takes_only_a_message_that_quotes_it(project):
    steps = [sh("a", RESULT), {"id": "no", "fail": {"code": "my.no", "message": "Not {{ inputs.who }}"}}]
    project.start(
        json.dumps({"inputs": {"who": "string"}, "steps": steps}), {"who": '"in-9f3"'}, file="f.json"
    )
    assert "arguments:a@0#1, binding:a" in project.cli("reduce", "r", "--payload", "result:a@0#1").err
    assert "Not in-9f3" in project.status().failure.message
    assert project.cli("reduce", "r", "--payload", "input:root").err == ""
    assert found(project) == {"results"}


def test_what_needs_a_single_payload_refuses_without_it(project):
    workfile(project)
    assert "did you mean input:root?" in project.cli("reduce", "r", "--payload", "inputs:root").err
    assert (
        project.cli("reduce", "r", "--payload", "input:root").out
        == "workflow reduce: r (input:root removed)\n"
    )
    assert found(project) == set(CLASSES) - {"inputs"}
    assert "no longer has input:root" in project.cli("status", "r").out
    with pytest.raises(errors.WorkflowMissingPayloadError, match="inputs"):
        perdure.fork("r", at="first")


@pytest.mark.parametrize("reason, left", [("enough", "enough"), ("{{ 6 * 7 }} left", "[removed]")])
def test_a_stops_reason_is_a_result_only_if_it_is_computed(project, reason, left):
    project.write("flow.json", json.dumps({"steps": [{"id": "end", "stop": {"reason": reason}}]}))
    perdure.start("flow.json", run_id="r")
    perdure.reduce("r", "results")
    assert project.status().stop == {"step": "end", "reason": left}
