"""`logs` by step, with times and as JSON."""

import json
import re

import pytest

import perdure
from perdure.runs.queries import RunQueries
from support.graphs import graph, shell
from support.project import fence
from support.workfiles import sh

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
ONE, TWO = "echo one; echo careful >&2", "echo two"
FORMS = {
    "flow.md": "Prose\n\n" + fence(ONE, "bash exec id=one") + fence(TWO, "bash exec id=two"),
    "flow.yaml": graph(shell("one", ONE), shell("two", TWO, needs=["one"])),
    "flow.json": json.dumps({"steps": [sh("one", ONE), sh("two", TWO)]}),
}


def entries(project, *words):
    done = project.cli("logs", *words, "--json")
    assert done.code == 0, done.err
    return [(e["step"], e["stream"], e["text"]) for e in map(json.loads, done.out.splitlines())]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("file", FORMS)
def test_a_step_has_its_own_output_on_its_own_streams(project, file):
    project.start(FORMS[file], file=file)
    done = project.cli("logs", "r", "--step", "one")
    assert (done.code, done.out, done.err) == (0, "one\n", "careful\n")
    assert re.fullmatch(f"{TIME} two\n", project.cli("logs", "r", "--step", "two", "--timestamps").out)
    whole = entries(project, "r")
    assert [(step, text) for step, _, text in whole if step] == [
        ("one", "one\n"), ("one", "careful\n"), ("two", "two\n"),
    ]  # fmt: skip
    perdure.export("r", project.dir / "r.xmd", store=project.store.root)
    assert entries(project, "--artifact", "r.xmd") == whole
    assert entries(project, "--artifact", "r.xmd", "--step", "two") == [("two", "stdout", "two\n")]


def test_a_workfiles_standard_output_stays_its_outputs(project):
    project.start(json.dumps({"steps": [sh("a", "echo hi")], "outputs": {"n": 1}}), file="flow.json")
    done = project.cli("logs", "r")
    assert (done.out, done.err) == ('{"n":1}\n', "hi\n")
    assert project.resume().err == ""


def test_a_step_includes_what_is_inside_it_and_nothing_with_a_longer_name(project):
    loop = {"for_each": {"in": ["a", "b"], "as": "i", "steps": [sh("say", 'echo "$I"', {"I": "{{ i }}"})]}}
    project.start(json.dumps({"steps": [{"id": "loop"} | loop, sh("looped", "echo no")]}), file="flow.json")
    assert project.cli("logs", "r", "--step", "loop").out == "a\nb\n"
    assert project.cli("logs", "r", "--step", "loop[1]").out == "b\n"


def test_a_child_run_has_its_own_logs_under_its_own_paths(project):
    project.write("book.md", FORMS["flow.md"])
    steps = [sh("one", "echo outer"), {"id": "down", "call": "book.md"}]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    (prose, *commands) = entries(project, "r/down")
    assert (prose[0], prose[2].strip()) == (None, "Prose")
    assert commands == [
        ("one", "stdout", "one\n"),
        ("one", "stderr", "careful\n"),
        ("two", "stdout", "two\n"),
    ]
    assert project.cli("logs", "r/down", "--step", "one").out == "one\n"
    assert project.cli("logs", "r", "--step", "down").out == "one\ntwo\n"


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["r", "--step", "twoo"], "no record of a step twoo (did you mean two?) (step-not-found)"),
        (["r", "--step", "twoo", "-f"], "step-not-found"),
        (["r", "--step", ""], "invalid-request"),
        (["r/none"], "no child run at none"),
    ],
)
def test_an_unknown_step_is_refused(project, words, says):
    project.start(FORMS["flow.md"])
    done = project.cli("logs", *words)
    assert (done.code, done.out, says in done.err) == (1, "", True), done.err


def test_a_step_that_is_not_reached_yet_is_waited_for_and_followed_live(project):
    def until_file(name):
        return f"until [ -e {name} ]; do sleep 0.01; done"

    first = sh("first", f"echo $$ > first.pid; echo early; {until_file('begin')}")
    project.write(
        "flow.json", json.dumps({"steps": [first, sh("second", f"echo a; {until_file('end')}; echo b")]})
    )
    runner = project.spawn("start", "flow.json", "--id", "r")
    project.pid("first")
    log = RunQueries(project.store, project.env).logs("r", step="second", follow=True)
    assert next(log) is None
    project.write("begin", "")
    assert next(filter(None, log)).data == b"a\n"
    project.write("end", "")
    assert (b"".join(entry.data for entry in log if entry), runner.wait()) == (b"b\n", 0)


def test_the_log_of_a_step_has_no_secret(project):
    project.env["TOKEN"] = "hush-hush-hush"
    source = fence("echo made-up-key", 'bash secret exec as="key" id=key') + fence(
        "echo $TOKEN", 'bash exec as="t" id=use'
    )
    assert project.start("---\nworkflow: {secrets: [TOKEN]}\n---\n" + source).status == "completed"
    shown = repr([entries(project, "r", "--step", step) for step in ("key", "use")])
    assert "made-up" not in shown and "hush" not in shown


def test_each_line_has_one_time_though_its_step_did_not_end_it(project):
    project.start("Prose\n\n\n" + fence("printf a") + fence("printf 'b\\nc\\n'"))
    timed = project.cli("logs", "r", "--timestamps").out
    assert re.sub(TIME, "T", timed) == "T Prose\nT a\nT b\nT c\n"
