"""Child runs, of every form and from both forms that can call."""

import json
import shutil

import pytest

from support.graphs import graph, shell
from support.project import fence, is_running, until
from support.workfiles import hanging, listening, noted, parallel

RUNBOOK = """---
props: {name: {type: string}}
required: [name]
returns: {type: object}
workflow: {components: {Greet: Greet.md}, files: [note.txt], secrets: [CHILD_SECRET]}
---
<Greet />
```bash exec as="note"
cat "$PERDURE_BUNDLE/note.txt"
```
<Approve>Go on, {props.name}?</Approve>
<Return value={{said: note.stdout + props.name}} />
"""


def test_a_workfile_calls_every_form_from_its_snapshot(project, flow):
    project.env["CHILD_SECRET"] = "not-for-show"
    project.write("parts/book.md", RUNBOOK)
    project.write("parts/Greet.md", "Hello.\n" + fence("echo shown"))
    project.write("parts/note.txt", "dear ")
    project.write("parts/in.txt", "source")
    nodes = shell("a", 'cat "$IN_X"', sources={"x": "in.txt"}), shell("b", ":", inputs={"x": "a.stdout"})
    project.write("parts/graph.yaml", graph(*nodes))
    flow({"id": "inner", "call": "../last.yaml"}, name="parts/middle.yaml", outputs={"id": "{{ inner.id }}"})
    flow(noted("last"), name="last.yaml", outputs={"id": "{{ run.id }}"})
    flow(
        {"id": "g", "call": "parts/graph.yaml"},
        {"id": "book", "call": "parts/book.md", "with": {"name": "Ann"}},
        {"id": "w", "call": "parts/middle.yaml"},
        outputs={"all": ["{{ g.a.stdout }}", "{{ book.said }}", "{{ w.id }}"]},
    )
    first = project.cli("start", "flow.yaml", "--id", "r")
    assert (first.code, first.out) == (2, "") and "shown" in first.err
    shutil.rmtree(project.dir / "parts")
    assert project.cli("status", "r/g", "--json").json()["record"] == {"runId": "r/g", "status": "completed"}
    assert "Go on, Ann?" in project.cli("status", "r/book").out
    project.answer({"approved": True})
    assert project.cli("resume", "r").json() == {"all": ["source", "dear Ann", "r/w.inner"]}
    assert [each["step"] for each in project.cli("status", "r", "--json").json()["children"]] == [
        "g",
        "book",
        "w",
        "w.inner",
    ]
    assert project.cli("export", "r", "--output", "r.xmd").code == project.cli("evidence", "r").code == 0


def test_a_runbook_calls_a_workfile_and_a_runbook(project, flow):
    flow(
        noted("a"),
        listening("ok"),
        name="child.yaml",
        inputs={"n": "int"},
        outputs={"twice": "{{ inputs.n * 2 }}"},
    )
    project.write("other.md", "From the other.\n")
    project.write(
        "flow.md", '<Call path="child.yaml" with={{n: 21}} as="got" />{got.twice}\n<Call path="other.md" />'
    )
    assert project.cli("start", "flow.md", "--dry-run").code == 0
    assert project.cli("start", "flow.md", "--id", "r").code == 2
    (project.dir / "child.yaml").unlink()
    project.cli("send", "go")
    assert (project.cli("resume", "r").out, project.lines()) == ("42\nFrom the other.\n", ["a"])


@pytest.mark.parametrize(
    "callee, code, said",
    [
        ("b.md", "call.cycle", "flow.yaml -> b.md -> flow.yaml"),
        ("absent.yaml", "dependency.missing", "absent.yaml"),
        ("../up.yaml", "dependency.missing", "under the folder"),
        ("broken.yaml", "dependency.invalid", "broken.yaml:"),
    ],
)
def test_a_call_that_cannot_work_is_found_first(project, flow, callee, code, said):
    project.write("b.md", '<Call path="flow.yaml" />')
    flow({"id": "a", "set": "{{ nothing }}"}, name="broken.yaml")
    flow({"id": "c", "call": callee})
    (found,) = json.loads(project.cli("validate", "flow.yaml", "--json").out)["diagnostics"]
    assert found["code"] == code and said in found["message"]


def test_a_child_is_cancelled_by_itself_live_or_at_rest(project, flow):
    flow(hanging("a"), name="busy.yaml")
    flow(listening("ok"), noted("never"), name="idle.yaml")
    caught = {"catch": [{"result": "{{ error.code }}"}]}
    flow(
        {"id": "x", "call": "busy.yaml"} | caught,
        {"id": "y", "call": "idle.yaml"} | caught,
        outputs={"o": ["{{ x }}", "{{ y }}"]},
    )
    process = project.spawn("start", "flow.yaml", "--id", "r")
    pid = project.pid("a")
    assert project.cli("cancel", "r/x").code == 0
    assert process.wait(30) == 2 and b"may or may not have taken effect" in process.stderr.read()
    until(lambda: not is_running(pid))
    assert "has ended as cancelled" in project.cli("cancel", "r/x").err
    project.cli("send", "go")
    assert project.cli("cancel", "r/y").code == 0
    assert project.cli("resume", "r").json() == {"o": ["flow.cancelled", "flow.cancelled"]}
    assert project.lines() == ["a"] and "no child run at z" in project.cli("status", "r/z").err


def test_a_failed_child_is_retried_from_its_own_step(project, flow):
    project.write("child.md", fence("echo a >> ledger") + fence("echo b >> ledger; [ -e fixed ]"))
    project.write(
        "graph.yaml", graph(shell("c", "echo c >> ledger"), shell("d", "[ -e later ]", needs=["c"]))
    )
    flow({"id": "x", "call": "child.md"}, {"id": "y", "call": "graph.yaml"})
    assert project.cli("start", "flow.yaml", "--id", "r").code == 1
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "s").code == 1
    project.write("later", "")
    assert (project.cli("retry", "s").code, project.lines()) == (0, ["a", "b", "b", "c"])


def test_a_graph_runs_beside_a_branch_that_waits(project, flow):
    project.write("graph.yaml", graph(shell("a", "echo a >> ledger")))
    flow(parallel("p", one=[listening("ok")], two=[{"id": "g", "call": "graph.yaml"}]))
    assert (project.cli("start", "flow.yaml").code, project.lines()) == (2, ["a"])


def test_a_fork_just_after_a_call_can_be_read(project, flow):
    flow(noted("inner"), name="child.yaml")
    flow({"id": "child", "call": "child.yaml"}, noted("last"))
    project.start(file="flow.yaml")
    assert project.cli("fork", "r", "--at", "child", "--id", "f", "flow.yaml").code == 0
    assert [(each.step, each.status) for each in project.status("f").children] == [("child", "completed")]


def test_a_child_that_waits_for_nothing_is_a_run_too(project, flow):
    flow({"id": "n", "set": 1}, name="child.yaml")
    flow({"id": "child", "call": "child.yaml"})
    project.start(file="flow.yaml")
    assert [(each.id, each.status) for each in project.status().children] == [("r/child", "completed")]
