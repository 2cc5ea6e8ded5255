"""The dry run of a resume or a retry follows the records as the run made them, and rehearses the rest."""

import json

import pytest

from support import graphs
from support.project import fence

FAILING = fence("test -e fixed", "bash exec id=last")
CALL = '<Call id="call" path="{}" />\n\n'
COPY = {"sources": {"text": "notes.txt"}, "artifacts": {"copy": "copy.txt"}}
GATED_GRAPH = graphs.graph(
    {"id": "go", "provider": "gate.approve", "parameters": {"message": "Go?"}},
    graphs.shell("copy", 'cp "$IN_TEXT" "$OUT_COPY"', needs=["go"], **COPY),
)


def guarded(*scripts):
    return f"<Try>\n\n{''.join(map(fence, scripts))}\n<Catch>\n\n{fence('echo undo')}\n</Catch>\n</Try>\n\n"


def shown(project, command):
    result = project.cli(command, "r", "--dry-run")
    assert result.code == 0, result.err
    return result.out


def test_a_try_that_has_succeeded_shows_no_catch(project):
    assert project.start(guarded("true") + fence("echo between") + FAILING).status == "failed"
    out = shown(project, "retry")
    assert "test -e fixed" in out and "echo undo" not in out and "echo between" not in out


def test_a_try_with_a_step_left_shows_its_catch(project):
    source = guarded("true").replace("<Catch>", '<Approve id="go">Go?</Approve>\n\n<Catch>')
    assert project.start(source).status == "suspended"
    assert "echo undo" in shown(project, "resume")


def test_a_call_that_has_ended_is_replayed(project):
    project.write("child.md", guarded("echo inner") + fence("echo more"))
    assert project.start(CALL.format("child.md") + FAILING).status == "failed"
    out = shown(project, "retry")
    assert "test -e fixed" in out and "echo" not in out


def test_a_node_with_files_is_replayed(project):
    project.write("notes.txt", "text")
    source = graphs.graph(
        graphs.shell("copy", 'cp "$IN_TEXT" "$OUT_COPY"', **COPY),
        graphs.shell("last", "test -e fixed", needs=["copy"]),
    )
    assert project.start(source, file="graph.yaml").status == "failed"
    out = shown(project, "retry")
    assert "test -e fixed" in out and "$IN_TEXT" not in out


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("flow.md", CALL.format("child.yaml")),
        ("flow.json", json.dumps({"steps": [{"id": "call", "call": "child.yaml"}]})),
    ],
    ids=["runbook", "workfile"],
)
def test_the_rest_of_a_called_graph_is_rehearsed(project, file, source):
    project.write("notes.txt", "text")
    project.write("child.yaml", GATED_GRAPH)
    assert project.start(source, file=file).status == "suspended"
    out = shown(project, "resume")
    assert "step call.copy" in out and "$notice" not in out


def test_a_called_workfile_is_given_no_made_up_answer(project):
    ask = {"id": "where", "ask": {"message": "Where?", "fields": {"host": "string"}}}
    project.write("child.json", json.dumps({"steps": [ask]}))
    assert project.start(CALL.format("child.json") + FAILING).status == "suspended"
    assert "depends on the result of step call.where" in shown(project, "resume")
