"""Writes a small store, with a run in every state, an artifact and a cache, as this version stores it.

    PYTHONPATH=tests python tests/stored/write_sample.py tests/stored/NAME.tar.xz

Add a sample whenever the schema or the semantics changes. A released sample is never written again.
"""

import json
import os
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

from support.fleet import Fleet, Temporal, gated
from support.graphs import graph, shell
from support.project import Project, fence, is_running, until
from support.served import Served

HANG = "[ {props.stop} != crash ] || [ ! -e armed ] || { echo $$ > step.pid; exec sleep 300; }"
RUNBOOK = f"""---
props:
  stop: {{type: string, default: nowhere}}
workflow:
  components: {{Greet: Greet.md}}
  secrets: [SAMPLE_SECRET]
---
<Greet>world</Greet>
<File path="note">kept</File>
{fence('echo first >> ledger; printf "a $SAMPLE_SECRET"', 'bash exec as="first"')}
<Loop max={{2}}><Let as="chance" value={{Math.random()}} /></Loop>
{fence("echo second >> ledger; [ {props.stop} != fail ]; " + HANG)}
<Approve>Go on with {{chance}}?</Approve>
{fence('[ {first.stdout} = "a $SAMPLE_SECRET" ]; echo third >> ledger')}
Done.
"""
ISOLATED = f"""---
workflow: {{workspace: isolated}}
---
{fence("const luck = Math.random(); function same() { return luck; }", "js eval")}
{fence("import fractions; half = fractions.Fraction(1, 2)", "python eval")}
<All><Spawn>
{fence("mkdir d; echo {luck} > d/luck; ln -s d/luck link")}</Spawn><Spawn><Sleep for="1ms" /></Spawn></All>
{fence('[ -n "$SAMPLE_FIXED" ]')}<Approve>Go on?</Approve><File path="link" as="kept" />
<Assert expr={{Number(kept) === same()}} />
{fence("assert half * 2 == 1", "python eval")}
"""
GRAPH = graph(
    shell("a", 'echo a >> ledger; echo a | tee "$OUT_F"', artifacts={"f": "a.txt"}),
    {"id": "b", "provider": "file.read", "inputs": {"f": "a.f"}},
    shell("c", "[ ! -e armed ] || { echo $$ > step.pid; exec sleep 300; }", needs=["b"]),
    shell(
        "d",
        'echo d >> ledger; echo "$IN_X $IN_Y" > "$OUT_F"',
        needs=["c"],
        inputs={"x": "a.stdout", "y": "b.content"},
        artifacts={"f": "d.txt"},
    ),
    build={"targets": {"it": "d.f"}, "hygiene": {"secrets": "block"}},
)
WORKFILE = """
inputs: {rate: float}
steps:
  - {id: first, action: python.call, with: {function: "operator:neg", args: ["{{ inputs.rate }}"]}}
  - id: both
    timeout: 36500d
    parallel:
      branches:
        one: [{id: child, call: child.yaml}]
        two: [{id: pay, action: shell.run, with: {script: "echo $$ > step.pid; exec sleep 300"}}]
outputs: {all: ["{{ first }}", "{{ both.one.child.got }}", "{{ both.two.pay.stdout }}", "{{ run.id }}"]}
"""
CHILD = "steps: [{id: ok, wait_for: {event: go}}]\noutputs: {got: '{{ ok.event }}'}\n"
SERVED = """
lock: one-at-a-time
triggers:
  - {on: http.webhook, with: {path: /in}}
  - {on: time.schedule, with: {cron: "0 0 31 2 *"}}
steps:
  - id: make
    action: shell.run
    with: {script: "echo make >> ledger"}
    undo: {action: shell.run, with: {script: "echo undo >> ledger"}}
  - id: check
    action: shell.run
    with: {script: "[ -e fixed ]"}
    on_fail: {recover: {from: make, max: 1}}
"""
SECRET = {"SAMPLE_SECRET": "sample-secret-value", "PERDURE_KEY": "the key of the samples"}
BUILT = "project/graph.yaml", "project/.perdure", "project/dist"
YES = '{"approved": true}'


def crash(project, *words):
    project.write("armed", "")
    pid = project.killed_during("step", *words)
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))
    (project.dir / "step.pid").unlink()


def write_served(project):
    """One delivery has the lock, and is held for its recovery. The other is in line."""
    project.write("served/hook.yaml", SERVED)
    with Served(project, "served") as server:
        first, second = (server.client.post("/hooks/in", content=n).json()["runId"] for n in "12")
        server.reaches(first, "held")
        until(lambda: project.status(second).served.behind)


def write_remote(project):
    project.write("far.md", fence("echo far", "bash exec id=done") + fence(gated("far"), "bash exec id=out"))
    with Temporal() as temporal, Fleet(project, temporal) as fleet:
        fleet.hire("one")
        project.killed_during(
            "far", "start", "far.md", "--id", "remote", *fleet.bare, "--runs-on", fleet.queue
        )


def write(project):
    project.env |= SECRET
    project.write("flow.md", RUNBOOK)
    project.write("Greet.md", "Hello, <Content />.\n")
    for name in ("waiting", "answered", "completed", "cancelled", "reduced", "evicted"):
        project.cli("start", "flow.md", "--id", name)
    project.cli("start", "flow.md", "--id", "failed", "--props-stop", "fail")
    for name in ("abandoned", "held", "resolved"):
        crash(project, "start", "flow.md", "--id", name, "--props-stop", "crash")
    for words in [
        ("answer", "answered", YES),
        ("answer", "completed", YES),
        ("resume", "completed"),
        ("cancel", "cancelled"),
        ("answer", "reduced", YES),
        ("resume", "reduced"),
        ("reduce", "reduced", "--classes", "arguments,results,events"),
        ("cancel", "evicted"),
        ("evict", "evicted"),
        ("resume", "held"),
        ("resolve", "resolved", "--done"),
    ]:
        project.cli(*words)
    project.write("isolated.md", ISOLATED)
    project.cli("start", "isolated.md", "--id", "isolated")
    project.cli("retry", "isolated", "--id", "retried", env={"SAMPLE_FIXED": "yes"})
    project.cli("export", "retried", "--output", "../retried.xmd")
    project.write("graph.yaml", GRAPH)
    crash(project, "start", "graph.yaml", "--id", "graph", "--jobs", "2")
    (project.dir / "armed").unlink()
    project.cli("build", "graph.yaml")
    project.write("typed.yaml", WORKFILE)
    project.write("child.yaml", CHILD)
    crash(project, "start", "typed.yaml", "--id", "workfile", "--props-rate", "0")
    project.cli("resume", "workfile")
    write_served(project)
    write_remote(project)
    reports = {
        run["record"]["runId"]: {
            "status": run,
            "history": project.cli("history", run["record"]["runId"], "--json").json(),
            "evidence": project.cli("evidence", run["record"]["runId"]).json(),
            "logs": project.cli("logs", run["record"]["runId"]).out,
        }
        for run in project.cli("list", "--json").json()
    }
    (project.root / "reports.json").write_text(json.dumps(reports))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Project(Path(scratch)) as made:
        write(made)
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            for member in ("runs", "reports.json", "retried.xmd", *BUILT):
                archive.add(made.root / member, member)
